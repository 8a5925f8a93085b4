//! What is known about a device without opening it. Plain data.

use crate::data::Extents;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum DeviceKind {
    Cpu,
    Gpu,
    #[default]
    Accelerator,
    /// Oclgrind, which claims to be all of the others.
    Simulator,
}

impl DeviceKind {
    pub fn name(self) -> &'static str {
        ["cpu", "gpu", "accelerator", "simulator"][self as usize]
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DeviceInfo {
    /// As in test names: `pocl-cpu0`.
    pub label: String,
    /// The platform's label, which is `driver` unless two platforms share that.
    pub platform: String,
    /// The platform's short name: `pocl`.
    pub driver: String,
    /// The platform's position, and the device's within it.
    pub index: (usize, usize),
    pub kind: DeviceKind,
    pub name: String,
    pub platform_name: String,
    pub platform_version: String,
    pub version: String,
    pub driver_version: String,
    pub extensions: String,
    pub fp64: bool,
    pub images: bool,
    pub spirv: bool,
    /// It keeps `f32` subnormals instead of flushing them.
    pub subnormals: bool,
    pub embedded_profile: bool,
    pub max_group: usize,
    pub max_group_sizes: Vec<usize>,
    pub max_buffer: u64,
    pub local_memory: u64,
    /// Of a sub-buffer's start, in bytes.
    pub alignment: usize,
    /// The driver's shared library, if the system tells.
    pub library: Option<String>,
    /// The variables under which a worker finds this device and loads no other driver.
    pub route: Vec<(String, String)>,
}

impl DeviceInfo {
    pub fn is_simulator(&self) -> bool {
        self.kind == DeviceKind::Simulator
    }

    pub fn has_extension(&self, extension: &str) -> bool {
        self.extensions
            .split_whitespace()
            .any(|known| known == extension)
    }

    /// `3.0`, from `OpenCL 3.0 CUDA`.
    pub fn opencl_version(&self) -> &str {
        self.version.split_whitespace().nth(1).unwrap_or("1.0")
    }

    /// Why this local size cannot run here, if it cannot.
    pub fn refuses_group(&self, local: Extents) -> Option<String> {
        let per_axis = local
            .sizes
            .iter()
            .zip(&self.max_group_sizes)
            .find(|(size, limit)| size > limit)
            .map(|(_, &limit)| limit);
        let limit = (local.count() > self.max_group)
            .then_some(self.max_group)
            .or(per_axis)?;
        Some(format!(
            "local size {local} is above the device's limit of {limit}"
        ))
    }

    /// Whether both describe one device, perhaps found by different routes.
    pub fn is_same(&self, other: &Self) -> bool {
        (
            &self.platform_name,
            &self.platform_version,
            &self.name,
            self.index.1,
        ) == (
            &other.platform_name,
            &other.platform_version,
            &other.name,
            other.index.1,
        )
    }
}

pub fn short_name(platform_name: &str) -> String {
    let name = platform_name.to_lowercase();
    let known = ["oclgrind", "rusticl", "nvidia", "intel", "apple", "amd"]
        .into_iter()
        .find(|known| name.contains(known));
    let first_word = name
        .split(|c: char| !c.is_ascii_alphanumeric())
        .find(|word| !word.is_empty());
    if name.contains("portable computing") {
        "pocl"
    } else {
        known.or(first_word).unwrap_or("opencl")
    }
    .to_owned()
}

/// Sorts and labels devices. Labels do not depend on the order in which the loader lists platforms.
pub fn assign_labels(devices: &mut [DeviceInfo]) {
    devices.sort_by_key(|device| {
        (
            device.driver.clone(),
            device.platform_name.clone(),
            device.platform_version.clone(),
            device.index,
        )
    });
    for at in 0..devices.len() {
        let (earlier, [device, ..]) = devices.split_at_mut(at) else {
            break;
        };
        let siblings = || earlier.iter().filter(|other| other.driver == device.driver);
        let number = siblings().filter(|other| other.kind == device.kind).count();
        let platforms_before = siblings()
            .filter(|other| other.index.1 == 0 && other.index.0 != device.index.0)
            .count();
        device.label = format!(
            "{}-{}{number}",
            device.driver,
            ["cpu", "gpu", "acc", "sim"][device.kind as usize]
        );
        device.platform = match platforms_before {
            0 => device.driver.clone(),
            before => format!("{}{}", device.driver, before + 1),
        };
    }
}
