//! Where the elements of a tensor lie in its buffer.

use super::array::Array;
use super::extents::Shape;
use std::fmt;

/// All numbers count elements.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Strides {
    pub shape: Shape,
    pub offset: usize,
    /// The step along each axis of the shape.
    pub steps: [usize; 6],
    /// The step along the axis next to the innermost, or what that would be.
    pub pitch: usize,
    /// The length of the whole buffer.
    pub len: usize,
}

impl Strides {
    /// Whether the buffer holds anything but the elements.
    pub fn has_gaps(&self) -> bool {
        self.len > self.shape.count()
    }

    /// Copies the elements of a dense array to their places in `buffer`.
    pub fn scatter(&self, dense: &Array, buffer: &mut Array) {
        let size = dense.layout.size;
        let (from, to) = (dense.bytes(), buffer.bytes_mut());
        self.for_each_run(&mut |index, place, len| {
            to[place * size..(place + len) * size]
                .copy_from_slice(&from[index * size..(index + len) * size]);
        });
    }

    /// The elements of `buffer` as a dense array.
    pub fn gather(&self, buffer: &Array) -> Array {
        let mut dense = Array::zeroed(buffer.layout, self.shape);
        let size = buffer.layout.size;
        let (from, to) = (buffer.bytes(), dense.bytes_mut());
        self.for_each_run(&mut |index, place, len| {
            to[index * size..(index + len) * size]
                .copy_from_slice(&from[place * size..(place + len) * size]);
        });
        dense
    }

    /// Calls `visit` with the dense index, the place and the length of each run of neighbours.
    fn for_each_run(&self, visit: &mut dyn FnMut(usize, usize, usize)) {
        let last = self.shape.rank - 1;
        let (width, step) = (self.shape.sizes[last], self.steps[last]);
        let mut index = 0;
        while index < self.shape.count() {
            let start = self.place_of(index);
            let run = if step == 1 { width } else { 1 };
            let mut column = 0;
            while column < width {
                visit(index + column, start + column * step, run);
                column += run;
            }
            index += width;
        }
    }

    /// The place of the element with this dense index.
    pub fn place_of(&self, mut index: usize) -> usize {
        let mut place = self.offset;
        let mut axis = self.shape.rank;
        while axis > 0 {
            axis -= 1;
            place += index % self.shape.sizes[axis] * self.steps[axis];
            index /= self.shape.sizes[axis];
        }
        place
    }
}

impl fmt::Display for Strides {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let steps = &self.steps[..self.shape.rank];
        write!(
            f,
            "shape {:?}, offset {}, strides {steps:?}",
            self.shape.as_slice(),
            self.offset
        )
    }
}
