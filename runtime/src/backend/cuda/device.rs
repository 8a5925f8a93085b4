//! An open GPU: building, allocating and launching. A worker uses it from one thread, on which its
//! context stays current.

use std::cell::Cell;
use std::ffi::c_void;
use std::path::PathBuf;
use std::ptr;
use std::rc::Rc;

use cudarc::driver::sys::{self, CUresult as Status};

use super::check;
use super::memory::{Allocator, CudaMemory};
use super::program::{CudaKernel, CudaProgram};
use crate::backend::groups::{group_counts, group_size, revealing_group};
use crate::backend::{
    Guarding, RawArg, RawDevice, RawLaunch, RawMemory, RawProgram, Rejection, WorkerMode,
};
use crate::data::Extents;
use crate::device::DeviceInfo;
use crate::failure::{Failure, Kind, Result};
use crate::signature::Type;
use crate::source::Code;

/// A kernel gets more dynamic shared memory than this only if its limit is raised first.
const USUAL_SHARED_BYTES: usize = 48 << 10;

pub struct CudaDevice {
    nvcc: PathBuf,
    /// The architecture, such as `sm_90`.
    architecture: String,
    allocator: Rc<Allocator>,
    /// The events at the start and the end of a launch, if launches are timed.
    events: Option<[sys::CUevent; 2]>,
    is_lost: Cell<bool>,
}

impl CudaDevice {
    pub fn open(info: &DeviceInfo, mode: WorkerMode) -> Result<Self> {
        let check = |status| check(status, Kind::Setup, "make a context");
        let (ordinal, mut device, mut context) =
            (info.platform_version.parse()?, 0, ptr::null_mut());
        let mut events = (mode == WorkerMode::Timing).then_some([ptr::null_mut(); 2]);
        // SAFETY: the library was found when the device was listed, and each pointer is to a value
        // of the right type.
        unsafe {
            check(sys::cuInit(0))?;
            check(sys::cuDeviceGet(&mut device, ordinal))?;
            check(sys::cuDevicePrimaryCtxRetain(&mut context, device))?;
            check(sys::cuCtxSetCurrent(context))?;
            events
                .iter_mut()
                .flatten()
                .try_for_each(|event| check(sys::cuEventCreate(event, 0)))?;
        }
        Ok(Self {
            nvcc: info.library.clone().unwrap_or_default().into(),
            architecture: info.architecture().to_owned(),
            allocator: Allocator::new(ordinal)?,
            events,
            is_lost: Cell::new(false),
        })
    }
}

/// The bytes of each of a launch's arguments.
fn argument_bytes(launch: &RawLaunch) -> Result<Vec<Vec<u8>>, Failure> {
    let mut arguments = Vec::new();
    for (arg, param) in launch.args.iter().zip(&launch.signature.params) {
        let bytes = match arg {
            RawArg::Bytes(bytes) => bytes.clone(),
            RawArg::Memory(memory) => {
                let memory: &CudaMemory = memory.concrete();
                memory.address.to_le_bytes().to_vec()
            }
            _ => vec![0; size_of::<sys::CUdeviceptr>()],
        };
        let wanted = match param.ty {
            Type::Builtin(scalar, lanes) if !param.is_pointer() => scalar.size() * lanes,
            Type::Struct(size) if !param.is_pointer() => size,
            _ => size_of::<sys::CUdeviceptr>(),
        };
        // The driver reads as many bytes as the kernel takes, even of an argument that is not
        // checked.
        if bytes.len() != wanted {
            return Err(launch.signature.misfit(format!(
                "`{param}` takes {wanted} bytes, and is given {}",
                bytes.len()
            )));
        }
        arguments.push(bytes);
    }
    Ok(arguments)
}

impl RawDevice for CudaDevice {
    fn guarding(&self) -> Guarding {
        if self.events.is_some() {
            Guarding::None
        } else {
            Guarding::DevicePages
        }
    }

    fn build(
        &self,
        code: Code,
        options: &str,
        _: &[&dyn RawDevice],
    ) -> Result<Box<dyn RawProgram>, Rejection> {
        Ok(Box::new(CudaProgram::build(
            &self.nvcc,
            &self.architecture,
            code,
            options,
        )?))
    }

    fn allocate(&self, len: usize) -> Result<Rc<dyn RawMemory>> {
        self.allocator.allocate(len, true)
    }

    fn allocate_at_edge(&self, len: usize, at_start: bool) -> Result<Rc<dyn RawMemory>> {
        self.allocator.allocate(len, at_start)
    }

    fn default_group(&self, global: Extents) -> Option<Extents> {
        Some(revealing_group(global))
    }

    fn launch(&self, launch: &RawLaunch) -> Result<Option<f64>> {
        let kernel: &CudaKernel = launch.kernel.concrete();
        let (grid, mut arguments) = (launch.grid, argument_bytes(launch)?);
        if grid.global.count() == 0 {
            return Ok(None);
        }
        let block = group_size(grid);
        let [x, y, z] = group_counts(grid, block);
        let [width, height, depth] = block.map(|size| size as u32);
        let mut pointers: Vec<*mut c_void> = arguments
            .iter_mut()
            .map(|bytes| bytes.as_mut_ptr().cast())
            .collect();
        let (check, stream) = (
            |status| check(status, Kind::Launch, "launch the kernel"),
            ptr::null_mut(),
        );
        // SAFETY: there is a pointer to as many bytes as each parameter takes, and the events were
        // made in this context.
        unsafe {
            if grid.shared > USUAL_SHARED_BYTES {
                let limit =
                    sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
                check(sys::cuFuncSetAttribute(
                    kernel.function,
                    limit,
                    grid.shared as i32,
                ))?;
            }
            let record = |nth: usize| {
                self.events.map_or(Ok(()), |events| {
                    check(sys::cuEventRecord(events[nth], stream))
                })
            };
            record(0)?;
            check(sys::cuLaunchKernel(
                kernel.function,
                x,
                y,
                z,
                width,
                height,
                depth,
                grid.shared as u32,
                stream,
                pointers.as_mut_ptr(),
                ptr::null_mut(),
            ))?;
            record(1)?;
        }
        self.finish()?;
        let Some([start, end]) = self.events else {
            return Ok(None);
        };
        // SAFETY: both events have been recorded, and have passed.
        let milliseconds = unsafe { cudarc::driver::result::event::elapsed(start, end) }?;
        Ok(Some(f64::from(milliseconds) / 1e3))
    }

    fn is_lost(&self) -> bool {
        self.is_lost.get()
    }

    fn finish(&self) -> Result {
        // SAFETY: the context is current.
        let status = unsafe { sys::cuCtxSynchronize() };
        let (kind, headline) = match status {
            Status::CUDA_SUCCESS => return Ok(()),
            Status::CUDA_ERROR_ILLEGAL_ADDRESS => (
                Kind::OutOfBounds,
                "the kernel read or wrote outside its buffers",
            ),
            Status::CUDA_ERROR_MISALIGNED_ADDRESS => {
                (Kind::Sanitizer, "the kernel made a misaligned access")
            }
            Status::CUDA_ERROR_ASSERT => (Kind::Sanitizer, "an assertion of the kernel's failed"),
            _ => (Kind::Crash, "the GPU aborted the kernel"),
        };
        self.is_lost.set(true);
        Err(Failure::new(kind, format!("{headline} ({status:?})"))
            .hint("the GPU does not say where; the simulator, `--device ptx`, names the line")
            .into())
    }
}
