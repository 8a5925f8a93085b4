//! Making the further builds of a program, and knowing when they are needed.

use super::argument::Argument;
use super::device::OpenDevice;
use super::kernel::{BuiltKernel, ProgramSource};
use super::memory::Memory;
use super::program::BuiltProgram;
use super::state::{BuiltEdition, Session};
use crate::geometry::Grid;
use crate::source::BuildVariant;
use crate::source::{NarrowProducts, Pass, ReversedIds};
use std::ptr;
use std::rc::Rc;
use std::slice;

impl Session {
    /// Notes what a launch has the chance to get wrong, as far as the kernel's text rules nothing
    /// out.
    pub(super) fn note_hazards(&self, kernel: &BuiltKernel, grid: &Grid, arguments: &[Argument]) {
        let mut shared: Vec<&Memory> = Vec::new();
        let mut shares_local = kernel.may_share_memory;
        for (argument, &is_own) in arguments.iter().zip(&kernel.keeps_to_own_element) {
            match argument.inner() {
                Argument::Memory(memory, view)
                    if !is_own || view.is_some() || grid.global.rank > 1 =>
                {
                    shared.push(memory)
                }
                Argument::Local(..) => shares_local = true,
                _ => {}
            }
        }
        let mut hazards = self.hazards.get();
        hazards.mixes_elements |= shares_local || !shared.is_empty();
        // A compiled program cannot be edited.
        if !kernel.origin.expanded.files.is_empty() {
            hazards.shared_writes |= grid.global.count() > 1
                && (shares_local || shared.iter().any(|memory| memory.is_writable()));
            hazards.narrow_products |= kernel.has_narrow_products;
            hazards.misalignment |= kernel.casts_to_vectors;
        }
        self.hazards.set(hazards);
    }

    /// The same kernel from another build, unless the launch must use the one that was written.
    pub(super) fn kernel_in(
        &self,
        build_variant: BuildVariant,
        queue: &Rc<OpenDevice>,
        kernel: &BuiltKernel,
        grid: &Grid,
    ) -> Option<Rc<BuiltKernel>> {
        if build_variant == BuildVariant::AsWritten || kernel.origin.expanded.files.is_empty() {
            return None;
        }
        // The reversed ids assume that every group is full.
        if let Some(local) = grid.local
            && (0..3).any(|axis| !grid.global.sizes[axis].is_multiple_of(local.sizes[axis]))
        {
            return None;
        }
        let program = self.program_in(build_variant, queue, &kernel.origin)?;
        program.kernel(&kernel.signature.name).ok()
    }

    fn program_in(
        &self,
        build_variant: BuildVariant,
        queue: &Rc<OpenDevice>,
        origin: &Rc<ProgramSource>,
    ) -> Option<Rc<BuiltProgram>> {
        for built in self.build_variants.borrow().iter() {
            if built.build_variant == build_variant
                && Rc::ptr_eq(&built.origin, origin)
                && ptr::eq(built.device, queue.id)
            {
                return built.program.clone();
            }
        }
        let reversed = ReversedIds::new(&origin.expanded, queue.info.has_collectives());
        let mut passes: Vec<&dyn Pass> = Vec::new();
        if !self.policy.worst_case_builtins && build_variant != BuildVariant::Unoptimised {
            passes.push(&NarrowProducts);
        }
        if build_variant == BuildVariant::Reversed {
            passes.push(&reversed);
        }
        let mut expanded = origin.expanded.clone();
        expanded.add_preludes(&passes);
        if build_variant == BuildVariant::Unoptimised {
            expanded.options += " -cl-opt-disable";
        }
        let edited = ProgramSource {
            program_spec: origin.program_spec.clone(),
            expanded,
        };
        let program = match self.build_expanded(edited, None, slice::from_ref(queue)) {
            Ok(program) => Some(program),
            Err(error) => {
                self.warn(format!(
                    "{} is checked only as it is written, because it does not build once edited: \
                     {}",
                    origin.program_spec.name(),
                    error.into_failure().headline
                ));
                None
            }
        };
        self.build_variants.borrow_mut().push(BuiltEdition {
            origin: origin.clone(),
            build_variant,
            device: queue.id,
            program: program.clone(),
        });
        program
    }
}
