//! The contents of `results.json`. The book's "Stored formats" describes version 1, which a
//! fixture pins: add fields only with defaults, and change none.

use crate::device::DeviceInfo;
use crate::execute::Worst;
use crate::failure::HeatMap;
use serde::{Deserialize, Serialize};

pub const VERSION: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
pub struct Report {
    pub version: u32,
    pub devices: Vec<DeviceEntry>,
    pub tests: Vec<TestEntry>,
    pub mutants: Vec<MutantEntry>,
}

#[derive(Serialize, Deserialize)]
pub struct DeviceEntry {
    pub label: String,
    pub name: String,
    pub platform: String,
    pub version: String,
    pub driver_version: String,
}

impl From<&DeviceInfo> for DeviceEntry {
    fn from(device: &DeviceInfo) -> Self {
        let DeviceInfo {
            label,
            name,
            platform_name: platform,
            version,
            driver_version,
            ..
        } = device.clone();
        Self {
            label,
            name,
            platform,
            version,
            driver_version,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Passed,
    Failed,
    Ignored,
}

#[derive(Serialize, Deserialize)]
pub struct TestEntry {
    /// `package::target`.
    pub suite: String,
    pub name: String,
    /// The name less the device.
    pub test: String,
    pub device: String,
    pub status: Status,
    pub seconds: f64,
    /// As text, since many JSON readers round large numbers.
    pub seed: String,
    pub cases: u64,
    /// Why it was ignored.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub worst: Option<Worst>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub heat_map: Option<HeatMap>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct MutantEntry {
    pub suite: String,
    pub file: String,
    pub line: usize,
    pub edit: String,
    pub source: String,
    pub survived: bool,
    pub killed_by: Option<String>,
    pub kind: Option<String>,
}
