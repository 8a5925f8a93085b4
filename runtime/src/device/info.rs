//! What is known about a device without opening it.

use super::capabilities::Capabilities;
use crate::data::{Extents, Layout, Shape};
use crate::failure::{Result, bail};
use crate::limits::BUFFER_BYTES;
use serde::{Deserialize, Serialize};
use std::path::Path;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum DeviceKind {
    Cpu,
    Gpu,
    #[default]
    Accelerator,
    /// Our own simulator, or Oclgrind, which claims to be all of the others.
    Simulator,
}

impl DeviceKind {
    /// The word that selects it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Cpu => "cpu",
            Self::Gpu => "gpu",
            Self::Accelerator => "accelerator",
            Self::Simulator => "simulator",
        }
    }
}

/// The API through which a device is reached.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum BackendKind {
    #[default]
    OpenCl,
    Simulator,
    Cuda,
    WebGpu,
}

/// The language that a test's kernels are written in, and that a device builds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum LanguageKind {
    #[default]
    OpenCl,
    Cuda,
    Wgsl,
}

impl LanguageKind {
    pub fn of_file(path: &Path) -> Self {
        match path.extension().and_then(|extension| extension.to_str()) {
            Some("cu" | "cuh") => Self::Cuda,
            Some("wgsl") => Self::Wgsl,
            _ => Self::OpenCl,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::OpenCl => "OpenCL",
            Self::Cuda => "CUDA",
            Self::Wgsl => "WGSL",
        }
    }

    /// The name of an exported program's file.
    pub fn file_name(self) -> &'static str {
        match self {
            Self::OpenCl => "kernel.cl",
            Self::Cuda => "kernel.cu",
            Self::Wgsl => "kernel.wgsl",
        }
    }

    /// What makes a function a kernel whose name is not mangled.
    pub fn kernel_qualifier(self) -> &'static str {
        match self {
            Self::OpenCl => "__kernel",
            Self::Wgsl => "@compute",
            Self::Cuda => "extern \"C\" __global__",
        }
    }
}

/// Where a device stands in the list of all that were found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Position {
    /// The position of its platform.
    pub platform: usize,
    /// Its position within that platform.
    pub device: usize,
}

/// A major and a minor number.
pub type Version = (u32, u32);

pub fn parse_version(text: &str) -> Option<Version> {
    let (major, minor) = text.split_once('.').unwrap_or((text, "0"));
    Some((major.parse().ok()?, minor.parse().ok()?))
}

/// The names and values of environment variables.
pub type Variables = Vec<(String, String)>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DeviceInfo {
    /// The label in test names: `pocl-cpu0`.
    pub label: String,
    /// The platform's label, which is `driver` unless two platforms share that.
    pub platform: String,
    /// The platform's short name: `pocl`.
    pub driver: String,
    pub position: Position,
    pub kind: DeviceKind,
    pub backend: BackendKind,
    /// The simulator is listed once for each language.
    pub language: LanguageKind,
    pub capabilities: Capabilities,
    /// The device's name, as the driver gives it.
    pub name: String,
    pub platform_name: String,
    /// An OpenCL platform's version. CUDA and wgpu keep the device's ordinal here.
    pub platform_version: String,
    /// The device's version, such as `OpenCL 3.0 CUDA`, `CUDA sm_90` or `WGSL 1`.
    pub version: String,
    pub driver_version: String,
    /// The versions of OpenCL C that it says it compiles.
    pub languages: Vec<Version>,
    /// Its extensions and its features of OpenCL C, separated by spaces.
    pub extensions: String,
    pub fp64: bool,
    pub images: bool,
    pub spirv: bool,
    /// Whether it keeps `f32` subnormals instead of flushing them.
    pub subnormals: bool,
    /// Whether it computes in `half`, and flushes subnormals there.
    pub flushes_half: bool,
    pub embedded_profile: bool,
    /// The most work-items in a group.
    pub max_group: usize,
    /// The most work-items along each axis of a group.
    pub max_group_sizes: Vec<usize>,
    /// The most bytes in one buffer.
    pub max_buffer: u64,
    /// The bytes of local memory that a group has.
    pub local_memory: u64,
    /// The bytes that the start of a sub-buffer must be a multiple of.
    pub alignment: usize,
    /// The file that compiles its programs: an OpenCL driver's shared library, if the system tells,
    /// or clang or nvcc. The build cache notices when it changes.
    pub library: Option<String>,
    /// The variables that a worker needs to find this device, if the usual loader does not.
    pub variables: Variables,
}

impl DeviceInfo {
    pub fn has_extension(&self, extension: &str) -> bool {
        self.extensions
            .split_whitespace()
            .any(|known| known == extension)
    }

    /// `3.0`, from `OpenCL 3.0 CUDA`.
    pub fn opencl_version(&self) -> &str {
        self.version.split_whitespace().nth(1).unwrap_or("1.0")
    }

    /// The architecture of a device for CUDA, such as `sm_90`.
    pub fn architecture(&self) -> &str {
        self.version.trim_start_matches("CUDA ")
    }

    /// The bytes that the start of a view must be a multiple of. In CUDA, a view is only a pointer.
    pub fn view_alignment(&self) -> usize {
        if self.language == LanguageKind::Cuda {
            1
        } else {
            self.alignment
        }
    }

    pub fn version_number(&self) -> Version {
        parse_version(self.opencl_version()).unwrap_or((1, 0))
    }

    /// Why this local size cannot run here, if it cannot. `may_be_required` says whether it could
    /// be the kernel's `reqd_work_group_size`.
    pub fn refuses_group(&self, local: Extents, may_be_required: bool) -> Option<String> {
        let above = |limit| {
            Some(format!(
                "local size {local} is above the device's limit of {limit}"
            ))
        };
        let mut most = self.max_group;
        // ROCm states the limit for other kernels, and runs a required size up to that of one axis.
        if may_be_required && let Some(&first_axis) = self.max_group_sizes.first() {
            most = most.max(first_axis);
        }
        if local.count() > most {
            return above(most);
        }
        for (&size, &limit) in local.sizes.iter().zip(&self.max_group_sizes) {
            if size > limit {
                return above(limit);
            }
        }
        None
    }

    /// Whether both describe one device, even if different loaders found it.
    pub fn is_same(&self, other: &Self) -> bool {
        self.language == other.language
            && self.platform_name == other.platform_name
            && self.platform_version == other.platform_version
            && self.name == other.name
            && self.position.device == other.position.device
    }
}

/// Refuses a buffer that is too large for the device, or for us, before memory is asked for.
pub fn check_buffer_size(
    name: &str,
    layout: &Layout,
    shape: Shape,
    device: Option<&DeviceInfo>,
) -> Result {
    let bytes = shape.count() as u128 * layout.size as u128;
    let (owner, limit) = match device {
        Some(device) if device.max_buffer < BUFFER_BYTES => {
            (device.label.as_str(), device.max_buffer)
        }
        _ => ("kernel-test", BUFFER_BYTES),
    };
    if bytes > limit.into() {
        bail!(
            "`{name}` needs {bytes} bytes, which is larger than the limit of {limit} bytes that \
             {owner} allows for one buffer"
        );
    }
    Ok(())
}
