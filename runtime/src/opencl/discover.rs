//! Listing the devices that this process can load.

use crate::device::{DeviceInfo, DeviceKind, short_name};
use crate::sys;
use opencl3::device::{
    CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU, CL_FP_DENORM, Device,
};
use opencl3::error_codes::DLOPEN_RUNTIME_LOAD_FAILED;
use opencl3::platform::{Platform, get_platforms};

/// Every device once, still without labels, and what might explain a missing one.
pub fn discover() -> (Vec<DeviceInfo>, Vec<String>) {
    let (devices, notes) = enumerate();
    (devices.into_iter().map(|(info, _)| info).collect(), notes)
}

pub fn enumerate() -> (Vec<(DeviceInfo, Device)>, Vec<String>) {
    let (mut found, mut notes) = (Vec::<(DeviceInfo, Device)>::new(), Vec::new());
    let platforms = get_platforms().unwrap_or_else(|error| {
        notes.push(match error.0 {
            DLOPEN_RUNTIME_LOAD_FAILED => "no OpenCL library could be loaded".to_owned(),
            _ => format!("the OpenCL loader found no driver ({error})"),
        });
        Vec::new()
    });
    for platform in &platforms {
        let ids = platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default();
        if ids.is_empty() {
            notes.push(format!(
                "the platform `{}` has no device",
                platform.name().unwrap_or_default()
            ));
        }
        let platform_index = found.last().map_or(0, |(last, _)| last.index.0 + 1);
        for (index, id) in ids.into_iter().enumerate() {
            // A driver that is registered twice is listed twice, with the same handles.
            if found.iter().all(|(_, known)| known.id() != id) {
                found.push((
                    describe(platform, Device::new(id), (platform_index, index)),
                    Device::new(id),
                ));
            }
        }
    }
    (found, notes)
}

fn describe(platform: &Platform, device: Device, index: (usize, usize)) -> DeviceInfo {
    let platform_name = platform.name().unwrap_or_default();
    let driver = short_name(&platform_name);
    let kind = match device.dev_type().unwrap_or_default() {
        _ if driver == "oclgrind" => DeviceKind::Simulator,
        bits if bits & CL_DEVICE_TYPE_CPU != 0 => DeviceKind::Cpu,
        bits if bits & CL_DEVICE_TYPE_GPU != 0 => DeviceKind::Gpu,
        _ => DeviceKind::Accelerator,
    };
    let name = device.name().unwrap_or_default().trim().to_owned();
    // OpenCL 3.0 reports optional parts of the language as features, which `requires` treats alike.
    let features = device.opencl_c_features().unwrap_or_default();
    let features = features.iter().filter_map(|feature| {
        std::ffi::CStr::from_bytes_until_nul(&feature.name)
            .ok()?
            .to_str()
            .ok()
    });
    let extensions = features.fold(device.extensions().unwrap_or_default(), |all, feature| {
        all + " " + feature
    });
    DeviceInfo {
        label: String::new(),
        platform: String::new(),
        index,
        // Some versions of rusticl call Mesa's software renderer a GPU.
        kind: if name.starts_with("llvmpipe") {
            DeviceKind::Cpu
        } else {
            kind
        },
        platform_version: platform.version().unwrap_or_default(),
        version: device.version().unwrap_or_default(),
        driver_version: device.driver_version().unwrap_or_default(),
        fp64: extensions.contains("cl_khr_fp64"),
        images: device.image_support().unwrap_or_default(),
        spirv: device
            .il_version()
            .is_ok_and(|versions| versions.contains("SPIR-V")),
        subnormals: device
            .single_fp_config()
            .is_ok_and(|config| config & CL_FP_DENORM != 0),
        embedded_profile: device
            .profile()
            .is_ok_and(|profile| profile == "EMBEDDED_PROFILE"),
        max_group: device.max_work_group_size().unwrap_or(usize::MAX),
        max_group_sizes: device.max_work_item_sizes().unwrap_or_default(),
        max_buffer: device.max_mem_alloc_size().unwrap_or(u64::MAX),
        local_memory: device.local_mem_size().unwrap_or(u64::MAX),
        alignment: (device.mem_base_addr_align().unwrap_or_default() as usize / 8).max(1),
        // SAFETY: the loader has just listed this platform.
        library: unsafe { sys::driver_library(platform.id()) },
        route: Vec::new(),
        driver,
        name,
        platform_name,
        extensions,
    }
}
