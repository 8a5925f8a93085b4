//! The labels that devices have in test names, and the selectors that match them.

use super::info::{DeviceInfo, DeviceKind, Position};

const TYPES: [&str; 4] = ["cpu", "gpu", "accelerator", "simulator"];

#[derive(Debug, Default, PartialEq)]
pub struct Selector {
    /// A device must match one of these terms, if there are any.
    pub wanted: Vec<String>,
    /// A device must match none of these, which follow `not:`.
    pub unwanted: Vec<String>,
}

impl Selector {
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut selector = Self::default();
        for term in text.to_lowercase().split(',').map(str::trim) {
            let (list, term) = match term.strip_prefix("not:") {
                Some(rest) => (&mut selector.unwanted, rest.trim()),
                None => (&mut selector.wanted, term),
            };
            if term.is_empty() {
                return Err(format!("the device selector `{text}` has an empty term"));
            }
            list.push(term.to_owned());
        }
        Ok(selector)
    }

    pub fn matches(&self, device: &DeviceInfo) -> bool {
        let names = |term: &String| term_names(term, device);
        (self.wanted.is_empty() || self.wanted.iter().any(names)) && !self.excludes(device)
    }

    pub fn excludes(&self, device: &DeviceInfo) -> bool {
        self.unwanted.iter().any(|term| term_names(term, device))
    }
}

/// Whether one lower-case term means this device.
pub fn term_names(term: &str, device: &DeviceInfo) -> bool {
    if let Some((platform, position)) = term.split_once(':')
        && let (Ok(platform), Ok(position)) = (platform.parse(), position.parse())
    {
        return device.position
            == Position {
                platform,
                device: position,
            };
    }
    match term {
        _ if TYPES.contains(&term) => device.kind.name() == term,
        // NVIDIA calls its OpenCL platform CUDA, and the term does not mean that.
        _ if term == "cuda" => device.driver == term,
        // The name of a driver means only that driver, since PoCL's device can be called
        // `Intel(R) Xeon(R)`.
        _ if KNOWN_DRIVERS.iter().any(|(_, driver)| *driver == term) => device.driver == term,
        // A label matches whole or without its number, so `nvidia-gpu1` is not `nvidia-gpu10`.
        _ if term == device.platform
            || term == device.label.trim_end_matches(|c: char| c.is_ascii_digit()) =>
        {
            true
        }
        _ => {
            term == device.label
                || [&device.name, &device.platform_name]
                    .iter()
                    .any(|name| name.to_lowercase().contains(term))
        }
    }
}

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
        for other in earlier
            .iter()
            .filter(|other| other.driver == device.driver && other.language == device.language)
        {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::device::{DeviceKind, assign_labels};
    use proptest::prelude::*;

    fn devices() -> Vec<DeviceInfo> {
        let device = |(platform, device), driver: &str, kind, name: &str| DeviceInfo {
            position: Position { platform, device },
            driver: driver.into(),
            kind,
            name: name.into(),
            ..DeviceInfo::default()
        };
        let mut devices = vec![
            device((0, 0), "pocl", DeviceKind::Cpu, "Intel(R) Xeon"),
            device((1, 0), "oclgrind", DeviceKind::Simulator, "GPU and CPU"),
        ];
        devices.extend((0..11).map(|nth| device((2, nth), "nvidia", DeviceKind::Gpu, "H100")));
        assign_labels(&mut devices);
        devices
    }

    fn chosen(text: &str) -> Vec<String> {
        let selector = Selector::parse(text).unwrap();
        devices()
            .into_iter()
            .filter(|device| selector.matches(device))
            .map(|device| device.label)
            .collect()
    }

    #[test]
    fn terms_mean_no_more_than_they_say() {
        assert_eq!(
            [
                chosen("cpu"),
                chosen("XEON"),
                chosen("0:0"),
                chosen("not:gpu, not:oclgrind")
            ],
            [["pocl-cpu0"]; 4]
        );
        assert_eq!(chosen("nvidia-gpu1"), ["nvidia-gpu1"]);
        assert!(chosen("intel").is_empty() && chosen("gpu").len() == 11);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_comma_is_or_and_not_takes_away(a in "cpu|gpu|pocl|h1|2:[0-9]|[a-z]{1,2}", b in "cpu|gpu|pocl|h1|2:[0-9]|[a-z]{1,2}") {
            let (in_a, in_b) = (chosen(&a), chosen(&b));
            for label in devices().iter().map(|device| &device.label) {
                prop_assert_eq!(chosen(&format!("{a}, {}", b.to_uppercase())).contains(label), in_a.contains(label) || in_b.contains(label));
                prop_assert_eq!(chosen(&format!("not:{b},{a}")).contains(label), in_a.contains(label) && !in_b.contains(label));
            }
        }

        #[test]
        fn any_text_is_a_selector_unless_a_term_is_empty(text in "(not:|,| |[^,]){0,8}") {
            let has_empty_term = text.split(',').any(|term| ["", "not:"].contains(&term.trim().to_lowercase().as_str()));
            prop_assert_eq!(Selector::parse(&text).is_err(), has_empty_term);
        }
    }
}
