//! What depends on the language that the PTX was compiled from.

use crate::memory::Space;

/// The source language of a module.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Dialect {
    /// OpenCL C, through clang and [`prepare`](crate::prepare).
    #[default]
    OpenCl,
    /// CUDA C++, through `nvcc -G`.
    Cuda,
}

/// The language's own words, for findings.
pub(crate) struct Terms {
    pub item: &'static str,
    pub group: &'static str,
    pub sub_group: &'static str,
    pub atomic: &'static str,
    /// How to access a vector that is not aligned.
    pub unaligned: &'static str,
}

impl Dialect {
    pub(crate) fn terms(self) -> Terms {
        match self {
            Self::OpenCl => Terms {
                item: "work-item",
                group: "group",
                sub_group: "sub-group",
                atomic: "atomic_add",
                unaligned: "use `vloadN` and `vstoreN`, which need only an element's alignment",
            },
            Self::Cuda => Terms {
                item: "thread",
                group: "block",
                sub_group: "warp",
                atomic: "atomicAdd",
                unaligned: "cast to a vector only at an index that is a multiple of its width",
            },
        }
    }

    pub(crate) fn space_name(self, space: Space) -> &'static str {
        match (space, self) {
            (Space::Private, Self::OpenCl) => "private",
            (Space::Private, Self::Cuda) | (Space::Local, Self::OpenCl) => "local",
            (Space::Local, Self::Cuda) => "shared",
            (Space::Global, _) => "global",
            (Space::Constant, _) => "constant",
        }
    }
}
