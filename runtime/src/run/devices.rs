//! Finding the devices, in processes of their own, since a driver can crash or hang even here.

use super::config::Config;
use super::death;
use crate::device::{DeviceInfo, assign_labels};
use crate::device::{Selector, term_names};
use crate::failure::{Failure, Result};
use crate::files::write_whole;
use crate::worker::{Reply, Request, Worker};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs, thread};

type Route = Vec<(String, String)>;

#[derive(Default)]
pub struct Inventory {
    pub devices: Vec<DeviceInfo>,
    /// What might explain a missing device.
    notes: Vec<String>,
    /// Each driver that could not be listed, and how it failed.
    pub broken: Vec<(String, Failure)>,
}

/// Loaders of both families load only this library under these variables.
pub fn only(library: &str) -> Route {
    ["OCL_ICD_VENDORS", "OCL_ICD_FILENAMES"]
        .map(|name| (name.to_owned(), library.to_owned()))
        .to_vec()
}

/// The devices under `route`, and the worker that has loaded them.
fn scout(
    route: &Route,
    config: &Config,
) -> Result<(Vec<DeviceInfo>, Vec<String>, Worker), Failure> {
    let mut worker = Worker::spawn(route).map_err(death::unborn)?;
    let patience = config
        .timeout(None)
        .clamp(Duration::from_secs(5), Duration::from_secs(20));
    match worker.ask(&Request::Discover, patience) {
        (Ok(Reply::Devices(mut devices, notes)), _) => {
            devices
                .iter_mut()
                .for_each(|device| device.route.clone_from(route));
            Ok((devices, notes, worker))
        }
        (other, trace) => Err(death::unanswered(
            other,
            &trace,
            "listing the OpenCL devices",
        )),
    }
}

/// A worker that is loading the drivers, without a wait for it.
pub fn start_scout() -> Option<Worker> {
    let mut worker = Worker::spawn(&[]).ok()?;
    worker.send(&Request::Discover);
    Some(worker)
}

impl Inventory {
    /// Also gives the worker that found the devices, which can go on to run tests on one of them.
    pub fn take(config: &Config) -> Result<(Self, Option<Worker>)> {
        // Under nextest every test is a process, and only the first of a run need load every driver.
        let shared = env::var("NEXTEST_RUN_ID")
            .ok()
            .zip(config.cache())
            .filter(|_| config.libtest.exact)
            .map(|(run, cache)| {
                let loader =
                    ["OCL_ICD_VENDORS", "OCL_ICD_FILENAMES", "OPENCL_DYLIB_PATH"].map(env::var_os);
                (
                    format!("{run} {} {loader:?}", config.sanitize),
                    cache.join("nextest-devices.json"),
                )
            });
        if let Some((run, file)) = &shared
            && let Some((known, devices)) = fs::read(file)
                .ok()
                .and_then(|json| serde_json::from_slice::<(String, _)>(&json).ok())
            && known == *run
        {
            return Ok((
                Self {
                    devices,
                    ..Self::default()
                },
                None,
            ));
        }

        let mut inventory = Self::default();
        let worker = match scout(&Route::new(), config) {
            Ok((devices, notes, worker)) => {
                (inventory.devices, inventory.notes) = (devices, notes);
                Some(worker)
            }
            Err(failure) => {
                inventory.scout_each_driver(failure, config);
                None
            }
        };
        if config.sanitize && !inventory.devices.iter().any(DeviceInfo::is_simulator) {
            inventory.add_oclgrind(config)?;
        }
        assign_labels(&mut inventory.devices);
        if let Some((run, file)) =
            shared.filter(|_| inventory.broken.is_empty() && !inventory.devices.is_empty())
        {
            // Without the file, the next process just looks for itself.
            let _ = write_whole(&file, &[&serde_json::to_vec(&(run, &inventory.devices))?]);
        }
        Ok((inventory, worker))
    }

    /// Adds devices that were found apart from the others.
    fn adopt(&mut self, devices: Vec<DeviceInfo>) {
        let first = self
            .devices
            .iter()
            .map(|device| device.index.0 + 1)
            .max()
            .unwrap_or(0);
        let new: Vec<_> = devices
            .into_iter()
            .filter(|device| !self.devices.iter().any(|known| known.is_same(device)))
            .collect();
        self.devices
            .extend(new.into_iter().map(|device| DeviceInfo {
                index: (first + device.index.0, device.index.1),
                ..device
            }));
    }

    /// After listing them all at once has failed, finds which driver is to blame and keeps the rest.
    fn scout_each_driver(&mut self, failure: Failure, config: &Config) {
        let folder = ["OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH"]
            .into_iter()
            .find_map(env::var_os)
            .unwrap_or("/etc/OpenCL/vendors".into());
        let files = fs::read_dir(folder)
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path());
        let mut files: Vec<_> = files
            .filter(|file| file.extension().is_some_and(|extension| extension == "icd"))
            .collect();
        files.sort();
        let visit = |file: &Path| {
            scout(
                &only(fs::read_to_string(file).unwrap_or_default().trim()),
                config,
            )
            .map(|(devices, notes, _)| (devices, notes))
        };
        let visits: Vec<_> = thread::scope(|scope| {
            let started: Vec<_> = files
                .iter()
                .map(|file| scope.spawn(move || visit(file)))
                .collect();
            started.into_iter().flat_map(|visit| visit.join()).collect()
        });
        for (file, visit) in files.iter().zip(visits) {
            match visit {
                Ok((devices, notes)) => {
                    self.adopt(devices);
                    self.notes.extend(notes);
                }
                Err(failure) => {
                    let name = file
                        .file_stem()
                        .unwrap_or_default()
                        .to_string_lossy()
                        .replace(char::is_whitespace, "_");
                    let hint = "mend or remove that driver, or name the devices that you want with `--device`";
                    self.broken.push((
                        name,
                        failure
                            .fact(crate::failure::Label::Driver, file.display().to_string())
                            .hint(hint),
                    ));
                }
            }
        }
        if self.broken.is_empty() && self.devices.is_empty() {
            self.broken.push(("opencl".to_owned(), failure));
        }
    }

    fn add_oclgrind(&mut self, config: &Config) -> Result {
        let on_path = env::var_os("PATH")
            .map(|path| env::split_paths(&path).collect::<Vec<_>>())
            .unwrap_or_default();
        let prefixes = on_path
            .iter()
            .filter_map(|bin| bin.parent())
            .chain(["/usr", "/usr/local"].map(Path::new));
        let name = format!(
            "{}oclgrind-rt{}",
            env::consts::DLL_PREFIX,
            env::consts::DLL_SUFFIX
        );
        let usual = prefixes.flat_map(|prefix| {
            ["lib/oclgrind", "lib", "lib64/oclgrind", "lib64"]
                .map(|folder| prefix.join(folder).join(&name))
        });
        let missing = |headline: String| {
            Failure::setup(headline)
                .hint("install it with `apt install oclgrind`, `brew install oclgrind`, or from https://github.com/jrprice/Oclgrind")
                .hint(format!("if it is installed somewhere unusual, give the path of {name} with `--oclgrind`"))
        };
        let library: PathBuf = match &config.oclgrind {
            Some(given) => given.clone(),
            None => { usual }.find(|file| file.is_file()).ok_or_else(|| {
                missing("`--sanitize` needs Oclgrind, which was not found".to_owned())
            })?,
        };
        // This library is a whole OpenCL implementation, so it needs no loader.
        let route = vec![(
            "OPENCL_DYLIB_PATH".to_owned(),
            library.display().to_string(),
        )];
        let (mut devices, ..) = scout(&route, config)?;
        devices.retain(DeviceInfo::is_simulator);
        if devices.is_empty() {
            return Err(missing(format!(
                "`--sanitize` needs Oclgrind, which could not be loaded from {}",
                library.display()
            ))
            .into());
        }
        self.adopt(devices);
        Ok(())
    }

    /// The devices that the flags select.
    pub fn select(&self, config: &Config) -> Result<Vec<DeviceInfo>> {
        let selector = config
            .selector()
            .map(|text| Selector::parse(&text))
            .transpose()
            .map_err(Failure::setup)?
            .unwrap_or_default();
        let unmatched = selector
            .wanted
            .iter()
            .find(|term| !self.devices.iter().any(|device| term_names(term, device)));
        if let Some(term) = unmatched.filter(|_| !self.devices.is_empty()) {
            let known = self
                .devices
                .iter()
                .flat_map(|device| [device.driver.as_str(), &device.label]);
            return Err(Failure::setup(format!(
                "no device matches `{term}`; these are the devices:"
            ))
            .detail(self.table())
            .suggest(term, known)
            .into());
        }
        // `--sanitize` adds Oclgrind to whatever else is selected, unless it is excluded by name.
        let sanitizes = |device: &DeviceInfo| {
            config.sanitize
                && device.is_simulator()
                && !selector
                    .unwanted
                    .iter()
                    .any(|term| term_names(term, device))
        };
        let is_mutable = |device: &DeviceInfo| {
            device.kind == crate::device::DeviceKind::Cpu
                || device.is_simulator()
                || !selector.wanted.is_empty()
        };
        let chosen = self.devices.iter().filter(|device| {
            (selector.matches(device) || sanitizes(device))
                && (!config.mutants || is_mutable(device))
        });
        Ok(chosen.cloned().collect())
    }

    /// Why there is nothing to run a device test on.
    pub fn none_selected(&self, config: &Config) -> Failure {
        let failure = match (self.devices.is_empty(), config.selector()) {
            (true, _) => Failure::setup("no OpenCL device was found")
                .detail(self.notes.join("\n"))
                .hint("install a driver: your GPU's, or PoCL for the CPU (`apt install pocl-opencl-icd`, or `pocl` from conda-forge)"),
            (false, Some(selector)) if !config.mutants => Failure::setup(format!("no device is left by the selector `{selector}`")).detail(self.table()),
            (false, _) => Failure::setup("no CPU device is selected, and mutants can hang a GPU").detail(self.table()).hint("to use one anyway, name it with `--device`"),
        };
        failure.hint("to ignore device tests where there is no device, pass `--allow-no-device`")
    }

    fn table(&self) -> String {
        self.devices
            .iter()
            .map(|device| format!("{}\n", heading(device)))
            .collect()
    }
}

fn heading(device: &DeviceInfo) -> String {
    format!(
        "{:<14} {}:{}  {:<9} {}",
        device.label,
        device.index.0,
        device.index.1,
        device.kind.name(),
        device.name
    )
}

/// `--list-devices`.
pub fn list(config: &Config) -> Result<bool> {
    let (inventory, _) = Inventory::take(config)?;
    let selected = inventory.select(config)?;
    for device in &selected {
        let sub_groups = device.extensions.contains("_subgroups");
        let capabilities = [
            ("fp64", device.fp64),
            ("fp16", device.has_extension("cl_khr_fp16")),
            ("images", device.images),
            ("sub-groups", sub_groups),
            ("spirv", device.spirv),
            ("subnormals", device.subnormals),
        ];
        let capabilities: String = capabilities
            .iter()
            .filter(|capability| capability.1)
            .map(|capability| format!("{}, ", capability.0))
            .collect();
        println!("{}", heading(device));
        println!(
            "    {}, OpenCL {}, driver {}",
            device.platform_name,
            device.opencl_version(),
            device.driver_version
        );
        println!(
            "    {capabilities}groups of {}, {} KiB local, buffers of {} MiB",
            device.max_group,
            device.local_memory >> 10,
            device.max_buffer >> 20
        );
    }
    inventory
        .broken
        .iter()
        .for_each(|(_, failure)| eprintln!("{}", failure.render(None, "")));
    if selected.is_empty() && !config.allow_no_device {
        return Err(inventory.none_selected(config).into());
    }
    inventory
        .notes
        .iter()
        .for_each(|note| eprintln!("note: {note}"));
    Ok(inventory.broken.is_empty())
}
