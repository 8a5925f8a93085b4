//! The back end for WGSL, which runs shaders on wgpu's adapters. It is the only module that calls
//! `wgpu` and `naga`.

mod device;
mod dispatch;
mod instrument;
mod log;
mod memory;
mod packing;
mod program;
mod reflect;
mod text;
mod texture;

use wgpu::{DeviceType, Features};

use super::{Backend, Discovery, ListInWorker, RawDevice, SearchOptions, WorkerMode};
use crate::device::{BackendKind, Capabilities, DeviceInfo, DeviceKind, LanguageKind, Position};
use crate::failure::{Failure, Result};

pub struct WebGpu;

impl Backend for WebGpu {
    fn search(&self, options: &SearchOptions, list: &ListInWorker) -> Result<Discovery> {
        if !options.languages.contains(&LanguageKind::Wgsl) {
            return Ok(Discovery::default());
        }
        Ok(Discovery::of_driver("wgpu", LanguageKind::Wgsl, list))
    }

    fn discover(&self) -> Discovery {
        Discovery {
            devices: adapters().iter().enumerate().map(describe).collect(),
            ..Discovery::default()
        }
    }

    fn open(&self, devices: &[DeviceInfo], mode: WorkerMode) -> Result<Vec<Box<dyn RawDevice>>> {
        let adapters = adapters();
        let (_, adapter) = adapters
            .iter()
            .enumerate()
            .find(|&pair| describe(pair).is_same(&devices[0]))
            .ok_or_else(|| Failure::setup(format!("{} is gone", devices[0].label)))?;
        Ok(vec![Box::new(device::WgpuDevice::open(adapter, mode)?)])
    }

    fn kind(&self) -> BackendKind {
        BackendKind::WebGpu
    }
}

fn adapters() -> Vec<wgpu::Adapter> {
    // A debug build of wgpu would otherwise load the drivers' validation layers.
    let description = wgpu::InstanceDescriptor {
        flags: wgpu::InstanceFlags::empty(),
        ..wgpu::InstanceDescriptor::new_without_display_handle()
    };
    pollster::block_on(wgpu::Instance::new(description).enumerate_adapters(wgpu::Backends::PRIMARY))
}

fn describe((ordinal, adapter): (usize, &wgpu::Adapter)) -> DeviceInfo {
    let (info, limits, features) = (adapter.get_info(), adapter.limits(), adapter.features());
    let (kind, usual) = if info.device_type == DeviceType::Cpu {
        (DeviceKind::Cpu, Capabilities::CPU)
    } else {
        (DeviceKind::Gpu, Capabilities::GPU)
    };
    // `requires(..)` knows these under OpenCL's names.
    let extensions = [
        (Features::SHADER_F16, "cl_khr_fp16"),
        (Features::SUBGROUP, "cl_khr_subgroups __opencl_c_subgroups"),
    ];
    DeviceInfo {
        driver: info.backend.to_str().to_owned(),
        position: Position {
            platform: ordinal,
            device: 0,
        },
        kind,
        backend: BackendKind::WebGpu,
        language: LanguageKind::Wgsl,
        capabilities: Capabilities {
            finds_undefined_behaviour: true,
            counts_lines: true,
            ..usual
        },
        name: info.name,
        platform_name: format!("{:?}", info.backend),
        // This tells two adapters of one model apart.
        platform_version: ordinal.to_string(),
        version: "WGSL 1".to_owned(),
        driver_version: format!("{} {}", info.driver, info.driver_info),
        extensions: Vec::from_iter(
            extensions
                .into_iter()
                .filter(|(feature, _)| features.contains(*feature))
                .map(|(_, name)| name),
        )
        .join(" "),
        fp64: features.contains(Features::SHADER_F64),
        images: true,
        max_group: limits.max_compute_invocations_per_workgroup as usize,
        max_group_sizes: [
            limits.max_compute_workgroup_size_x,
            limits.max_compute_workgroup_size_y,
            limits.max_compute_workgroup_size_z,
        ]
        .map(|size| size as usize)
        .to_vec(),
        max_buffer: limits.max_storage_buffer_binding_size,
        local_memory: limits.max_compute_workgroup_storage_size.into(),
        alignment: limits.min_storage_buffer_offset_alignment as usize,
        ..DeviceInfo::default()
    }
}

/// Runs `calls`, and gives the first error that wgpu has met in them, on one line.
fn checked<T>(device: &wgpu::Device, calls: impl FnOnce() -> T) -> Result<T, String> {
    let scopes = [
        wgpu::ErrorFilter::Internal,
        wgpu::ErrorFilter::OutOfMemory,
        wgpu::ErrorFilter::Validation,
    ]
    .map(|filter| device.push_error_scope(filter));
    let result = calls();
    let errors: Vec<_> = scopes
        .into_iter()
        .rev()
        .filter_map(|scope| pollster::block_on(scope.pop()))
        .collect();
    let Some(error) = errors.first() else {
        return Ok(result);
    };
    let text = error.to_string();
    let lines = text
        .lines()
        .map(str::trim)
        .filter(|line| !matches!(*line, "" | "Validation Error" | "Caused by:"));
    Err(Vec::from_iter(lines).join(": "))
}
