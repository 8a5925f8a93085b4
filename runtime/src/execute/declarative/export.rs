//! A case's program, buffers and launches, as an export needs them.

use super::DeclarativeCase;
use crate::backend::RawArg;
use crate::backend::opencl::image_format;
use crate::declare::Role;
use crate::device::LanguageKind;
use crate::diagnose::{Conditions, Placement, Poison};
use crate::execute::binding::{Binding, BoundLaunch};
use crate::execute::expected::Expected;
use crate::execute::recording::{Reference, fingerprint};
use crate::execute::test::TestContext;
use crate::export::{ExportRequest, ExportedLaunch, ExportedMemory, Intervals, Reproducer};
use crate::failure::{Hint, Result};
use crate::source::{KeepPlaces, ProgramSpec, define_line, expand};
use std::rc::Rc;

impl DeclarativeCase<'_, '_> {
    /// Adds the case's launches, buffers and expected results. It launches nothing but a reference
    /// kernel, so it also serves a case that crashes or hangs.
    pub fn add_to(&mut self, reproducer: &mut Reproducer) -> Result {
        for layout in self.inputs.describe_layouts() {
            reproducer.failure += &format!("\nindices count in the whole buffer of {layout}");
        }
        for launch in &self.launches {
            reproducer.launches.push(self.exported_launch(launch)?);
        }
        for buffer in &self.inputs.buffers {
            let format = buffer
                .spec
                .image
                .map(|(_, kind)| image_format(&buffer.initial, kind))
                .transpose()?;
            reproducer.memories.push(ExportedMemory {
                name: buffer.spec.name,
                contents: match &buffer.strides {
                    Some(strides) => Rc::new(Poison::Between.around(&buffer.initial, strides)),
                    None => buffer.initial.clone(),
                },
                is_poisoned: buffer.poisoned,
                is_input: buffer.spec.role == Role::Input,
                image_format: format,
                intervals: None,
            });
        }
        if self.asserts() {
            reproducer
                .limitations
                .push("this program cannot run the test's assertions, so it compares no result");
            return Ok(());
        }
        let Some(expected) = self.expected_for_export() else {
            reproducer.limitations.push(
                "the test's reference gives nothing for this case, so this program cannot compare \
                 results",
            );
            return Ok(());
        };
        for &(buffer, ref rule) in &self.plan.rules {
            let like = &self.inputs.buffers[buffer].initial;
            let progress = || self.session.progress.repeating();
            let mut intervals = Intervals::new(
                like,
                expected.of(buffer),
                expected.left_alone(buffer),
                rule,
                self.flushing,
                &progress,
            );
            if let Some(strides) = &self.inputs.buffers[buffer].strides {
                intervals = intervals.spread(strides);
            }
            reproducer.memories[buffer].intervals = Some(intervals);
        }
        Ok(())
    }

    fn expected_for_export(&mut self) -> Option<Expected> {
        let recording = match &self.test.job.reference {
            Reference::Snapshot(_, recording) => recording,
            Reference::Devices(others) => &others.first()?.1,
            Reference::Unrecorded => return None,
            Reference::Body | Reference::Kernel => {
                let mut expected = self.compute_expected(Placement::Aligned, None).ok()?;
                let conditions = Conditions::first(Placement::Aligned);
                self.confirm(&mut expected, conditions, None).ok()?;
                return Some(expected);
            }
        };
        let mut results = vec![None; self.inputs.buffers.len()];
        for &(buffer, _) in &self.plan.rules {
            let like = &self.inputs.buffers[buffer].initial;
            results[buffer] =
                Some(recording.find(self.id, fingerprint(self.inputs), self.name(buffer), like)?);
        }
        Some(Expected::new(results))
    }

    fn exported_launch(&self, launch: &BoundLaunch) -> Result<ExportedLaunch> {
        let signature = &launch.kernel.signature;
        let mut arguments = Vec::new();
        for (index, binding) in launch.bindings.iter().enumerate() {
            arguments.push(match binding {
                Binding::Buffer(buffer, view) => {
                    let size = self.inputs.buffers[*buffer].initial.layout.size;
                    RawArg::Memory((
                        *buffer,
                        view.as_ref().map(|view| {
                            view.start.saturating_mul(size)..view.end.saturating_mul(size)
                        }),
                    ))
                }
                Binding::Value(argument) => launch
                    .kernel
                    .checked(index, argument)?
                    .map(|_| unreachable!("a declarative test passes only its own buffers")),
            });
        }
        let mut grid = launch.geometry.grid(signature.required_group)?;
        if self.test.function.language == LanguageKind::Cuda {
            grid.local = grid
                .local
                .or_else(|| self.session.device().raw.default_group(grid.global));
        }
        Ok(ExportedLaunch {
            kernel: signature.name.clone(),
            grid,
            arguments,
        })
    }
}

/// A reproducer that builds the program, and has yet to be given its buffers and launches.
pub fn reproducer(
    test: &TestContext,
    program_spec: &ProgramSpec,
    request: &ExportRequest,
) -> Result<Reproducer> {
    let mut limitations = Vec::from_iter(request.limitation(test.function.language));

    let mut prelude = String::new();
    let mut expanded = expand(
        test.function.language,
        &ProgramSpec {
            defines: Vec::new(),
            ..program_spec.clone()
        },
        &[&KeepPlaces],
    )?;
    if expanded.is_text() {
        if !expanded.self_contained {
            limitations.push(
                "the driver reads some of the program's headers itself, so this folder cannot \
                 be moved without them",
            );
        }

        for (name, value) in &program_spec.defines {
            prelude += &define_line(name, value)?;
        }
        if expanded.language == LanguageKind::OpenCl {
            prelude += "#line 1 \"kernel.cl\"\n";
        }

        // A program of one file is exported as its author knows it.
        if expanded.files.len() == 1 {
            expanded.text = expanded.original.clone();
        }
    }
    Ok(Reproducer {
        test: test.job.name.clone(),
        failure: format!(
            "error[{}]: {}",
            request.failure.kind, request.failure.headline
        ),
        device: test
            .device()
            .map(|device| device.name.clone())
            .unwrap_or_default(),
        architecture: test
            .device()
            .map(|device| device.architecture().to_owned())
            .unwrap_or_default(),
        varies: request.failure.hints.contains(&Hint::LikelyRace),
        limitations,
        prelude,
        program: expanded,
        memories: Vec::new(),
        launches: Vec::new(),
    })
}
