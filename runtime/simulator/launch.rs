//! What the engine is asked to run, and what it answers.

use crate::bytes::Buffer;
use crate::finding::{Finding, Kind};
use crate::value::Scalar;
use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

/// One launch of one kernel.
pub struct Launch<'a> {
    /// The kernel's name.
    pub kernel: &'a str,
    /// An argument for each of its parameters.
    pub arguments: &'a [Argument],
    /// The number of axes.
    pub rank: usize,
    /// The work-items along each axis.
    pub global: [usize; 3],
    /// The size of a group. The last one along an axis may be smaller.
    pub local: [usize; 3],
    /// The first global id on each axis.
    pub offset: [usize; 3],
    /// The bytes of CUDA's dynamic shared memory.
    pub dynamic_shared: usize,
    /// The choices that the language leaves to the device.
    pub behaviour: Behaviour,
    /// The findings that are not wanted.
    pub allowed: &'a [Kind],
    /// The launch is given up after this many instructions.
    pub limit: u64,
}

/// The value of one parameter.
pub enum Argument {
    /// A value, such as a number, a struct, a null pointer or the flags of a sampler.
    Bytes(Vec<u8>),
    /// A pointer to this range of a buffer. The last field is how many bytes before the start of
    /// the range it points, for a kernel that adds an offset of its own.
    Buffer(Rc<RefCell<Buffer>>, Range<usize>, usize),
    /// An image whose rows follow each other without gaps.
    Image(Rc<RefCell<Buffer>>, ImageFormat),
    /// This many bytes of local memory, for the parameter with this name.
    Local(usize, String),
}

/// The size of an image, and what its pixels hold.
#[derive(Clone, Copy, Debug)]
pub struct ImageFormat {
    /// The width, height and depth.
    pub size: [usize; 3],
    /// The type of each channel.
    pub channel: Scalar,
    /// The number of channels: 1, 2 or 4.
    pub channels: usize,
    /// Whether integer channels are read as floats.
    pub is_normalized: bool,
}

/// The choices that the language leaves to a device. A correct kernel works under all of them.
#[derive(Clone, Copy, Debug)]
pub struct Behaviour {
    /// Whether groups, and the work-items in each, run from the first to the last.
    pub ascends: bool,
    /// The work-items in a sub-group.
    pub sub_group_size: usize,
    /// Whether the compiler's `a * b + c` rounds once.
    pub fuses: bool,
    /// Whether `mul24` and `mad24` use all 32 bits of their operands.
    pub has_wide_mul24: bool,
    /// Whether division of floats is as inexact as it may be.
    pub has_inexact_division: bool,
    /// Whether the mathematical built-ins are as inexact as they may be.
    pub has_inexact_math: bool,
}

/// Which of those choices a launch has met.
#[derive(Clone, Copy, Debug, Default)]
pub struct Dependence {
    /// It has called a function of sub-groups.
    pub on_sub_groups: bool,
    /// It has computed a product and a sum that may be fused.
    pub on_fusing: bool,
    /// It has given `mul24` or `mad24` an operand of more than 24 bits.
    pub on_wide_mul24: bool,
}

/// Why a launch did not run to its end.
#[derive(Debug, PartialEq)]
pub enum Stop {
    /// The engine lacks what is named here, which says nothing about the kernel.
    Unsupported(String),
    /// It has used up its instructions.
    OverLimit,
    /// A group has come back to a state that it was in before, so it never ends. The fields are the
    /// file and the line that one of its work-items is at, and that work-item in words.
    Hang(Option<(String, usize)>, String),
}

/// What a launch has shown.
pub struct Report {
    /// Its faults.
    pub findings: Vec<Finding>,
    /// Why it was cut short, if it was.
    pub stop: Option<Stop>,
    /// The number of instructions that ran.
    pub instructions: u64,
    /// What `printf` wrote.
    pub printed: String,
    /// What else might have changed its results.
    pub dependence: Dependence,
}
