//! Shapes, in terms of the sizes that a test varies.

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
