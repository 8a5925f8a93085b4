//! A buffer with one to six axes, as a test sees it.

use super::array::Array;
use super::extents::Shape;
use std::fmt;
use std::ops::{Deref, DerefMut, Index, IndexMut};

/// A buffer with one to six axes, whose layout on the device the runner picks.
///
/// It stands where `[T]` can. The body indexes it by coordinates, as in `a[[row, column]]`, and
/// keys pass its layout to the kernel. `#[layout(..)]` says which layouts the kernel claims to
/// handle.
///
/// ```no_run
/// use kernel_test::{Tensor, prelude::*};
///
/// #[kernel_test(source = "kernels/row_sums.cl", global = m, args(offset = a.offset(), ld = a.pitch()))]
/// fn row_sums(
///     #[sizes(1..=150)] m: usize,
///     #[sizes(1..=150)] n: usize,
///     #[random(shape = [m, n])] #[layout(offset, pitch)] a: &Tensor<f32>,
///     #[result(len = m, abs = 1e-4)] y: &mut [f32],
/// ) {
///     for i in 0..m {
///         y[i] = (0..n).map(|k| a[[i, k]]).sum();
///     }
/// }
/// ```
///
/// It dereferences to a slice of its elements in logical order, with the last axis changing
/// fastest. That gives `len`, `fill` and the rest. `a[i]` is only for a tensor of one axis;
/// `a.as_slice()[i]` counts through any.
#[derive(Clone)]
pub struct Tensor<T> {
    elements: Box<[T]>,
    strides: Strides,
    /// The bytes of one element on the device.
    stored_size: usize,
}

impl<T> Tensor<T> {
    pub(crate) fn new(elements: Box<[T]>, strides: Strides, stored_size: usize) -> Self {
        Self {
            elements,
            strides,
            stored_size,
        }
    }

    /// The size along each axis. `shape = ..` accepts it.
    pub fn shape(&self) -> &[usize] {
        self.strides.shape.as_slice()
    }

    /// Where its first element lies in its buffer, in elements.
    pub fn offset(&self) -> usize {
        self.strides.unbacked + self.strides.offset
    }

    /// The step in its buffer from one element to the next along an axis, in elements.
    ///
    /// # Panics
    /// If it has no such axis.
    #[track_caller]
    pub fn stride(&self, axis: usize) -> usize {
        assert!(
            axis < self.shape().len(),
            "a tensor of shape {:?} has no axis {axis}",
            self.shape()
        );
        self.strides.steps[axis]
    }

    /// The stride of the axis next to the innermost, which BLAS calls the leading dimension.
    pub fn pitch(&self) -> usize {
        self.strides.pitch
    }

    /// [`Self::offset`] in bytes.
    pub fn byte_offset(&self) -> usize {
        self.offset() * self.stored_size
    }

    /// [`Self::stride`] in bytes.
    #[track_caller]
    pub fn byte_stride(&self, axis: usize) -> usize {
        self.stride(axis) * self.stored_size
    }

    /// The elements, in logical order.
    pub fn iter(&self) -> std::slice::Iter<'_, T> {
        self.elements.iter()
    }

    /// The elements, in logical order.
    pub fn iter_mut(&mut self) -> std::slice::IterMut<'_, T> {
        self.elements.iter_mut()
    }

    /// The elements, in logical order.
    pub fn as_slice(&self) -> &[T] {
        &self.elements
    }

    /// The elements, in logical order.
    pub fn as_mut_slice(&mut self) -> &mut [T] {
        &mut self.elements
    }

    /// Sets each element from its coordinates, as in `y.fill_with(|[i, j]| a[[j, i]])`.
    ///
    /// # Panics
    /// If `element` takes another number of coordinates than the tensor has axes.
    #[track_caller]
    pub fn fill_with<const RANK: usize>(&mut self, mut element: impl FnMut([usize; RANK]) -> T) {
        let shape = self.strides.shape;
        assert!(
            RANK == shape.rank,
            "`fill_with` is given {RANK} coordinates for a tensor of shape {:?}",
            self.shape()
        );
        for (index, slot) in self.elements.iter_mut().enumerate() {
            *slot = element(shape.coordinates(index));
        }
    }

    /// The coordinates of every element, in logical order. It does not borrow the tensor.
    pub fn indices(&self) -> impl ExactSizeIterator<Item = Coordinates> + use<T> {
        let shape = self.strides.shape;
        (0..shape.count()).map(move |index| Coordinates(shape.locate(index)))
    }

    #[track_caller]
    fn position(&self, at: &[usize]) -> usize {
        let shape = &self.strides.shape;
        let mut position = 0;
        let mut axis = 0;
        while axis < at.len() && axis < shape.rank && at[axis] < shape.sizes[axis] {
            position = position * shape.sizes[axis] + at[axis];
            axis += 1;
        }
        if axis != at.len() || axis != shape.rank {
            self.outside(at);
        }
        position
    }

    #[cold]
    #[track_caller]
    fn outside(&self, at: &[usize]) -> ! {
        let rank = self.strides.shape.rank;
        assert!(
            at.len() != 1 || rank == 1,
            "a tensor of shape {:?} is indexed by one number, and it has {rank} axes; give a coordinate for each, as in `a[[i, j]]`, or count through `a.as_slice()`",
            self.shape()
        );
        panic!("{at:?} is outside a tensor of shape {:?}", self.shape())
    }
}

/// Indexing by `[usize; RANK]`, unrolled for each rank. Bodies are built without optimisation,
/// where a loop or a call would cost more than all the rest.
macro_rules! index_by_array {
    ($($rank:literal: $($axis:literal)*;)*) => {$(
        impl<T> Index<[usize; $rank]> for Tensor<T> {
            type Output = T;

            #[inline(always)]
            fn index(&self, at: [usize; $rank]) -> &T {
                &self.elements[index_by_array!(@position self, at, $rank, $($axis)*)]
            }
        }

        impl<T> IndexMut<[usize; $rank]> for Tensor<T> {
            #[inline(always)]
            fn index_mut(&mut self, at: [usize; $rank]) -> &mut T {
                &mut self.elements[index_by_array!(@position self, at, $rank, $($axis)*)]
            }
        }
    )*};
    (@position $tensor:ident, $at:ident, $rank:literal, $($axis:literal)*) => {{
        if $tensor.strides.shape.rank != $rank $(|| $at[$axis] >= $tensor.strides.shape.sizes[$axis])* {
            $tensor.outside(&$at);
        }
        let position = 0;
        $(let position = position * $tensor.strides.shape.sizes[$axis] + $at[$axis];)*
        position
    }};
}

index_by_array! {
    1: 0;
    2: 0 1;
    3: 0 1 2;
    4: 0 1 2 3;
    5: 0 1 2 3 4;
    6: 0 1 2 3 4 5;
}

macro_rules! index_by_slice {
    ($($ty:ty),*) => {$(
        impl<T> Index<$ty> for Tensor<T> {
            type Output = T;

            fn index(&self, at: $ty) -> &T {
                &self.elements[self.position(&at)]
            }
        }

        impl<T> IndexMut<$ty> for Tensor<T> {
            fn index_mut(&mut self, at: $ty) -> &mut T {
                let position = self.position(&at);
                &mut self.elements[position]
            }
        }
    )*};
}

index_by_slice!(Coordinates, &Coordinates, &[usize]);

impl<T> Index<usize> for Tensor<T> {
    type Output = T;

    #[inline(always)]
    #[track_caller]
    fn index(&self, position: usize) -> &T {
        &self[[position]]
    }
}

impl<T> IndexMut<usize> for Tensor<T> {
    #[inline(always)]
    #[track_caller]
    fn index_mut(&mut self, position: usize) -> &mut T {
        &mut self[[position]]
    }
}

impl<T> Deref for Tensor<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.elements
    }
}

impl<T> DerefMut for Tensor<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.elements
    }
}

impl<'a, T> IntoIterator for &'a Tensor<T> {
    type Item = &'a T;
    type IntoIter = std::slice::Iter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<'a, T> IntoIterator for &'a mut Tensor<T> {
    type Item = &'a mut T;
    type IntoIter = std::slice::IterMut<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter_mut()
    }
}

impl<T: fmt::Debug> fmt::Debug for Tensor<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Tensor({:?}, ", self.shape())?;
        self.elements.fmt(f)?;
        f.write_str(")")
    }
}

/// The place of one element of a [`Tensor`], as [`Tensor::indices`] gives it.
///
/// It indexes any tensor with as many axes, and dereferences to a slice with a number for each.
///
/// ```
/// use kernel_test::Tensor;
///
/// fn add_to_each_row(y: &mut Tensor<f32>, row: &[f32]) {
///     for at in y.indices() {
///         y[at] += row[at[1]];
///     }
/// }
/// ```
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Coordinates(Shape);

impl Deref for Coordinates {
    type Target = [usize];

    fn deref(&self) -> &[usize] {
        self.0.as_slice()
    }
}

impl DerefMut for Coordinates {
    fn deref_mut(&mut self) -> &mut [usize] {
        &mut self.0.sizes[..self.0.rank]
    }
}

impl fmt::Debug for Coordinates {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.as_slice().fmt(f)
    }
}

/// Where the elements of a tensor lie in its buffer on the device. All numbers count elements.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Strides {
    pub shape: Shape,
    /// The place of the first element.
    pub offset: usize,
    /// The part of a far offset that has no memory behind it: the kernel's pointer lies this far
    /// before the buffer. `offset` and `len` leave it out.
    pub unbacked: usize,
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
            self.unbacked + self.offset
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn coordinates_have_a_number_for_each_axis() {
        for rank in 1..=6 {
            let shape = Shape::new("shape", &[2, 3, 4, 5, 6, 7][..rank]).unwrap();
            assert_eq!(*Coordinates(shape), *shape.as_slice());
        }
    }
}
