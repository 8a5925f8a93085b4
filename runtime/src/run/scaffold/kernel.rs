//! The kernel that a test is drafted for, and its parameters by kind.

use super::body::KernelBody;
use crate::data::Scalar;
use crate::signature::{AddressSpace, Param, Signature, Type};

pub struct DraftKernel<'s, 't> {
    pub signature: &'s Signature,
    pub body: KernelBody<'t>,
    /// Whether the kernel never names each of its parameters.
    pub is_unused: Vec<bool>,
}

impl DraftKernel<'_, '_> {
    pub fn param(&self, position: usize) -> &Param {
        &self.signature.params[position]
    }

    pub fn name(&self, position: usize) -> &str {
        &self.param(position).name
    }

    /// The pointers to global or constant memory, and the images.
    pub fn buffers(&self) -> Vec<usize> {
        let mut buffers = self.positions(|param| {
            matches!(
                param.address_space(),
                AddressSpace::Global | AddressSpace::Constant
            ) || matches!(param.ty, Type::Image(_))
        });
        buffers.retain(|&at| !self.is_unused[at] || self.image_rank(at).is_some());
        buffers
    }

    /// The integers that are wide enough for a size, an offset or a stride.
    pub fn integers(&self) -> Vec<usize> {
        self.positions(|param| match param.ty {
            Type::Builtin(scalar, 1) => {
                !param.is_pointer() && !scalar.is_float() && scalar.size() > 1
            }
            _ => false,
        })
    }

    /// The number of axes of a parameter that is an image.
    pub fn image_rank(&self, position: usize) -> Option<usize> {
        match self.param(position).ty {
            Type::Image(rank) => Some(rank),
            _ => None,
        }
    }

    /// Whether a pointer has one of the types that kernels use for bytes of any type.
    pub fn points_to_bytes(&self, position: usize) -> bool {
        let ty = self.param(position).ty;
        matches!(ty, Type::Void | Type::Builtin(Scalar::I8 | Scalar::U8, 1))
    }

    fn positions(&self, is_wanted: impl Fn(&Param) -> bool) -> Vec<usize> {
        let all = 0..self.signature.params.len();
        all.filter(|&at| is_wanted(self.param(at))).collect()
    }
}
