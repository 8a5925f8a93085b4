//! Typed buffers and images.

use super::arg::{Arg, Args};
use super::attempt::Attempt;
use crate::backend::opencl::handle_of;
use crate::data::{Array, Element};
use crate::diagnose::Output;
use crate::failure::{Result, bail};
use crate::session::{Argument, Memory, OpenDevice};
use crate::text::counted;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;
use std::rc::Rc;

/// Memory on a [`Device`](super::Device): a guarded buffer, or an image.
///
/// ```no_run
/// use kernel_test::prelude::*;
///
/// #[kernel_test]
/// fn keeps_what_is_written(device: &Device) -> Result {
///     let buffer: Buffer<i32> = device.in_out(&[0; 3])?;
///     buffer.write(&[1, 2, 3])?;
///     assert_eq!(buffer.read_range(1..3)?, [2, 3]);
///     Ok(())
/// }
/// ```
pub struct Buffer<T> {
    pub(super) attempt: Rc<Attempt>,
    pub(super) open: Rc<OpenDevice>,
    pub(super) memory: Rc<Memory>,
    /// Whether it started as poison.
    pub(super) is_output: bool,
    pub(super) element: PhantomData<T>,
}

impl<T: Element> Buffer<T> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        self.memory.shape.count()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The contents. Reading an output that is not wholly written fails the test as `unwritten`.
    pub fn read(&self) -> Result<Vec<T>> {
        self.read_range(0..self.len())
    }

    /// Some of the contents, for an output that a kernel fills only in part.
    pub fn read_range(&self, elements: Range<usize>) -> Result<Vec<T>> {
        self.attempt.check_own_launches()?;
        self.attempt.note_seen(&self.memory);
        let values = self.memory.read()?;
        let Some(wanted) = values.as_slice().get(elements.clone()) else {
            bail!(
                "cannot read {elements:?} of a buffer of {}",
                counted(self.len(), "element")
            );
        };
        let wanted = wanted.to_vec();
        self.attempt
            .session
            .check_defined(&self.memory, elements.clone())?;
        let name = match self.memory.name.borrow().as_str() {
            "" => "an output".into(),
            name => name.to_owned().into(),
        };
        let output = Output {
            name,
            values,
            starts_poisoned: self.is_output,
            unordered: false,
        };
        self.attempt.note_read(output, elements);
        Ok(wanted)
    }

    /// Replaces the contents with as many elements.
    pub fn write(&self, contents: &[T]) -> Result {
        if contents.len() != self.len() {
            bail!(
                "cannot write {} to a buffer of {}",
                counted(contents.len(), "element"),
                self.len()
            );
        }
        self.attempt.check_own_launches()?;
        self.memory.write(Array::from_slice(contents))
    }

    /// A sub-buffer. It must start at a multiple of
    /// [`Device::alignment`](super::Device::alignment).
    pub fn view(&self, elements: Range<usize>) -> View {
        View(Argument::Memory(self.memory.clone(), Some(elements)))
    }

    /// The driver's handle, for your own host code.
    ///
    /// What that code does is checked whenever any buffer is read or written, and when the test
    /// ends. If it makes a queue of its own, finish that first. If it makes sub-buffers of the
    /// handle, get the buffer from [`Device::sliceable`](super::Device::sliceable).
    pub fn handle(&self) -> opencl3::types::cl_mem {
        self.attempt
            .note_lent(&self.open, &self.memory, self.is_output);
        handle_of(&*self.memory.lend()).unwrap_or_else(|| super::lacks_handles())
    }
}

impl<T> Drop for Buffer<T> {
    fn drop(&mut self) {
        if self.is_output && self.memory.may_be_read.get() {
            self.attempt.note_readable_poison();
        }
    }
}

impl<T> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Buffer<{}>({})",
            self.memory.layout.rust_name, self.memory.shape
        )
    }
}

impl<T> Arg for &Buffer<T> {
    fn argument(&self) -> Argument {
        Argument::Memory(self.memory.clone(), None)
    }
}

impl<T> Args for &Buffer<T> {
    fn arguments(&self) -> Vec<Argument> {
        vec![self.argument()]
    }
}

/// A part of a [`Buffer`], passed to a kernel as a sub-buffer.
///
/// ```no_run
/// use kernel_test::{Buffer, Device, View};
///
/// fn without_header(device: &Device, bytes: &Buffer<u8>) -> View {
///     bytes.view(device.alignment()..bytes.len())
/// }
/// ```
#[derive(Clone)]
pub struct View(Argument);

impl Arg for View {
    fn argument(&self) -> Argument {
        self.0.clone()
    }
}
