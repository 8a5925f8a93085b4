//! The back end of our own simulator. clang turns OpenCL C into PTX, as nvcc does CUDA, and the
//! engine in `runtime/simulator` runs that.

mod clang;
mod device;
mod memory;
pub(super) mod program;

use super::{Backend, Discovery, ListInWorker, RawDevice, SearchOptions, WorkerMode};
use crate::device::LanguageKind;
use crate::device::{BackendKind, Capabilities, DeviceInfo, DeviceKind};
use crate::failure::Result;
use crate::limits::BUFFER_BYTES;

const LARGEST_GROUP: usize = 1024;

pub struct Simulator;

impl Backend for Simulator {
    /// There is no driver to load, so the search needs no worker.
    fn search(&self, options: &SearchOptions, _: &ListInWorker) -> Result<Discovery> {
        let mut found = Discovery::default();
        if options.languages.contains(&LanguageKind::OpenCl) {
            found.devices.extend(for_opencl(options)?);
        }
        #[cfg(feature = "cuda")]
        if options.languages.contains(&LanguageKind::Cuda)
            && let Some(nvcc) = super::cuda::nvcc::find(options)?
        {
            found.devices.push(super::cuda::built_by(
                nvcc,
                DeviceInfo {
                    position: crate::device::Position {
                        platform: 1,
                        device: 0,
                    },
                    ..describe()
                },
            ));
        }
        Ok(found)
    }

    fn open(&self, devices: &[DeviceInfo], _: WorkerMode) -> Result<Vec<Box<dyn RawDevice>>> {
        Ok(devices
            .iter()
            .map(|info| Box::new(device::SimulatedDevice::new(info)) as _)
            .collect())
    }

    fn kind(&self) -> BackendKind {
        BackendKind::Simulator
    }
}

/// The simulator as a device for OpenCL C, without its compiler. The one for CUDA is made from it.
fn describe() -> DeviceInfo {
    DeviceInfo {
        label: "ptx-sim0".to_owned(),
        platform: "ptx".to_owned(),
        driver: "ptx".to_owned(),
        kind: DeviceKind::Simulator,
        backend: BackendKind::Simulator,
        capabilities: Capabilities::SIMULATOR,
        name: "PTX simulator".to_owned(),
        platform_name: "kernel-test".to_owned(),
        version: "OpenCL 3.0".to_owned(),
        languages: vec![(1, 0), (1, 1), (1, 2), (3, 0)],
        extensions: [clang::COMPILER_FEATURES, clang::HEADER_FEATURES].join(" "),
        fp64: true,
        images: true,
        subnormals: true,
        max_group: LARGEST_GROUP,
        max_group_sizes: vec![LARGEST_GROUP; 3],
        max_buffer: BUFFER_BYTES,
        local_memory: 16 << 20,
        alignment: 128,
        ..DeviceInfo::default()
    }
}

/// The device for OpenCL C, if there is a compiler for it.
fn for_opencl(options: &SearchOptions) -> Result<Option<DeviceInfo>> {
    let mut device = describe();
    // Only `ptx` asks for this device by name, since the term `simulator` may mean Oclgrind.
    let is_named = options
        .named
        .iter()
        .any(|term| term.starts_with(&device.driver));
    let (clang, version) = match clang::find(options.clang.as_deref()) {
        Ok(found) => found,
        Err(failure) if options.clang.is_some() || (is_named && options.languages.len() == 1) => {
            return Err(failure.into());
        }
        Err(_) => return Ok(None),
    };
    device.library = Some(clang.display().to_string());
    device.driver_version = format!("{} with clang {version}", env!("CARGO_PKG_VERSION"));
    Ok(Some(device))
}
