//! All that the C program needs to run one case and to judge it.

use super::intervals::Intervals;
use crate::backend::RawArg;
use crate::data::Array;
use crate::device::LanguageKind;
use crate::failure::{Access, Failure, Headline, Hint, Kind};
use crate::generate::CaseId;
use crate::geometry::Grid;
use crate::source::ExpandedSource;
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::ops::Range;
use std::rc::Rc;

/// What the runner asks a worker to export.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ExportRequest {
    pub case: CaseId,
    pub failure: Failure,
    /// The folder of this one test.
    pub folder: OsString,
}

impl ExportRequest {
    /// Why the program may not show the failure, if it may not.
    pub fn limitation(&self, language: LanguageKind) -> Option<&'static str> {
        let limitation = self.limitation_in_opencl()?;
        Some(match language {
            LanguageKind::OpenCl | LanguageKind::Wgsl => limitation,
            LanguageKind::Cuda => {
                "this program checks only results and stray writes; `compute-sanitizer ./a.out` has tools for more"
            }
        })
    }

    fn limitation_in_opencl(&self) -> Option<&'static str> {
        if let Headline::OutOfBounds {
            access: Access::Read | Access::Unknown,
            ..
        } = self.failure.headline
        {
            return Some(
                "this program cannot see a read outside a buffer, which takes guard pages or \
                 Oclgrind",
            );
        }

        match self.failure.kind {
            Kind::Race | Kind::Divergence | Kind::Uninitialised | Kind::Sanitizer => Some(
                "this program cannot see what the simulator found; run it as `oclgrind --data-races \
                 --uninitialized ./a.out`",
            ),
            Kind::Crash | Kind::Timeout => Some(
                "this program cannot contain a crash or a hang, and may not meet one, since its \
                 buffers lie elsewhere",
            ),
            _ if self.failure.hints.contains(&Hint::NarrowProducts) => Some(
                "this program shows the failure only on a GPU, since a CPU's `mul24` uses all 32 bits",
            ),
            _ if self.failure.hints.contains(&Hint::LikelyRace) => Some(
                "the result differs between launches, so this program cannot show the failure \
                 every time",
            ),
            _ => None,
        }
    }
}

/// One failing case, with its program, its data and its launches.
pub struct Reproducer {
    pub test: String,
    /// The first line of the failure.
    pub failure: String,
    /// The name of the device that it failed on.
    pub device: String,
    /// That device's architecture, if it is for CUDA.
    pub architecture: String,
    /// Whether the result may differ between identical launches.
    pub varies: bool,
    /// What the test checks and the program cannot.
    pub limitations: Vec<&'static str>,
    /// The defines, so that the program's text is only the user's.
    pub prelude: String,
    pub program: ExpandedSource,
    pub memories: Vec<ExportedMemory>,
    pub launches: Vec<ExportedLaunch>,
}

/// A buffer or an image.
pub struct ExportedMemory {
    pub name: &'static str,
    pub contents: Rc<Array>,
    /// Whether it starts as poison, and `contents` gives only its type and shape.
    pub is_poisoned: bool,
    pub is_input: bool,
    /// OpenCL's numbers for the channel order and type of an image.
    pub image_format: Option<[u32; 2]>,
    /// The values that pass. The field is absent unless this is a result that can be judged.
    pub intervals: Option<Intervals>,
}

pub struct ExportedLaunch {
    pub kernel: String,
    pub grid: Grid,
    pub arguments: Vec<ExportedArgument>,
}

/// An argument of a launch. A buffer or an image is given as its position among the memories and,
/// for a view, the range of bytes that is passed.
pub type ExportedArgument = RawArg<(usize, Option<Range<usize>>)>;
