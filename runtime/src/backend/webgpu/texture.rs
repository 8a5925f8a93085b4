//! Textures and samplers.

use wgpu::util::DeviceExt;
use wgpu::{TextureDimension, TextureFormat as Format, TextureViewDimension};

use crate::backend::ImageKind;
use crate::data::{Addressing, Layout, Sampler, Scalar, Shape};
use crate::failure::{Error, Result};

/// The format that has these pixels. A shader that declares another is refused when the texture is
/// bound.
fn format(layout: &Layout, kind: ImageKind) -> Option<Format> {
    let (scalar, channels) = layout.builtin?;
    let by_channels = match (scalar, kind == ImageKind::Normalized) {
        (Scalar::U8, true) => [Format::R8Unorm, Format::Rg8Unorm, Format::Rgba8Unorm],
        (Scalar::I8, true) => [Format::R8Snorm, Format::Rg8Snorm, Format::Rgba8Snorm],
        (Scalar::U16, true) => [Format::R16Unorm, Format::Rg16Unorm, Format::Rgba16Unorm],
        (Scalar::I16, true) => [Format::R16Snorm, Format::Rg16Snorm, Format::Rgba16Snorm],
        (Scalar::U8, _) => [Format::R8Uint, Format::Rg8Uint, Format::Rgba8Uint],
        (Scalar::I8, _) => [Format::R8Sint, Format::Rg8Sint, Format::Rgba8Sint],
        (Scalar::U16, _) => [Format::R16Uint, Format::Rg16Uint, Format::Rgba16Uint],
        (Scalar::I16, _) => [Format::R16Sint, Format::Rg16Sint, Format::Rgba16Sint],
        (Scalar::U32, _) => [Format::R32Uint, Format::Rg32Uint, Format::Rgba32Uint],
        (Scalar::I32, _) => [Format::R32Sint, Format::Rg32Sint, Format::Rgba32Sint],
        (Scalar::F16, _) => [Format::R16Float, Format::Rg16Float, Format::Rgba16Float],
        (Scalar::F32, _) => [Format::R32Float, Format::Rg32Float, Format::Rgba32Float],
        _ => return None,
    };
    Some(by_channels[[1, 2, 4].iter().position(|&known| known == channels)?])
}

/// An image of three axes becomes an array of layers if `is_array`, and otherwise a volume.
pub fn upload(
    device: &wgpu::Device,
    queue: &wgpu::Queue,
    pixels: &[u8],
    layout: &Layout,
    (shape, kind): (Shape, ImageKind),
    is_storage: bool,
    is_array: bool,
) -> Result<wgpu::TextureView> {
    let format = format(layout, kind).filter(|_| shape.rank >= 2 && shape.count() > 0);
    let format = format.ok_or_else(|| {
        Error::unsupported(format!(
            "wgpu is given no texture of `{}` with the shape {shape}",
            layout.rust_name
        ))
    })?;
    let binding = if is_storage {
        wgpu::TextureUsages::STORAGE_BINDING
    } else {
        wgpu::TextureUsages::TEXTURE_BINDING
    };
    let (dimension, view_dimension) = match (shape.rank, is_array) {
        (2, _) => (TextureDimension::D2, TextureViewDimension::D2),
        (_, true) => (TextureDimension::D2, TextureViewDimension::D2Array),
        (_, false) => (TextureDimension::D3, TextureViewDimension::D3),
    };
    let [height, width] = [2, 1].map(|from_end| shape.sizes[shape.rank - from_end]);
    let description = wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d {
            width: width as u32,
            height: height as u32,
            depth_or_array_layers: (shape.count() / (width * height)) as u32,
        },
        mip_level_count: 1,
        sample_count: 1,
        dimension,
        format,
        usage: binding | wgpu::TextureUsages::COPY_SRC | wgpu::TextureUsages::COPY_DST,
        view_formats: &[],
        texture_binding_view_dimension: None,
    };
    let texture = device.create_texture_with_data(queue, &description, Default::default(), pixels);
    Ok(texture.create_view(&wgpu::TextureViewDescriptor {
        dimension: Some(view_dimension),
        ..Default::default()
    }))
}

pub fn sampler(device: &wgpu::Device, sampler: Sampler) -> wgpu::Sampler {
    let mode = match sampler.addressing {
        Addressing::None | Addressing::ClampToEdge => wgpu::AddressMode::ClampToEdge,
        Addressing::Clamp => wgpu::AddressMode::ClampToBorder,
        Addressing::Repeat => wgpu::AddressMode::Repeat,
        Addressing::MirroredRepeat => wgpu::AddressMode::MirrorRepeat,
    };
    let filter = if sampler.linear {
        wgpu::FilterMode::Linear
    } else {
        wgpu::FilterMode::Nearest
    };
    let border_color = (sampler.addressing == Addressing::Clamp)
        .then_some(wgpu::SamplerBorderColor::TransparentBlack);
    device.create_sampler(&wgpu::SamplerDescriptor {
        address_mode_u: mode,
        address_mode_v: mode,
        address_mode_w: mode,
        mag_filter: filter,
        min_filter: filter,
        border_color,
        ..Default::default()
    })
}
