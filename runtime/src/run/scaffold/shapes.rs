//! The shape of each buffer.

use super::claims::Claims;
use super::kernel::DraftKernel;
use super::naming::{Convention, NameKind, stem};
use super::sizes::Family;
use crate::signature::{AddressSpace, Type};

/// The length of a table of numbers in constant memory, of which a device may have little.
const TABLE_LEN: usize = 256;

pub struct Shapes<'a> {
    kernel: &'a DraftKernel<'a, 'a>,
    claims: &'a Claims,
    /// The buffers that the kernel writes.
    results: &'a [usize],
    family: Family,
}

impl<'a> Shapes<'a> {
    pub fn new(kernel: &'a DraftKernel, claims: &'a Claims, results: &'a [usize]) -> Self {
        Self {
            kernel,
            claims,
            results,
            family: Family::guess(kernel, claims),
        }
    }

    pub fn of(&self, buffer: usize) -> DraftShape {
        if let Some(claim) = self.claims.find(buffer, NameKind::Length)
            && self.claims.least_rank(self.kernel, buffer) == 1
        {
            return DraftShape::new(&[Size::Param(claim.integer)]);
        }
        if self.kernel.param(buffer).address_space() == AddressSpace::Constant
            && self.claims.of_buffer(buffer).next().is_none()
        {
            let is_struct = matches!(self.kernel.param(buffer).ty, Type::Struct(_));
            return DraftShape::flat(DraftExtent::constant(if is_struct { 1 } else { TABLE_LEN }));
        }
        let mut shape = match &self.family {
            Family::Ggml(axes) => DraftShape::new(axes),
            &Family::Blas { m, n, k } => self.blas_shape(buffer, m, n, k),
            Family::Grid(axes) => self.grid_shape(buffer, axes.clone()),
        };
        if let Some(rank) = self.kernel.image_rank(buffer) {
            if rank == 1 {
                return DraftShape::flat(DraftExtent::product(&shape.axes));
            }
            shape.axes.truncate(rank);
        }
        while shape.rank() < self.claims.least_rank(self.kernel, buffer) {
            let name = if shape.rank() == 1 { "rows" } else { "batches" };
            shape.axes.push(Size::Own(name).into());
        }
        shape
    }

    fn blas_shape(&self, buffer: usize, m: Size, n: Size, k: Option<Size>) -> DraftShape {
        let is_vector = |at: usize| {
            let sounds_so = ["x", "y", "z"].contains(&&*stem(self.kernel.name(at)));
            let has_matrix = self.kernel.buffers().len() > 2 && k.is_none();
            self.claims.least_rank(self.kernel, at) == 1
                && (self.claims.find(at, NameKind::Stride(0)).is_some()
                    || (sounds_so && has_matrix))
        };
        // The inputs of the same sort that come before this one tell its part in the formula.
        let mut earlier = self.kernel.buffers();
        earlier.retain(|&at| {
            at < buffer
                && is_vector(at) == is_vector(buffer)
                && !self.results.contains(&at)
                && self.kernel.param(at).address_space() != AddressSpace::Constant
        });
        let is_result = self.results.contains(&buffer);
        if is_vector(buffer) {
            // An outer product takes a column and then a row.
            let is_outer_product = !self.results.iter().any(|&at| is_vector(at));
            let is_column = is_result || (is_outer_product && earlier.is_empty());
            return DraftShape::new(&[if is_column { m } else { n }]);
        }
        let (rows, columns) = match (k, earlier.len()) {
            (Some(k), 0) if !is_result => (m, k),
            (Some(k), 1) if !is_result => (k, n),
            _ => (m, n),
        };
        if !self.claims.follows(Convention::Blas) || self.kernel.image_rank(buffer).is_some() {
            return DraftShape::new(&[columns, rows]);
        }
        DraftShape {
            is_column_major: true,
            ..DraftShape::new(&[rows, columns])
        }
    }

    fn grid_shape(&self, buffer: usize, mut axes: Vec<Size>) -> DraftShape {
        let has_inner_stride = self.claims.find(buffer, NameKind::Stride(0)).is_some();
        if has_inner_stride && self.claims.least_rank(self.kernel, buffer) == 1 {
            axes.truncate(1);
        }
        for axis in 0..3 {
            let Some(own) = self.claims.extent(buffer, axis) else {
                continue;
            };
            if axis < axes.len() {
                axes[axis] = own;
            } else {
                axes.push(own);
            }
        }
        DraftShape::new(&axes)
    }
}

/// A `#[sizes]` parameter.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Size {
    /// The kernel takes it, at this position.
    Param(usize),
    /// Only the test has it, under a name like this one.
    Own(&'static str),
}

/// A product of sizes and a constant.
#[derive(Clone, Debug, PartialEq)]
pub struct DraftExtent {
    pub sizes: Vec<Size>,
    pub factor: usize,
}

impl DraftExtent {
    pub fn constant(factor: usize) -> Self {
        let sizes = Vec::new();
        Self { sizes, factor }
    }

    pub fn product(extents: &[DraftExtent]) -> Self {
        let mut product = Self::constant(1);
        for extent in extents {
            product.sizes.extend(&extent.sizes);
            product.factor *= extent.factor;
        }
        product
    }
}

impl From<Size> for DraftExtent {
    fn from(size: Size) -> Self {
        let sizes = vec![size];
        Self { sizes, factor: 1 }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct DraftShape {
    /// The extents in the order of memory, innermost first.
    pub axes: Vec<DraftExtent>,
    /// Whether the innermost axis counts rows, so that a test names it before the next.
    pub is_column_major: bool,
}

impl DraftShape {
    pub fn new(innermost_first: &[Size]) -> Self {
        Self {
            axes: innermost_first.iter().map(|&size| size.into()).collect(),
            is_column_major: false,
        }
    }

    pub fn flat(len: DraftExtent) -> Self {
        Self {
            axes: vec![len],
            is_column_major: false,
        }
    }

    pub fn rank(&self) -> usize {
        self.axes.len()
    }

    /// Where a test's `shape = [..]` has the axis that is this far from the innermost.
    pub fn place_of(&self, axis: usize) -> usize {
        match axis {
            0 | 1 if self.is_column_major => self.rank() - 2 + axis,
            _ => self.rank() - 1 - axis,
        }
    }
}
