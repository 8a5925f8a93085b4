//! The numbers in a program, which are where its kernels are likely to change their behaviour.

use super::expanded::ExpandedSource;
use super::lex::{Class, Token, lex};
use super::program_spec::ProgramSpec;
use super::reachable::{find_definitions, reachable};
use crate::data::Number;
use std::collections::{HashMap, HashSet};

/// A number beside one of these is compared with something, which makes it the likeliest to matter.
const COMPARISONS: [&str; 7] = ["<", "<=", ">", ">=", "==", "!=", "case"];

/// The constants of `kernel` and of all that it uses, and then those outside any function. Those in
/// comparisons come first. A number may be listed more than once.
pub fn constants(
    expanded: &ExpandedSource,
    program_spec: &ProgramSpec,
    kernel: &str,
) -> Vec<Number> {
    // The options and the defines are read as a first file of assignments, such as `TILE = 48;`.
    let mut settings = program_spec.options.join(" ").replace("-D", "; ") + ";";
    for (name, value) in &program_spec.defines {
        settings += &format!(" {name} = {value};");
    }
    let mut texts = vec![settings.as_str()];
    texts.extend(expanded.files.iter().map(|file| &*file.text));
    let mut files = Vec::new();
    let mut definitions = Vec::new();
    let mut reader = Reader::default();
    for (file, text) in texts.into_iter().enumerate() {
        let mut tokens = lex(text);
        tokens.retain(|token| token.class != Class::Comment);
        reader.learn_names(&tokens);
        definitions.extend(find_definitions(file, &tokens));
        files.push(tokens);
    }
    let mut in_a_definition = HashSet::new();
    for definition in &definitions {
        in_a_definition.extend(
            definition
                .body
                .iter()
                .map(|token| (definition.file, token.start)),
        );
    }
    for definition in reachable(definitions, &[kernel.to_owned()]) {
        reader.read(&definition.body);
    }
    for (file, mut tokens) in files.into_iter().enumerate() {
        tokens.retain(|token| !in_a_definition.contains(&(file, token.start)));
        reader.read_literals(&tokens);
    }
    [reader.compared, reader.others].concat()
}

/// Collects the numbers of a program, with those that are compared apart from the others.
#[derive(Default)]
struct Reader<'a> {
    /// The value of each macro, enumerator and variable that is plainly given one.
    names: HashMap<&'a str, Number>,
    compared: Vec<Number>,
    others: Vec<Number>,
}

impl<'a> Reader<'a> {
    /// Notes each `#define NAME value` and `NAME = value`. The first value of a name stands, since
    /// the test's defines come before the defaults that they replace.
    fn learn_names(&mut self, tokens: &[Token<'a>]) {
        for at in 1..tokens.len() {
            let name = match (tokens[at - 1].text, tokens[at].text) {
                ("define", name) if tokens[at].directive.is_some() => name,
                (name, "=") if tokens[at - 1].class == Class::Word => name,
                _ => continue,
            };
            let rest = &tokens[at + 1..];
            let start = rest
                .iter()
                .take_while(|token| matches!(token.text, "(" | "-"))
                .count();
            // A variable that starts at 0 or 1 is a counter.
            if let Some((value, _)) = self.expression(rest, start)
                && value.to_f64() != 0.0
                && value != Number::Int(1)
            {
                self.names.entry(name).or_insert(value);
            }
        }
    }

    /// Notes every number in a body, and the value of every plain run of arithmetic on numbers.
    fn read(&mut self, tokens: &[Token]) {
        let mut folded_until = 0;
        for at in 0..tokens.len() {
            self.others.extend(
                limits_of(tokens[at].text)
                    .iter()
                    .map(|&limit| Number::Int(limit)),
            );
            let Some((value, end)) = self.expression(tokens, at) else {
                continue;
            };
            if at >= folded_until {
                let before = tokens[..at]
                    .iter()
                    .rfind(|token| !matches!(token.text, "(" | "-"));
                let after = tokens[end..].iter().find(|token| token.text != ")");
                let is_compared = [before, after]
                    .iter()
                    .flatten()
                    .any(|token| COMPARISONS.contains(&token.text));
                if is_compared {
                    self.compared.push(value);
                } else {
                    self.others.push(value);
                }
                folded_until = end;
            }
            self.others.extend(self.operand(&tokens[at]));
        }
    }

    fn read_literals(&mut self, tokens: &[Token]) {
        for token in tokens.iter().filter(|token| token.class == Class::Number) {
            self.others.extend(literal(token.text));
        }
    }

    /// The value of the numbers and operators from `at` on, taken from left to right, and their
    /// end.
    fn expression(&self, tokens: &[Token], at: usize) -> Option<(Number, usize)> {
        let mut value = self.operand(tokens.get(at)?)?;
        let mut end = at + 1;
        loop {
            let brackets = tokens[end..]
                .iter()
                .take_while(|token| token.text == ")")
                .count();
            let [operator, next, ..] = &tokens[end + brackets..] else {
                return Some((value, end));
            };
            let Some(result) = self
                .operand(next)
                .and_then(|next| apply(value, operator.text, next))
            else {
                return Some((value, end));
            };
            value = result;
            end += brackets + 2;
        }
    }

    fn operand(&self, token: &Token) -> Option<Number> {
        match token.class {
            Class::Number => literal(token.text),
            Class::Word => self
                .names
                .get(token.text)
                .copied()
                .or_else(|| builtin(token.text)),
            Class::Quoted => character(token.text),
            _ => None,
        }
    }
}

fn apply(left: Number, operator: &str, right: Number) -> Option<Number> {
    if let (Number::Int(left), Number::Int(right)) = (left, right) {
        let value = match operator {
            "+" => left.checked_add(right),
            "-" => left.checked_sub(right),
            "*" => left.checked_mul(right),
            "/" => left.checked_div(right),
            "<<" if (0..64).contains(&right) => left.checked_mul(1 << right),
            _ => None,
        };
        return value.map(Number::Int);
    }
    let (left, right) = (left.to_f64(), right.to_f64());
    Some(Number::Float(match operator {
        "+" => left + right,
        "-" => left - right,
        "*" => left * right,
        "/" => left / right,
        _ => return None,
    }))
}

/// The value of a number as C spells it.
fn literal(text: &str) -> Option<Number> {
    let text = text.to_ascii_lowercase();
    let integer = |digits: &str, radix| {
        i128::from_str_radix(digits.trim_end_matches(['u', 'l']), radix)
            .ok()
            .map(Number::Int)
    };
    if let Some(digits) = text.strip_prefix("0x") {
        let Some((mantissa, exponent)) = digits.split_once('p') else {
            return integer(digits, 16);
        };
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let mantissa = u128::from_str_radix(&format!("{whole}{fraction}"), 16).ok()?;
        let exponent: i32 = exponent.trim_end_matches(['f', 'h']).parse().ok()?;
        return Some(Number::Float(
            mantissa as f64 * 2f64.powi(exponent.saturating_sub(4 * fraction.len() as i32)),
        ));
    }
    if text.contains(['.', 'e']) {
        return text
            .trim_end_matches(['f', 'h'])
            .parse()
            .ok()
            .map(Number::Float);
    }
    integer(&text, if text.starts_with('0') { 8 } else { 10 })
}

fn character(text: &str) -> Option<Number> {
    let code = match text.as_bytes() {
        [b'\'', plain, b'\''] => *plain,
        br"'\n'" => b'\n',
        br"'\r'" => b'\r',
        br"'\t'" => b'\t',
        [b'\'', b'\\', escaped @ (b'\\' | b'\'' | b'"'), b'\''] => *escaped,
        _ => return None,
    };
    Some(Number::Int(code.into()))
}

/// The magnitude of one of the standard macros, such as `INT_MAX` or `M_PI`.
fn builtin(name: &str) -> Option<Number> {
    use std::f64::consts::{FRAC_PI_2, FRAC_PI_4, PI};
    Some(match name {
        "CHAR_MAX" | "CHAR_MIN" | "SCHAR_MAX" | "SCHAR_MIN" => Number::Int(1 << 7),
        "UCHAR_MAX" => Number::Int(u8::MAX.into()),
        "SHRT_MAX" | "SHRT_MIN" => Number::Int(1 << 15),
        "USHRT_MAX" => Number::Int(u16::MAX.into()),
        "INT_MAX" | "INT_MIN" => Number::Int(1 << 31),
        "UINT_MAX" => Number::Int(u32::MAX.into()),
        "HALF_MAX" => Number::Float(65504.0),
        "FLT_EPSILON" => Number::Float(f32::EPSILON.into()),
        "FLT_MIN" => Number::Float(f32::MIN_POSITIVE.into()),
        "FLT_MAX" | "MAXFLOAT" => Number::Float(f32::MAX.into()),
        "M_PI" | "M_PI_F" => Number::Float(PI),
        "M_PI_2" | "M_PI_2_F" => Number::Float(FRAC_PI_2),
        "M_PI_4" | "M_PI_4_F" => Number::Float(FRAC_PI_4),
        _ => return None,
    })
}

/// The limits that a narrow type, a conversion to one or a narrow product brings with it.
fn limits_of(word: &str) -> &'static [i128] {
    let converted = word.strip_prefix("convert_");
    let name = converted
        .unwrap_or(word)
        .split('_')
        .next()
        .unwrap_or_default();
    match name.trim_end_matches(|c: char| c.is_ascii_digit()) {
        "char" => &[1 << 7],
        "uchar" => &[1 << 8],
        "short" => &[1 << 15],
        "ushort" => &[1 << 16],
        "int" | "uint" if converted.is_some() => &[1 << 31, 1 << 32],
        "mul" | "mad" if word.ends_with("24") => &[1 << 23, 1 << 24],
        _ => &[],
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::{Source, expand};

    fn found(text: &str) -> Vec<f64> {
        let program_spec = ProgramSpec {
            sources: vec![Source::text(text)],
            defines: vec![("TILE".to_owned(), "48".to_owned())],
            options: vec!["-DLIMIT=700 -cl-std=CL1.2".to_owned()],
            ..ProgramSpec::default()
        };
        let constants = constants(
            &expand(Default::default(), &program_spec, &[]).unwrap(),
            &program_spec,
            "k",
        );
        constants.into_iter().map(Number::to_f64).collect()
    }

    #[test]
    fn every_spelling_of_a_number_is_read() {
        let constants = found(
            "void k() { f(0x1fu, 017, 2.5e3f, 0x1.8p1f, 'a', (1 << 20) - 3, TILE * 2, LIMIT); }",
        );
        for wanted in [31.0, 15.0, 2500.0, 3.0, 97.0, 1048573.0, 96.0, 48.0, 700.0] {
            assert!(
                constants.contains(&wanted),
                "{wanted} is not in {constants:?}"
            );
        }
    }

    #[test]
    fn comparisons_come_first_and_other_kernels_not_at_all() {
        let constants = found(
            "#define N (3 * 1000)\nvoid other() { f(77); } int g() { return 5; } void k() { if \
             (g() + 9 * x < N) {} }",
        );
        assert_eq!(constants[0], 3000.0);
        assert!(constants.contains(&5.0) && !constants.contains(&77.0));
    }
}
