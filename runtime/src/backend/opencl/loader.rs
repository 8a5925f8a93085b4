//! Steering the OpenCL loader and its drivers from outside, through a worker's variables.

use super::oclgrind::{LOG_VARIABLE, OCLGRIND_DEFAULTS};
use crate::backend::{
    BrokenDriver, Discovery, ListInWorker, SearchOptions, WorkerMode, WorkerSpec, tool,
};
use crate::device::{DeviceInfo, DeviceKind, LanguageKind, Variables};
use crate::failure::{Failure, Label, Result};
use crate::sys;
use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::ffi::OsString;
use std::path::PathBuf;
use std::{env, fs, thread};

pub fn search(options: &SearchOptions, list: &ListInWorker) -> Result<Discovery> {
    let mut found =
        list(Variables::new()).unwrap_or_else(|failure| list_each_driver(failure, list));
    if options.sanitize && !found.devices.iter().any(is_oclgrind) {
        match find_oclgrind(options, list) {
            Ok(devices) => found.merge(Discovery {
                devices,
                ..Discovery::default()
            }),
            Err(failure) if options.oclgrind.is_some() => return Err(failure.into()),
            // Our own simulator does without it.
            Err(_) => {}
        }
    }
    Ok(found)
}

pub fn default_variables(worker: &WorkerSpec) -> Vec<(&'static str, OsString)> {
    let mut variables = OCLGRIND_DEFAULTS.to_vec();
    match worker.mode {
        // PoCL would otherwise compile a kernel again for every work-group size. A debugger then
        // shows wrong variables, so `--in-process` leaves it unset.
        WorkerMode::Checking => variables.push(("POCL_WORK_GROUP_SPECIALIZATION", "0")),
        // Linux may otherwise keep PoCL's threads on one core for as long as a process lives. PoCL
        // pins them from core 0 up, whichever cores the process has been given.
        WorkerMode::Timing if sys::may_use_every_processor() => {
            variables.push(("POCL_AFFINITY", "1"))
        }
        WorkerMode::Timing | WorkerMode::Debugging => {}
    }
    // NVIDIA sets up eight channels to the device, which is a quarter of a short run, and one
    // queue needs only one. Host code may have more queues, whose races one channel would hide.
    if worker.mode == WorkerMode::Checking && !worker.has_host_code {
        variables.push(("CUDA_DEVICE_MAX_CONNECTIONS", "1"));
    }
    let unset = variables
        .into_iter()
        .filter(|(name, _)| env::var_os(name).is_none());
    // Oclgrind's findings are read from its log, so that is never the user's to choose.
    unset
        .map(|(name, value)| (name, value.into()))
        .chain([(LOG_VARIABLE, worker.scratch_file.into())])
        .collect()
}

pub fn ways_to_open(device: &DeviceInfo) -> Vec<Variables> {
    if !device.variables.is_empty() {
        return vec![device.variables.clone()];
    }
    // Loading one driver is quicker than loading all, where the loader can be told to.
    device
        .library
        .as_deref()
        .map(only_library)
        .into_iter()
        .chain([Variables::new()])
        .collect()
}

/// The variables under which loaders of both families load only this library.
fn only_library(library: &str) -> Variables {
    let names = ["OCL_ICD_VENDORS", "OCL_ICD_FILENAMES"];
    names
        .map(|name| (name.to_owned(), library.to_owned()))
        .to_vec()
}

/// After listing all drivers at once has failed, finds which is to blame and keeps the rest.
fn list_each_driver(failure: Failure, list: &ListInWorker) -> Discovery {
    let mut found = Discovery::default();
    let files = driver_files();
    thread::scope(|scope| {
        let mut searches = Vec::new();
        for file in &files {
            let library = fs::read_to_string(file).unwrap_or_default();
            searches.push(scope.spawn(move || list(only_library(library.trim()))));
        }
        for (file, search) in files.iter().zip(searches) {
            match search.join().expect("a search does not panic") {
                Ok(of_driver) => found.merge(of_driver),
                Err(failure) => {
                    let name = file.file_stem().unwrap_or_default().to_string_lossy();
                    let failure = failure.fact(Label::Driver, file.display().to_string()).hint("mend or remove that driver, or name the devices that you want with `--device`");
                    found.broken.push(broken(&name, failure));
                }
            }
        }
    });
    if found.broken.is_empty() && found.devices.is_empty() {
        found.broken.push(broken("opencl", failure));
    }
    found
}

fn broken(name: &str, failure: Failure) -> BrokenDriver {
    BrokenDriver {
        name: name.replace(char::is_whitespace, "_"),
        language: LanguageKind::OpenCl,
        failure,
    }
}

/// The files that register drivers with the loader, in order.
fn driver_files() -> Vec<PathBuf> {
    let folder = env::var_os("OCL_ICD_VENDORS")
        .or_else(|| env::var_os("OPENCL_VENDOR_PATH"))
        .unwrap_or("/etc/OpenCL/vendors".into());
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry
            .path()
            .extension()
            .is_some_and(|extension| extension == "icd")
        {
            files.push(entry.path());
        }
    }
    files.sort();
    files
}

fn is_oclgrind(device: &DeviceInfo) -> bool {
    device.kind == DeviceKind::Simulator
}

/// Oclgrind's device, where no loader lists it.
fn find_oclgrind(options: &SearchOptions, list: &ListInWorker) -> Result<Vec<DeviceInfo>, Failure> {
    let name = format!("{DLL_PREFIX}oclgrind-rt{DLL_SUFFIX}");
    let missing = |why: &str| {
        Failure::setup(format!("Oclgrind {why}"))
            .hint(
                "install it with `apt install oclgrind`, `brew install oclgrind`, or from \
                 https://github.com/jrprice/Oclgrind",
            )
            .hint(format!(
                "if it is installed somewhere unusual, give the path of {name} with `--oclgrind`"
            ))
    };
    let Some(library) = options.oclgrind.clone().or_else(|| find_library(&name)) else {
        return Err(missing("was not found"));
    };
    // In a binary that links the loader, the plain library's calls to itself go to the loader and
    // hang. So its twin for loaders comes first: through the system's, and then through the user's.
    let mut ways = Vec::new();
    let twin = library.with_file_name(format!("{DLL_PREFIX}oclgrind-rt-icd{DLL_SUFFIX}"));
    if library.is_file() && twin.is_file() {
        let through_loader = only_library(&twin.display().to_string());
        let system_loader = ("OPENCL_DYLIB_PATH".to_owned(), "libOpenCL.so.1".to_owned());
        ways.push([through_loader.clone(), vec![system_loader]].concat());
        ways.push(through_loader);
    }
    let library = library.display().to_string();
    ways.push(vec![("OPENCL_DYLIB_PATH".to_owned(), library.clone())]);
    for variables in ways {
        let mut devices = list(variables)?.devices;
        devices.retain(is_oclgrind);
        if !devices.is_empty() {
            return Ok(devices);
        }
    }
    Err(missing(&format!("could not be loaded from {library}")))
}

/// Looks beside each folder on `PATH`, and then in the system's.
fn find_library(name: &str) -> Option<PathBuf> {
    let mut programs = tool::path_folders();
    programs.extend(["/usr/bin", "/usr/local/bin"].map(PathBuf::from));
    for prefix in programs.iter().filter_map(|folder| folder.parent()) {
        for folder in ["lib/oclgrind", "lib", "lib64/oclgrind", "lib64"] {
            let file = prefix.join(folder).join(name);
            if file.is_file() {
                return Some(file);
            }
        }
    }
    None
}
