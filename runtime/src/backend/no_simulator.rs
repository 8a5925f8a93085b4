//! What stands for the simulator's back end when its cargo feature is off.

use super::{Backend, Discovery, ListInWorker, RawDevice, SearchOptions, WorkerMode};
use crate::device::{BackendKind, DeviceInfo};
use crate::failure::{Failure, Result};

pub struct Simulator;

impl Backend for Simulator {
    fn search(&self, options: &SearchOptions, _: &ListInWorker) -> Result<Discovery> {
        if options.clang.is_none() && !options.named.iter().any(|term| term.starts_with("ptx")) {
            return Ok(Discovery::default());
        }
        Err(Failure::setup("the simulator is not compiled in")
            .hint("remove `default-features = false` from the dependency on kernel-test")
            .into())
    }

    fn open(&self, _: &[DeviceInfo], _: WorkerMode) -> Result<Vec<Box<dyn RawDevice>>> {
        unreachable!("it lists no device")
    }

    fn kind(&self) -> BackendKind {
        BackendKind::Simulator
    }
}
