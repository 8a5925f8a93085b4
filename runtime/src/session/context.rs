//! What a worker keeps for as long as its process lives: its devices and its built programs.

use super::device::{Guarding, OpenDevice};
use super::discover::find_devices;
use super::oclgrind::Log;
use super::probe::{provoke_finding, stray_writes_reach_zones};
use super::program::BuiltProgram;
use super::refused::refused;
use crate::device::{DeviceInfo, DeviceKind};
use crate::failure::{Failure, Kind, Result};
use opencl3::context::Context as RawContext;
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::env;
use std::ptr;
use std::rc::Rc;

/// How many programs a worker keeps built.
const KEPT_PROGRAMS: usize = 64;

/// A worker opens one context and keeps it, because PoCL spends a second on the first build after
/// its last context is released.
pub struct Context {
    /// One queue for each device.
    pub queues: Vec<Rc<OpenDevice>>,
    /// What every test on these devices should be told.
    pub warnings: Vec<String>,
    /// The log of Oclgrind's findings, if that is the device.
    pub(super) oclgrind: Option<RefCell<Log>>,
    /// The programs that were built last, newest first, each with a hash of what it is built from.
    programs: RefCell<VecDeque<(u128, Rc<BuiltProgram>)>>,
    /// The program that the last test to build one got, unless that was a mutant.
    pub(super) last_built: RefCell<Option<Rc<BuiltProgram>>>,
    tainted: Cell<bool>,
    /// Whether launches are timed instead of checked.
    pub(super) is_for_timing: bool,
}

impl Context {
    /// Opens devices of one platform.
    pub fn open(devices: &[DeviceInfo]) -> Result<Self> {
        Self::open_for(devices, false)
    }

    /// The same with plain buffers, and with queues that time their launches.
    pub fn open_for_timing(devices: &[DeviceInfo]) -> Result<Self> {
        Self::open_for(devices, true)
    }

    fn open_for(devices: &[DeviceInfo], is_for_timing: bool) -> Result<Self> {
        let ids = find_devices(devices)?;
        let raw = RawContext::from_devices(&ids, &[], None, ptr::null_mut())
            .map_err(refused(Kind::Setup, "create a context"))?;
        let raw = Rc::new(raw);
        let mut queues = Vec::new();
        for (info, id) in devices.iter().zip(ids) {
            queues.push(Rc::new(OpenDevice::open(&raw, id, info, is_for_timing)?));
        }
        let oclgrind = match devices[0].kind {
            DeviceKind::Simulator => Some(RefCell::new(Log::open()?)),
            _ => None,
        };
        Ok(Self {
            warnings: blind_spots(&queues),
            queues,
            oclgrind,
            programs: RefCell::default(),
            last_built: RefCell::default(),
            tainted: Cell::new(false),
            is_for_timing,
        })
    }

    /// Waits for everything that was enqueued, by us or by the test's own host code.
    pub fn finish(&self) -> Result {
        for queue in &self.queues {
            // In rusticl 22.3, `clFinish` waits only for commands that have not been flushed yet.
            if queue.info.driver == "rusticl" {
                // SAFETY: a marker touches no memory.
                let _ = unsafe { queue.raw.enqueue_marker_with_wait_list(&[]) };
            }
            queue
                .raw
                .finish()
                .map_err(refused(Kind::Launch, "finish its queue"))?;
        }
        Ok(())
    }

    /// Fails if a finding could have been lost. Oclgrind says nothing when it cannot write its log,
    /// and writes no more after that. So if one more finding arrives, all before it have.
    pub fn check_log(&self) -> Result {
        let Some(log) = &self.oclgrind else {
            return Ok(());
        };
        provoke_finding(&self.queues[0]);
        if !log.borrow_mut().take_findings().is_empty() {
            return Ok(());
        }
        self.taint();
        let folder = env::temp_dir();
        Err(Failure::setup(format!(
            "Oclgrind cannot write its log in {}, so its findings would be lost",
            folder.display()
        ))
        .hint("free some space there, or set `TMPDIR` to another folder")
        .into())
    }

    /// Whether a kernel has written outside its buffers or was aborted. Nothing in the process can
    /// be trusted after that.
    pub fn is_tainted(&self) -> bool {
        self.tainted.get()
    }

    pub(super) fn taint(&self) {
        self.tainted.set(true);
    }

    pub(super) fn kept_program(&self, key: u128) -> Option<Rc<BuiltProgram>> {
        let programs = self.programs.borrow();
        let (_, program) = programs.iter().find(|(known, _)| *known == key)?;
        Some(program.clone())
    }

    pub(super) fn keep_program(&self, key: u128, program: Rc<BuiltProgram>) {
        let mut programs = self.programs.borrow_mut();
        programs.truncate(KEPT_PROGRAMS - 1);
        programs.push_front((key, program));
    }
}

/// A warning for each device on which the guard zones see nothing.
fn blind_spots(queues: &[Rc<OpenDevice>]) -> Vec<String> {
    let mut warnings = Vec::new();
    for queue in queues {
        // NVIDIA's driver is known to pass, and the probe costs a build.
        let is_in_doubt =
            matches!(queue.guarding, Guarding::Zones { .. }) && queue.info.driver != "nvidia";
        if is_in_doubt && stray_writes_reach_zones(queue) == Some(false) {
            warnings.push(format!(
                "{} hides writes outside a buffer, so they go unnoticed there; a CPU device or \
                 `--sanitize` shows them",
                queue.info.label
            ));
        }
    }
    warnings
}
