//! How a process ended.

use std::fmt;

/// A worker's exit code when a kernel needed more alignment than a buffer on a guard page had.
pub const EXIT_MISALIGNED: i32 = 86;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Exit {
    Code(i32),
    Fault(Fault),
}

/// A signal, or another system's equivalent, that has ended a process.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fault {
    /// The system's name for it, where we know that.
    pub name: Option<&'static str>,
    pub number: i32,
    pub cause: Cause,
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(any(not(unix), kernel_test_portable), allow(dead_code))]
pub enum Cause {
    MemoryAccess,
    Abort,
    IllegalInstruction,
    Arithmetic,
    Killed,
    Stopped,
    Other,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name {
            Some(name) => f.write_str(name)?,
            None => write!(f, "signal {}", self.number)?,
        }
        f.write_str(match self.cause {
            Cause::MemoryAccess => " (invalid memory access)",
            Cause::Abort => " (abort)",
            Cause::IllegalInstruction => " (illegal instruction)",
            Cause::Arithmetic => " (arithmetic fault)",
            Cause::Killed => " (killed from outside, or out of memory)",
            Cause::Stopped => " (stopped from outside)",
            Cause::Other => "",
        })
    }
}
