//! A worker's one live context, with what it keeps from test to test.

use super::guard::{Placement, Pool, works_in_place};
use super::oclgrind::Log;
use super::program::Program;
use super::staging::Staging;
use super::{Kernel, discover, refused};
use crate::device::DeviceInfo;
use crate::failure::{Failure, Kind, Result};
use crate::generate::Poison;
use crate::geometry::Grid;
use crate::source::Mutant;
use opencl3::command_queue::CommandQueue;
use opencl3::types::cl_device_id;
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::path::PathBuf;
use std::rc::Rc;

/// What the current test asks of every build and launch.
#[derive(Default)]
pub struct Policy {
    pub cache: Option<PathBuf>,
    pub worst_case_builtins: bool,
    pub mutant: Option<Mutant>,
    /// Findings of the simulator that do not fail this test.
    pub allowed: Vec<Kind>,
}

/// How the buffers of one attempt are prepared.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Conditions {
    pub poison: Poison,
    pub placement: Placement,
}

pub struct Queue {
    pub info: DeviceInfo,
    pub id: cl_device_id,
    pub raw: CommandQueue,
    /// Its buffers can lie against guard pages.
    pub in_place: bool,
    /// Present if its buffers lie between guard zones.
    pub(super) staging: Option<RefCell<Staging>>,
}

impl Queue {
    /// Waits until the contents of new buffers have reached the device.
    pub fn await_transfers(&self) -> Result {
        match self.staging {
            Some(_) => self
                .raw
                .finish()
                .map_err(refused(Kind::Setup, "fill a buffer")),
            None => Ok(()),
        }
    }
}

pub struct Context {
    pub queues: Vec<Queue>,
    pub policy: RefCell<Policy>,
    pub conditions: Cell<Conditions>,
    /// Each program and kernel that the current test has launched.
    pub launched: RefCell<Vec<(Rc<Program>, String)>>,
    /// What went wrong without failing a test.
    pub warnings: RefCell<Vec<String>>,
    /// A kernel wrote outside its buffers or was aborted, so nothing here can be trusted.
    pub tainted: Cell<bool>,
    /// The launch that the runner was last told of. The pointer is only compared.
    pub(super) announced: Cell<Option<(*const Kernel, Grid)>>,
    pub(super) programs: RefCell<VecDeque<(u128, Rc<Program>)>>,
    pub(super) pool: Pool,
    pub(super) log: Option<RefCell<Log>>,
    pub raw: opencl3::context::Context,
}

impl Context {
    /// Opens devices of one platform. The context lives as long as the process: PoCL spends a
    /// second on the first build after its last context is released.
    pub fn open(wanted: &[DeviceInfo]) -> Result<&'static Self> {
        let (found, notes) = discover::enumerate();
        let find = |info: &DeviceInfo| {
            let mut twins = found
                .iter()
                .filter(|(candidate, _)| candidate.is_same(info));
            let exact = twins
                .clone()
                .find(|(candidate, _)| candidate.library == info.library);
            exact
                .or(twins.next())
                .map(|(_, device)| device.id())
                .ok_or_else(|| {
                    Failure::setup(format!(
                        "the device {} ({}) has gone",
                        info.label, info.name
                    ))
                    .detail(notes.join("\n"))
                })
        };
        let ids = wanted.iter().map(find).collect::<Result<Vec<_>, _>>()?;
        let raw = opencl3::context::Context::from_devices(&ids, &[], None, std::ptr::null_mut())
            .map_err(refused(Kind::Setup, "create a context"))?;
        let queue = |(info, &id): (&DeviceInfo, &cl_device_id)| {
            // SAFETY: the device belongs to the context.
            let queue = unsafe { CommandQueue::create(&raw, id, 0) }
                .map_err(refused(Kind::Setup, "create a queue"))?;
            let in_place = works_in_place(&raw, &queue, info);
            let staging = (!in_place && !info.is_simulator())
                .then(|| Staging::new(&raw, &queue).map(RefCell::new));
            let staging = staging
                .transpose()
                .map_err(refused(Kind::Setup, "allocate memory for transfers"))?;
            Ok(Queue {
                info: info.clone(),
                id,
                in_place,
                staging,
                raw: queue,
            })
        };
        Ok(Box::leak(Box::new(Self {
            queues: wanted.iter().zip(&ids).map(queue).collect::<Result<_>>()?,
            policy: RefCell::default(),
            conditions: Cell::new(Conditions {
                poison: Poison::First,
                placement: Placement::Tight,
            }),
            launched: RefCell::default(),
            warnings: RefCell::default(),
            tainted: Cell::new(false),
            announced: Cell::new(None),
            programs: RefCell::default(),
            pool: Pool::default(),
            log: wanted[0]
                .is_simulator()
                .then(Log::open)
                .transpose()?
                .map(RefCell::new),
            raw,
        })))
    }

    /// Starts a test.
    pub fn begin(&self, policy: Policy) {
        self.policy.replace(policy);
        self.launched.take();
        self.announced.take();
    }

    /// Waits for everything that was enqueued, by us or by the test's own host code.
    pub fn finish(&self) -> Result {
        self.queues.iter().try_for_each(|queue| {
            queue
                .raw
                .finish()
                .map_err(refused(Kind::Launch, "finish its queue"))
        })
    }
}
