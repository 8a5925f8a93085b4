//! A module of PTX, decoded into the few instructions that the engine executes.

mod body;
mod decode;
mod instruction;
mod lex;
mod lower;
mod parse;
mod registers;
mod statement;

pub use instruction::{Comparison, FloatOp, Instruction, IntegerOp, Op};
pub use lex::scalar;

use crate::builtins::Builtin;
use crate::bytes::Buffer;
use crate::coverage::Counter;
use crate::dialect::Dialect;
use crate::exec::Thread;
use crate::memory::{Object, Space};
use crate::value::{Site, Value};
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

/// A decoded program.
///
/// Without recursion, every function can have registers and stack of its own. So each operand is a
/// fixed position in a work-item's one register file or one stack.
#[derive(Default)]
pub struct Module {
    pub(crate) dialect: Dialect,
    pub(crate) code: Vec<Instruction>,
    /// The first instruction of each statement of the source, with its line.
    pub(crate) statements: Vec<(usize, Site)>,
    /// The position of each conditional jump of the source.
    pub(crate) branches: Vec<usize>,
    /// A counter for each instruction.
    pub(crate) counters: Vec<Counter>,
    pub(crate) functions: Vec<Function>,
    /// The position of each function, other than a kernel, whose address is taken.
    pub(crate) pointer_targets: Vec<usize>,
    pub(crate) calls: Vec<CallSite>,
    /// A work-item's registers before it starts, among which are all the constants.
    pub(crate) registers: Vec<Value>,
    pub(crate) stack_bytes: usize,
    pub(crate) objects: Vec<Object>,
    /// The objects in CUDA's shared memory. The first is the dynamic one, and the second is
    /// reserved for cooperative groups. It is empty for OpenCL C.
    pub(crate) shared: Vec<usize>,
    /// Where the operands and the results of an instruction lie, if it runs as a built-in.
    pub(crate) scratch: [Slot; 2],
    /// The contents of each global or constant object, which last from one launch to the next.
    pub(crate) variables: Vec<(usize, Rc<RefCell<Buffer>>)>,
    /// What each [`Op::Unsupported`] stands for.
    pub(crate) unsupported: Vec<String>,
    /// The names of the source files, by their numbers.
    pub(crate) files: Rc<[String]>,
    /// The state of work-items that have ended, which is cheaper to use again than to make.
    pub(crate) spare_threads: RefCell<Vec<Thread>>,
}

/// Where a parameter or a result lies in the stack.
#[derive(Clone, Copy, Debug, Default)]
pub struct Slot {
    pub offset: usize,
    pub size: usize,
}

#[derive(Default)]
pub struct Function {
    pub name: String,
    /// The position of its first instruction.
    pub start: usize,
    /// The empty object whose address is the function's.
    pub object: usize,
    pub params: Vec<Slot>,
    pub result: Slot,
    /// The limit that `__launch_bounds__` sets.
    pub most_threads: Option<usize>,
    /// The part of the stack that is undefined whenever it is entered. It is empty for OpenCL C,
    /// where [`prepare`](crate::prepare) marks each declaration instead.
    pub frame: Slot,
    /// The registers that are likewise undefined on entry.
    pub variables: Vec<u32>,
    /// The objects that it names.
    pub objects: BTreeSet<usize>,
    /// The names of the functions that it calls.
    pub callees: BTreeSet<String>,
    pub calls_through_pointer: bool,
}

/// One call in the code, with the slots in which the caller passes its arguments and finds its
/// result.
pub struct CallSite {
    pub name: String,
    pub callee: Callee,
    pub arguments: Vec<Slot>,
    pub result: Slot,
}

pub enum Callee {
    /// The module's function at this position.
    Function(usize),
    Builtin(Builtin),
    /// The function whose address is the call's operand.
    Pointer,
    /// A name that has not been linked yet, or that the engine lacks.
    Unknown,
}

impl Module {
    /// Decodes PTX. An instruction or a built-in that the engine lacks is an error only once a
    /// launch reaches it.
    pub fn parse(ptx: &str) -> Result<Self, String> {
        parse::module(ptx, Dialect::OpenCl, &|_| true)
    }

    /// As [`Self::parse`], for the output of `nvcc -G`. What happens in a file that is not the
    /// user's counts as the line that has called it.
    pub fn parse_cuda(ptx: &str, is_users_file: &dyn Fn(&str) -> bool) -> Result<Self, String> {
        parse::module(ptx, Dialect::Cuda, is_users_file)
    }

    /// The local memory that a kernel declares.
    pub fn local_bytes(&self, kernel: &str) -> usize {
        self.local_objects(kernel)
            .map(|object| self.objects[object].len)
            .sum()
    }

    /// The most threads that a block of this kernel may have, if it says.
    pub fn most_threads(&self, kernel: &str) -> Option<usize> {
        self.function(kernel)?.most_threads
    }

    pub(crate) fn function(&self, name: &str) -> Option<&Function> {
        self.functions.iter().find(|function| function.name == name)
    }

    /// The function that the instruction at this position is in.
    pub(crate) fn function_at(&self, position: usize) -> &Function {
        &self.functions[self.functions.partition_point(|it| it.start <= position) - 1]
    }

    /// The local arrays of a kernel, and of the kernels that it calls.
    pub(crate) fn local_objects(&self, kernel: &str) -> impl Iterator<Item = usize> {
        let (mut seen, mut objects) = (BTreeSet::new(), BTreeSet::<usize>::new());
        let mut pending = vec![kernel];
        while let Some(name) = pending.pop() {
            if seen.insert(name)
                && let Some(function) = self.function(name)
            {
                objects.extend(&function.objects);
                pending.extend(function.callees.iter().map(String::as_str));
                if function.calls_through_pointer {
                    let targets = self.pointer_targets.iter();
                    pending.extend(targets.map(|&target| self.functions[target].name.as_str()));
                }
            }
        }
        objects
            .into_iter()
            .filter(|&object| self.objects[object].space == Space::Local)
    }
}
