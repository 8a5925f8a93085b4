//! Everything that generated code names. None of it is part of the public interface.

pub use crate::backend::ImageKind;
pub use crate::compare::{ByFields, ByLayout, Differences, Item, MadeOf, Part, With};
pub use crate::data::{Array, Dims, Layout, Number, Tolerance, from_bytes, layout_of};
pub use crate::data::{Domain, Span};
pub use crate::declare::*;
pub use crate::device::LanguageKind;
pub use crate::failure::discard_case;
pub use crate::generate::LayoutOptions;
pub use crate::geometry::Geometry;
pub use crate::run::{Target, main, missing_main, require_main, run_under_libtest};
pub use crate::session::Argument;
pub use crate::source::{Define, OneOrMany};
pub use inventory;
pub use kernel_test_macros::{compare_results, refuse_plain_tests};

/// The traits behind the probes of `declare::probe`, for one glob import.
pub mod probes {
    pub use crate::declare::{
        HasFields as _, HasLayout as _, IsArg as _, IsClone as _, IsDebug as _, IsNeeded as _,
        IsStored as _,
    };
    pub use crate::declare::{
        NotArg as _, NotClone as _, NotDebug as _, NotNeeded as _, NotStored as _,
        ReturnsElement as _, ReturnsNumber as _, ReturnsReal as _,
    };
}
