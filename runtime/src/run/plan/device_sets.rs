//! The places where tests run: the host, each device, and each platform.

use crate::declare::Form;
use crate::device::LanguageKind;
use crate::device::{Capabilities, DeviceInfo};
use std::ops::Index;

/// The label of the device set that has no device.
pub const HOST: &str = "host";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct DeviceSetId(pub usize);

impl DeviceSetId {
    pub const HOST: Self = Self(0);
}

/// The devices that one worker opens together.
pub struct DeviceSet {
    pub devices: Vec<DeviceInfo>,
}

impl DeviceSet {
    pub fn capabilities(&self) -> Capabilities {
        self.devices
            .first()
            .map_or(Capabilities::HOST, |device| device.capabilities)
    }

    /// What the name of a test of this form ends with here.
    pub fn label(&self, form: Form) -> &str {
        match self.devices.first() {
            None => HOST,
            Some(device) if form == Form::Platform => &device.platform,
            Some(device) => &device.label,
        }
    }
}

/// Every device set of a run. The first is the host.
pub struct DeviceSets {
    all: Vec<DeviceSet>,
    of_devices: Vec<DeviceSetId>,
    of_platforms: Vec<DeviceSetId>,
    /// Oclgrind, if `--sanitize` adds it for only the tests that our own simulator cannot run.
    pub reserve: Option<DeviceSetId>,
}

impl DeviceSets {
    /// The devices of one platform must stand together in `devices`.
    pub fn new(devices: &[DeviceInfo], reserve: Option<DeviceInfo>) -> Self {
        let host = DeviceSet {
            devices: Vec::new(),
        };
        let mut device_sets = Self {
            all: vec![host],
            of_devices: Vec::new(),
            of_platforms: Vec::new(),
            reserve: None,
        };
        for device in devices.chunks(1) {
            let id = device_sets.add(device);
            device_sets.of_devices.push(id);
        }
        for platform in devices.chunk_by(|a, b| a.position.platform == b.position.platform) {
            let id = device_sets.add(platform);
            device_sets.of_platforms.push(id);
        }
        device_sets.reserve = reserve.map(|device| device_sets.add(&[device]));
        device_sets
    }

    /// A platform with one device shares that device's device set, and so its workers.
    fn add(&mut self, devices: &[DeviceInfo]) -> DeviceSetId {
        if let Some(known) = self
            .all
            .iter()
            .position(|device_set| device_set.devices == devices)
        {
            return DeviceSetId(known);
        }
        self.all.push(DeviceSet {
            devices: devices.to_vec(),
        });
        DeviceSetId(self.all.len() - 1)
    }

    /// The device of the reserve, if there is one.
    pub fn reserve_devices(&self) -> impl Iterator<Item = &DeviceInfo> {
        self.reserve.iter().flat_map(|&id| &self[id].devices)
    }

    /// Whether a device set is our simulator, which stands for any device.
    pub fn is_abstract(&self, id: DeviceSetId) -> bool {
        self[id].capabilities().is_abstract
    }

    /// Everywhere that a test of this form runs.
    pub fn of_form(&self, form: Form, language: LanguageKind) -> impl Iterator<Item = DeviceSetId> {
        let all: &[DeviceSetId] = match form {
            Form::Host => &[DeviceSetId::HOST],
            Form::Platform => &self.of_platforms,
            Form::Kernel | Form::Function | Form::Device => &self.of_devices,
        };
        all.iter().copied().filter(move |&id| {
            self[id]
                .devices
                .iter()
                .all(|device| device.language == language)
        })
    }
}

impl Index<DeviceSetId> for DeviceSets {
    type Output = DeviceSet;

    fn index(&self, id: DeviceSetId) -> &DeviceSet {
        &self.all[id.0]
    }
}
