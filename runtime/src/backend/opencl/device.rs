//! One open OpenCL device.

use super::discover::find_devices;
use super::image::ClImage;
use super::kernel::ClKernel;
use super::memory::{ClBuffer, handle_of};
use super::oclgrind::{ForOclgrind, Log};
use super::program::ClProgram;
use super::staging::Staging;
use super::{own_builds, probe, refused};
use crate::backend::groups::revealing_group;
use crate::backend::{
    Finding, Guarding, ImageKind, RawDevice, RawLaunch, RawMemory, RawProgram, Rejection,
    WorkerMode,
};
use crate::data::{Array, Extents};
use crate::device::{DeviceInfo, DeviceKind};
use crate::failure::{Kind, Result};
use crate::progress::Step;
use crate::source::{Code, ExpandedSource, Pass};
use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::context::Context;
use opencl3::memory::{CL_MEM_COPY_HOST_PTR, CL_MEM_USE_HOST_PTR};
use opencl3::types::cl_device_id;
use std::any::Any;
use std::cell::{OnceCell, RefCell};
use std::ptr;
use std::rc::Rc;
use xxhash_rust::xxh3::xxh3_128;

/// The handles that a device's programs and buffers share.
pub struct Queue {
    pub info: DeviceInfo,
    pub id: cl_device_id,
    pub raw: CommandQueue,
    pub context: Rc<Context>,
}

impl Queue {
    pub fn is_oclgrind(&self) -> bool {
        self.info.kind == DeviceKind::Simulator
    }
}

pub struct ClDevice {
    mode: WorkerMode,
    guarding: Guarding,
    /// The memory that transfers go through, where buffers lie between zones.
    staging: Option<RefCell<Staging>>,
    /// The log of Oclgrind's findings, if that is the device.
    oclgrind: Option<RefCell<Log>>,
    /// The seconds in one unit of its profiling times, once they have been measured.
    tick: OnceCell<f64>,
    pub queue: Rc<Queue>,
}

/// Opens devices of one platform in one context.
pub fn open(devices: &[DeviceInfo], mode: WorkerMode) -> Result<Vec<Box<dyn RawDevice>>> {
    let ids = find_devices(devices)?;
    let context = Context::from_devices(&ids, &[], None, ptr::null_mut())
        .map_err(refused(Kind::Setup, "create a context"))?;
    let context = Rc::new(context);
    let open_one = |(info, id)| Ok(Box::new(ClDevice::open(&context, id, info, mode)?) as _);
    devices.iter().zip(ids).map(open_one).collect()
}

impl ClDevice {
    /// The device, unless it belongs to another back end.
    pub fn of(device: &dyn RawDevice) -> Option<&Self> {
        (device as &dyn Any).downcast_ref()
    }

    /// `id` is one of the context's devices.
    fn open(
        context: &Rc<Context>,
        id: cl_device_id,
        info: &DeviceInfo,
        mode: WorkerMode,
    ) -> Result<Self> {
        let properties = if mode == WorkerMode::Timing {
            CL_QUEUE_PROFILING_ENABLE
        } else {
            0
        };
        // SAFETY: the device belongs to the context.
        let raw = unsafe { CommandQueue::create(context, id, properties) }
            .map_err(refused(Kind::Setup, "create a queue"))?;
        let queue = Rc::new(Queue {
            info: info.clone(),
            id,
            raw,
            context: context.clone(),
        });
        let mut staging = None;
        let guarding = if mode == WorkerMode::Timing || queue.is_oclgrind() {
            Guarding::None
        } else if probe::works_in_place(&queue) {
            Guarding::Pages
        } else {
            staging = Some(
                Staging::new(context, &queue.raw)
                    .map_err(refused(Kind::Setup, "allocate memory for transfers"))?,
            );
            // NVIDIA's driver is known to pass, and the probe costs a build.
            Guarding::Zones {
                are_reached: info.driver == "nvidia"
                    || probe::stray_writes_reach_zones(&queue) != Some(false),
            }
        };
        Ok(Self {
            mode,
            guarding,
            staging: staging.map(RefCell::new),
            oclgrind: queue
                .is_oclgrind()
                .then(Log::open)
                .transpose()?
                .map(RefCell::new),
            tick: OnceCell::new(),
            queue,
        })
    }

    fn staging(&self) -> &RefCell<Staging> {
        self.staging
            .as_ref()
            .expect("only buffers between zones are staged")
    }
}

impl RawDevice for ClDevice {
    fn guarding(&self) -> Guarding {
        self.guarding
    }

    fn passes(&self) -> &'static [&'static dyn Pass] {
        if self.queue.is_oclgrind() {
            &[&ForOclgrind]
        } else {
            &[]
        }
    }

    fn build_options(&self, source: &ExpandedSource) -> String {
        let mut options = "-cl-kernel-arg-info".to_owned();
        // Oclgrind aborts on some optimised code, and misses or invents findings in other.
        if self.queue.is_oclgrind() && !source.options.contains("-cl-opt-disable") {
            options += " -cl-opt-disable";
        }
        if self.queue.info.driver == "pocl" {
            // PoCL's own cache overlooks where lines lie, unless the options differ too.
            options += &format!(" -DKT_TEXT={:x}", xxh3_128(source.text.as_bytes()));
            // Other drivers may refuse this option.
            if self.mode == WorkerMode::Debugging {
                options += " -g";
            }
        }
        format!("{options} {}", source.options)
            .trim_end()
            .to_owned()
    }

    fn build(
        &self,
        code: Code,
        options: &str,
        others: &[&dyn RawDevice],
    ) -> Result<Box<dyn RawProgram>, Rejection> {
        let others: Vec<_> = others
            .iter()
            .filter_map(|&other| Some(Self::of(other)?.queue.id))
            .collect();
        Ok(Box::new(ClProgram::build(
            &self.queue,
            &others,
            code,
            options,
        )?))
    }

    fn allocate(&self, len: usize) -> Result<Rc<dyn RawMemory>> {
        // SAFETY: no host memory is lent.
        unsafe { ClBuffer::create(&self.queue, 0, len, ptr::null_mut()) }
    }

    /// Any other way to fill a buffer makes Oclgrind report it as uninitialised.
    fn allocate_with(&self, contents: &[u8]) -> Result<Rc<dyn RawMemory>> {
        // SAFETY: the driver only copies from `contents`.
        unsafe {
            ClBuffer::create(
                &self.queue,
                CL_MEM_COPY_HOST_PTR,
                contents.len(),
                contents.as_ptr().cast_mut(),
            )
        }
    }

    unsafe fn borrow_host_memory(&self, memory: *mut [u8]) -> Result<Rc<dyn RawMemory>> {
        // SAFETY: the caller keeps the memory for as long as the buffer.
        unsafe {
            ClBuffer::create(
                &self.queue,
                CL_MEM_USE_HOST_PTR,
                memory.len(),
                memory.cast(),
            )
        }
    }

    fn image(&self, pixels: &Array, kind: ImageKind, is_input: bool) -> Result<Rc<dyn RawMemory>> {
        Ok(Rc::new(ClImage::new(&self.queue, pixels, kind, is_input)?))
    }

    fn upload(&self, buffer: &dyn RawMemory, parts: &[&[u8]]) -> Result {
        let buffer = &mut buffer.concrete::<ClBuffer>().raw.borrow_mut();
        self.staging()
            .borrow_mut()
            .send(&self.queue.raw, parts, buffer)
            .map_err(refused(Kind::Setup, "allocate a buffer"))
    }

    fn download(&self, wanted: &[(&dyn RawMemory, usize)]) -> Result<Vec<Vec<u8>>> {
        let borrowed: Vec<_> = wanted
            .iter()
            .map(|&(buffer, len)| (buffer.concrete::<ClBuffer>().raw.borrow(), len))
            .collect();
        let wanted: Vec<_> = borrowed
            .iter()
            .map(|(buffer, len)| (&**buffer, *len))
            .collect();
        self.staging()
            .borrow_mut()
            .fetch(&self.queue.raw, &wanted)
            .map_err(refused(Kind::Launch, "read a buffer"))
    }

    fn default_group(&self, global: Extents) -> Option<Extents> {
        self.queue.is_oclgrind().then(|| revealing_group(global))
    }

    fn launch(&self, launch: &RawLaunch) -> Result<Option<f64>> {
        let kernel: &ClKernel = launch.kernel.concrete();
        let Some(event) = kernel
            .run(&self.queue, launch)?
            .filter(|_| self.mode == WorkerMode::Timing)
        else {
            return Ok(None);
        };
        let no_time = || refused(Kind::Launch, "tell how long the kernel took");
        let start = event.profiling_command_start().map_err(no_time())?;
        let end = event.profiling_command_end().map_err(no_time())?;
        let tick = self
            .tick
            .get_or_init(|| probe::measure_tick(&self.queue.raw));
        Ok(Some(end.saturating_sub(start) as f64 * tick))
    }

    fn finish(&self) -> Result {
        // In rusticl 22.3, `clFinish` waits only for commands that have not been flushed yet.
        if self.queue.info.driver == "rusticl" {
            // SAFETY: a marker touches no memory.
            let _ = unsafe { self.queue.raw.enqueue_marker_with_wait_list(&[]) };
        }
        self.queue
            .raw
            .finish()
            .map_err(refused(Kind::Launch, "finish its queue"))
    }

    fn take_findings(&self, buffers: &[Rc<dyn RawMemory>]) -> Vec<Finding> {
        let Some(log) = &self.oclgrind else {
            return Vec::new();
        };
        let address_of =
            |buffer: &Rc<dyn RawMemory>| probe::device_address(&self.queue, handle_of(&**buffer)?);
        log.borrow_mut()
            .take_findings(&|| buffers.iter().map(address_of).collect())
    }

    fn confirm_findings(&self) -> Result {
        self.oclgrind.as_ref().map_or(Ok(()), |log| {
            log.borrow_mut()
                .confirm(|| probe::provoke_finding(&self.queue))
        })
    }

    fn announce_own_builds(&self, send: fn(Step)) {
        own_builds::announce_own_builds(&self.queue, send);
    }
}
