//! Buffers and images, which stay on the host between launches. Only a launch knows the layout that
//! a shader wants them in.

use std::cell::{Ref, RefCell, RefMut};
use std::ops::Range;
use std::rc::Rc;

use crate::backend::{ImageKind, RawMemory};
use crate::data::Shape;
use crate::failure::Result;

pub struct HostMemory {
    whole: Rc<RefCell<Vec<u8>>>,
    range: Range<usize>,
    /// The shape of an image, and how its channels are read.
    pub image: Option<(Shape, ImageKind)>,
}

impl HostMemory {
    pub fn new(contents: Vec<u8>, image: Option<(Shape, ImageKind)>) -> Self {
        Self {
            range: 0..contents.len(),
            whole: Rc::new(RefCell::new(contents)),
            image,
        }
    }

    pub fn bytes(&self) -> Ref<'_, [u8]> {
        Ref::map(self.whole.borrow(), |whole| &whole[self.range.clone()])
    }

    pub fn bytes_mut(&self) -> RefMut<'_, [u8]> {
        RefMut::map(self.whole.borrow_mut(), |whole| {
            &mut whole[self.range.clone()]
        })
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.whole, &other.whole)
            && self.range.start < other.range.end
            && other.range.start < self.range.end
    }
}

impl RawMemory for HostMemory {
    fn read(&self, offset: usize, into: &mut [u8]) -> Result {
        into.copy_from_slice(&self.bytes()[offset..][..into.len()]);
        Ok(())
    }

    fn write(&self, offset: usize, bytes: &[u8]) -> Result {
        self.bytes_mut()[offset..][..bytes.len()].copy_from_slice(bytes);
        Ok(())
    }

    fn view(&self, range: Range<usize>) -> Result<Rc<dyn RawMemory>> {
        Ok(Rc::new(Self {
            whole: self.whole.clone(),
            range,
            image: None,
        }))
    }
}
