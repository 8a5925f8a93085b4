//! What a worker keeps for as long as its process lives: its devices and its built programs.

use super::build::BuildRequest;
use super::guard::Guards;
use super::kernel::BuiltProgram;
use crate::backend::{Guarding, RawDevice, WorkerMode, backend_of};
use crate::device::DeviceInfo;
use crate::failure::Result;
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

/// How many programs a worker keeps built.
const KEPT_PROGRAMS: usize = 64;

pub struct OpenDevice {
    pub info: DeviceInfo,
    // The guards hold buffers, which must be freed before their device.
    pub(super) guards: Guards,
    pub raw: Box<dyn RawDevice>,
}

impl OpenDevice {
    pub fn has_guard_pages(&self) -> bool {
        matches!(self.raw.guarding(), Guarding::Pages | Guarding::DevicePages)
    }

    /// Waits until the contents of new buffers have reached the device.
    pub fn await_transfers(&self) -> Result {
        match self.raw.guarding() {
            Guarding::Zones { .. } | Guarding::DevicePages => self.raw.finish(),
            Guarding::Pages | Guarding::None => Ok(()),
        }
    }
}

/// A worker opens its devices once and keeps them, because PoCL spends a second on the first build
/// after its last context is released.
pub struct Context {
    pub devices: Vec<Rc<OpenDevice>>,
    pub(super) mode: WorkerMode,
    /// What every test on these devices should be told.
    pub(super) warnings: Vec<String>,
    /// The programs that were built last, newest first.
    programs: RefCell<VecDeque<(BuildRequest, Rc<BuiltProgram>)>>,
    tainted: Cell<bool>,
}

impl Context {
    /// Opens devices of one platform.
    pub fn open(devices: &[DeviceInfo], mode: WorkerMode) -> Result<Self> {
        let opened = backend_of(&devices[0]).open(devices, mode)?;
        let open_device = |(info, raw): (&DeviceInfo, _)| {
            Rc::new(OpenDevice {
                info: info.clone(),
                guards: Guards::default(),
                raw,
            })
        };
        let devices: Vec<_> = devices.iter().zip(opened).map(open_device).collect();
        let unguarded = devices
            .iter()
            .filter(|device| device.raw.guarding() == Guarding::Zones { are_reached: false });
        let warning = |device: &Rc<OpenDevice>| {
            format!(
                "{} hides writes outside a buffer, so they go unnoticed there; a CPU device or the simulator shows them",
                device.info.label
            )
        };
        Ok(Self {
            warnings: unguarded.map(warning).collect(),
            devices,
            mode,
            programs: RefCell::default(),
            tainted: Cell::new(false),
        })
    }

    /// Fails if a device may have lost a finding.
    pub fn confirm_findings(&self) -> Result {
        self.devices[0]
            .raw
            .confirm_findings()
            .inspect_err(|_| self.taint())
    }

    /// Whether a kernel has written outside its buffers or was aborted. Nothing in the process can
    /// be trusted after that.
    pub fn is_tainted(&self) -> bool {
        self.tainted.get()
    }

    pub(super) fn taint(&self) {
        self.tainted.set(true);
    }

    /// The program that this request last gave. Its files may have changed since.
    pub(super) fn kept_program(
        &self,
        is_wanted: impl Fn(&BuildRequest) -> bool,
    ) -> Option<Rc<BuiltProgram>> {
        self.programs
            .borrow()
            .iter()
            .find(|(request, _)| is_wanted(request))
            .map(|(_, program)| program.clone())
    }

    pub(super) fn keep_program(&self, request: BuildRequest, program: Rc<BuiltProgram>) {
        let mut programs = self.programs.borrow_mut();
        programs.truncate(KEPT_PROGRAMS - 1);
        programs.push_front((request, program));
    }

    /// Drops the programs whose compiler has read files for itself, since we cannot tell whether
    /// those have changed.
    pub(super) fn forget_unchecked_programs(&self) {
        self.programs
            .borrow_mut()
            .retain(|(_, program)| program.source.expanded.self_contained);
    }
}
