//! The instructions, registers and functions of PTX that CUDA needs beyond OpenCL C, a family to a
//! file.
//!
//! Each runs as a built-in. `ptx/lower.rs` puts its operands in a scratch slot of the stack, eight
//! bytes each, with vectors flattened and addresses made generic. Their positions count from zero
//! after the result, and the results lie in a second slot.

mod fp8;
mod integer;
mod matrix;
mod mbarrier;
mod memory;
mod real;
mod rounding;
mod system;
mod warp;

pub use memory::AsyncCopy;
pub use system::{function, special_register};

use crate::builtins::{Action, Call};
use crate::ptx::scalar;
use crate::value::{Scalar, Value};

pub const WARP_SIZE: usize = 32;

/// No instruction has more operands than this, or more results.
pub const MOST_OPERANDS: usize = 40;

/// An instruction without the names of its operands.
pub struct Opcode<'o> {
    pub name: &'o str,
    pub modifiers: &'o [&'o str],
    /// How many registers or numbers each operand has.
    pub counts: &'o [usize],
}

impl Opcode<'_> {
    pub fn has(&self, modifier: &str) -> bool {
        self.modifiers.contains(&modifier)
    }

    fn has_any(&self, modifiers: &[&str]) -> bool {
        modifiers.iter().any(|modifier| self.has(modifier))
    }

    /// The types among its modifiers that the engine has a [`Scalar`] for.
    fn scalars(&self) -> Vec<Scalar> {
        self.modifiers
            .iter()
            .filter_map(|word| scalar(word))
            .collect()
    }

    /// Whether its first operand is a result, unless that is an address.
    pub fn has_result(&self) -> bool {
        !matches!(self.name, "bar" | "barrier" | "nanosleep" | "cp") || self.has("red")
    }

    pub fn takes_carry(&self) -> bool {
        matches!(self.name, "addc" | "subc" | "madc")
    }
}

/// How the engine runs an instruction.
pub enum Support {
    /// It is decoded into the engine's own instructions, as it would be for OpenCL C.
    Plain,
    Builtin(Action),
    /// It needs a built-in that does not exist. The plain decoder must not be tried, because that
    /// would ignore the modifiers that it does not know.
    Missing,
}

pub fn instruction(opcode: &Opcode) -> Support {
    let find = match opcode.name {
        "bar" | "barrier" | "shfl" | "vote" | "match" | "redux" | "activemask" => warp::find,
        "wmma" | "mma" | "ldmatrix" | "stmatrix" | "movmatrix" => matrix::find,
        "atom" | "red" | "membar" | "fence" | "cp" | "isspacep" | "prefetch" | "nanosleep" => {
            memory::find
        }
        "mbarrier" => mbarrier::find,
        "ld" | "st" if memory::is_atomic_access(opcode) => memory::find,
        "ld" | "st" | "ldu" | "mov" | "cvta" | "call" | "ret" | "exit" | "trap" | "selp" => {
            return Support::Plain;
        }
        _ if fp8::is_conversion(opcode) => fp8::find,
        _ if real::needs_builtin(opcode) => real::find,
        _ if integer::needs_builtin(opcode) => integer::find,
        _ => return Support::Plain,
    };
    find(opcode).map_or(Support::Missing, Support::Builtin)
}

/// An instruction whose one result is a function of its operands' bits, and is undefined if any of
/// those is.
fn pure(types: Vec<Scalar>, compute: impl Fn(&[u64]) -> u64 + 'static) -> Option<Action> {
    crate::builtins::alone(move |call| {
        let (mut bits, mut inputs) = ([0; 4], Value::default());
        for (position, &ty) in types.iter().enumerate().take(bits.len()) {
            let operand = call.operand(position, ty);
            (bits[position], inputs) = (operand.bits, inputs.depending_on(operand));
        }
        call.set_result(0, Value::of(compute(&bits)).depending_on(inputs));
    })
}

impl Call<'_, '_> {
    fn operand(&self, position: usize, ty: Scalar) -> Value {
        self.thread.operand(self.slots, position).read_as(ty)
    }

    fn set_result(&mut self, position: usize, value: Value) {
        self.thread
            .stack
            .store(self.slots.result.offset + 8 * position, 8, value);
    }
}
