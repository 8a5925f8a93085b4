//! An element type described as data: which scalars it holds, where, and how each is compared.

use super::scalar::Scalar;
use std::ops::Range;
use std::sync::Arc;

/// The bounds of one `#[result(..)]`. With none set, the comparison is exact.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tolerance {
    pub abs: Option<f64>,
    pub rel: Option<f64>,
    pub rel_to_max: Option<f64>,
    pub ulp: Option<f64>,
    pub bits: bool,
    pub unordered: bool,
}

/// A `with = f`, over the bytes of what the device gave and of what was expected.
pub type Judge<'a> = dyn Fn(&[u8], &[u8]) -> bool + 'a;

type SharedJudge = Arc<dyn Fn(&[u8], &[u8]) -> bool + Send + Sync>;

/// One scalar inside an element.
#[derive(Clone)]
pub struct Leaf {
    /// As Rust would reach it: `.pos.x`. Empty for a plain scalar.
    pub path: String,
    pub offset: usize,
    pub scalar: Scalar,
    pub compared: bool,
    /// The field's own bounds, which replace those of the result.
    pub tolerance: Option<Tolerance>,
    /// The field's own `with`, and the offset of the field that it takes.
    pub judge: Option<(usize, SharedJudge)>,
}

#[derive(Clone)]
pub struct Layout {
    pub rust_name: String,
    pub size: usize,
    pub align: usize,
    /// The scalar type and vector width, unless this is a struct.
    pub builtin: Option<(Scalar, usize)>,
    /// `usize` and `isize`, which convert to the kernel's integer type.
    pub pointer_sized: bool,
    pub leaves: Vec<Leaf>,
}

impl Layout {
    pub fn scalar(scalar: Scalar) -> Self {
        let leaf = Leaf {
            path: String::new(),
            offset: 0,
            scalar,
            compared: true,
            tolerance: None,
            judge: None,
        };
        Self {
            builtin: Some((scalar, 1)),
            leaves: vec![leaf],
            ..Self::composite(scalar.rust_name(), scalar.size(), scalar.size())
        }
    }

    /// A struct, an array or a vector, still without its fields.
    pub fn composite(rust_name: &str, size: usize, align: usize) -> Self {
        Self {
            rust_name: rust_name.to_owned(),
            size,
            align,
            builtin: None,
            pointer_sized: false,
            leaves: Vec::new(),
        }
    }

    pub fn field(mut self, path: &str, offset: usize, field: Layout) -> Self {
        self.leaves
            .extend(field.leaves.into_iter().map(|leaf| Leaf {
                path: format!("{path}{}", leaf.path),
                offset: offset + leaf.offset,
                judge: leaf.judge.map(|(at, judge)| (offset + at, judge)),
                ..leaf
            }));
        self
    }

    pub fn uncompared(mut self) -> Self {
        self.leaves
            .iter_mut()
            .for_each(|leaf| leaf.compared = false);
        self
    }

    /// Gives bounds to the leaves that have none of their own.
    pub fn bounded(mut self, tolerance: Tolerance) -> Self {
        for leaf in &mut self.leaves {
            leaf.tolerance.get_or_insert(tolerance);
        }
        self
    }

    pub fn opencl_name(&self) -> String {
        match self.builtin {
            Some((scalar, 1)) => scalar.opencl_name().to_owned(),
            Some((scalar, width)) => format!("{}{width}", scalar.opencl_name()),
            None => self.rust_name.clone(),
        }
    }

    pub fn holds(&self, scalar: Scalar) -> bool {
        self.leaves.iter().any(|leaf| leaf.scalar == scalar)
    }

    /// The scalar type, if an array of this is just an array of that, all compared alike.
    pub fn flat_scalar(&self) -> Option<Scalar> {
        match self.builtin {
            Some((scalar, width)) if width != 3 => Some(scalar),
            _ => None,
        }
    }

    /// The byte ranges of an element that belong to no leaf.
    pub fn padding(&self) -> Vec<Range<usize>> {
        let mut gaps = Vec::new();
        if self.flat_scalar().is_none() {
            let mut end = 0;
            for leaf in &self.leaves {
                gaps.push(end..leaf.offset);
                end = leaf.offset + leaf.scalar.size();
            }
            gaps.push(end..self.size);
            gaps.retain(|gap| !gap.is_empty());
        }
        gaps
    }
}
