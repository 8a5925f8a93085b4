//! The places where tests run: the host, each device, and each platform.

use crate::declare::Form;
use crate::device::{Capabilities, DeviceInfo};
use std::ops::Index;

/// The label of the site that has no device.
pub const HOST: &str = "host";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SiteId(pub usize);

impl SiteId {
    pub const HOST: Self = Self(0);
}

/// The devices that one worker opens together.
pub struct Site {
    pub devices: Vec<DeviceInfo>,
}

impl Site {
    pub fn capabilities(&self) -> &'static Capabilities {
        self.devices
            .first()
            .map_or(&Capabilities::HOST, DeviceInfo::capabilities)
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

/// Every site of a run. The first is the host.
pub struct Sites {
    all: Vec<Site>,
    of_devices: Vec<SiteId>,
    of_platforms: Vec<SiteId>,
}

impl Sites {
    /// The devices of one platform stand together in `devices`.
    pub fn new(devices: &[DeviceInfo]) -> Self {
        let host = Site {
            devices: Vec::new(),
        };
        let mut sites = Self {
            all: vec![host],
            of_devices: Vec::new(),
            of_platforms: Vec::new(),
        };
        for device in devices.chunks(1) {
            let id = sites.add(device);
            sites.of_devices.push(id);
        }
        for platform in devices.chunk_by(|a, b| a.position.platform == b.position.platform) {
            let id = sites.add(platform);
            sites.of_platforms.push(id);
        }
        sites
    }

    /// A platform with one device shares that device's site, and so its workers.
    fn add(&mut self, devices: &[DeviceInfo]) -> SiteId {
        if let Some(known) = self.all.iter().position(|site| site.devices == devices) {
            return SiteId(known);
        }
        self.all.push(Site {
            devices: devices.to_vec(),
        });
        SiteId(self.all.len() - 1)
    }

    /// Everywhere that a test of this form runs.
    pub fn of_form(&self, form: Form) -> &[SiteId] {
        match form {
            Form::Host => &[SiteId::HOST],
            Form::Platform => &self.of_platforms,
            Form::Kernel | Form::Function | Form::Device => &self.of_devices,
        }
    }
}

impl Index<SiteId> for Sites {
    type Output = Site;

    fn index(&self, id: SiteId) -> &Site {
        &self.all[id.0]
    }
}
