//! The kinds of failure, which users see and name.

use serde::{Deserialize, Serialize};
use std::fmt;

macro_rules! kinds {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
        /// The word that opens a failure, as in `error[mismatch]`.
        ///
        /// ```no_run
        /// use kernel_test::{Kind, prelude::*};
        ///
        /// #[kernel_test]
        /// fn refuses_an_odd_tile(device: &Device) {
        ///     let built = device.program("kernels/gemm.cl").define("TILE", 3).build();
        ///     assert_eq!(built.unwrap_err().kind(), Kind::Build);
        /// }
        /// ```
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Kind { $($(#[$doc])* $variant,)* }

        impl Kind {
            /// The spelling that reports and `fails(kind = "..")` use.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }
        }
    };
}

kinds! {
    /// A result differs from its reference.
    Mismatch = "mismatch",
    /// An output was never written, or was read first.
    Unwritten = "unwritten",
    /// The kernel reached outside a buffer, or wrote between the elements of a tensor.
    OutOfBounds = "out-of-bounds",
    /// The kernel changed an input.
    InputModified = "input-modified",
    /// The arguments do not fit the kernel's parameters.
    Signature = "signature",
    /// The program does not compile.
    Build = "build",
    /// The driver refused the launch.
    Launch = "launch",
    /// A simulator saw a data race, or a result depends on the order of the work-items.
    Race = "race",
    /// A simulator saw work-items of one group take different barriers.
    Divergence = "divergence",
    /// A simulator saw an uninitialised value being used.
    Uninitialised = "uninitialised",
    /// Any other finding of a simulator, such as a misaligned access or an undefined use of an
    /// image.
    Sanitizer = "sanitizer",
    /// The test would pass whatever the kernel did.
    Vacuous = "vacuous",
    /// The process that ran the test died.
    Crash = "crash",
    /// A case did not finish in time.
    Timeout = "timeout",
    /// The body panicked or returned an error.
    Panic = "panic",
    /// The test could not be prepared.
    Setup = "setup",
    /// The test takes longer than in the run that `--baseline` names.
    Slower = "slower",
}

impl Kind {
    /// Whether a simulator reports this by itself, without a reference.
    pub(crate) fn is_finding(self) -> bool {
        matches!(
            self,
            Self::Race
                | Self::Divergence
                | Self::Uninitialised
                | Self::OutOfBounds
                | Self::Sanitizer
        )
    }

    /// Whether other data could make a failure of this kind go away.
    pub(crate) fn depends_on_data(self) -> bool {
        !matches!(
            self,
            Self::Build
                | Self::Signature
                | Self::Setup
                | Self::Vacuous
                | Self::Launch
                | Self::Slower
        )
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
