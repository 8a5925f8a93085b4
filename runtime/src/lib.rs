#![doc = include_str!("../README.md")]
//!
//! [`macro@kernel_test`] has the whole syntax, and [`main!`] gives a target flags and a named test
//! for each value and device. [`Tensor`] serves kernels that take offsets and strides, and
//! [`Device`] serves tests with host code of their own.

#[cfg(target_endian = "big")]
compile_error!("kernel-test needs a little-endian host, as its stored formats do");

// `build.rs` compiles this crate, so cargo does not know of it, and does not show it to rustdoc.
#[cfg(all(feature = "simulator", not(doc)))]
extern crate kernel_test_simulator;

// The modules stand in layers, from the bottom up: each uses only those before it.
// `missing_docs` is allowed where items are public only for generated code.
mod limits;

mod sys;
mod text;

mod coverage;
mod failure;
mod files;
mod package;

#[allow(missing_docs)]
mod data;

#[allow(missing_docs)]
mod device;
mod formats;
#[allow(missing_docs)]
mod generate;
#[allow(missing_docs)]
mod geometry;
mod signature;
mod source;

#[allow(missing_docs)]
mod compare;
mod progress;

#[allow(missing_docs)]
mod python;

mod language;

#[allow(missing_docs)]
mod backend;

mod diagnose;

#[allow(missing_docs)]
mod session;

mod api;

#[allow(missing_docs)]
mod declare;

mod export;

mod execute;

mod report;
mod worker;

mod run;

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;

pub use api::{
    Arg, Args, Buffer, Device, Kernel, Local, Null, Platform, Program, ProgramBuilder, Unchecked,
    View,
};
pub use backend::opencl::opencl3;
pub use compare::Results;
/// A complex number, which a kernel sees as `float2` or `double2`. It needs the cargo feature
/// `complex`.
///
/// Bounds apply to the modulus of the error.
///
/// ```
/// use kernel_test::{Complex, assert_results_eq};
///
/// let turned = Complex::from_polar(1.0f32, std::f32::consts::FRAC_PI_2);
/// assert_results_eq!([turned], [Complex::new(0.0, 1.0)], rel = 1e-6);
/// ```
#[cfg(feature = "complex")]
#[doc(no_inline)]
pub use data::Complex;
pub use data::{
    Addressing, Bf16, Coordinates, Dims, Element, Half, Image, Image1dBuffer, Image2d, Image3d,
    Integer, Numeric, Real, Sampler, Tensor, Whole, vector,
};
pub use declare::GlobalId;
pub use failure::{Error, Kind, Result};
pub use generate::Rng;
pub use signature::{AddressSpace, Param};
pub use source::{Define, OneOrMany, Source};

/// Declares a test. Its signature describes the kernel's arguments, and its body is the reference.
///
#[doc = include_str!("syntax.md")]
pub use kernel_test_macros::kernel_test;

/// Lets a `#[repr(C)]` struct, packed or not, be held in buffers and passed by value.
///
/// Its layout is checked against the kernel's struct. Padding is never compared. If any field is
/// marked `#[result]`, only the marked fields are, each with its own bounds if it gives some.
///
/// ```
/// use kernel_test::prelude::*;
///
/// #[derive(Clone, Copy, Element)]
/// #[repr(C)]
/// struct Body {
///     #[result(abs = 1e-4)]
///     position: Float3,
///     #[result]
///     mass: f32,
/// }
/// ```
pub use kernel_test_macros::Element;

/// Lets [`assert_results_eq!`] compare a struct by its `#[result]` fields, deeply.
///
/// A field takes the bounds of a `#[result]` parameter; without any it takes those of the
/// assertion. A struct with no `#[result]` field does not compile.
///
/// ```
/// use kernel_test::prelude::*;
///
/// #[derive(Results)]
/// struct Stats {
///     #[result(rel = 1e-3)]
///     mean: f32,
///     #[result]
///     bins: Vec<u32>,
///     seconds: f64,
/// }
///
/// let got = Stats { mean: 2.0001, bins: vec![1, 2], seconds: 0.4 };
/// assert_results_eq!(got, Stats { mean: 2.0, bins: vec![1, 2], seconds: 0.0 });
/// ```
pub use kernel_test_macros::Results;

/// What [`main!`] puts in the place of the built-in attribute.
#[doc(hidden)]
pub use kernel_test_macros::refuse_plain_test as test;

/// What most test files need. The rest, such as [`Tensor`], is imported by name.
pub mod prelude {
    pub use crate::vector::*;
    pub use crate::{
        AddressSpace, Addressing, Bf16, Buffer, Device, Element, Error, GlobalId, Half,
        Image1dBuffer, Image2d, Image3d, Integer,
    };
    pub use crate::{
        Local, Null, Platform, Real, Result, Results, Rng, Sampler, Source, Unchecked,
    };
    pub use crate::{assert_results_eq, assume, kernel_test};
}

/// Defines the `main` of a test target that has `harness = false` in `Cargo.toml`.
///
/// This is optional. It gives the target command-line flags, and a named test for each value and
/// device. Put it once, at the root of the target's file.
///
/// ```toml
/// [[test]]
/// name = "kernels"
/// harness = false
/// ```
///
/// Such a target has no libtest to run a plain `#[test]`, so this makes one a compile error rather
/// than let it vanish. Write `#[kernel_test]` instead: without a `source` it is an ordinary test.
#[macro_export]
macro_rules! main {
    () => {
        $crate::__private::refuse_plain_tests!();

        fn main() -> ::std::process::ExitCode {
            $crate::__private::main($crate::__target!())
        }
    };
}

/// What is known of the user's target when it is compiled.
#[doc(hidden)]
#[macro_export]
macro_rules! __target {
    () => {
        $crate::__private::Target {
            package: ::core::env!("CARGO_PKG_NAME"),
            crate_name: ::core::env!("CARGO_CRATE_NAME"),
            binary: ::core::option_env!("CARGO_BIN_NAME"),
            is_integration: ::core::option_env!("CARGO_TARGET_TMPDIR").is_some(),
            is_test: ::core::cfg!(test),
        }
    };
}

/// Asserts that two [`Results`](trait@Results) agree, exactly or within the bounds that follow
/// them.
///
/// The bounds are those of `#[result]`. A failure is a `mismatch` that lists the wrong elements.
///
/// ```
/// use kernel_test::prelude::*;
///
/// assert_results_eq!(vec![1, 3, 6], [1, 3, 6]);
/// assert_results_eq!(vec![0.1f32 + 0.2], [0.3], abs = 1e-6);
/// ```
#[macro_export]
macro_rules! assert_results_eq {
    ($got:expr, $expected:expr $(, $($bounds:tt)*)?) => {
        $crate::__private::compare_results!($crate, $got, $expected, $($($bounds)*)?)
    };
}

/// Discards the current case unless the condition holds. A test whose cases are all discarded fails
/// as `vacuous`.
///
/// ```no_run
/// use kernel_test::prelude::*;
///
/// #[kernel_test]
/// fn divides(#[random(any)] a: u32, #[random(any)] b: u32) {
///     assume!(b != 0);
///     assert_eq!(a / b * b + a % b, a);
/// }
/// ```
#[macro_export]
macro_rules! assume {
    ($condition:expr $(,)?) => {
        match $condition {
            true => {}
            false => $crate::__private::discard_case(),
        }
    };
}

/// Property tests run the same few cases every time.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}
