//! One statement of PTX, split into its opcode and its operands.

use super::lex::scalar;
use crate::float::Rounding;
use crate::value::Scalar;
use std::collections::HashMap;

/// One statement, split into the parts of its opcode and into its operands.
pub struct Statement<'s, 'a> {
    pub name: &'a str,
    pub modifiers: Vec<&'a str>,
    /// The position of each operand that is an address.
    pub addresses: Vec<usize>,
    /// The tokens of each operand, without their brackets.
    pub operands: Vec<&'s [&'a str]>,
    /// The object that each of the module's symbols names.
    pub objects: &'s HashMap<&'a str, usize>,
}

impl<'s, 'a> Statement<'s, 'a> {
    pub fn new(tokens: &'s [&'a str], objects: &'s HashMap<&'a str, usize>) -> Option<Self> {
        let (opcode, rest) = tokens.split_first()?;
        let mut parts = opcode.split('.');
        let mut depth = 0;
        let is_separator = |&token: &&str| {
            depth += i32::from(matches!(token, "{" | "(")) - i32::from(matches!(token, "}" | ")"));
            token == "," && depth == 0
        };
        let unbracketed = |operand: &'s [&'a str]| match operand {
            ["{" | "(" | "[", inner @ .., _] => inner,
            _ => operand,
        };
        let operands: Vec<_> = rest
            .split(is_separator)
            .filter(|_| !rest.is_empty())
            .collect();
        let addresses = (0..operands.len())
            .filter(|&position| operands[position].first() == Some(&"["))
            .collect();
        let operands = operands.into_iter().map(unbracketed).collect();
        Some(Self {
            name: parts.next()?,
            modifiers: parts
                .map(|part| part.split("::").next().unwrap_or(part))
                .collect(),
            addresses,
            operands,
            objects,
        })
    }

    pub fn has(&self, modifier: &str) -> bool {
        self.modifiers.contains(&modifier)
    }

    pub fn types(&self) -> impl DoubleEndedIterator<Item = Scalar> {
        self.modifiers.iter().filter_map(|word| scalar(word))
    }

    /// The words of an operand, of which a vector has several.
    pub fn words(&self, position: usize) -> Vec<&'a str> {
        let tokens = self.operands.get(position).copied().unwrap_or_default();
        tokens
            .iter()
            .copied()
            .filter(|token| !matches!(*token, "," | "|"))
            .collect()
    }

    /// How many words each operand has.
    pub fn word_counts(&self) -> Vec<usize> {
        (0..self.operands.len())
            .map(|position| self.words(position).len())
            .collect()
    }

    /// The word of an operand that has exactly one.
    pub fn word(&self, position: usize) -> Option<&'a str> {
        let [word] = self.words(position).try_into().ok()?;
        Some(word)
    }

    pub fn rounding(&self) -> Rounding {
        let modes = [
            ("rz", Rounding::Zero),
            ("rp", Rounding::Up),
            ("rm", Rounding::Down),
        ];
        let is_named = |name: &str| self.modifiers.iter().any(|word| word.starts_with(name));
        modes
            .iter()
            .find(|(name, _)| is_named(name))
            .map_or(Rounding::Nearest, |&(_, mode)| mode)
    }
}
