//! Device selectors: `gpu,pocl,not:rusticl`.

use crate::opencl::DeviceInfo;

/// These never match by a part of a name: PoCL's device is called `..Intel(R) Xeon(R) CPU..`.
const DRIVERS: [&str; 7] = ["pocl", "nvidia", "intel", "amd", "apple", "rusticl", "oclgrind"];
const TYPES: [&str; 4] = ["cpu", "gpu", "accelerator", "simulator"];

#[derive(Debug, Default, PartialEq)]
pub struct Selector {
    pub wanted: Vec<String>,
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
        (self.wanted.is_empty() || self.wanted.iter().any(names)) && !self.unwanted.iter().any(names)
    }
}

/// Whether one lower-case term means this device.
pub fn term_names(term: &str, device: &DeviceInfo) -> bool {
    if let Some((platform, position)) = term.split_once(':')
        && let (Ok(platform), Ok(position)) = (platform.parse(), position.parse())
    {
        return device.index == (platform, position);
    }
    match term {
        _ if TYPES.contains(&term) => device.kind.name() == term,
        _ if DRIVERS.contains(&term) => device.driver == term,
        // `nvidia-gpu1` is not `nvidia-gpu10`.
        _ if term == device.platform || term == device.label.trim_end_matches(|c: char| c.is_ascii_digit()) => true,
        _ => {
            term == device.label
                || [&device.name, &device.platform_name].iter().any(|name| name.to_lowercase().contains(term))
        }
    }
}
