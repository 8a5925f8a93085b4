//! The names that devices have in test names and selectors.

use super::info::{DeviceInfo, DeviceKind};

/// A word of a platform's name, and the driver that it stands for.
pub const KNOWN_DRIVERS: [(&str, &str); 7] = [
    ("portable computing", "pocl"),
    ("oclgrind", "oclgrind"),
    ("rusticl", "rusticl"),
    ("nvidia", "nvidia"),
    ("intel", "intel"),
    ("apple", "apple"),
    ("amd", "amd"),
];

/// The driver's short name, which for an unknown platform is the first word of its name.
pub fn driver_name(platform_name: &str) -> String {
    let name = platform_name.to_lowercase();
    for (word, driver) in KNOWN_DRIVERS {
        if name.contains(word) {
            return driver.to_owned();
        }
    }
    let mut words = name.split(|c: char| !c.is_ascii_alphanumeric());
    words
        .find(|word| !word.is_empty())
        .unwrap_or("opencl")
        .to_owned()
}

/// Sorts and labels devices. Labels do not depend on the order in which the loader lists platforms.
pub fn assign_labels(devices: &mut [DeviceInfo]) {
    devices.sort_by_cached_key(|device| {
        let names = [
            &device.driver,
            &device.platform_name,
            &device.platform_version,
        ];
        (names.map(String::clone), device.position)
    });
    for at in 0..devices.len() {
        let (earlier, rest) = devices.split_at_mut(at);
        let device = &mut rest[0];
        let mut number = 0;
        let mut platform_number = 1;
        for other in earlier.iter().filter(|other| other.driver == device.driver) {
            if other.kind == device.kind {
                number += 1;
            }
            if other.position.device == 0 && other.position.platform != device.position.platform {
                platform_number += 1;
            }
        }
        device.label = format!("{}-{}{number}", device.driver, abbreviation(device.kind));
        device.platform = device.driver.clone();
        if platform_number > 1 {
            device.platform += &platform_number.to_string();
        }
    }
}

fn abbreviation(kind: DeviceKind) -> &'static str {
    match kind {
        DeviceKind::Cpu => "cpu",
        DeviceKind::Gpu => "gpu",
        DeviceKind::Accelerator => "acc",
        DeviceKind::Simulator => "sim",
    }
}
