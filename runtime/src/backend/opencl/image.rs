//! Images and samplers on the device. The driver bounds their accesses, so they need no guards.

use super::device::Queue;
use super::refused;
use crate::backend::{ImageKind, RawMemory};
use crate::data::{Addressing, Array, Sampler, Scalar};
use crate::failure::{Error, Kind, Result, Stop, bail};
use opencl3::error_codes::{
    CL_IMAGE_FORMAT_NOT_SUPPORTED, CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, ClError,
};
use opencl3::memory::{self as cl, Buffer, ClMem};
use opencl3::types::cl_mem;
use opencl3::types::{CL_BLOCKING, cl_image_desc, cl_image_format, cl_mem_flags};
use std::cell::RefCell;
use std::ops::Range;
use std::ptr;
use std::rc::Rc;

pub struct ClImage {
    raw: RefCell<cl::Image>,
    /// The buffer that holds the pixels of an `image1d_buffer_t`.
    _backing: Option<Buffer<u8>>,
    queue: Rc<Queue>,
    /// The width, height and depth.
    region: [usize; 3],
}

/// OpenCL's numbers for the channel order and the channel type of these pixels.
pub fn image_format(pixels: &Array, kind: ImageKind) -> Result<[u32; 2]> {
    let name = &pixels.layout.rust_name;
    let (scalar, image_channel_order) = match pixels.layout.builtin {
        Some((scalar, 1)) => (scalar, cl::CL_R),
        Some((scalar, 2)) => (scalar, cl::CL_RG),
        Some((scalar, 4)) => (scalar, cl::CL_RGBA),
        _ => bail!("`{name}` cannot be a pixel; use a scalar, or a vector of two or four"),
    };
    let image_channel_data_type = match (kind, scalar) {
        (ImageKind::Plain, Scalar::F32) => cl::CL_FLOAT,
        (ImageKind::Plain, Scalar::F16) => cl::CL_HALF_FLOAT,
        (ImageKind::Plain, Scalar::I8) => cl::CL_SIGNED_INT8,
        (ImageKind::Plain, Scalar::U8) => cl::CL_UNSIGNED_INT8,
        (ImageKind::Plain, Scalar::I16) => cl::CL_SIGNED_INT16,
        (ImageKind::Plain, Scalar::U16) => cl::CL_UNSIGNED_INT16,
        (ImageKind::Plain, Scalar::I32) => cl::CL_SIGNED_INT32,
        (ImageKind::Plain, Scalar::U32) => cl::CL_UNSIGNED_INT32,
        (ImageKind::Plain, _) => {
            bail!("`{name}` cannot be a pixel; channels have at most 32 bits")
        }
        (ImageKind::Normalized, Scalar::I8) => cl::CL_SNORM_INT8,
        (ImageKind::Normalized, Scalar::U8) => cl::CL_UNORM_INT8,
        (ImageKind::Normalized, Scalar::I16) => cl::CL_SNORM_INT16,
        (ImageKind::Normalized, Scalar::U16) => cl::CL_UNORM_INT16,
        (ImageKind::Normalized, _) => {
            bail!("`{name}` cannot be normalized; that takes integers of 8 or 16 bits")
        }
    };
    Ok([image_channel_order, image_channel_data_type])
}

fn describe(rank: usize, region: [usize; 3], backing: Option<&Buffer<u8>>) -> cl_image_desc {
    cl_image_desc {
        image_type: match rank {
            1 => cl::CL_MEM_OBJECT_IMAGE1D_BUFFER,
            2 => cl::CL_MEM_OBJECT_IMAGE2D,
            _ => cl::CL_MEM_OBJECT_IMAGE3D,
        },
        image_width: region[0],
        image_height: region[1],
        image_depth: region[2],
        image_array_size: 1,
        image_row_pitch: 0,
        image_slice_pitch: 0,
        num_mip_levels: 0,
        num_samples: 0,
        buffer: backing.map_or(ptr::null_mut(), Buffer::get),
    }
}

impl ClImage {
    pub fn new(queue: &Rc<Queue>, pixels: &Array, kind: ImageKind, is_input: bool) -> Result<Self> {
        // An input is writable where it can be, so that a kernel which writes to it is shown to.
        match Self::with_access(queue, pixels, kind, cl::CL_MEM_READ_WRITE) {
            // A device that cannot write 3-D images has no such format.
            Err(Error(Stop::Unsupported(_))) if is_input => {
                Self::with_access(queue, pixels, kind, cl::CL_MEM_READ_ONLY)
            }
            image => image,
        }
    }

    fn with_access(
        queue: &Rc<Queue>,
        pixels: &Array,
        kind: ImageKind,
        access: cl_mem_flags,
    ) -> Result<Self> {
        let [image_channel_order, image_channel_data_type] = image_format(pixels, kind)?;
        let format = cl_image_format {
            image_channel_order,
            image_channel_data_type,
        };
        let rank = pixels.shape.rank;
        let [width, height, depth, ..] = pixels.shape.reversed().sizes;
        let mut region = [width, height, depth];
        let mut bytes = pixels.bytes();
        // OpenCL has no empty images, so one pixel stands in.
        let stand_in = vec![0; pixels.layout.size];
        if bytes.is_empty() {
            region = [1; 3];
            bytes = &stand_in;
        }
        let mut flags = access | cl::CL_MEM_COPY_HOST_PTR;
        let mut host = bytes.as_ptr().cast_mut().cast();
        let mut backing = None;
        if rank == 1 {
            // SAFETY: the driver only copies from `bytes`, which hold the whole region.
            let buffer = unsafe { Buffer::create(&queue.context, flags, bytes.len(), host) };
            backing = Some(buffer.map_err(refused(Kind::Setup, "allocate an image"))?);
            flags = access;
            host = ptr::null_mut();
        }
        let description = describe(rank, region, backing.as_ref());
        // SAFETY: the driver only copies from `host`, and the backing buffer is kept with the
        // image.
        match unsafe { cl::Image::create(&queue.context, flags, &format, &description, host) } {
            Ok(raw) => Ok(Self {
                raw: raw.into(),
                _backing: backing,
                queue: queue.clone(),
                region,
            }),
            Err(ClError(CL_IMAGE_FORMAT_NOT_SUPPORTED | CL_INVALID_IMAGE_FORMAT_DESCRIPTOR)) => {
                let pixel = &pixels.layout.rust_name;
                Err(Error::unsupported(format!(
                    "needs {rank}-D images of `{pixel}`"
                )))
            }
            Err(code) => {
                let action = format!("create an image of shape {}", pixels.shape);
                Err(refused(Kind::Setup, &action)(code))
            }
        }
    }

    pub fn handle(&self) -> cl_mem {
        self.raw.borrow().get()
    }
}

impl RawMemory for ClImage {
    fn view(&self, _: Range<usize>) -> Result<Rc<dyn RawMemory>> {
        unreachable!("only buffers have views")
    }

    fn read(&self, _: usize, into: &mut [u8]) -> Result {
        if !into.is_empty() {
            // SAFETY: `into` has the size of the pixels that made the image, and the read blocks.
            unsafe {
                self.queue.raw.enqueue_read_image(
                    &self.raw.borrow(),
                    CL_BLOCKING,
                    [0; 3].as_ptr(),
                    self.region.as_ptr(),
                    0,
                    0,
                    into.as_mut_ptr().cast(),
                    &[],
                )
            }
            .map_err(refused(Kind::Launch, "read an image"))?;
        }
        Ok(())
    }

    fn write(&self, _: usize, pixels: &[u8]) -> Result {
        if !pixels.is_empty() {
            // SAFETY: `pixels` has the size of those that made the image, and the write blocks.
            unsafe {
                self.queue.raw.enqueue_write_image(
                    &mut self.raw.borrow_mut(),
                    CL_BLOCKING,
                    [0; 3].as_ptr(),
                    self.region.as_ptr(),
                    0,
                    0,
                    pixels.as_ptr().cast_mut().cast(),
                    &[],
                )
            }
            .map_err(refused(Kind::Launch, "write an image"))?;
        }
        Ok(())
    }
}

pub fn create_sampler(queue: &Queue, sampler: Sampler) -> Result<cl::Sampler> {
    let addressing = match sampler.addressing {
        Addressing::None => cl::CL_ADDRESS_NONE,
        Addressing::ClampToEdge => cl::CL_ADDRESS_CLAMP_TO_EDGE,
        Addressing::Clamp => cl::CL_ADDRESS_CLAMP,
        Addressing::Repeat => cl::CL_ADDRESS_REPEAT,
        Addressing::MirroredRepeat => cl::CL_ADDRESS_MIRRORED_REPEAT,
    };
    let filter = if sampler.linear {
        cl::CL_FILTER_LINEAR
    } else {
        cl::CL_FILTER_NEAREST
    };
    cl::Sampler::create(
        &queue.context,
        sampler.normalized.into(),
        addressing,
        filter,
    )
    .map_err(refused(Kind::Setup, "create a sampler"))
}
