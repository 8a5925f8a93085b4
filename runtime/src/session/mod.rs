//! One test's use of its devices: building, allocating and launching, with the checks on each.
//!
//! A [`Context`] lives as long as its worker, and a [`Session`] as long as one test. Both forms of
//! test, on every back end, go through a session, so each check here serves them all.

mod argument;
mod build;
mod cache;
mod canary;
mod context;
mod coverage;
mod fields;
mod findings;
mod guard;
mod kernel;
mod launch;
mod memory;
mod misfit;
mod mutants;
mod portability;
mod stopwatch;
mod types;

pub use argument::Argument;
pub use context::{Context, OpenDevice};
pub use kernel::{BuiltKernel, BuiltProgram};
pub use memory::{Memory, MemorySpec, Permission};
pub use stopwatch::Stopwatch;

use crate::backend::Activity;
use crate::failure::{Kind, Result};
use crate::language;
use crate::language::Language;
use crate::progress::Progress;
use crate::source::Mutant;
use portability::Limit;
use std::cell::{Cell, RefCell};
use std::path::PathBuf;
use std::ptr;
use std::rc::Rc;

/// What one test asks of every build and launch.
#[derive(Default)]
pub struct Policy {
    /// The folder of built programs, unless the cache is off.
    pub cache: Option<PathBuf>,
    /// Whether the simulator's arithmetic is as inexact as the specification allows.
    pub is_inexact: bool,
    /// Whether the test's body drives the devices, and so may also write the files that it builds.
    pub has_host_code: bool,
    /// The edit to make to the test's kernels, under `--mutants`.
    pub mutant: Option<Mutant>,
    /// The findings that do not fail the test.
    pub allowed: Vec<Kind>,
    /// The size of sub-group that its kernels are written for.
    pub sub_group_size: Option<usize>,
    /// How many wrong elements a failure lists.
    pub listed: usize,
}

/// The state that lives as long as one test.
pub struct Session {
    pub context: Rc<Context>,
    pub policy: Policy,
    pub progress: Rc<Progress>,
    /// The findings that the device is known to get wrong in this test.
    unreliable: RefCell<Vec<Kind>>,
    /// Each kernel that the test has asked for, with its program.
    used: RefCell<Vec<(Rc<BuiltProgram>, Rc<BuiltKernel>)>>,

    /// Whether any result so far may have depended on several elements of one buffer.
    pub mixes_elements: Cell<bool>,
    /// How many instructions the simulator has run.
    pub instructions: Cell<u64>,
    /// What the simulator has seen launches do since this was last taken.
    pub activity: Cell<Activity>,

    /// The launches since it was last taken, if the context is for timing.
    pub stopwatch: RefCell<Stopwatch>,
    /// The limits of portability that the test has been warned of.
    warned_of: RefCell<Vec<Limit>>,
    /// The addresses of the kernels that the test has launched.
    launched: RefCell<Vec<usize>>,
    /// What went wrong without failing the test.
    warnings: RefCell<Vec<String>>,
}

impl Session {
    pub fn new(context: Rc<Context>, policy: Policy, progress: Rc<Progress>) -> Self {
        context.forget_unchecked_programs();
        if policy.has_host_code {
            context.devices[0]
                .raw
                .announce_own_builds(progress.sender());
        }
        Self {
            warnings: RefCell::new(context.warnings.clone()),
            context,
            policy,
            progress,
            unreliable: RefCell::default(),
            used: RefCell::default(),
            mixes_elements: Cell::default(),
            instructions: Cell::default(),
            activity: Cell::default(),
            stopwatch: RefCell::default(),
            warned_of: RefCell::default(),
            launched: RefCell::default(),
        }
    }

    /// The first device, which is the only one unless the test takes a platform.
    pub fn device(&self) -> &Rc<OpenDevice> {
        &self.context.devices[0]
    }

    pub fn language(&self) -> &'static dyn Language {
        language::of(self.device().info.language)
    }

    pub fn kernel(&self, program: &Rc<BuiltProgram>, name: &str) -> Result<Rc<BuiltKernel>> {
        let program = &self.program_with(program, name)?;
        let kernel = program.kernel(name)?;
        let mut used = self.used.borrow_mut();
        if !used.iter().any(|(_, known)| Rc::ptr_eq(known, &kernel)) {
            used.push((program.clone(), kernel.clone()));
        }
        Ok(kernel)
    }

    fn note_launch(&self, kernel: &BuiltKernel) {
        if !self.has_launched(kernel) {
            self.launched
                .borrow_mut()
                .push(ptr::from_ref(kernel).addr());
        }
    }

    fn has_launched(&self, kernel: &BuiltKernel) -> bool {
        self.launched
            .borrow()
            .contains(&ptr::from_ref(kernel).addr())
    }

    /// The first few kernels that the test has asked for. One that builds a program for each size
    /// has many.
    pub fn first_kernels(&self) -> Vec<Rc<BuiltKernel>> {
        const FEW: usize = 16;
        self.used
            .borrow()
            .iter()
            .take(FEW)
            .map(|(_, kernel)| kernel.clone())
            .collect()
    }

    pub fn has_used_a_kernel(&self) -> bool {
        !self.used.borrow().is_empty()
    }

    /// Stops findings of this kind from failing the rest of the test.
    fn allow(&self, kind: Kind) {
        if !self.allows(kind) {
            self.unreliable.borrow_mut().push(kind);
        }
    }

    pub fn allows(&self, kind: Kind) -> bool {
        self.policy.allowed.contains(&kind) || self.unreliable.borrow().contains(&kind)
    }

    fn warn(&self, warning: String) {
        let mut warnings = self.warnings.borrow_mut();
        if !warnings.contains(&warning) {
            warnings.push(warning);
        }
    }

    pub fn take_warnings(&self) -> Vec<String> {
        self.warnings.take()
    }
}
