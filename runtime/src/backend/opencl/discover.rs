//! Listing the devices that this process can load.

use crate::backend::Discovery;
use crate::device::LanguageKind;
use crate::device::{BackendKind, Capabilities};
use crate::device::{
    DeviceInfo, DeviceKind, Position, Version, driver_name, implied_features, parse_version,
};
use crate::failure::{Failure, Result};
use crate::sys;
use opencl3::device::{
    CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU, CL_FP_DENORM, Device,
};
use opencl3::error_codes::DLOPEN_RUNTIME_LOAD_FAILED;
use opencl3::platform::{Platform, get_platforms};
use opencl3::types::cl_device_id;

use std::ffi::CStr;

/// The handles of devices that another process has discovered.
pub(super) fn find_devices(wanted: &[DeviceInfo]) -> Result<Vec<cl_device_id>> {
    let (Discovery { devices, notes, .. }, ids) = enumerate();
    let mut found = Vec::new();
    for info in wanted {
        // Two builds of one driver can describe their devices alike.
        let position = devices
            .iter()
            .position(|device| device.is_same(info) && device.library == info.library)
            .or_else(|| devices.iter().position(|device| device.is_same(info)));
        let Some(position) = position else {
            let headline = format!("the device {} ({}) has gone", info.label, info.name);
            return Err(Failure::setup(headline).detail(notes.join("\n")).into());
        };
        found.push(ids[position]);
    }
    Ok(found)
}

/// The devices, and the handle of each.
pub fn enumerate() -> (Discovery, Vec<cl_device_id>) {
    let mut discovery = Discovery::default();
    let mut ids = Vec::new();
    let platforms = get_platforms().unwrap_or_else(|error| {
        discovery.notes.push(match error.0 {
            DLOPEN_RUNTIME_LOAD_FAILED => "no OpenCL library could be loaded".to_owned(),
            _ => format!("the OpenCL loader found no driver ({error})"),
        });
        Vec::new()
    });
    for platform in &platforms {
        let listed = platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default();
        if listed.is_empty() {
            let name = platform.name().unwrap_or_default();
            discovery
                .notes
                .push(format!("the platform `{name}` has no device"));
        }
        let number = discovery
            .devices
            .last()
            .map_or(0, |last| last.position.platform + 1);
        for (device, id) in listed.into_iter().enumerate() {
            // A driver that is registered twice is listed twice, with the same handles.
            if !ids.contains(&id) {
                let position = Position {
                    platform: number,
                    device,
                };
                discovery
                    .devices
                    .push(describe(platform, Device::new(id), position));
                ids.push(id);
            }
        }
    }
    (discovery, ids)
}

fn describe(platform: &Platform, device: Device, position: Position) -> DeviceInfo {
    let platform_name = platform.name().unwrap_or_default();
    let driver = driver_name(&platform_name);
    let name = device.name().unwrap_or_default().trim().to_owned();
    let extensions = extensions(device);
    let kind = kind(device, &driver, &name);
    let mut info = DeviceInfo {
        backend: BackendKind::OpenCl,
        language: LanguageKind::OpenCl,
        label: String::new(),
        platform: String::new(),
        position,
        kind,
        capabilities: match kind {
            DeviceKind::Cpu => Capabilities::CPU,
            DeviceKind::Gpu | DeviceKind::Accelerator => Capabilities::GPU,
            DeviceKind::Simulator => Capabilities::OCLGRIND,
        },
        platform_version: platform.version().unwrap_or_default(),
        version: device.version().unwrap_or_default(),
        driver_version: device.driver_version().unwrap_or_default(),
        languages: languages(device),
        fp64: extensions.contains("cl_khr_fp64"),
        images: device.image_support().unwrap_or_default(),
        spirv: device
            .il_version()
            .is_ok_and(|versions| versions.contains("SPIR-V")),
        subnormals: device
            .single_fp_config()
            .is_ok_and(|config| config & CL_FP_DENORM != 0),
        flushes_half: extensions.contains("cl_khr_fp16")
            && device
                .half_fp_config()
                .is_ok_and(|config| config & CL_FP_DENORM == 0),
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
        variables: Vec::new(),
        driver,
        name,
        platform_name,
        extensions,
    };
    for feature in implied_features(&info) {
        info.extensions += &format!(" {feature}");
    }
    info
}

/// Only a device of OpenCL 3.0 lists them all. Any other names its newest.
fn languages(device: Device) -> Vec<Version> {
    let mut languages = Vec::new();
    let newest = device.opencl_c_version().unwrap_or_default();
    languages.extend(newest.split_whitespace().nth(2).and_then(parse_version));
    for language in device.opencl_c_all_versions().unwrap_or_default() {
        // The number holds 10 bits of major version, 10 of minor, and 12 of patch.
        languages.push((language.version >> 22, language.version >> 12 & 0x3ff));
    }
    languages
}

fn kind(device: Device, driver: &str, name: &str) -> DeviceKind {
    let types = device.dev_type().unwrap_or_default();
    if driver == "oclgrind" {
        return DeviceKind::Simulator;
    }
    // Some versions of rusticl call Mesa's software renderer a GPU.
    if types & CL_DEVICE_TYPE_CPU != 0 || name.starts_with("llvmpipe") {
        return DeviceKind::Cpu;
    }
    if types & CL_DEVICE_TYPE_GPU != 0 {
        return DeviceKind::Gpu;
    }
    DeviceKind::Accelerator
}

/// OpenCL 3.0 reports optional parts of the language as features, which `requires` treats as
/// extensions.
fn extensions(device: Device) -> String {
    let mut extensions = device.extensions().unwrap_or_default();
    for feature in device.opencl_c_features().unwrap_or_default() {
        if let Ok(name) = CStr::from_bytes_until_nul(&feature.name) {
            extensions += " ";
            extensions += &name.to_string_lossy();
        }
    }
    extensions
}
