//! Making the further builds of a program, and knowing when they are needed.

use super::Session;
use super::argument::Argument;
use super::context::OpenDevice;
use super::kernel::BuiltKernel;
use super::kernel::BuiltProgram;
use super::memory::Memory;
use crate::geometry::Grid;
use crate::source::BuildVariant;
use crate::source::ProgramSource;
use crate::source::ReversedIds;
use std::rc::Rc;
use std::slice;

impl Session {
    /// Notes what a launch has the chance to get wrong, as far as the kernel's text rules nothing
    /// out.
    pub(super) fn note_hazards(&self, kernel: &BuiltKernel, grid: &Grid, arguments: &[Argument]) {
        let mut shared: Vec<&Memory> = Vec::new();
        let mut shares_local = kernel.facts.may_use_local_memory;
        for (argument, &is_own) in arguments.iter().zip(&kernel.facts.keeps_to_own_element) {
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
        if !kernel.source.expanded.files.is_empty() {
            hazards.shared_writes |= grid.global.count() > 1
                && (shares_local || shared.iter().any(|memory| memory.is_writable()));
            hazards.narrow_products |= kernel.facts.has_narrow_products;
            hazards.misalignment |= kernel.facts.casts_to_vectors;
        }
        self.hazards.set(hazards);
    }

    /// The same kernel from another build, unless the launch must use the one that was written.
    pub(super) fn kernel_in(
        &self,
        build_variant: BuildVariant,
        device: &Rc<OpenDevice>,
        kernel: &BuiltKernel,
        grid: &Grid,
    ) -> Option<Rc<BuiltKernel>> {
        if build_variant == BuildVariant::AsWritten || kernel.source.expanded.files.is_empty() {
            return None;
        }
        // The reversed ids assume that every group is full.
        if let Some(local) = grid.local
            && (0..3).any(|axis| !grid.global.sizes[axis].is_multiple_of(local.sizes[axis]))
        {
            return None;
        }
        let program = self.program_in(build_variant, device, &kernel.source)?;
        program.kernel(&kernel.signature.name, self.language()).ok()
    }

    fn program_in(
        &self,
        build_variant: BuildVariant,
        device: &Rc<OpenDevice>,
        source: &Rc<ProgramSource>,
    ) -> Option<Rc<BuiltProgram>> {
        if self
            .unbuildable
            .borrow()
            .iter()
            .any(|(known, variant)| Rc::ptr_eq(known, source) && *variant == build_variant)
        {
            return None;
        }
        let edit = || {
            let reversed = ReversedIds::new(&source.expanded, device.info.has_collectives());
            // The program as it was written has the worst-case edits already.
            let mut passes = if self.policy.worst_case_builtins {
                Vec::new()
            } else {
                build_variant.passes(false)
            };
            if build_variant == BuildVariant::Reversed {
                passes.push(&reversed);
            }
            let mut expanded = source.expanded.clone();
            expanded.add_preludes(&passes);
            if build_variant == BuildVariant::Unoptimised {
                expanded.options += " -cl-opt-disable";
            }
            Ok(expanded)
        };
        let built = self.build_once(&source.spec, slice::from_ref(device), build_variant, edit);
        built.map_err(|error| {
        self.unbuildable.borrow_mut().push((source.clone(), build_variant));
        self.warn(format!("{} is checked only as it is written, because it does not build once edited: {}", source.spec.name(), error.into_failure().headline));
    }).ok()
    }
}
