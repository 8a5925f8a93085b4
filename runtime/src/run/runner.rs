//! The state that lives as long as the runner's process.

use super::baseline::Baseline;
use super::config::Config;
use super::plan::device_list::{DeviceList, Selection};
use super::plan::device_sets::{DeviceSetId, DeviceSets};
use super::schedule::pool::WorkerPool;
use super::schedule::queue::Occupancy;
use crate::backend::BrokenDriver;
use crate::declare::languages;
use crate::device::DeviceInfo;
use crate::device::LanguageKind;
use crate::execute::{Recording, Verdict};
use crate::failure::{Failure, Result};
use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Condvar, Mutex, OnceLock};
use std::time::Instant;

/// The results of one test on one device set. They are made once, by the first test that needs
/// them.
pub type SharedRecording = Arc<OnceLock<Result<Recording, Failure>>>;

pub struct Runner {
    pub config: Config,
    /// The devices that the flags select.
    pub devices: Vec<DeviceInfo>,
    pub device_sets: DeviceSets,
    pub broken_drivers: Vec<BrokenDriver>,
    /// The verdict of a test that needs a device, for each language that has no fit device among
    /// the selected ones.
    pub without_device: Vec<(LanguageKind, Verdict)>,
    /// The languages for which the simulator could have been selected.
    pub can_simulate: Vec<LanguageKind>,
    /// The baseline is read before any test can add to the same folder.
    pub baseline: Option<Baseline>,
    pub pool: WorkerPool,
    /// How many batches may run at once.
    pub threads: usize,
    pub started: Instant,
    pub occupancy: Mutex<Occupancy>,
    /// The condition that idle threads wait on. It is signalled whenever a batch ends.
    pub vacancy: Condvar,
    /// The recordings so far, by the name of their test less its device, and by device set.
    pub recordings: Mutex<HashMap<(String, DeviceSetId), SharedRecording>>,
    /// The warnings that have been printed.
    pub warned: Mutex<HashSet<String>>,
    /// The functions, by position, whose kernels have needed fully aligned buffers on a device set.
    pub aligned: Mutex<HashSet<(usize, DeviceSetId)>>,
}

impl Runner {
    /// Whether a selected device of this language finds races and undefined behaviour.
    pub fn has_simulator(&self, language: LanguageKind) -> bool {
        self.devices.iter().any(|device| {
            device.language == language && device.capabilities.finds_undefined_behaviour
        })
    }

    pub fn new(config: Config, device_list: DeviceList) -> Result<Self> {
        let Selection { devices, reserve } = device_list.select(&config)?;
        let lacking = |language| {
            Some((
                language,
                device_list.verdict_without_device(language, &devices, &config)?,
            ))
        };
        let without_device = languages().into_iter().filter_map(lacking).collect();
        let can_simulate = languages()
            .into_iter()
            .filter(|&language| {
                device_list
                    .of(language)
                    .any(|device| device.capabilities.is_abstract)
            })
            .collect();
        Ok(Self {
            threads: config.threads(),
            can_simulate,
            baseline: config
                .baseline
                .as_deref()
                .map(|folder| Baseline::read(folder, &config.target.suite())),
            config,
            device_sets: DeviceSets::new(&devices, reserve),
            devices,
            broken_drivers: device_list.broken,
            without_device,
            pool: WorkerPool::new(device_list.preloaded),
            started: Instant::now(),
            occupancy: Mutex::default(),
            vacancy: Condvar::new(),
            recordings: Mutex::default(),
            aligned: Mutex::default(),
            warned: Mutex::default(),
        })
    }
}
