//! The set that `#[random]` draws from, as the user wrote it.

use super::Number;

/// A range as the user wrote it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span {
    /// The lower end. Without one, the range starts at the type's least value.
    pub start: Option<Number>,
    /// The upper end. Without one, the range ends at the type's greatest value.
    pub end: Option<Number>,
    /// Whether `end` belongs to the range.
    pub inclusive: bool,
}

/// What a `#[random]` asks for, before the type of its values is known.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Domain {
    /// Nothing was asked for. Floats take `-1.0..1.0`, and integers are refused.
    Default,
    /// The values in a range.
    Range(Span),
    /// Every value of the type but NaN and the infinities.
    Finite,
    /// Every value of the type.
    Any,
}
