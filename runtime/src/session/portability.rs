//! What works on this device, and need not on another.

use super::Session;
use super::argument::Argument;
use super::kernel::BuiltKernel;
use crate::signature::AddressSpace;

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
        for (needed, limit) in needs {
            let Limit { guaranteed, unit } = limit;
            if needed > guaranteed && !self.warned_of.borrow().contains(&limit) {
                self.warned_of.borrow_mut().push(limit);
                let kernel = kernel.describe(None);
                self.warn(format!(
                    "{kernel} is not portable: it needs {needed} {unit}, and OpenCL guarantees \
                     only {guaranteed}"
                ));
            }
        }
    }
}
