//! Whether a test runs on a device set, by its `skip`, `devices` and `fails` keys and by the
//! features that it needs.

use super::device_sets::DeviceSet;
use crate::backend::USUAL_SUB_GROUP;
use crate::declare::{KnownFailure, Needs};
use crate::device::{DeviceInfo, LanguageKind, Selector, Version, has_version, parse_version};
use crate::failure::{Failure, Kind, Result, bail};
use crate::run::config::Config;

pub enum Admission {
    /// The test runs, and is expected to fail in one of these ways if there are any.
    Runs(Vec<KnownFailure>),
    /// The test is ignored, for this reason.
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
    if let Some(size) = needs.sub_group_size.filter(|size| !size.is_power_of_two()) {
        bail!("`sub_group_size = {size}` is not a power of two");
    }
    let version = wanted_version(needs)?;
    for device in &device_set.devices {
        if let Some(reason) = unmet_requirement(needs, version, device) {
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
    // A known failure that is no finding may be a driver's, or a matter of rounding.
    let may_need_hardware = |failure: &KnownFailure| {
        failure.on.is_none() && !failure.kind.is_some_and(Kind::is_finding)
    };
    let is_cuda = device_set
        .devices
        .iter()
        .any(|device| device.language == LanguageKind::Cuda);
    if device_set.capabilities().is_abstract
        && !is_cuda
        && !known.is_empty()
        && known.iter().all(may_need_hardware)
    {
        return Ok(Admission::Ignored(
            "its known failure is not one that the simulator looks for".to_owned(),
        ));
    }
    let can_show = |failure: &KnownFailure| {
        failure
            .kind
            .is_none_or(|kind| device_set.capabilities().can_show(kind))
    };
    if let Some(kind) = known.first().and_then(|first| first.kind)
        && !known.iter().any(can_show)
    {
        return Ok(Admission::Ignored(format!(
            "only a simulator detects `{kind}`"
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
fn unmet_requirement(
    needs: &Needs,
    version: Option<Version>,
    device: &DeviceInfo,
) -> Option<String> {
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
    if let Some(size) = needs.sub_group_size
        && (if device.language == LanguageKind::Cuda {
            size != USUAL_SUB_GROUP
        } else {
            !device.capabilities.is_abstract
        })
    {
        return Some(format!("needs sub-groups of {size}"));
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
