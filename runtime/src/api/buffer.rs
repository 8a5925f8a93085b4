//! Typed buffers and images.

use super::Arg;
use crate::compare::explain_unwritten;
use crate::data::{Array, Element};
use crate::failure::{Result, counted, refuse};
use crate::generate::Poison;
use crate::opencl::{Argument, Context, Memory};
use std::cell::RefCell;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;
use std::rc::Rc;

/// Where each read of an output found poison. One pattern can equal a true value, so a test that
/// read some is run again with the other, and only places that keep both are unwritten.
#[derive(Default)]
pub struct Reads {
    pub suspects: Vec<Vec<crate::compare::Place>>,
    pub count: usize,
}

thread_local! {
    static READS: RefCell<Reads> = RefCell::default();
}

impl Reads {
    /// Runs one attempt at a test, with the suspects of the attempt before.
    pub fn during<T>(&mut self, attempt: impl FnOnce() -> T) -> T {
        READS.set(Self {
            suspects: std::mem::take(&mut self.suspects),
            count: 0,
        });
        let result = attempt();
        *self = READS.take();
        result
    }

    /// The places of `contents`, within `elements`, that are now known to be unwritten.
    fn note(
        &mut self,
        poison: Poison,
        contents: &Array,
        elements: &Range<usize>,
    ) -> Vec<crate::compare::Place> {
        let mut places = if poison != Poison::Zeros && poison.is_in(contents) {
            poison.places(contents)
        } else {
            Vec::new()
        };
        places.retain(|place| elements.contains(&place.index));
        self.count += 1;
        if poison == Poison::First {
            self.suspects.push(places);
            return Vec::new();
        }
        let earlier = self
            .suspects
            .get(self.count - 1)
            .map_or(&[][..], Vec::as_slice);
        places.retain(|place| earlier.binary_search(place).is_ok());
        places
    }
}

/// Memory on a [`Device`](super::Device): a guarded buffer, or an image.
pub struct Buffer<T> {
    pub(super) context: &'static Context,
    pub(super) memory: Rc<Memory>,
    /// It started as poison.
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
        self.context.finish()?;
        let contents = self.memory.read()?;
        let Some(wanted) = contents.as_slice().get(elements.clone()) else {
            refuse!(
                "cannot read {elements:?} of a buffer of {}",
                counted(self.len(), "element")
            );
        };
        if self.is_output {
            let unwritten = READS.with_borrow_mut(|reads| {
                reads.note(self.context.conditions.get().poison, &contents, &elements)
            });
            if !unwritten.is_empty() {
                let name = self.memory.name.borrow();
                return Err(explain_unwritten(
                    if name.is_empty() { "an output" } else { &name },
                    &contents,
                    &unwritten,
                    None,
                    crate::compare::listed_at_most(),
                )
                .into());
            }
        }
        Ok(wanted.to_vec())
    }

    /// Replaces the contents with as many elements.
    pub fn write(&self, contents: &[T]) -> Result {
        if contents.len() != self.len() {
            refuse!(
                "cannot write {} to a buffer of {}",
                counted(contents.len(), "element"),
                self.len()
            );
        }
        self.memory.write(Array::from_slice(contents))
    }

    /// A sub-buffer. It must start at a multiple of [`Device::alignment`](super::Device::alignment).
    pub fn view(&self, elements: Range<usize>) -> View {
        View(Argument::Memory(self.memory.clone(), Some(elements)))
    }

    /// The driver's handle, for your own host code. Launches that you make with it are not guarded.
    pub fn handle(&self) -> opencl3::types::cl_mem {
        self.memory.handle()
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

impl<T> Arg for &mut Buffer<T> {
    fn argument(&self) -> Argument {
        (&**self).argument()
    }
}

/// A part of a [`Buffer`], passed to a kernel as a sub-buffer.
#[derive(Clone)]
pub struct View(Argument);

impl Arg for View {
    fn argument(&self) -> Argument {
        self.0.clone()
    }
}
