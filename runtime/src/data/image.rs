//! Images and samplers as a test's body sees them.

use super::element::Element;
use super::extents::Shape;
use std::ops::{Deref, DerefMut, Index, IndexMut};

/// The pixels of an image with `RANK` dimensions, row by row. Name it through [`Image2d`],
/// [`Image3d`] or [`Image1dBuffer`].
///
/// `T` is a scalar for one channel, or a vector of two or four. It dereferences to a slice, and
/// `image[[row, col]]` takes coordinates in the order of its `shape`.
///
/// ```no_run
/// use kernel_test::Image;
///
/// fn brightest<const RANK: usize>(image: &Image<f32, RANK>) -> f32 {
///     image.iter().copied().fold(0.0, f32::max)
/// }
/// ```
#[derive(Clone, Debug)]
pub struct Image<T, const RANK: usize> {
    pixels: Vec<T>,
    /// The size along each axis, with the width last.
    shape: Shape,
}

/// An `image1d_buffer_t`, declared with `len = width`.
///
/// ```no_run
/// use kernel_test::prelude::*;
///
/// #[kernel_test(source = "kernels/fetch.cl", global = 64)]
/// fn fetch(#[random(len = 64)] table: &Image1dBuffer<f32>, #[result(len = 64)] y: &mut [f32]) {
///     y.copy_from_slice(table);
/// }
/// ```
pub type Image1dBuffer<T> = Image<T, 1>;
/// An `image2d_t`, declared with `shape = [height, width]`.
///
/// ```no_run
/// use kernel_test::prelude::*;
///
/// #[kernel_test(source = "kernels/mirror.cl", global = [16, 9])]
/// fn mirror(
///     id: GlobalId,
///     #[random(shape = [9, 16])] src: &Image2d<Float4>,
///     #[result(shape = [9, 16])] dst: &mut Image2d<Float4>,
/// ) {
///     dst[[id.y, id.x]] = src[[id.y, src.width() - 1 - id.x]];
/// }
/// ```
pub type Image2d<T> = Image<T, 2>;
/// An `image3d_t`, declared with `shape = [depth, height, width]`.
///
/// ```no_run
/// use kernel_test::Image3d;
///
/// fn sum_along_depth(volume: &Image3d<f32>, row: usize, column: usize) -> f32 {
///     (0..volume.depth()).map(|slice| volume[[slice, row, column]]).sum()
/// }
/// ```
pub type Image3d<T> = Image<T, 3>;

impl<T: Element, const RANK: usize> Image<T, RANK> {
    pub(crate) fn copy_of(pixels: &[T], shape: Shape) -> Self {
        Self {
            pixels: pixels.to_vec(),
            shape,
        }
    }
}

impl<T, const RANK: usize> Image<T, RANK> {
    /// Pixels in a row.
    pub fn width(&self) -> usize {
        self.shape.reversed().sizes[0]
    }

    /// Rows in a slice.
    pub fn height(&self) -> usize {
        self.shape.reversed().sizes[1]
    }

    /// Slices.
    pub fn depth(&self) -> usize {
        self.shape.reversed().sizes[2]
    }

    /// The index in `pixels` of the pixel at these coordinates.
    #[track_caller]
    fn position(&self, at: [usize; RANK]) -> usize {
        let mut position = 0;
        for (coordinate, size) in at.into_iter().zip(self.shape.sizes) {
            assert!(
                coordinate < size,
                "pixel {at:?} is outside an image of shape {}",
                self.shape
            );
            position = position * size + coordinate;
        }
        position
    }
}

impl<T, const RANK: usize> Deref for Image<T, RANK> {
    type Target = [T];
    fn deref(&self) -> &[T] {
        &self.pixels
    }
}

impl<T, const RANK: usize> DerefMut for Image<T, RANK> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.pixels
    }
}

impl<T, const RANK: usize> Index<usize> for Image<T, RANK> {
    type Output = T;
    fn index(&self, position: usize) -> &T {
        &self.pixels[position]
    }
}

impl<T, const RANK: usize> IndexMut<usize> for Image<T, RANK> {
    fn index_mut(&mut self, position: usize) -> &mut T {
        &mut self.pixels[position]
    }
}

impl<T, const RANK: usize> Index<[usize; RANK]> for Image<T, RANK> {
    type Output = T;
    fn index(&self, at: [usize; RANK]) -> &T {
        &self.pixels[self.position(at)]
    }
}

impl<T, const RANK: usize> IndexMut<[usize; RANK]> for Image<T, RANK> {
    fn index_mut(&mut self, at: [usize; RANK]) -> &mut T {
        let position = self.position(at);
        &mut self.pixels[position]
    }
}

/// What a [`Sampler`] reads outside the image.
///
/// ```
/// use kernel_test::{Addressing, Sampler};
///
/// let tiling = Sampler::nearest(Addressing::Repeat).normalized();
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Addressing {
    /// Undefined: the kernel promises to stay inside.
    None,
    /// The nearest pixel of the edge.
    ClampToEdge,
    /// The border colour, zero.
    Clamp,
    /// The image tiles the plane. Needs normalized coordinates.
    Repeat,
    /// The image and its mirror tile the plane. Needs normalized coordinates.
    MirroredRepeat,
}

/// A `sampler_t` argument: `args(sampler = Sampler::nearest(Addressing::ClampToEdge))`.
///
/// ```no_run
/// use kernel_test::{Addressing, Kernel, Sampler};
///
/// fn interpolating(resize: &Kernel) -> Kernel {
///     resize.arg("sampler", Sampler::linear(Addressing::ClampToEdge))
/// }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sampler {
    pub(crate) addressing: Addressing,
    /// Whether it interpolates between pixels.
    pub(crate) linear: bool,
    /// Whether coordinates run from 0 to 1 instead of counting pixels.
    pub(crate) normalized: bool,
}

impl Sampler {
    /// Reads the nearest pixel.
    pub const fn nearest(addressing: Addressing) -> Self {
        Self {
            addressing,
            linear: false,
            normalized: false,
        }
    }

    /// Interpolates between pixels.
    pub const fn linear(addressing: Addressing) -> Self {
        Self {
            addressing,
            linear: true,
            normalized: false,
        }
    }

    /// Takes coordinates from 0 to 1 instead of in pixels.
    pub const fn normalized(self) -> Self {
        Self {
            normalized: true,
            ..self
        }
    }
}
