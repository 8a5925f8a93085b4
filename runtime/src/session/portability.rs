//! What works on this device, and need not on another.

use super::Session;
use super::argument::Argument;
use super::context::OpenDevice;
use super::kernel::BuiltKernel;
use crate::data::{Addressing, Sampler};
use crate::failure::{Failure, Kind, Result};
use crate::signature::AddressSpace;
use crate::source::{Channels, ImageCall, SamplerSource, image_calls};

/// What OpenCL guarantees of every device of the full profile.
#[derive(Clone, Copy, PartialEq)]
pub struct Limit {
    guaranteed: usize,
    unit: &'static str,
}

const LOCAL_BYTES: Limit = Limit {
    guaranteed: 32 << 10,
    unit: "bytes of local memory",
};
const CONSTANT_BYTES: Limit = Limit {
    guaranteed: 64 << 10,
    unit: "bytes of constant memory",
};
const CONSTANT_BUFFERS: Limit = Limit {
    guaranteed: 8,
    unit: "constant buffers",
};

impl Session {
    /// Warns, once for each test, of a launch that needs more than every device has.
    pub(super) fn warn_of_needs(&self, kernel: &BuiltKernel, arguments: &[Argument]) {
        let mut largest_constant = 0;
        let mut constant_buffers = 0;
        for (argument, param) in arguments.iter().zip(&kernel.signature.params) {
            if let Argument::Memory(memory, view) = argument.inner()
                && param.space == Some(AddressSpace::Constant)
            {
                let len = view
                    .as_ref()
                    .map_or(memory.shape.count(), |view| view.len());
                largest_constant = largest_constant.max(len * memory.layout.size);
                constant_buffers += 1;
            }
        }
        let needs = [
            (kernel.local_bytes(arguments), LOCAL_BYTES),
            (largest_constant, CONSTANT_BYTES),
            (constant_buffers, CONSTANT_BUFFERS),
        ];
        for (
            needed,
            limit @ Limit {
                guaranteed,
                unit: what,
            },
        ) in needs
        {
            if needed > guaranteed && !self.warned_of.borrow().contains(&limit) {
                self.warned_of.borrow_mut().push(limit);
                let kernel = kernel.describe(None);
                self.warn(format!(
                    "{kernel} is not portable: it needs {needed} {what}, and OpenCL guarantees \
                     only {guaranteed}"
                ));
            }
        }
    }

    /// Fails if the kernel uses an image in a way for which the specification defines no result.
    pub(super) fn check_image_use(
        &self,
        device: &OpenDevice,
        kernel: &BuiltKernel,
        arguments: &[Argument],
    ) -> Result {
        if self.allows(Kind::Sanitizer) {
            return Ok(());
        }
        if kernel.image_calls.get().is_none() {
            let (marked, live) = self.live_branches(device, &kernel.source)?;
            kernel
                .image_calls
                .get_or_init(|| image_calls(&marked, &kernel.signature.name, live.as_deref()));
        }
        let calls = kernel.image_calls.get().map_or(&[][..], Vec::as_slice);
        let argument = |name: &str| {
            Some(
                arguments[kernel
                    .signature
                    .names()
                    .iter()
                    .position(|known| *known == name)?]
                .inner(),
            )
        };
        for call in calls {
            let sampler = match &call.sampler {
                SamplerSource::Declared(sampler) => Some(*sampler),
                SamplerSource::Parameter(name) => match argument(name) {
                    Some(Argument::Sampler(sampler)) => Some(*sampler),
                    _ => None,
                },
                SamplerSource::Unknown => None,
            };
            if let Some((problem, hint)) =
                sampler.and_then(|sampler| sampler_problem(call, sampler))
            {
                return Err(undefined(call, problem).hint(hint).into());
            }
            // A kernel may pick the function that suits the image when it runs.
            if let Some(name) = &call.image
                && let Some(Argument::Memory(image, _)) = argument(name)
                && let Some(channels) = image.channels()
                && !calls
                    .iter()
                    .any(|other| other.image == call.image && other.channels == channels)
            {
                let problem = format!(
                    "is called on `{name}`, an image of `{}`",
                    image.layout.rust_name
                );
                let hint = "the suffix must be `f` for floats and `#[normalized]` images, `i` for \
                            signed integers, and `ui` for unsigned ones";
                return Err(undefined(call, &problem).hint(hint).into());
            }
        }
        Ok(())
    }
}

/// What is wrong with reading through this sampler, and how to mend it.
fn sampler_problem(call: &ImageCall, sampler: Sampler) -> Option<(&'static str, &'static str)> {
    if sampler.linear && call.channels != Channels::Float {
        return Some((
            "reads an integer image with linear filtering",
            "use a sampler with `CLK_FILTER_NEAREST`",
        ));
    }
    let repeats = matches!(
        sampler.addressing,
        Addressing::Repeat | Addressing::MirroredRepeat
    );
    (repeats && !sampler.normalized).then_some((
        "repeats an image without normalized coordinates",
        "use a sampler with `CLK_NORMALIZED_COORDS_TRUE`, or one that clamps",
    ))
}

fn undefined(call: &ImageCall, problem: &str) -> Failure {
    let headline = format!(
        "`{}` {problem}, which OpenCL leaves undefined",
        call.function
    );
    Failure::new(Kind::Sanitizer, headline).detail(&call.place)
}
