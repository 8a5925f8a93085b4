//! Images and samplers on the device. The driver bounds their accesses, so they need no guards.

use super::context::{Context, Queue};
use super::refused;
use crate::data::{Addressing, Array, Sampler, Scalar};
use crate::failure::{Error, Kind, Result, refuse};
use opencl3::error_codes::{CL_IMAGE_FORMAT_NOT_SUPPORTED, CL_INVALID_IMAGE_FORMAT_DESCRIPTOR};
use opencl3::memory::{self as cl, Buffer, ClMem};
use opencl3::types::{CL_BLOCKING, cl_image_desc, cl_image_format};
use std::ptr;

/// How integer channels are read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ImageKind {
    Plain,
    /// As floats from 0, or from -1, to 1.
    Normalized,
}

pub struct DeviceImage {
    pub raw: cl::Image,
    _backing: Option<Buffer<u8>>,
    queue: &'static Queue,
    region: [usize; 3],
}

fn format(pixels: &Array, kind: ImageKind) -> Result<cl_image_format> {
    let name = &pixels.layout.rust_name;
    let (scalar, image_channel_order) = match pixels.layout.builtin {
        Some((scalar, 1)) => (scalar, cl::CL_R),
        Some((scalar, 2)) => (scalar, cl::CL_RG),
        Some((scalar, 4)) => (scalar, cl::CL_RGBA),
        _ => refuse!("`{name}` cannot be a pixel; use a scalar, or a vector of two or four"),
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
            refuse!("`{name}` cannot be a pixel; channels have at most 32 bits")
        }
        (ImageKind::Normalized, Scalar::I8) => cl::CL_SNORM_INT8,
        (ImageKind::Normalized, Scalar::U8) => cl::CL_UNORM_INT8,
        (ImageKind::Normalized, Scalar::I16) => cl::CL_SNORM_INT16,
        (ImageKind::Normalized, Scalar::U16) => cl::CL_UNORM_INT16,
        (ImageKind::Normalized, _) => {
            refuse!("`{name}` cannot be normalized; that takes integers of 8 or 16 bits")
        }
    };
    Ok(cl_image_format {
        image_channel_order,
        image_channel_data_type,
    })
}

impl DeviceImage {
    pub fn new(
        context: &Context,
        queue: &'static Queue,
        pixels: &Array,
        kind: ImageKind,
    ) -> Result<Self> {
        if !queue.info.images {
            return Err(Error::unsupported("needs images".to_owned()));
        }
        let format = format(pixels, kind)?;
        // OpenCL has no empty images, so one pixel stands in.
        let stand_in = vec![0; pixels.layout.size];
        let (region, bytes) = if pixels.len() == 0 {
            ([1; 3], &stand_in[..])
        } else {
            (pixels.shape.reversed().sizes, pixels.bytes())
        };
        let (flags, host) = (
            cl::CL_MEM_READ_WRITE | cl::CL_MEM_COPY_HOST_PTR,
            bytes.as_ptr().cast_mut().cast(),
        );
        // SAFETY: the driver only copies from `bytes`, which hold the whole region.
        let backing = (pixels.shape.rank == 1)
            .then(|| unsafe { Buffer::<u8>::create(&context.raw, flags, bytes.len(), host) });
        let backing = backing
            .transpose()
            .map_err(refused(Kind::Setup, "allocate an image"))?;
        let description = cl_image_desc {
            image_type: [
                cl::CL_MEM_OBJECT_IMAGE1D_BUFFER,
                cl::CL_MEM_OBJECT_IMAGE2D,
                cl::CL_MEM_OBJECT_IMAGE3D,
            ][pixels.shape.rank - 1],
            image_width: region[0],
            image_height: region[1],
            image_depth: region[2],
            image_array_size: 1,
            image_row_pitch: 0,
            image_slice_pitch: 0,
            num_mip_levels: 0,
            num_samples: 0,
            buffer: backing.as_ref().map_or(ptr::null_mut(), Buffer::get),
        };
        let (flags, host) = if backing.is_some() {
            (cl::CL_MEM_READ_WRITE, ptr::null_mut())
        } else {
            (flags, host)
        };
        // SAFETY: as above; the backing buffer is kept as long as the image.
        match unsafe { cl::Image::create(&context.raw, flags, &format, &description, host) } {
            Ok(raw) => Ok(Self {
                raw,
                _backing: backing,
                queue,
                region,
            }),
            Err(code)
                if [
                    CL_IMAGE_FORMAT_NOT_SUPPORTED,
                    CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
                ]
                .contains(&code.0) =>
            {
                Err(Error::unsupported(format!(
                    "needs {}-D images of `{}`",
                    pixels.shape.rank, pixels.layout.rust_name
                )))
            }
            Err(code) => Err(refused(
                Kind::Setup,
                &format!("create an image of shape {}", pixels.shape),
            )(code)),
        }
    }

    pub fn read(&self, into: &mut [u8]) -> Result {
        if !into.is_empty() {
            let (origin, region) = ([0; 3], self.region);
            // SAFETY: `into` has the size of the pixels that made the image, and the read blocks.
            unsafe {
                self.queue.raw.enqueue_read_image(
                    &self.raw,
                    CL_BLOCKING,
                    origin.as_ptr(),
                    region.as_ptr(),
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

    pub fn write(&mut self, pixels: &[u8]) -> Result {
        if !pixels.is_empty() {
            let (origin, region, host) = ([0; 3], self.region, pixels.as_ptr().cast_mut().cast());
            // SAFETY: `pixels` has the size of those that made the image, and the write blocks.
            unsafe {
                self.queue.raw.enqueue_write_image(
                    &mut self.raw,
                    CL_BLOCKING,
                    origin.as_ptr(),
                    region.as_ptr(),
                    0,
                    0,
                    host,
                    &[],
                )
            }
            .map_err(refused(Kind::Launch, "write an image"))?;
        }
        Ok(())
    }
}

pub fn create_sampler(context: &Context, sampler: Sampler) -> Result<cl::Sampler> {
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
    cl::Sampler::create(&context.raw, sampler.normalized.into(), addressing, filter)
        .map_err(refused(Kind::Setup, "create a sampler"))
}
