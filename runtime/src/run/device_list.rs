//! Finding the devices, in processes of their own, since a driver can crash or hang even here.

use super::config::Config;
use super::death;
use super::pool::only_library;
use crate::device::{DeviceInfo, DeviceKind, Selector, Variables, assign_labels, term_names};
use crate::failure::{Failure, Label, Result};
use crate::files::write_whole;
use crate::worker::{Reply, Request, Worker, WorkerMode};
use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs, thread};

#[derive(Default)]
pub struct DeviceList {
    devices: Vec<DeviceInfo>,
    /// What might explain a missing device.
    pub notes: Vec<String>,
    /// The name of each driver that could not be listed, and how it failed.
    pub broken: Vec<(String, Failure)>,
    /// Workers that have loaded the drivers, and can go on to run tests.
    pub preloaded: Vec<Worker>,
}

impl DeviceList {
    pub fn take(config: &Config) -> Result<Self> {
        let shared = SharedList::of(config);
        if let Some(devices) = shared.as_ref().and_then(SharedList::read) {
            return Ok(Self {
                devices,
                ..Self::default()
            });
        }
        let mut device_list = match discover(Variables::new(), config) {
            Ok(device_list) => device_list,
            Err(failure) => Self::of_each_driver(failure, config),
        };
        if config.sanitize && !device_list.devices.iter().any(is_oclgrind) {
            device_list.adopt(find_oclgrind(config)?);
        }
        assign_labels(&mut device_list.devices);
        if let Some(shared) = shared
            && device_list.broken.is_empty()
            && !device_list.devices.is_empty()
        {
            shared.write(&device_list.devices);
        }
        Ok(device_list)
    }

    /// After listing them all at once has failed, finds which driver is to blame and keeps the
    /// rest.
    fn of_each_driver(failure: Failure, config: &Config) -> Self {
        let mut device_list = Self::default();
        let files = driver_files();
        thread::scope(|scope| {
            let mut searches = Vec::new();
            for file in &files {
                let library = fs::read_to_string(file).unwrap_or_default();
                searches.push(scope.spawn(move || discover(only_library(library.trim()), config)));
            }
            for (file, search) in files.iter().zip(searches) {
                match search.join().expect("a search does not panic") {
                    Ok(found) => {
                        device_list.adopt(found.devices);
                        device_list.notes.extend(found.notes);
                    }
                    Err(failure) => device_list.add_broken(file, failure),
                }
            }
        });
        if device_list.broken.is_empty() && device_list.devices.is_empty() {
            device_list.broken.push(("opencl".to_owned(), failure));
        }
        device_list
    }

    fn add_broken(&mut self, file: &Path, failure: Failure) {
        let stem = file.file_stem().unwrap_or_default().to_string_lossy();
        let failure = failure
            .fact(Label::Driver, file.display().to_string())
            .hint("mend or remove that driver, or name the devices that you want with `--device`");
        self.broken
            .push((stem.replace(char::is_whitespace, "_"), failure));
    }

    /// Adds devices that were found apart from the others, as further platforms.
    fn adopt(&mut self, mut devices: Vec<DeviceInfo>) {
        let platforms = self
            .devices
            .iter()
            .map(|device| device.position.platform + 1)
            .max()
            .unwrap_or(0);
        devices.retain(|device| !self.devices.iter().any(|known| known.is_same(device)));
        for mut device in devices {
            device.position.platform += platforms;
            self.devices.push(device);
        }
    }

    /// The devices that the flags select.
    pub fn select(&self, config: &Config) -> Result<Vec<DeviceInfo>> {
        let selector = match config.selector() {
            Some(text) => Selector::parse(&text).map_err(Failure::setup)?,
            None => Selector::default(),
        };
        for term in &selector.wanted {
            self.require_match(term)?;
        }
        let mut selected = Vec::new();
        for device in &self.devices {
            // `--sanitize` adds Oclgrind to whatever else is selected, unless it is excluded by
            // name.
            let sanitizes = config.sanitize && is_oclgrind(device) && !selector.excludes(device);
            // A mutant may hang, so a device that cannot contain that is used only if it is named.
            let is_safe = !config.mutants
                || device.capabilities().contains_wild_kernels
                || !selector.wanted.is_empty();
            if (selector.matches(device) || sanitizes) && is_safe {
                selected.push(device.clone());
            }
        }
        Ok(selected)
    }

    /// A term that matches nothing is likely a slip, unless there is nothing to match.
    fn require_match(&self, term: &str) -> Result {
        if self.devices.is_empty() || self.devices.iter().any(|device| term_names(term, device)) {
            return Ok(());
        }
        let known = self
            .devices
            .iter()
            .flat_map(|device| [device.driver.as_str(), &device.label]);
        Err(Failure::setup(format!(
            "no device matches `{term}`; these are the devices:"
        ))
        .detail(self.table())
        .suggest(term, known)
        .into())
    }

    /// Why there is nothing to run a device test on.
    pub fn none_selected(&self, config: &Config) -> Failure {
        let failure = match config.selector() {
            _ if self.devices.is_empty() => Failure::setup("no OpenCL device was found")
                .detail(self.notes.join("\n"))
                .hint(
                    "install a driver: your GPU's, or PoCL for the CPU (`apt install \
                     pocl-opencl-icd`, or `pocl` from conda-forge)",
                ),
            Some(selector) if !config.mutants => {
                Failure::setup(format!("no device is left by the selector `{selector}`"))
                    .detail(self.table())
            }
            _ => Failure::setup("no CPU device is selected, and mutants can hang a GPU")
                .detail(self.table())
                .hint("to use one anyway, name it with `--device`"),
        };
        failure.hint("to ignore device tests where there is no device, pass `--allow-no-device`")
    }

    fn table(&self) -> String {
        let lines: Vec<String> = self.devices.iter().map(heading).collect();
        lines.join("\n")
    }
}

/// A device's line in a list of them.
pub fn heading(device: &DeviceInfo) -> String {
    let DeviceInfo {
        label,
        position,
        kind,
        name,
        ..
    } = device;
    format!(
        "{label:<14} {}:{}  {:<9} {name}",
        position.platform,
        position.device,
        kind.name()
    )
}

/// What one worker finds under these variables.
fn discover(variables: Variables, config: &Config) -> Result<DeviceList, Failure> {
    let mut worker =
        Worker::spawn(&variables, WorkerMode::Checking).map_err(death::cannot_start)?;
    let patience = config
        .timeout(None)
        .clamp(Duration::from_secs(5), Duration::from_secs(20));
    let answer = worker.ask(&Request::Discover, patience, &mut ());
    let Ok(Reply::Discovered(mut found)) = answer.reply else {
        return Err(death::unanswered(answer, "listing the OpenCL devices"));
    };
    for device in &mut found.devices {
        device.variables.clone_from(&variables);
    }
    Ok(DeviceList {
        devices: found.devices,
        notes: found.notes,
        broken: Vec::new(),
        preloaded: vec![worker],
    })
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
fn find_oclgrind(config: &Config) -> Result<Vec<DeviceInfo>, Failure> {
    let name = format!("{DLL_PREFIX}oclgrind-rt{DLL_SUFFIX}");
    let missing = |why: &str| {
        Failure::setup(format!("`--sanitize` needs Oclgrind, which {why}"))
            .hint(
                "install it with `apt install oclgrind`, `brew install oclgrind`, or from \
                 https://github.com/jrprice/Oclgrind",
            )
            .hint(format!(
                "if it is installed somewhere unusual, give the path of {name} with `--oclgrind`"
            ))
    };
    let Some(library) = config.oclgrind.clone().or_else(|| find_library(&name)) else {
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
        let mut devices = discover(variables, config)?.devices;
        devices.retain(is_oclgrind);
        if !devices.is_empty() {
            return Ok(devices);
        }
    }
    Err(missing(&format!("could not be loaded from {library}")))
}

/// Looks beside each folder on `PATH`, and then in the system's.
fn find_library(name: &str) -> Option<PathBuf> {
    let mut programs: Vec<PathBuf> =
        env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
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

/// The devices of one nextest run. There every test is a process, and only the first need load
/// every driver.
struct SharedList {
    file: PathBuf,
    /// What the list holds for: the run, and whatever decides which devices are found.
    key: String,
}

impl SharedList {
    fn of(config: &Config) -> Option<Self> {
        let run = env::var("NEXTEST_RUN_ID")
            .ok()
            .filter(|_| config.libtest.exact)?;
        let loader = ["OCL_ICD_VENDORS", "OCL_ICD_FILENAMES", "OPENCL_DYLIB_PATH"].map(env::var_os);
        Some(Self {
            file: config.cache()?.join("nextest-devices.json"),
            key: format!("{run} {} {loader:?}", config.sanitize),
        })
    }

    fn read(&self) -> Option<Vec<DeviceInfo>> {
        let (key, devices): (String, _) =
            serde_json::from_slice(&fs::read(&self.file).ok()?).ok()?;
        (key == self.key).then_some(devices)
    }

    fn write(&self, devices: &[DeviceInfo]) {
        let json = serde_json::to_vec(&(&self.key, devices)).expect("devices are plain data");
        // Without the file, the next process just looks for itself.
        let _ = write_whole(&self.file, &[&json]);
    }
}
