//! A case as one word, such as `n=37,ties.2,v1.9f3a12c4e0b7d5a1.62c0`.
//!
//! Users keep these words, so they are a stored format, which the book's "Stored formats"
//! describes.

use super::cases::{CaseId, Padding};
use super::constant::Constant;
use super::pattern::Pattern;
use serde::{Deserialize, Serialize};
use std::fmt;
use xxhash_rust::xxh3::xxh3_64;

const VERSION: u32 = 1;

/// Each is written as the digit of its position.
const PADDINGS: [Padding; 7] = [
    Padding::None,
    Padding::Least,
    Padding::Drawn,
    Padding::Aligned,
    Padding::Past31Bytes,
    Padding::Past31,
    Padding::Past32,
];

/// The word of a case, parsed: all that decides its inputs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CaseWord {
    /// The name of each of the case's sizes.
    names: Vec<String>,
    id: CaseId,
}

/// What `--case` asks for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum CaseChoice {
    One(CaseWord),
    /// Every case that has these sizes.
    Sizes(Vec<(String, u64)>),
}

impl CaseChoice {
    /// The error says what is wrong with the text.
    pub fn parse(text: &str) -> Result<Self, String> {
        let sizes: Option<Vec<_>> = text.trim().split(',').map(parse_size).collect();
        match sizes {
            Some(sizes) => Ok(Self::Sizes(sizes)),
            None => CaseWord::parse(text).map(Self::One),
        }
    }

    /// The size that it fixes for each of a test's, unless it does not apply to that test.
    pub fn sizes_for(&self, names: &[&str]) -> Option<Vec<Option<u64>>> {
        let sizes = match self {
            Self::One(word) => {
                return Some(word.case_for(names)?.sizes.into_iter().map(Some).collect());
            }
            Self::Sizes(sizes) => sizes,
        };
        let mut fixed = vec![None; names.len()];
        for (name, size) in sizes {
            fixed[names.iter().position(|known| known == name)?] = Some(*size);
        }
        Some(fixed)
    }
}

impl CaseWord {
    /// `id` has its stream, and a size for each of `names`.
    pub fn new(names: &[&str], id: &CaseId) -> Self {
        Self {
            names: names.iter().map(|&name| name.to_owned()).collect(),
            id: id.clone(),
        }
    }

    /// The case, for a test whose sizes have these names. They may stand in another order.
    pub fn case_for(&self, names: &[&str]) -> Option<CaseId> {
        if names.len() != self.names.len() {
            return None;
        }
        let mut sizes = Vec::new();
        for name in names {
            sizes.push(self.id.sizes[self.names.iter().position(|known| known == name)?]);
        }
        Some(CaseId {
            sizes,
            ..self.id.clone()
        })
    }

    /// The error says what is wrong with the text.
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let last_field = text.rsplit(',').next().unwrap_or_default();
        let version = last_field
            .strip_prefix('v')
            .and_then(|rest| rest.split('.').next()?.parse().ok());
        if let Some(version) = version.filter(|&version: &u32| version > VERSION) {
            return Err(format!(
                "the case `{text}` has format version {version}, and this release reads version \
                 {VERSION}"
            ));
        }
        // Writing the word again checks its checksum, and every other character.
        match Self::parse_fields(text) {
            Some(word) if word.to_string() == text => Ok(word),
            _ => Err(format!(
                "the case `{text}` is damaged or cut short; copy the whole word from a failure"
            )),
        }
    }

    fn parse_fields(text: &str) -> Option<Self> {
        let mut fields = text.split(',').peekable();
        let mut names = Vec::new();
        let mut sizes = Vec::new();
        while let Some((name, size)) = fields.peek().and_then(|field| parse_size(field)) {
            names.push(name);
            sizes.push(size);
            fields.next();
        }
        let (data, round) = fields.next()?.split_once('.')?;
        let &(pattern, _) = Pattern::NAMED.iter().find(|(_, name)| *name == data)?;
        let mut id = CaseId::new(&sizes, pattern, round.parse().ok()?);
        let stream = fields.next_back()?.split('.').nth(1)?;
        id.stream = Some(u64::from_str_radix(stream, 16).ok()?);
        for field in fields {
            if let Some(digits) = field.strip_prefix('l') {
                for digit in digits.chars() {
                    id.layouts
                        .push(*PADDINGS.get(digit.to_digit(10)? as usize)?);
                }
                continue;
            }
            id.constants
                .push(Constant::parse(field.strip_prefix('c')?)?);
        }
        Some(Self { names, id })
    }
}

impl fmt::Display for CaseWord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let id = &self.id;
        let mut text = String::new();
        for (name, size) in self.names.iter().zip(&id.sizes) {
            text += &format!("{name}={size},");
        }
        let (_, data) = Pattern::NAMED[id.pattern as usize];
        text += &format!("{data}.{},", id.round);
        for constant in &id.constants {
            text += &format!("c{constant},");
        }
        if !id.layouts.is_empty() {
            let digits: String = id
                .layouts
                .iter()
                .map(|&padding| (padding as u8).to_string())
                .collect();
            text += &format!("l{digits},");
        }
        text += &format!("v{VERSION}.{:016x}.", id.stream.unwrap_or_default());
        write!(f, "{text}{:04x}", xxh3_64(text.as_bytes()) as u16)
    }
}

fn parse_size(field: &str) -> Option<(String, u64)> {
    let (name, size) = field.split_once('=')?;
    Some((name.trim().to_owned(), size.trim().parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_word_reads_back_and_no_part_of_it_does(sizes: [u64; 2], pattern in 0..Pattern::NAMED.len(), round: u32, stream: u64, whole: u64, real in 1e-300..1e300f64) {
            let mut id = CaseId::new(&sizes, Pattern::NAMED[pattern].0, round);
            id.stream = Some(stream); id.layouts = PADDINGS.to_vec();
            id.constants = vec![Constant::Whole(whole), Constant::Real(real.to_bits())];
            let word = CaseWord::new(&["n", "größe"], &id);
            let text = word.to_string();
            prop_assert_eq!(CaseWord::parse(&text), Ok(word));
            for (end, _) in text.char_indices() {
                prop_assert!(CaseWord::parse(&text[..end]).is_err());
            }
        }
    }
}
