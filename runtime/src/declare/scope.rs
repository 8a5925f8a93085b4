//! What one call of a test's body borrows.

use super::inputs::{Contents, TypedBuffer};
use crate::api::{Device, Platform};
use crate::data::{Array, Element, Extents, Flushing, Image, Tensor};
use crate::failure::Result;
use std::cell::Cell;
use std::ops::Deref;

/// The user's function with its arguments bound. It can be called more than once for a case.
pub type Body<'a> = dyn FnMut(&Scope) -> Result + 'a;

/// As a parameter, it makes the body run once per work-item, with what `get_global_id` gives.
///
/// ```no_run
/// use kernel_test::prelude::*;
///
/// #[kernel_test(source = "kernels/twice.cl", global = n)]
/// fn twice(
///     id: GlobalId,
///     #[sizes(1..=4096)] n: usize,
///     #[random(len = n)] x: &[f32],
///     #[result(len = n)] y: &mut [f32],
/// ) {
///     y[id.x] = 2.0 * x[id.x];
/// }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct GlobalId {
    /// `get_global_id(0)`.
    pub x: usize,
    /// `get_global_id(1)`.
    pub y: usize,
    /// `get_global_id(2)`.
    pub z: usize,
}

/// A buffer's contents, as one call of the body has them.
pub enum Lent<'a> {
    Shared(&'a Array),
    Exclusive(&'a mut Array),
}

/// What generated code takes the body's arguments from, for one call.
pub struct Scope<'a> {
    /// The contents of each buffer parameter, until the body takes them.
    pub(crate) lent: Vec<Cell<Option<Lent<'a>>>>,
    /// The global size and the offset that [`GlobalId`] runs over.
    pub(crate) ids: (Extents, [usize; 3]),
    /// The devices of a test that has host code of its own.
    pub(crate) platform: Option<Platform>,
    /// The types whose subnormal inputs the body is to see as zero.
    pub(crate) flushing: Flushing,
}

impl<'a> Scope<'a> {
    fn take(&self, slot: usize) -> Lent<'a> {
        self.lent[slot].take().expect("each buffer is taken once")
    }

    fn shared(&self, slot: usize) -> &'a Array {
        match self.take(slot) {
            Lent::Shared(array) => array,
            Lent::Exclusive(array) => array,
        }
    }

    fn exclusive(&self, slot: usize) -> &'a mut Array {
        match self.take(slot) {
            Lent::Exclusive(array) => array,
            Lent::Shared(_) => unreachable!("a `&mut` parameter is lent exclusively"),
        }
    }

    /// An input slice, which may be a fixture.
    pub fn input<'b, T>(&self, held: &'b TypedBuffer<T>) -> &'b [T]
    where
        'a: 'b,
    {
        match &held.contents {
            Contents::Elements(_, cast) => cast(self.shared(held.slot)),
            Contents::Plain(items) => items,
        }
    }

    pub fn slice<T: Element>(&self, slot: usize) -> &'a [T] {
        self.shared(slot).as_slice()
    }

    pub fn slice_mut<T: Element>(&self, slot: usize) -> &'a mut [T] {
        self.exclusive(slot).as_mut_slice()
    }

    pub fn image<T: Element, const RANK: usize>(&self, slot: usize) -> Image<T, RANK> {
        let array = self.shared(slot);
        Image::copy_of(array.as_slice(), array.shape)
    }

    pub fn image_mut<T: Element, const RANK: usize>(
        &self,
        slot: usize,
    ) -> WrittenBack<'a, Image<T, RANK>> {
        let array = self.exclusive(slot);
        WrittenBack {
            copy: Image::copy_of(array.as_slice(), array.shape),
            array,
        }
    }

    /// `T` is the type in the body, and `Stored` that on the device.
    pub fn tensor<T: Element, Stored>(&self, held: &TypedBuffer<Stored>) -> Tensor<T> {
        held.tensor_of(self.shared(held.slot).as_slice())
    }

    pub fn tensor_mut<T: Element, Stored>(
        &self,
        held: &TypedBuffer<Stored>,
    ) -> WrittenBack<'a, Tensor<T>> {
        let array = self.exclusive(held.slot);
        WrittenBack {
            copy: held.tensor_of(array.as_slice()),
            array,
        }
    }

    /// A single value as the body is to see it.
    pub fn scalar<T: Element>(&self, value: T) -> T {
        if self.flushing != Flushing::NONE
            && let Some(flushed) = self.flushing.flushed(&Array::from_slice(&[value]))
        {
            return flushed.as_slice()[0];
        }
        value
    }

    /// The id of every work-item, with `x` changing fastest.
    pub fn ids(&self) -> impl Iterator<Item = GlobalId> + use<> {
        let (global, [x, y, z]) = self.ids;
        let [width, height, _] = global.sizes;
        (0..global.count()).map(move |i| GlobalId {
            x: x + i % width,
            y: y + i / width % height,
            z: z + i / width / height,
        })
    }

    pub fn platform(&self) -> &Platform {
        self.platform
            .as_ref()
            .expect("a test that takes a device runs on one")
    }

    pub fn device(&self) -> &Device {
        &self.platform().devices()[0]
    }
}

impl<Stored> TypedBuffer<Stored> {
    fn tensor_of<T: Element>(&self, elements: &[T]) -> Tensor<T> {
        let strides = self.strides.expect("every tensor has a layout");
        Tensor::new(elements.into(), strides, size_of::<Stored>())
    }
}

impl<T: Element> TypedBuffer<T> {
    pub fn tensor(&self) -> Tensor<T> {
        self.tensor_of(self.get())
    }

    pub fn image<const RANK: usize>(&self) -> Image<T, RANK> {
        let Contents::Elements(array, _) = &self.contents else {
            unreachable!("pixels are elements")
        };
        Image::copy_of(self.get(), array.shape)
    }
}

/// An image or a tensor that the body may write. Its elements are copied back when the call ends.
pub struct WrittenBack<'a, C: Deref<Target: Elements>> {
    pub copy: C,
    array: &'a mut Array,
}

/// A slice of elements of any type, which lets [`WrittenBack`] do without naming that type.
pub trait Elements {
    fn copy_to(&self, array: &mut Array);
}

impl<T: Element> Elements for [T] {
    fn copy_to(&self, array: &mut Array) {
        array.as_mut_slice().copy_from_slice(self);
    }
}

impl<C: Deref<Target: Elements>> Drop for WrittenBack<'_, C> {
    fn drop(&mut self) {
        self.copy.copy_to(self.array);
    }
}
