//! `--list-devices`: printing the selected devices, with what each can do.

use super::device_list::{DeviceList, Selection, heading};
use crate::declare::languages;
use crate::device::DeviceInfo;
use crate::execute::Verdict;
use crate::failure::Result;
use crate::run::config::Config;
use crate::run::verdict::terminal::say;

/// Prints the devices, and returns whether every driver could be listed.
pub fn print(config: &Config) -> Result<bool> {
    let device_list = DeviceList::find(config, languages())?;
    let Selection {
        devices: selected,
        reserve,
    } = device_list.select(config)?;
    for device in selected.iter().chain(&reserve) {
        let DeviceInfo {
            platform_name,
            driver_version,
            ..
        } = device;
        let lines = [
            heading(device),
            format!(
                "{platform_name}, {} {}, driver {driver_version}",
                device.language.name(),
                device.opencl_version()
            ),
            features(device).join(", "),
        ];
        say(config, lines.join("\n    ") + "\n");
    }
    for driver in &device_list.broken {
        eprintln!("{}", driver.failure.render(None, ""));
    }
    for language in languages() {
        if let Some(Verdict::Failed(failure)) =
            device_list.verdict_without_device(language, &selected, config)
        {
            return Err((*failure).into());
        }
    }
    for note in &device_list.notes {
        eprintln!("note: {note}");
    }
    Ok(device_list.broken.is_empty())
}

fn features(device: &DeviceInfo) -> Vec<String> {
    let optional = [
        ("fp64", device.fp64),
        ("fp16", device.has_extension("cl_khr_fp16")),
        ("images", device.images),
        ("sub-groups", device.extensions.contains("_subgroups")),
        ("spirv", device.spirv),
        ("subnormals", device.subnormals),
    ];
    let mut features = Vec::new();
    for (name, is_there) in optional {
        if is_there {
            features.push(name.to_owned());
        }
    }
    features.push(format!("groups of {}", device.max_group));
    features.push(format!("{} KiB local", device.local_memory >> 10));
    features.push(format!("buffers of {} MiB", device.max_buffer >> 20));
    features
}
