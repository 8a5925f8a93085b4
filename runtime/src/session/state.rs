//! One test's use of a context. `build.rs`, `launch.rs` and `build_variant.rs` add its main operations.

use super::context::Context;
use super::device::OpenDevice;
use super::kernel::{BuiltKernel, ProgramSource};
use super::program::BuiltProgram;
use super::stopwatch::Stopwatch;
use crate::diagnose::Hazards;
use crate::failure::{Kind, Result};
use crate::progress::Progress;
use crate::source::BuildVariant;
use crate::source::Mutant;
use opencl3::types::cl_device_id;
use std::cell::{Cell, RefCell};
use std::path::PathBuf;
use std::ptr;
use std::rc::Rc;

/// What one test asks of every build and launch.
#[derive(Default)]
pub struct Policy {
    /// The folder of built programs, unless the cache is off.
    pub cache: Option<PathBuf>,
    /// Whether the fast built-ins are made as bad as the specification allows.
    pub worst_case_builtins: bool,
    /// Whether a debugger should be able to stop at a line of a kernel.
    pub debug_info: bool,
    /// The edit to make to the test's kernels, under `--mutants`.
    pub mutant: Option<Mutant>,
    /// The findings that do not fail the test.
    pub allowed: Vec<Kind>,
    /// How many wrong elements a failure lists.
    pub listed: usize,
}

/// Another build of one of a test's programs, for one device.
pub(super) struct BuiltEdition {
    /// The program as it was written.
    pub origin: Rc<ProgramSource>,
    pub build_variant: BuildVariant,
    pub device: cl_device_id,
    /// It is absent if it does not build.
    pub program: Option<Rc<BuiltProgram>>,
}

/// The state that lives as long as one test.
pub struct Session {
    pub context: Rc<Context>,
    pub policy: Policy,
    pub progress: Rc<Progress>,
    /// The findings that the device is known to get wrong in this test.
    unreliable: RefCell<Vec<Kind>>,
    /// Each kernel that the test has asked for, with its program.
    pub(super) used: RefCell<Vec<(Rc<BuiltProgram>, Rc<BuiltKernel>)>>,
    pub(super) build_variants: RefCell<Vec<BuiltEdition>>,
    pub hazards: Cell<Hazards>,
    /// Whether local memory is filled with poison before each launch that has any.
    pub poisons_local_memory: Cell<bool>,
    /// The launches since it was last taken, if the context is for timing.
    pub stopwatch: RefCell<Stopwatch>,
    /// Whether it has been warned of each need that is not portable.
    pub(super) has_warned_of: [Cell<bool>; 3],
    /// The addresses of the kernels that it has launched.
    launched: RefCell<Vec<usize>>,
    /// What went wrong without failing the test.
    warnings: RefCell<Vec<String>>,
}

impl Session {
    pub fn new(context: Rc<Context>, policy: Policy, progress: Rc<Progress>) -> Self {
        Self {
            warnings: RefCell::new(context.warnings.clone()),
            context,
            policy,
            progress,
            unreliable: RefCell::default(),
            used: RefCell::default(),
            build_variants: RefCell::default(),
            hazards: Cell::default(),
            poisons_local_memory: Cell::new(false),
            stopwatch: RefCell::default(),
            has_warned_of: Default::default(),
            launched: RefCell::default(),
        }
    }

    /// The queue of the first device, which is the only one unless the test takes a platform.
    pub fn device(&self) -> &Rc<OpenDevice> {
        &self.context.queues[0]
    }

    pub fn kernel(&self, program: &Rc<BuiltProgram>, name: &str) -> Result<Rc<BuiltKernel>> {
        let kernel = program.kernel(name)?;
        let mut used = self.used.borrow_mut();
        if !used.iter().any(|(_, known)| Rc::ptr_eq(known, &kernel)) {
            used.push((program.clone(), kernel.clone()));
        }
        Ok(kernel)
    }

    pub(super) fn note_launch(&self, kernel: &BuiltKernel) {
        if !self.has_launched(kernel) {
            self.launched
                .borrow_mut()
                .push(ptr::from_ref(kernel).addr());
        }
    }

    pub(super) fn has_launched(&self, kernel: &BuiltKernel) -> bool {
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
    pub(super) fn allow(&self, kind: Kind) {
        if !self.allows(kind) {
            self.unreliable.borrow_mut().push(kind);
        }
    }

    pub fn allows(&self, kind: Kind) -> bool {
        self.policy.allowed.contains(&kind) || self.unreliable.borrow().contains(&kind)
    }

    pub(super) fn warn(&self, warning: String) {
        let mut warnings = self.warnings.borrow_mut();
        if !warnings.contains(&warning) {
            warnings.push(warning);
        }
    }

    pub fn take_warnings(&self) -> Vec<String> {
        self.warnings.take()
    }
}
