//! Allocations that wait to be used again, since making one costs more than a small launch.

use std::cell::RefCell;

/// How many allocations a pool keeps.
const CAPACITY: usize = 96;

pub struct FreeList<T>(RefCell<Vec<T>>);

impl<T> FreeList<T> {
    pub fn new() -> Self {
        Self(RefCell::new(Vec::new()))
    }

    /// The allocation that was given back last, of those that fit.
    pub fn take(&self, fits: impl Fn(&T) -> bool) -> Option<T> {
        let mut items = self.0.borrow_mut();
        let position = items.iter().rposition(fits)?;
        Some(items.remove(position))
    }

    /// Keeps `item`, and frees the oldest if the pool is full.
    pub fn give(&self, item: T) {
        let mut items = self.0.borrow_mut();
        if items.len() == CAPACITY {
            items.remove(0);
        }
        items.push(item);
    }
}
