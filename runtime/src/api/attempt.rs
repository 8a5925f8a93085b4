//! One run of a body that has host code of its own.

use crate::data::Array;
use crate::opencl::Session;

use crate::diagnose::{Conditions, Output, Poison};
use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::rc::Rc;

/// Once this many bytes of reads are kept, only those that hold poison still are.
const KEPT_BYTES: usize = 64 << 20;

/// The state that every device, buffer and kernel of one run of a body shares.
pub struct Attempt {
    pub(super) session: Rc<Session>,
    pub(super) conditions: Conditions,
    /// What each read of a buffer gave, in order, so that two runs can be compared.
    reads: RefCell<Vec<Option<Output>>>,
    kept_bytes: Cell<usize>,
    /// Whether a buffer that started as poison, and has been dropped, may have been read.
    may_have_read_poison: Cell<bool>,
}

impl Attempt {
    pub fn new(session: Rc<Session>, conditions: Conditions) -> Rc<Self> {
        Rc::new(Self {
            session,
            conditions,
            reads: RefCell::default(),
            kept_bytes: Cell::new(0),
            may_have_read_poison: Cell::new(false),
        })
    }

    pub(super) fn poison(&self) -> Poison {
        self.conditions.poison
    }

    /// Notes that the body has read these elements of a buffer.
    pub(super) fn note_read(&self, mut output: Output, elements: Range<usize>) {
        clear_outside(&mut output.values, elements);
        let bytes = self.kept_bytes.get() + output.values.bytes().len();
        let is_kept = bytes <= KEPT_BYTES || output.holds(self.poison());
        if is_kept {
            self.kept_bytes.set(bytes);
        }
        self.reads.borrow_mut().push(is_kept.then_some(output));
    }

    pub(super) fn note_readable_poison(&self) {
        self.may_have_read_poison.set(true);
    }

    pub fn may_have_read_poison(&self) -> bool {
        self.may_have_read_poison.get()
    }

    pub fn take_reads(&self) -> Vec<Option<Output>> {
        self.reads.take()
    }
}

fn clear_outside(array: &mut Array, elements: Range<usize>) {
    let size = array.layout.size;
    array.bytes_mut()[..elements.start * size].fill(0);
    array.bytes_mut()[elements.end * size..].fill(0);
}
