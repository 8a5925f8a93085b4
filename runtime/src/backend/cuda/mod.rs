//! The CUDA back end, which runs cubins through the driver API. It is the only module that calls
//! `cudarc`.

mod device;
mod memory;
pub mod nvcc;
mod program;
pub mod signatures;

use cudarc::driver::result::{self, DriverError};
use cudarc::driver::sys::{self, CUdevice_attribute as Attribute};

use super::{Backend, Discovery, ListInWorker, RawDevice, SearchOptions, WorkerMode};
use crate::device::{BackendKind, Capabilities, DeviceInfo, DeviceKind, LanguageKind, Position};
use crate::failure::{Error, Failure, Kind, Result};
use crate::limits::BUFFER_BYTES;

pub const WARP_SIZE: usize = 32;

/// The most shared memory that any GPU gives a block.
const MOST_SHARED_BYTES: u64 = 227 << 10;

pub struct Cuda;

impl Backend for Cuda {
    fn search(&self, options: &SearchOptions, list: &ListInWorker) -> Result<Discovery> {
        if !options.languages.contains(&LanguageKind::Cuda) {
            return Ok(Discovery::default());
        }
        let Some(nvcc) = nvcc::find(options)? else {
            return Ok(Discovery::default());
        };
        let mut found = Discovery::of_driver("cuda", LanguageKind::Cuda, list);
        found.devices = found
            .devices
            .into_iter()
            .map(|device| built_by(nvcc, device))
            .collect();
        Ok(found)
    }

    fn discover(&self) -> Discovery {
        // SAFETY: this only tries to load the driver's library, without which `cudarc` would panic.
        if !unsafe { sys::is_culib_present() } {
            return Discovery::default();
        }
        let devices =
            result::init().and_then(|()| (0..result::device::get_count()?).map(describe).collect());
        match devices {
            Ok(devices) => Discovery {
                devices,
                ..Discovery::default()
            },
            Err(error) => Discovery {
                notes: vec![format!("the CUDA driver shows no device: {:?}", error.0)],
                ..Discovery::default()
            },
        }
    }

    fn open(&self, devices: &[DeviceInfo], mode: WorkerMode) -> Result<Vec<Box<dyn RawDevice>>> {
        Ok(vec![Box::new(device::CudaDevice::open(&devices[0], mode)?)])
    }

    fn kind(&self) -> BackendKind {
        BackendKind::Cuda
    }
}

/// Completes the description of a GPU, or of the simulator, as a device for CUDA.
pub fn built_by(nvcc: &nvcc::Nvcc, device: DeviceInfo) -> DeviceInfo {
    DeviceInfo {
        language: LanguageKind::Cuda,
        library: Some(nvcc.path.display().to_string()),
        driver_version: format!("{} with nvcc {}", device.driver_version, nvcc.version)
            .trim()
            .to_owned(),
        version: if device.kind == DeviceKind::Gpu {
            device.version
        } else {
            format!("CUDA {}", nvcc::SIMULATED_ARCHITECTURE)
        },
        // `requires(..)` knows these under OpenCL's names.
        extensions: "cl_khr_fp16 cl_khr_fp64".to_owned(),
        languages: Vec::new(),
        fp64: true,
        images: false,
        subnormals: true,
        max_group: 1024,
        max_group_sizes: vec![1024, 1024, 64],
        max_buffer: BUFFER_BYTES,
        local_memory: device.local_memory.min(MOST_SHARED_BYTES),
        alignment: 256,
        ..device
    }
}

fn describe(ordinal: i32) -> Result<DeviceInfo, DriverError> {
    let device = result::device::get(ordinal)?;
    // SAFETY: the driver has just given this device.
    let attribute = |attribute| unsafe { result::device::get_attribute(device, attribute) };
    let (major, minor) = (
        attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
        attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
    );
    let mut version = 0;
    // SAFETY: the pointer is to an integer.
    unsafe { sys::cuDriverGetVersion(&mut version) }.result()?;
    Ok(DeviceInfo {
        driver: "cuda".to_owned(),
        // Each GPU is a platform of its own, since a context holds only one.
        position: Position {
            platform: ordinal as usize,
            device: 0,
        },
        // The ordinal is read from here when the GPU is opened, since `position` changes as the
        // back ends' lists are merged.
        platform_version: ordinal.to_string(),
        kind: DeviceKind::Gpu,
        backend: BackendKind::Cuda,
        capabilities: Capabilities::CUDA_GPU,
        name: result::device::get_name(device)?,
        platform_name: "CUDA".to_owned(),
        version: format!("CUDA sm_{major}{minor}"),
        driver_version: format!("{}.{}", version / 1000, version % 1000 / 10),
        local_memory: attribute(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?
            as u64,
        ..DeviceInfo::default()
    })
}

/// Turns a status into a failure that says what was being done.
fn check(status: sys::CUresult, kind: Kind, action: &str) -> Result {
    status.result().map_err(|error| {
        Error::from(Failure::new(
            kind,
            format!("the driver refused to {action}: {:?}", error.0),
        ))
    })
}
