//! A buffer or an image of a test, and the checks made on it after every launch.

use super::context::Context;
use super::guard::{Guarded, Strays};
use super::image::{DeviceImage, ImageKind};
use crate::compare::listed_at_most;
use crate::data::{Array, Extents, Layout};
use crate::failure::{Access, Detail, Headline, Indices};
use crate::failure::{Failure, Kind, Result, counted, refuse};
use opencl3::memory::{Buffer, ClMem};
use opencl3::types::cl_mem;
use std::cell::{Ref, RefCell};
use std::ops::Range;
use std::rc::Rc;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    /// Kernels must leave it as it is.
    Input,
    Writable,
}

enum Store {
    Buffer(Guarded),
    Image(DeviceImage),
}

pub struct Memory {
    /// Never reused, unlike the driver's handles.
    pub id: usize,
    pub layout: &'static Layout,
    pub shape: Extents,
    /// Empty until the buffer is declared with a name or bound to a parameter.
    pub name: RefCell<String>,
    store: RefCell<Store>,
    /// What an input must still hold.
    original: RefCell<Option<Rc<Array>>>,
    /// The contents after the last launch, if they came along with the guard zones.
    fetched: RefCell<Option<Vec<u8>>>,
}

impl Memory {
    /// Refuses what no allocation should be attempted for.
    pub fn admit(
        name: &str,
        layout: &Layout,
        shape: Extents,
        device: Option<&crate::device::DeviceInfo>,
    ) -> Result {
        let bytes = shape.count() as u128 * layout.size as u128;
        let (owner, limit) = match device {
            Some(device) if device.max_buffer < crate::limits::BUFFER_BYTES => {
                (device.label.as_str(), device.max_buffer)
            }
            _ => ("kernel-test", crate::limits::BUFFER_BYTES),
        };
        if bytes > limit.into() {
            refuse!(
                "`{name}` needs {bytes} bytes, which is larger than the limit of {limit} bytes that {owner} allows for one buffer"
            );
        }
        Ok(())
    }

    pub fn new(
        context: &'static Context,
        device: usize,
        name: &str,
        contents: &Rc<Array>,
        purpose: Purpose,
        image: Option<ImageKind>,
    ) -> Result<Rc<Self>> {
        let queue = &context.queues[device];
        let store = match image {
            Some(kind) => Store::Image(DeviceImage::new(context, queue, contents, kind)?),
            None => Store::Buffer(Guarded::new(
                context,
                queue,
                contents.bytes(),
                contents.layout.size,
            )?),
        };
        Ok(Rc::new(Self {
            id: context.pool.next_serial(),
            layout: contents.layout,
            shape: contents.shape,
            name: RefCell::new(name.to_owned()),
            store: RefCell::new(store),
            fetched: RefCell::default(),
            original: RefCell::new((purpose == Purpose::Input).then(|| contents.clone())),
        }))
    }

    pub fn is_image(&self) -> bool {
        self.guarded().is_none()
    }

    pub(super) fn guarded(&self) -> Option<Ref<'_, Guarded>> {
        Ref::filter_map(self.store.borrow(), |store| {
            if let Store::Buffer(guarded) = store {
                Some(guarded)
            } else {
                None
            }
        })
        .ok()
    }

    pub fn handle(&self) -> cl_mem {
        match &*self.store.borrow() {
            Store::Buffer(guarded) => guarded.buffer().get(),
            Store::Image(image) => image.raw.get(),
        }
    }

    /// A sub-buffer over these elements. `alignment` is the device's, in bytes.
    pub(super) fn view(&self, elements: &Range<usize>, alignment: usize) -> Result<Buffer<u8>> {
        let (name, size) = (self.name.borrow(), self.layout.size);
        let Some(guarded) = self.guarded() else {
            refuse!("`{name}` is an image, and only buffers have views")
        };
        if elements.start > elements.end || elements.end > self.shape.count() {
            refuse!(
                "the view {elements:?} is outside `{name}`, which has {}",
                counted(self.shape.count(), "element")
            );
        }
        if !(elements.start * size).is_multiple_of(alignment) {
            refuse!(
                "the view {elements:?} of `{name}` starts at byte {}, and this device needs a multiple of {alignment}",
                elements.start * size
            );
        }
        guarded.view(elements.start * size..elements.end * size)
    }

    pub fn read(&self) -> Result<Array> {
        let mut array = Array::zeroed(self.layout, self.shape);
        match &*self.store.borrow() {
            Store::Buffer(guarded) => guarded.read(array.bytes_mut())?,
            Store::Image(image) => image.read(array.bytes_mut())?,
        }
        array.clear_padding();
        Ok(array)
    }

    /// As [`Self::read`], for a caller who knows that nothing has touched it since its last launch.
    pub fn read_as_launched(&self) -> Result<Array> {
        let Some(bytes) = self.fetched.take() else {
            return self.read();
        };
        let mut array = Array::from_bytes(self.layout, self.shape, &bytes);
        array.clear_padding();
        Ok(array)
    }

    pub fn write(&self, contents: Array) -> Result {
        match &mut *self.store.borrow_mut() {
            Store::Buffer(guarded) => guarded.write(contents.bytes())?,
            Store::Image(image) => image.write(contents.bytes())?,
        }
        if let Some(original) = &mut *self.original.borrow_mut() {
            *original = Rc::new(contents);
        }
        Ok(())
    }

    /// Fails if the last launch reached outside this buffer. `whole` is as for [`Guarded::inspect`].
    pub(super) fn check_bounds(&self, context: &Context, whole: Option<&[u8]>) -> Result {
        let Some(guarded) = self.guarded() else {
            return Ok(());
        };
        let (verb, offsets) = match guarded.inspect(whole)? {
            Strays { written, .. } if !written.is_empty() => (Access::Write, written),
            Strays {
                touched: Some(offset),
                ..
            } if guarded.would_see_write(offset) => (Access::Read, vec![offset]),
            Strays {
                touched: Some(offset),
                ..
            } => (Access::Unknown, vec![offset]),
            _ => {
                self.fetched
                    .replace(whole.map(|whole| guarded.contents(whole).to_vec()));
                return Ok(());
            }
        };
        context
            .tainted
            .set(context.tainted.get() || verb != Access::Read);
        Err(self.out_of_bounds(verb, &offsets).into())
    }

    /// `offsets` are in bytes from the buffer's start, ascending.
    pub(super) fn out_of_bounds(&self, access: Access, offsets: &[i64]) -> Failure {
        let mut indices: Vec<i64> = offsets
            .iter()
            .map(|offset| offset.div_euclid(self.layout.size as i64))
            .collect();
        indices.dedup();
        Failure::new(
            Kind::OutOfBounds,
            Headline::OutOfBounds {
                buffer: self.name.borrow().clone(),
                len: self.shape.count(),
                access,
                indices: Indices::new(&indices, listed_at_most()),
            },
        )
    }

    /// Fails if this is an input that has changed.
    pub(super) fn check_unchanged(&self) -> Result {
        let Some(original) = &*self.original.borrow() else {
            return Ok(());
        };
        let (guarded, fetched) = (self.guarded(), self.fetched.take());
        if fetched
            .as_deref()
            .or(guarded.as_ref().and_then(|guarded| guarded.in_place()))
            == Some(original.bytes())
        {
            return Ok(());
        }
        let now = self.read()?;
        if now.bytes() == original.bytes() {
            return Ok(());
        }
        let changed: Vec<usize> = (0..now.len())
            .filter(|&index| now.element(index) != original.element(index))
            .collect();
        let row = |&index: &usize| {
            [
                self.shape.locate(index).to_string(),
                original.show(index),
                now.show(index),
            ]
        };
        let rows = changed.iter().take(listed_at_most()).map(row).collect();
        let headline = format!(
            "the input `{}` was changed in {} of {}",
            self.name.borrow(),
            changed.len(),
            counted(now.len(), "element")
        );
        Err(Failure::new(Kind::InputModified, headline)
            .detail(Detail::table(["index", "before", "after"], rows, changed.len()))
            .hint("if the kernel may write to it, make it `#[scratch]` or `#[result]` on a `&mut [T]`, or `device.in_out(..)`")
            .into())
    }
}
