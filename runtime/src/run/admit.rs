//! Deciding, before a test runs, whether it runs on a device set and which failures are known there.

use super::config::Config;
use super::device_sets::DeviceSet;
use crate::declare::{KnownFailure, Needs};
use crate::device::{DeviceInfo, Selector, Version, has_version, parse_version};
use crate::failure::{Failure, Result, bail};

pub enum Admission {
    /// It runs, and is expected to fail in one of these ways if there are any.
    Runs(Vec<KnownFailure>),
    /// It is ignored, for this reason.
    Ignored(String),
}

pub fn admit(needs: &Needs, device_set: &DeviceSet, config: &Config) -> Result<Admission> {
    for (on, reason) in &needs.skips {
        if applies(on.as_deref(), device_set)? {
            return Ok(Admission::Ignored(reason.clone()));
        }
    }
    if let Some(selector) = &needs.devices
        && !applies(Some(selector), device_set)?
    {
        return Ok(Admission::Ignored(format!("only for devices `{selector}`")));
    }
    let version = wanted_version(needs)?;
    for device in &device_set.devices {
        if let Some(reason) = lack(needs, version, device) {
            return Ok(Admission::Ignored(reason));
        }
        // Only a build shows whether a kernel requires its local size, and nextest cannot wait for
        // that.
        for &local in &needs.groups {
            if let Some(reason) = device.refuses_group(local, !config.under_nextest) {
                return Ok(Admission::Ignored(reason));
            }
        }
    }

    let mut known = Vec::new();
    for failure in &needs.fails {
        if applies(failure.on.as_deref(), device_set)? {
            known.push(failure.clone());
        }
    }
    let can_show = |failure: &KnownFailure| {
        failure
            .kind
            .is_none_or(|kind| device_set.capabilities().can_show(kind))
    };
    if let Some(kind) = known.first().and_then(|first| first.kind)
        && !known.iter().any(can_show)
    {
        let advice = if config.sanitize {
            ""
        } else {
            "; add --sanitize"
        };
        return Ok(Admission::Ignored(format!(
            "only Oclgrind detects `{kind}`{advice}"
        )));
    }
    Ok(Admission::Runs(known))
}

/// Without a selector, a key applies everywhere. With one, it never applies on the host.
fn applies(selector: Option<&str>, device_set: &DeviceSet) -> Result<bool> {
    let Some(text) = selector else {
        return Ok(true);
    };
    let selector = Selector::parse(text).map_err(Failure::setup)?;
    Ok(device_set
        .devices
        .iter()
        .any(|device| selector.matches(device)))
}

fn wanted_version(needs: &Needs) -> Result<Option<Version>> {
    let Some(text) = &needs.opencl else {
        return Ok(None);
    };
    match parse_version(text) {
        Some(version) => Ok(Some(version)),
        None => bail!("`opencl = {text:?}` is not a version, such as \"2.0\""),
    }
}

/// Why the device cannot run the test, if it cannot.
fn lack(needs: &Needs, version: Option<Version>, device: &DeviceInfo) -> Option<String> {
    let features = [
        ("fp64", needs.fp64, device.fp64),
        ("images", needs.images, device.images),
        ("SPIR-V", needs.spirv, device.spirv),
    ];
    for (feature, is_needed, is_there) in features {
        if is_needed && !is_there {
            return Some(format!("needs {feature}"));
        }
    }
    for extension in &needs.extensions {
        if !device.has_extension(extension) {
            return Some(format!("needs {extension}"));
        }
    }
    if let Some((major, minor)) = version
        && !has_version(device, (major, minor))
    {
        return Some(format!("needs OpenCL {major}.{minor}"));
    }
    None
}
