//! The engine's instructions. Each has one result and scalar operands, so one of PTX may become
//! several.

use crate::float::Rounding;
use crate::value::{Scalar, Site};
use std::cmp::Ordering;

/// A position in the register file. An operand or a result that is not used is register zero.
pub type Register = u32;

#[derive(Clone, Copy, Debug)]
pub struct Instruction {
    pub op: Op,
    /// The type of its operands.
    pub ty: Scalar,
    pub result: Register,
    pub operands: [Register; 3],
    /// The offset of an access, the target of a jump, or a position in one of the module's tables.
    pub immediate: i32,
    pub site: Site,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Op {
    Move,
    /// The result is undefined.
    Undefined,
    /// A load from a fixed place in the stack, which needs no checks.
    LoadStack,
    StoreStack,
    /// A load from the address in the first operand, which must be a multiple of `alignment`.
    Load {
        alignment: u8,
    },
    /// A store of the first operand to the address in the second.
    Store {
        alignment: u8,
    },
    Integer(IntegerOp),
    Float(FloatOp),
    /// An operation on both halves of a word.
    HalfPair(FloatOp),
    Compare(Comparison),
    /// The first operand if the third is true, and else the second.
    Select,
    Convert {
        to: Scalar,
        rounding: Rounding,
    },
    /// The generic form of a 32-bit address in CUDA's shared memory.
    FromWindow,
    /// The 32-bit form of a generic address in CUDA's shared memory.
    ToWindow,
    Jump,
    /// A jump that is taken if the first operand has this truth value.
    JumpIf(bool),
    Call,
    Return,
    /// The work-item ends, however deep in calls it is.
    Exit,
    Trap,
    /// A statement that could not be decoded, which stops the launch that reaches it.
    Unsupported,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum IntegerOp {
    Add,
    Subtract,
    /// The whole product, of which a narrower reader sees the low half.
    Multiply,
    MultiplyHigh,
    Divide,
    Remainder,
    Min,
    Max,
    Abs,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    FunnelLeft,
    FunnelRight,
    /// `bfe`, with the field's position and length.
    Extract,
    /// `bfi`, whose third operand holds the field's length above eight bits of position.
    Insert,
    Permute,
    CountOnes,
    LeadingZeros,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FloatOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    MultiplyAdd,
    Negate,
    Abs,
    Min,
    Max,
    Sqrt,
    Round(Rounding),
}

/// The outcomes for which a comparison is true.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Comparison {
    pub less: bool,
    pub equal: bool,
    pub greater: bool,
    pub unordered: bool,
}

impl Comparison {
    #[inline]
    pub fn holds(self, ordering: Option<Ordering>) -> bool {
        match ordering {
            Some(Ordering::Less) => self.less,
            Some(Ordering::Equal) => self.equal,
            Some(Ordering::Greater) => self.greater,
            None => self.unordered,
        }
    }

    /// The comparison that `setp` calls this.
    pub fn named(name: &str) -> Option<Self> {
        let ordered = name.strip_suffix('u').unwrap_or(name);
        let (less, equal, greater) = match ordered {
            "eq" => (false, true, false),
            "ne" => (true, false, true),
            "lt" | "lo" => (true, false, false),
            "le" | "ls" => (true, true, false),
            "gt" | "hi" => (false, false, true),
            "ge" | "hs" => (false, true, true),
            "num" => (true, true, true),
            "nan" => (false, false, false),
            _ => return None,
        };
        Some(Self {
            less,
            equal,
            greater,
            unordered: ordered != name || name == "nan",
        })
    }
}
