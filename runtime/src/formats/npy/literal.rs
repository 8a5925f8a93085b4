//! The few Python literals that the header of a file is written in.

/// Structs nest, but not this deeply. The limit keeps a damaged header from overflowing the stack.
const DEEPEST: usize = 64;

/// A parsed literal.
#[derive(Debug, PartialEq)]
pub enum Literal {
    Text(String),
    Integer(u128),
    Bool(bool),
    /// A list or a tuple. For a dictionary, its keys and values in turn.
    Items(Vec<Literal>),
}

impl Literal {
    pub fn parse(mut text: &str) -> Option<Self> {
        let literal = take(&mut text, 0)?;
        text.trim().is_empty().then_some(literal)
    }

    /// The value of a dictionary's key.
    pub fn get(&self, key: &str) -> Option<&Self> {
        let Self::Items(items) = self else {
            return None;
        };
        for pair in items.chunks_exact(2) {
            if matches!(&pair[0], Self::Text(text) if text == key) {
                return Some(&pair[1]);
            }
        }
        None
    }

    /// The sizes of a shape.
    pub fn sizes(&self) -> Option<Vec<u128>> {
        match self {
            Self::Integer(size) => Some(vec![*size]),
            Self::Items(items) => {
                let mut sizes = Vec::new();
                for item in items {
                    let Self::Integer(size) = item else {
                        return None;
                    };
                    sizes.push(*size);
                }
                Some(sizes)
            }
            _ => None,
        }
    }
}

/// Takes one literal from the start of `text`.
fn take(text: &mut &str, depth: usize) -> Option<Literal> {
    *text = text.trim_start();
    let first = text.chars().next()?;
    if let Some(kind) = "([{".find(first) {
        *text = &text[1..];
        return take_items(text, [')', ']', '}'][kind], depth + 1);
    }
    if first == '\'' || first == '"' {
        return take_text(text, first);
    }
    let (word, rest) = text.split_at(text.find(|c: char| !c.is_ascii_alphanumeric())?);
    *text = rest;
    match word {
        "True" => Some(Literal::Bool(true)),
        "False" => Some(Literal::Bool(false)),
        _ => Some(Literal::Integer(word.parse().ok()?)),
    }
}

/// Takes a string that starts with `quote`. Only the escapes of quotes and backslashes are undone.
fn take_text(text: &mut &str, quote: char) -> Option<Literal> {
    let mut chars = text[1..].chars();
    let mut inside = String::new();
    loop {
        match chars.next()? {
            '\\' => inside.push(chars.next()?),
            end if end == quote => break,
            other => inside.push(other),
        }
    }
    *text = chars.as_str();
    Some(Literal::Text(inside))
}

fn take_items(text: &mut &str, end: char, depth: usize) -> Option<Literal> {
    if depth > DEEPEST {
        return None;
    }
    let mut items = Vec::new();
    loop {
        *text = text.trim_start_matches([' ', '\t', '\n', ',', ':']);
        if let Some(rest) = text.strip_prefix(end) {
            *text = rest;
            return Some(Literal::Items(items));
        }
        items.push(take(text, depth)?);
    }
}
