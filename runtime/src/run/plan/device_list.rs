//! Finding the devices, and selecting among them. Drivers are loaded in other processes, since they
//! can crash or hang even while they are listed.

use crate::backend::{BACKENDS, Backend, BrokenDriver, Discovery, SearchOptions, WorkerMode};
use crate::declare::languages;
use crate::device::{
    BackendKind, DeviceInfo, DeviceKind, LanguageKind, Selector, Variables, assign_labels,
    term_names,
};
use crate::execute::Verdict;
use crate::failure::{Failure, Result};
use crate::files::write_whole;
use crate::run::config::Config;
use crate::run::schedule::death;
use crate::run::schedule::pool::locked;
use crate::worker::{Reply, Request, Worker};
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Duration;
use std::{env, fs, mem, thread};

/// Every device that was found, before the flags select among them.
#[derive(Default)]
pub struct DeviceList {
    /// The languages whose devices were looked for.
    languages: Vec<LanguageKind>,
    devices: Vec<DeviceInfo>,
    /// What might explain a missing device.
    pub notes: Vec<String>,
    pub broken: Vec<BrokenDriver>,
    /// Workers that have loaded the drivers, and can go on to run tests.
    pub preloaded: Vec<(BackendKind, Worker)>,
}

/// The devices that the flags select.
#[derive(Default)]
pub struct Selection {
    pub devices: Vec<DeviceInfo>,
    /// Oclgrind, if `--sanitize` adds it for only the tests that our own simulator cannot run.
    pub reserve: Option<DeviceInfo>,
}

impl DeviceList {
    pub fn find(config: &Config, languages: Vec<LanguageKind>) -> Result<Self> {
        let shared = SharedList::of(config);
        if let Some(devices) = shared.as_ref().and_then(SharedList::read) {
            return Ok(Self {
                languages,
                devices,
                ..Self::default()
            });
        }
        let options = SearchOptions {
            languages,
            nvcc: (config.nvcc.clone(), config.python.clone()),
            sanitize: config.sanitize,
            oclgrind: config.oclgrind.clone(),
            clang: config.clang.clone(),
            named: selector(config)?.wanted,
        };
        let preloaded = Mutex::new(Vec::new());
        let mut found = Discovery::default();
        let list = |position| {
            let preloaded = &preloaded;
            move |variables| discover(position, variables, config, preloaded)
        };
        // Each search waits for another process, so they run side by side.
        let searches: Vec<_> = thread::scope(|scope| {
            let options = &options;
            let start = |(position, backend): (usize, &'static dyn Backend)| {
                scope.spawn(move || backend.search(options, &list(position)))
            };
            let started: Vec<_> = BACKENDS.iter().copied().enumerate().map(start).collect();
            started
                .into_iter()
                .map(|search| search.join().expect("a search does not panic"))
                .collect()
        });
        for search in searches {
            found.merge(search?);
        }
        let Discovery {
            mut devices,
            notes,
            broken,
        } = found;
        assign_labels(&mut devices);
        if let Some(shared) = shared
            && broken.is_empty()
            && !devices.is_empty()
        {
            shared.write(&devices);
        }
        Ok(Self {
            languages: options.languages,
            devices,
            notes,
            broken,
            preloaded: mem::take(&mut locked(&preloaded)),
        })
    }

    pub fn select(&self, config: &Config) -> Result<Selection> {
        let selector = selector(config)?;
        for term in &selector.wanted {
            self.require_match(term)?;
        }
        if config.sanitize {
            self.require_sanitizers(&selector)?;
        }
        if config.coverage {
            self.require_line_counts(&selector)?;
        }
        let is_simulator = |device: &DeviceInfo| device.kind == DeviceKind::Simulator;
        let mut selection = Selection::default();
        let allowed = || {
            self.devices
                .iter()
                .filter(|device| !selector.excludes(device))
        };
        let has_our_simulator = |language| {
            allowed().any(|device| device.language == language && device.capabilities.is_abstract)
        };
        for device in allowed() {
            // A mutant may hang, so a device that cannot contain that is used only if it is named.
            if config.mutants
                && !device.capabilities.contains_wild_kernels
                && selector.wanted.is_empty()
            {
                continue;
            }
            let is_added = (config.sanitize && is_simulator(device))
                || (config.coverage && device.capabilities.is_abstract);
            let is_in_filter = config
                .filters()
                .iter()
                .any(|filter| filter.contains(&format!("on_{}", device.platform)));
            // The default devices do not include an Oclgrind that only `--sanitize` has loaded.
            let is_loaded_for_it =
                is_added && !device.variables.is_empty() && selector.wanted.is_empty();
            let is_chosen = selector.matches(device) && !is_loaded_for_it;
            if is_chosen
                || (is_added
                    && (device.capabilities.is_abstract
                        || !has_our_simulator(device.language)
                        || is_in_filter))
            {
                selection.devices.push(device.clone());
            } else if is_added {
                selection.reserve = Some(device.clone());
            }
        }
        Ok(selection)
    }

    fn require_sanitizers(&self, selector: &Selector) -> Result<(), Failure> {
        let is_fit = |device: &DeviceInfo| device.capabilities.finds_undefined_behaviour;
        match self.language_without(is_fit, selector) {
            None => Ok(()),
            Some(LanguageKind::OpenCl) => Err(Failure::setup("`--sanitize` needs clang or Oclgrind, and neither was found")
                .hint("install them with `apt install clang oclgrind`, or give their paths with `--clang` and `--oclgrind`")),
            Some(language) => Err(self.none_for_flag("--sanitize", language)),
        }
    }

    fn require_line_counts(&self, selector: &Selector) -> Result<(), Failure> {
        let is_fit =
            |device: &DeviceInfo| device.capabilities.counts_lines && !selector.excludes(device);
        match self.language_without(is_fit, selector) {
            None => Ok(()),
            Some(LanguageKind::OpenCl) => Err(Failure::setup(
                "`--coverage` is measured on the simulator, which is left out or has no compiler",
            )
            .hint("install one with `apt install clang`, or give its path with `--clang`")),
            Some(language) => Err(self.none_for_flag("--coverage", language)),
        }
    }

    /// A language that has no device that `is_fit`. One whose tests would run nowhere anyway does
    /// not hold up the others, so it counts only if no device at all is fit.
    fn language_without(
        &self,
        is_fit: impl Fn(&DeviceInfo) -> bool,
        selector: &Selector,
    ) -> Option<LanguageKind> {
        let is_any_fit = self.devices.iter().any(&is_fit);
        self.languages.iter().copied().find(|&language| {
            let runs = self.of(language).any(|device| selector.matches(device));
            (runs || !is_any_fit) && !self.of(language).any(&is_fit)
        })
    }

    /// Why no device of this language can serve `flag`.
    fn none_for_flag(&self, flag: &str, language: LanguageKind) -> Failure {
        self.none_found(language).unwrap_or_else(|| {
            let name = language.name();
            Failure::setup(format!(
                "`{flag}` needs a {name} device that `--device` leaves out"
            ))
            .detail(self.table())
        })
    }

    /// Whether any device is a driver's, and not our own simulator.
    fn has_driver(&self) -> bool {
        self.devices
            .iter()
            .any(|device| device.backend != BackendKind::Simulator)
    }

    /// The verdict of a test in this language, if no selected device is fit to run it.
    ///
    /// The simulator does not excuse a missing OpenCL driver unless it is named, since CI would
    /// otherwise stay green after it had lost its GPU. CUDA has no driver for a CPU, so there it
    /// does.
    pub fn verdict_without_device(
        &self,
        language: LanguageKind,
        selected: &[DeviceInfo],
        config: &Config,
    ) -> Option<Verdict> {
        let ours: Vec<&DeviceInfo> = selected
            .iter()
            .filter(|device| device.language == language)
            .collect();
        let is_named = |device: &&DeviceInfo| {
            selector(config)
                .is_ok_and(|selector| selector.wanted.iter().any(|term| term_names(term, device)))
        };
        let has_driver = language == LanguageKind::Cuda
            || self
                .of(language)
                .any(|device| device.backend != BackendKind::Simulator);
        if !ours.is_empty() && (has_driver || ours.iter().any(is_named)) {
            return None;
        }
        let name = language.name();
        Some(if config.allow_no_device {
            Verdict::Ignored(format!("no {name} device"))
        } else if has_driver && self.of(language).next().is_some() && !selected.is_empty() {
            Verdict::Ignored(format!("no {name} device is selected"))
        } else {
            self.none_selected(language, config).into()
        })
    }

    pub fn of(&self, language: LanguageKind) -> impl Iterator<Item = &DeviceInfo> {
        self.devices
            .iter()
            .filter(move |device| device.language == language)
    }

    /// A term that matches nothing is likely a slip, unless there is nothing to match.
    fn require_match(&self, term: &str) -> Result {
        if !self.has_driver() || self.devices.iter().any(|device| term_names(term, device)) {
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
    pub fn none_selected(&self, language: LanguageKind, config: &Config) -> Failure {
        let failure = match (self.none_found(language), config.selector()) {
            (Some(failure), _) => failure,
            (None, Some(selector)) if !config.mutants => {
                Failure::setup(format!("no device is left by the selector `{selector}`"))
                    .detail(self.table())
            }
            (None, _) => Failure::setup("no CPU device is selected, and mutants can hang a GPU")
                .detail(self.table())
                .hint("to use one anyway, name it with `--device`"),
        };
        failure.hint("to ignore device tests where there is no device, pass `--allow-no-device`")
    }

    /// What is missing, if no selector could have found a device for this language.
    fn none_found(&self, language: LanguageKind) -> Option<Failure> {
        let has_none = self.of(language).next().is_none();
        let has_no_driver = self
            .of(language)
            .all(|device| device.backend == BackendKind::Simulator);
        Some(match language {
            LanguageKind::Wgsl if !cfg!(feature = "wgsl") => {
                Failure::setup("WGSL is not compiled in")
                    .hint("add `features = [\"wgsl\"]` to the dependency on kernel-test")
            }
            LanguageKind::Wgsl if has_none => Failure::setup("wgpu has found no adapter").hint(
                "install your GPU's driver, or lavapipe for the CPU (`apt install \
                 mesa-vulkan-drivers`)",
            ),
            LanguageKind::Cuda if !cfg!(feature = "cuda") => {
                Failure::setup("CUDA is not compiled in")
                    .hint("add `features = [\"cuda\"]` to the dependency on kernel-test")
            }
            LanguageKind::Cuda if has_none => Failure::setup("nvcc was not found").hint(
                "it needs no GPU: `pip install nvidia-cuda-nvcc nvidia-nvvm nvidia-cuda-crt \
                 nvidia-cuda-runtime nvidia-cuda-cccl` gives it; if you have it, activate its \
                 environment or give its path with `--nvcc`",
            ),
            LanguageKind::OpenCl if has_no_driver => Failure::setup("no OpenCL device was found")
                .detail(self.notes.join("\n"))
                .hint(
                    "install a driver: your GPU's, or PoCL for the CPU (`apt install \
                     pocl-opencl-icd`, or `pocl` from conda-forge)",
                )
                .hint(
                    "to test on the simulator alone, which needs only clang, pass `--device \
                     simulator`",
                ),
            _ => return None,
        })
    }

    fn table(&self) -> String {
        let lines: Vec<String> = self.devices.iter().map(heading).collect();
        lines.join("\n")
    }
}

fn selector(config: &Config) -> Result<Selector, Failure> {
    config.selector().map_or(Ok(Selector::default()), |text| {
        Selector::parse(&text).map_err(Failure::setup)
    })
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

/// What one worker finds of a back end under these variables. One that has loaded the usual drivers
/// is added to `preloaded`.
fn discover(
    backend: usize,
    variables: Variables,
    config: &Config,
    preloaded: &Mutex<Vec<(BackendKind, Worker)>>,
) -> Result<Discovery, Failure> {
    let mut worker =
        Worker::spawn(&variables, WorkerMode::Checking).map_err(death::cannot_start)?;
    let patience = config
        .timeout(None)
        .clamp(Duration::from_secs(5), Duration::from_secs(20));
    let answer = worker.ask(&Request::Discover { backend }, patience, &mut ());
    let Ok(Reply::Discovered(mut found)) = answer.reply else {
        return Err(death::unanswered(answer, "listing the devices"));
    };
    for device in &mut found.devices {
        device.variables.clone_from(&variables);
    }
    if variables.is_empty() && !found.devices.is_empty() {
        locked(preloaded).push((BACKENDS[backend].kind(), worker));
    }
    Ok(found)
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
            key: format!(
                "{run} {} {:?} {loader:?}",
                config.sanitize,
                (&config.clang, &config.nvcc, languages())
            ),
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::device::Capabilities;

    #[test]
    fn each_language_that_runs_needs_a_checking_device_of_its_own() {
        let device = |language, label: &str, capabilities| DeviceInfo {
            language,
            label: label.to_owned(),
            capabilities,
            ..DeviceInfo::default()
        };
        let list = DeviceList {
            languages: vec![LanguageKind::OpenCl, LanguageKind::Cuda, LanguageKind::Wgsl],
            devices: vec![
                device(LanguageKind::OpenCl, "pocl-cpu0", Capabilities::CPU),
                device(LanguageKind::Wgsl, "vulkan-cpu0", Capabilities::SIMULATOR),
            ],
            ..DeviceList::default()
        };
        for require in [
            DeviceList::require_sanitizers,
            DeviceList::require_line_counts,
        ] {
            let refusal = require(&list, &Selector::default()).unwrap_err();
            assert!(refusal.render(None, "").contains("clang"));
            assert!(require(&list, &Selector::parse("vulkan-cpu0").unwrap()).is_ok());
            // No device is looked for if all the tests are on the host.
            assert!(require(&DeviceList::default(), &Selector::default()).is_ok());
        }
    }
}
