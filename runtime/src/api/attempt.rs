//! One run of a body that has host code of its own.

use crate::data::Array;
use crate::failure::Result;
use crate::session::{Memory, OpenDevice, Session};

use crate::diagnose::{Conditions, Output, Poison};
use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::rc::Rc;

/// Reads are kept for comparison up to this many bytes. Past that, only those that hold poison are.
const KEPT_BYTES: usize = 64 << 20;

/// The state that every device, buffer and kernel of one run of a body shares.
pub struct Attempt {
    pub(super) session: Rc<Session>,
    pub(super) conditions: Conditions,
    /// What each read of a buffer gave, in order, so that two runs can be compared.
    reads: RefCell<Vec<Option<Output>>>,
    kept_bytes: Cell<usize>,
    /// The memory whose handle the body has taken, each with its queue.
    lent: RefCell<Vec<(Rc<OpenDevice>, Rc<Memory>)>>,
    /// Those of them that started as poison, and that the body has not read.
    unread_outputs: RefCell<Vec<Rc<Memory>>>,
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
            lent: RefCell::default(),
            unread_outputs: RefCell::default(),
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

    /// Keeps memory that the body's own host code can reach, so that it is checked even once
    /// dropped.
    pub(super) fn note_lent(&self, open: &Rc<OpenDevice>, memory: &Rc<Memory>, is_output: bool) {
        let mut lent = self.lent.borrow_mut();
        if lent.iter().any(|(_, known)| Rc::ptr_eq(known, memory)) {
            return;
        }
        lent.push((open.clone(), memory.clone()));
        if is_output {
            self.unread_outputs.borrow_mut().push(memory.clone());
        }
    }

    /// Checks what the body's own host code has done so far, and lets go of the memory that it has
    /// dropped.
    pub(super) fn check_own_launches(&self) -> Result {
        let mut lent = self.lent.borrow_mut();
        self.session.check_own_launches(&lent)?;
        lent.retain(|(_, memory)| Rc::strong_count(memory) > 1);
        Ok(())
    }

    /// Notes that the body has itself read this memory, so that `finish` need not.
    pub(super) fn note_seen(&self, memory: &Rc<Memory>) {
        self.unread_outputs
            .borrow_mut()
            .retain(|unread| !Rc::ptr_eq(unread, memory));
    }

    /// The checks at the end of the body. An output that only its own host code has read may be
    /// written in part, but must not depend on the poison, so it is kept for comparison too.
    pub fn finish(&self) -> Result {
        self.check_own_launches()?;
        for memory in self.unread_outputs.take() {
            let output = Output {
                name: memory.label().into(),
                values: memory.read()?,
                starts_poisoned: false,
                unordered: false,
            };
            self.note_read(output, 0..memory.shape.count());
        }
        Ok(())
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
