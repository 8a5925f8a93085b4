//! The OpenCL back end, which is the only module that calls `opencl3`. `api` only hands out its
//! handles. `quirks.md` lists the faults of drivers that it works round.

mod device;
mod discover;
mod image;
mod kernel;
mod loader;
mod memory;
mod oclgrind;
mod own_builds;
mod probe;
mod program;
mod staging;

use super::{Backend, Discovery, ListInWorker, RawDevice, SearchOptions, WorkerMode, WorkerSpec};
use crate::device::BackendKind;
use crate::device::LanguageKind;
use crate::device::{DeviceInfo, Variables};
use crate::failure::{Error, Failure, Kind, Result};
use opencl3::error_codes::ClError;
use std::ffi::OsString;

pub use device::{ClDevice, Queue};
pub use image::image_format;
pub use memory::handle_of;
pub use opencl3;

pub struct OpenCl;

impl Backend for OpenCl {
    fn search(&self, options: &SearchOptions, list: &ListInWorker) -> Result<Discovery> {
        if !options.languages.contains(&LanguageKind::OpenCl) {
            return Ok(Discovery::default());
        }
        loader::search(options, list)
    }

    fn default_variables(&self, worker: &WorkerSpec) -> Vec<(&'static str, OsString)> {
        loader::default_variables(worker)
    }

    fn ways_to_open(&self, device: &DeviceInfo) -> Vec<Variables> {
        loader::ways_to_open(device)
    }

    fn discover(&self) -> Discovery {
        discover::enumerate().0
    }

    fn open(&self, devices: &[DeviceInfo], mode: WorkerMode) -> Result<Vec<Box<dyn RawDevice>>> {
        device::open(devices, mode)
    }

    fn kind(&self) -> BackendKind {
        BackendKind::OpenCl
    }
}

/// Turns an error code into a failure that says what was being done.
fn refused<E: Into<ClError>>(kind: Kind, action: &str) -> impl FnOnce(E) -> Error {
    move |code| {
        Failure::new(
            kind,
            format!("the driver refused to {action}: {}", code.into()),
        )
        .into()
    }
}
