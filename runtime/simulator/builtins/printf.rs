//! `printf` for both languages, with OpenCL C's conversions of vectors.

use super::mangling::Type;
use super::{Action, Call, alone};
use crate::float;
use crate::value::{Scalar, Value};

/// Once a launch has printed this much, later calls print nothing, as when a device's buffer is
/// full.
const MOST_BYTES: usize = 1 << 20;

pub fn find(name: &str, _: &[Type]) -> Option<Action> {
    (name == "printf").then_some(())?;
    alone(|call| print(call, None))
}

/// CUDA's `vprintf`, whose second argument points to the others.
pub fn vprintf() -> Option<Action> {
    alone(|call| print(call, Some(call.raw_argument(1, Scalar::U64, 0).bits)))
}

fn print(call: &mut Call, buffer: Option<u64>) {
    let text = expand(call, buffer);
    if call.machine.printed.len() < MOST_BYTES {
        call.machine.printed += &text;
    }
    call.set_scalar(Scalar::I32, Value::of(0));
}

/// The C string at this address.
pub fn string(call: &mut Call, start: u64) -> String {
    let byte = |address| {
        call.machine
            .load(call.thread, Value::of(address), 1, 1, call.site)
            .bits as u8
    };
    String::from_utf8_lossy(&Vec::from_iter(
        (start..).map(byte).take_while(|&byte| byte != 0),
    ))
    .into_owned()
}

/// Takes the characters at the start of `text` that are among `wanted`.
fn take<'a>(text: &mut &'a str, wanted: &str) -> &'a str {
    let (taken, rest) = text.split_at(text.find(|c| !wanted.contains(c)).unwrap_or(text.len()));
    *text = rest;
    taken
}

/// A conversion specification, such as `%-8.3v4hlf`.
struct Conversion<'a> {
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
    lanes: usize,
    /// The length modifier, with `l` for `z`.
    length: String,
    letter: char,
}

impl<'a> Conversion<'a> {
    /// Takes the specification that follows a `%`, unless the text ends before its letter.
    fn take(text: &mut &'a str) -> Option<Self> {
        const DIGITS: &str = "0123456789";
        let count = |text: &mut &str| usize::from(take(text, DIGITS).parse::<u8>().unwrap_or(0));
        let flags = take(text, "-+ #0");
        let width = count(text);
        let has_precision = !take(text, ".").is_empty();
        let precision = has_precision.then(|| count(text));
        take(text, "v");
        let lanes = take(text, DIGITS).parse().unwrap_or(1);
        let length = take(text, "hlz").replace('z', "l");
        let letter = text.chars().next()?;
        *text = &text[letter.len_utf8()..];
        Some(Self {
            flags,
            width,
            precision,
            lanes,
            length,
            letter,
        })
    }

    /// The bytes of its argument after C's default promotions.
    fn promoted_size(&self) -> usize {
        let is_int = "cdiouxX".contains(self.letter) && !self.length.contains('l');
        if is_int { 4 } else { 8 }
    }

    /// The bytes to read of each lane of an argument of this size.
    fn lane_size(&self, passed_size: usize) -> usize {
        let size = (passed_size / self.lanes.next_power_of_two()).clamp(1, 8);
        match self.length.as_str() {
            "hh" => 1,
            "h" => size.min(2),
            _ => size,
        }
    }

    /// The text of one lane, which has `size` bytes.
    fn show(&self, call: &mut Call, bits: u64, size: usize) -> String {
        let field = match self.letter {
            's' => string(call, bits)
                .chars()
                .take(self.precision.unwrap_or(usize::MAX))
                .collect(),
            letter => number(letter, bits, 8 * size as u8, self.precision),
        };
        pad(field, self.flags, self.width)
    }
}

/// The text of a call. `buffer` is the address of the arguments, unless they follow the format.
fn expand(call: &mut Call, mut buffer: Option<u64>) -> String {
    let format = string(call, call.raw_argument(0, Scalar::U64, 0).bits);
    let (mut rest, mut text, mut position) = (format.as_str(), String::new(), 0);
    while let Some((plain, after)) = rest.split_once('%') {
        text += plain;
        rest = after;
        let Some(conversion) = Conversion::take(&mut rest) else {
            break;
        };
        if conversion.letter == '%' {
            text.push('%');
            continue;
        }
        position += 1;
        let passed_size = match call.slots.arguments.get(position) {
            _ if buffer.is_some() => conversion.promoted_size(),
            Some(slot) => slot.size,
            None => break,
        };
        let size = conversion.lane_size(passed_size);
        let mut fields = Vec::new();
        for lane in 0..conversion.lanes.min(passed_size) {
            let value = match &mut buffer {
                Some(next) => {
                    let at = next.next_multiple_of(passed_size as u64);
                    *next = at + passed_size as u64;
                    call.machine
                        .load(call.thread, Value::of(at), size, 1, call.site)
                }
                None => call.raw_argument(position, Scalar::unsigned(8 * size as u8), lane),
            };
            fields.push(conversion.show(call, value.bits, size));
        }
        text += &fields.join(",");
    }
    text + rest
}

fn number(letter: char, bits: u64, width: u8, precision: Option<usize>) -> String {
    let (x, digits) = (
        float::decode(Scalar::float(width), bits),
        precision.unwrap_or(1),
    );
    let places = precision.unwrap_or(6);
    let text = match letter.to_ascii_lowercase() {
        'c' => return char::from(bits as u8).to_string(),
        'd' | 'i' => {
            let value = Scalar::signed(width).integer(bits);
            // Rust counts the sign among the characters, and C's precision does not.
            let characters = digits + usize::from(value < 0);
            format!("{value:0characters$}")
        }
        'u' => format!("{bits:0digits$}"),
        'o' => format!("{bits:0digits$o}"),
        'x' | 'p' => format!("{bits:0digits$x}"),
        _ if !x.is_finite() => x.to_string().to_lowercase(),
        'f' => format!("{x:.places$}"),
        'g' => {
            let places = places.max(1) - 1;
            let trimmed = |text: &str| {
                if text.contains('.') {
                    text.trim_end_matches('0').trim_end_matches('.')
                } else {
                    text
                }
                .to_owned()
            };
            match scientific(x, places) {
                (_, power) if (-4..=places as i32).contains(&power) => {
                    trimmed(&format!("{x:.*}", (places as i32 - power) as usize))
                }
                (mantissa, power) => format!("{}e{power:+03}", trimmed(&mantissa)),
            }
        }
        _ => {
            let (mantissa, power) = scientific(x, places);
            format!("{mantissa}e{power:+03}")
        }
    };
    if letter.is_uppercase() {
        text.to_uppercase()
    } else {
        text
    }
}

fn scientific(x: f64, places: usize) -> (String, i32) {
    let text = format!("{x:.places$e}");
    let (mantissa, power) = text
        .split_once('e')
        .expect("a finite number has an exponent");
    (
        mantissa.to_owned(),
        power.parse().expect("an exponent is a number"),
    )
}

fn pad(field: String, flags: &str, width: usize) -> String {
    let (sign, digits) = match field.strip_prefix('-') {
        Some(digits) => ("-", digits),
        None => (
            ["+", " "]
                .into_iter()
                .find(|flag| flags.contains(flag))
                .unwrap_or_default(),
            field.as_str(),
        ),
    };
    match format!("{sign}{digits}") {
        signed if flags.contains('-') => format!("{signed:width$}"),
        _ if flags.contains('0') => {
            format!("{sign}{digits:0>0$}", width.saturating_sub(sign.len()))
        }
        signed => format!("{signed:>width$}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_precision_counts_only_digits() {
        let show = |value: i32, precision| number('d', value as u32 as u64, 32, precision);
        assert_eq!(
            [show(-5, Some(3)), show(5, Some(3)), show(-5, None)],
            ["-005", "005", "-5"]
        );
    }
}
