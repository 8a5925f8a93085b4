//! A few sizes: the shape of a buffer or of a launch.

use super::scalar::Numeric;
use crate::failure::{Result, bail};
use std::fmt;

/// Any integer type, as a size. It cannot be implemented elsewhere.
///
/// ```
/// use kernel_test::{Kernel, Whole};
///
/// fn over_square(kernel: &Kernel, side: impl Whole) -> Kernel {
///     kernel.global([side, side])
/// }
/// ```
#[diagnostic::on_unimplemented(message = "expected an integer, found `{Self}`")]
pub trait Whole: Numeric {}

/// The shape of a buffer, or the work-items of a launch.
///
/// It is an integer of any type, or an array, a slice or a tuple of them, such as `n`, `[w, h]` or
/// `(w, h, 4)`. A negative size is an error, and so are more than three for a launch.
///
/// This trait is sealed. Name it to pass sizes through a function of your own:
///
/// ```
/// use kernel_test::{Dims, Kernel};
///
/// fn in_tiles(kernel: &Kernel, global: impl Dims) -> Kernel {
///     kernel.global(global).local([8, 8])
/// }
///
/// fn cover(kernel: &Kernel, width: usize, height: u32) -> Kernel {
///     in_tiles(kernel, (width, height))
/// }
/// ```
#[diagnostic::on_unimplemented(message = "expected a size or `[w, h]`, found `{Self}`")]
pub trait Dims: Sealed {
    #[doc(hidden)]
    fn dims(&self) -> Vec<i128>;
}

/// Users cannot name this, so they cannot implement [`Dims`].
pub trait Sealed {}

impl<N: Whole> Sealed for N {}
impl<N: Whole, const RANK: usize> Sealed for [N; RANK] {}
impl<N: Whole> Sealed for &[N] {}
impl<A: Whole, B: Whole> Sealed for (A, B) {}
impl<A: Whole, B: Whole, C: Whole> Sealed for (A, B, C) {}

macro_rules! whole {
    ($($ty:ty)*) => {$(impl Whole for $ty {})*};
}
whole!(i8 u8 i16 u16 i32 u32 i64 u64 isize usize i128);

impl<N: Whole> Dims for N {
    fn dims(&self) -> Vec<i128> {
        vec![self.to_number().to_i128()]
    }
}

impl<N: Whole, const RANK: usize> Dims for [N; RANK] {
    fn dims(&self) -> Vec<i128> {
        self.iter().map(|size| size.to_number().to_i128()).collect()
    }
}

impl<N: Whole> Dims for &[N] {
    fn dims(&self) -> Vec<i128> {
        self.iter().map(|size| size.to_number().to_i128()).collect()
    }
}

impl<A: Whole, B: Whole> Dims for (A, B) {
    fn dims(&self) -> Vec<i128> {
        [self.0.dims(), self.1.dims()].concat()
    }
}

impl<A: Whole, B: Whole, C: Whole> Dims for (A, B, C) {
    fn dims(&self) -> Vec<i128> {
        [self.0.dims(), self.1.dims(), self.2.dims()].concat()
    }
}

/// The shape of an array, rows first.
pub type Shape = Extents<6>;

/// One to `MOST` sizes, whose product is known to fit in an `isize`. A launch has at most three.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extents<const MOST: usize = 3> {
    /// The size along each axis. Those past `rank` are 1.
    pub sizes: [usize; MOST],
    /// The number of axes.
    pub rank: usize,
}

impl<const MOST: usize> Extents<MOST> {
    /// The extents with one axis.
    pub fn line(len: usize) -> Self {
        let mut sizes = [1; MOST];
        sizes[0] = len;
        Self { sizes, rank: 1 }
    }

    /// Checks the sizes that a user gave. `what` names them in an error.
    pub fn new(what: &str, dims: &[i128]) -> Result<Self> {
        if dims.is_empty() || dims.len() > MOST {
            let most = if MOST == 3 { "three" } else { "six" };
            bail!("`{what}` has {} dimensions; give one to {most}", dims.len());
        }
        let mut extents = Self {
            sizes: [1; MOST],
            rank: dims.len(),
        };
        let mut count = 1i128;
        for (axis, &dim) in dims.iter().enumerate() {
            if dim < 0 {
                bail!("`{what}` has a negative size: {dim}");
            }
            count = count.saturating_mul(dim.max(1));
            if count > isize::MAX as i128 {
                bail!("the size of `{what}` overflows: {dims:?}");
            }
            extents.sizes[axis] = dim as usize;
        }
        Ok(extents)
    }

    /// The number of elements or work-items.
    pub fn count(&self) -> usize {
        let mut count = self.sizes[0];
        let mut axis = 1;
        while axis < self.rank {
            count *= self.sizes[axis];
            axis += 1;
        }
        count
    }

    pub fn as_slice(&self) -> &[usize] {
        &self.sizes[..self.rank]
    }

    /// Whether an array of this shape may be taken to have the other. A shape of one axis fits any
    /// with as many elements, but `[m, n]` for `[n, m]` is a mistake.
    pub fn can_become(&self, other: Self) -> bool {
        *self == other || (self.count() == other.count() && self.rank.min(other.rank) == 1)
    }

    /// The same sizes from the other end: a shape lists rows first, and a launch or an image
    /// columns first.
    pub fn reversed(mut self) -> Self {
        self.sizes[..self.rank].reverse();
        self
    }

    /// As [`Self::locate`], for a shape of `RANK` axes.
    pub fn coordinates<const RANK: usize>(&self, index: usize) -> [usize; RANK] {
        let at = self.locate(index);
        std::array::from_fn(|axis| at.sizes[axis])
    }

    /// The coordinates of element `index` of this shape, in row-major order.
    pub fn locate(&self, mut index: usize) -> Self {
        let mut coordinates = *self;
        for axis in (0..self.rank).rev() {
            coordinates.sizes[axis] = index % self.sizes[axis];
            index /= self.sizes[axis];
        }
        coordinates
    }
}

impl<const MOST: usize> fmt::Display for Extents<MOST> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.as_slice() {
            [only] => write!(f, "{only}"),
            several => write!(f, "{several:?}"),
        }
    }
}
