//! Skips before a test runs, and expected failures after.

use crate::declare::{KnownFailure, Needs, TestFunction};
use crate::device::DeviceInfo;
use crate::device::Selector;
use crate::execute::Verdict;
use crate::failure::{Failure, Kind, Result};

/// The failures that are known on these devices, or the reason why the test does not run there.
/// A test on the host has no devices, and only what names no selector applies to it.
pub fn admit(needs: &Needs, devices: &[DeviceInfo]) -> Result<Result<Vec<KnownFailure>, String>> {
    let applies = |selector: &Option<String>| match selector {
        Some(text) => Selector::parse(text)
            .map(|selector| devices.iter().any(|device| selector.matches(device)))
            .map_err(Failure::setup),
        None => Ok(true),
    };
    for (on, reason) in &needs.skips {
        if applies(on)? {
            return Ok(Err(reason.clone()));
        }
    }
    if let Some(selector) = &needs.devices
        && !applies(&needs.devices)?
    {
        return Ok(Err(format!("only for devices `{selector}`")));
    }
    let wanted_version = needs
        .opencl
        .as_deref()
        .map(|text| {
            version(text).ok_or_else(|| {
                Failure::setup(format!(
                    "`opencl = {text:?}` is not a version, such as \"2.0\""
                ))
            })
        })
        .transpose()?;
    if let Some(reason) = devices
        .iter()
        .find_map(|device| lack(needs, wanted_version, device))
    {
        return Ok(Err(reason));
    }
    let mut known = Vec::new();
    for failure in &needs.fails {
        if applies(&failure.on)? {
            known.push(failure.clone());
        }
    }
    let only_simulated = |failure: &KnownFailure| {
        matches!(
            failure.kind,
            Some(Kind::Race | Kind::Divergence | Kind::Uninitialised | Kind::Sanitizer)
        )
    };
    Ok(match known.first().and_then(|first| first.kind) {
        Some(kind)
            if known.iter().all(only_simulated)
                && !devices.iter().any(DeviceInfo::is_simulator) =>
        {
            Err(format!("only Oclgrind detects `{kind}`; add --sanitize"))
        }
        _ => Ok(known),
    })
}

fn version(text: &str) -> Option<(u32, u32)> {
    let (major, minor) = text.split_once('.').unwrap_or((text, "0"));
    Some((major.parse().ok()?, minor.parse().ok()?))
}

fn lack(needs: &Needs, wanted_version: Option<(u32, u32)>, device: &DeviceInfo) -> Option<String> {
    let features = [
        ("fp64", needs.fp64 && !device.fp64),
        ("images", needs.images && !device.images),
        ("SPIR-V", needs.spirv && !device.spirv),
    ];
    let feature = features
        .into_iter()
        .find(|feature| feature.1)
        .map(|feature| feature.0);
    let extension = needs
        .extensions
        .iter()
        .map(String::as_str)
        .find(|extension| !device.has_extension(extension));
    let too_old = wanted_version
        .filter(|&wanted| version(device.opencl_version()) < Some(wanted))
        .map(|(major, minor)| format!("OpenCL {major}.{minor}"));
    let missing = feature
        .or(extension)
        .or(too_old.as_deref())
        .map(|missing| format!("needs {missing}"));
    missing.or_else(|| {
        needs
            .groups
            .iter()
            .find_map(|&local| device.refuses_group(local))
    })
}

/// The verdict once `fails` and `#[should_panic]` have had their say.
pub fn settle(verdict: Verdict, record: &TestFunction, known: &[KnownFailure]) -> Verdict {
    let mentions = |failure: &Failure, text: &str| failure.render(None, "").contains(text);
    let verdict = match (verdict, record.should_panic) {
        (Verdict::Passed, Some(_)) => Failure::new(
            Kind::Panic,
            "the test did not panic, and it is marked `#[should_panic]`",
        )
        .into(),
        (Verdict::Failed(failure), Some(text)) if failure.panicked => {
            match failure.headline.to_string().contains(text)
                || failure.render_details().contains(text)
                || failure.kind != Kind::Panic && mentions(&failure, text)
            {
                true => Verdict::Passed,
                false => failure
                    .hint(format!(
                        "`#[should_panic]` expected a message with {text:?}"
                    ))
                    .into(),
            }
        }
        (verdict, _) => verdict,
    };
    let Some(first) = known.first() else {
        return verdict;
    };
    let kind = first
        .kind
        .map(|kind| format!(" as `{kind}`"))
        .unwrap_or_default();
    let message = first
        .message
        .as_ref()
        .map(|message| format!(" with {message:?}"))
        .unwrap_or_default();
    let reason = first
        .reason
        .as_ref()
        .map(|reason| format!(" ({reason})"))
        .unwrap_or_default();
    let expectation = format!("it is expected to fail{kind}{message}{reason}");
    match verdict {
        Verdict::Passed => {
            Failure::new(Kind::Vacuous, format!("the test passed, but {expectation}"))
                .hint("if the fault is mended, remove `fails(..)`")
                .into()
        }
        Verdict::Failed(failure) => {
            // A test that could not even be prepared has shown no fault, unless that is the one named.
            let fits = |known: &KnownFailure| {
                known
                    .kind
                    .map_or(failure.kind != Kind::Setup, |kind| kind == failure.kind)
                    && known
                        .message
                        .as_ref()
                        .is_none_or(|text| mentions(&failure, text))
            };
            if known.iter().any(fits) {
                Verdict::Passed
            } else {
                failure
                    .hint(format!("this is not the known failure: {expectation}"))
                    .into()
            }
        }
        ignored => ignored,
    }
}
