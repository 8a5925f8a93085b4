//! An element type described as data: which scalars it holds, where, and how each is compared.

use super::Domain;
use super::scalar::Scalar;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

/// The bounds of one `#[result(..)]`. With none set, the comparison is exact.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tolerance {
    /// The absolute error that is allowed.
    pub abs: Option<f64>,
    /// The error that is allowed, as a share of the expected value. It adds to `abs`.
    pub rel: Option<f64>,
    /// The error that is allowed, as a share of the largest finite expected magnitude.
    pub rel_to_max: Option<f64>,
    /// The error that is allowed, in units in the last place of the stored type.
    pub ulp: Option<f64>,
    /// The sum of squared errors that is allowed, as a share of the sum of squared expected values.
    pub nmse: Option<f64>,
    /// The share of the elements that may miss their bounds.
    pub outliers: Option<f64>,
    /// Whether encodings are compared instead of values.
    pub bits: bool,
    /// Whether the elements may come in any order.
    pub unordered: bool,
}

/// A `with = f`, over the bytes of what the device gave and of what was expected.
pub type Judge<'a> = dyn Fn(&[u8], &[u8]) -> bool + 'a;

/// A [`Judge`] that all the leaves of one field share.
type SharedJudge = Arc<dyn Fn(&[u8], &[u8]) -> bool + Send + Sync>;

/// Which half of a complex number a scalar is.
#[derive(Clone, Copy, PartialEq)]
pub enum ComplexPart {
    Real,
    Imaginary,
}

/// One scalar inside an element.
#[derive(Clone)]
pub struct Leaf {
    /// The way to it from the element, such as `.pos.x`. It is empty for a plain scalar.
    pub path: String,
    /// The distance in bytes from the start of the element.
    pub offset: usize,
    pub scalar: Scalar,
    /// The two parts of a complex number are neighbours among the leaves.
    pub complex: Option<ComplexPart>,
    /// Whether it is compared. It is not if its struct marks only other fields as `#[result]`.
    pub compared: bool,
    /// The field's own bounds, which replace those of the result.
    pub tolerance: Option<Tolerance>,
    /// The field's own domain, which replaces that of the parameter.
    pub domain: Option<Domain>,
    /// The offset of the field that has a `with` of its own, and that function.
    pub judge: Option<(usize, SharedJudge)>,
}

/// An element type, flattened to the scalars that it holds.
#[derive(Clone)]
pub struct Layout {
    /// The type's name, for messages.
    pub rust_name: String,
    /// The size in bytes, with any padding.
    pub size: usize,
    /// The alignment in bytes.
    pub align: usize,
    /// The scalar type and vector width, unless this is a struct or an array. A scalar has width 1.
    pub builtin: Option<(Scalar, usize)>,
    /// Whether this is `usize` or `isize`, which convert to the kernel's integer type.
    pub pointer_sized: bool,
    /// The scalars, in the order of their offsets.
    pub leaves: Vec<Leaf>,
    /// What [`Self::with_doubles`] gives, once it has been asked.
    pub(super) with_doubles: OnceLock<Box<Layout>>,
}

impl Layout {
    /// The layout of a plain scalar.
    pub fn scalar(scalar: Scalar) -> Self {
        let leaf = Leaf {
            path: String::new(),
            offset: 0,
            scalar,
            complex: None,
            compared: true,
            tolerance: None,
            domain: None,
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
            with_doubles: OnceLock::new(),
        }
    }

    /// Adds the leaves of a field that starts `offset` bytes into the element.
    pub fn field(mut self, path: &str, offset: usize, field: Layout) -> Self {
        for leaf in field.leaves {
            self.leaves.push(Leaf {
                path: format!("{path}{}", leaf.path),
                offset: offset + leaf.offset,
                judge: leaf.judge.map(|(at, judge)| (offset + at, judge)),
                ..leaf
            });
        }
        self
    }

    /// Leaves every leaf out of comparisons.
    pub fn uncompared(mut self) -> Self {
        for leaf in &mut self.leaves {
            leaf.compared = false;
        }
        self
    }

    /// Gives bounds to the leaves that have none of their own.
    pub fn bounded(mut self, tolerance: Tolerance) -> Self {
        for leaf in &mut self.leaves {
            leaf.tolerance.get_or_insert(tolerance);
        }
        self
    }

    /// Gives a domain to the leaves that have none of their own.
    pub fn drawn_from(mut self, domain: Domain) -> Self {
        for leaf in &mut self.leaves {
            leaf.domain.get_or_insert(domain);
        }
        self
    }

    /// A type with the same leaves, in which every float is an `f64`.
    pub fn with_doubles(&self) -> &Self {
        self.with_doubles.get_or_init(|| {
            let size = size_of::<f64>();
            let widened = |scalar: Scalar| {
                if scalar.is_float() {
                    Scalar::F64
                } else {
                    scalar
                }
            };
            let mut wide = Self::composite(&self.rust_name, size * self.leaves.len(), size);
            wide.builtin = self.builtin.map(|(scalar, width)| (widened(scalar), width));
            for (position, leaf) in self.leaves.iter().enumerate() {
                wide.leaves.push(Leaf {
                    offset: size * position,
                    scalar: widened(leaf.scalar),
                    ..leaf.clone()
                });
            }
            Box::new(wide)
        })
    }

    /// The type's name in CUDA.
    pub fn cuda_name(&self) -> String {
        match self.builtin {
            Some((scalar, 1)) => scalar.cuda_name().to_owned(),
            Some((Scalar::F16, 2)) => "__half2".to_owned(),
            Some((scalar @ (Scalar::I64 | Scalar::U64), width)) => {
                format!("{}long{width}", scalar.opencl_name())
            }
            _ => self.opencl_name(),
        }
    }

    /// The type's name in OpenCL C. A struct or an array keeps its Rust name.
    pub fn opencl_name(&self) -> String {
        match self.builtin {
            Some((scalar, 1)) => scalar.opencl_name().to_owned(),
            Some((scalar, width)) => format!("{}{width}", scalar.opencl_name()),
            None => self.rust_name.clone(),
        }
    }

    /// The type's name in WGSL. A struct or an array keeps its Rust name.
    pub fn wgsl_name(&self) -> String {
        match self.builtin {
            Some((Scalar::F16, 1)) => "f16".to_owned(),
            Some((scalar, 1)) => scalar.rust_name().to_owned(),
            Some((scalar, width)) => format!("vec{width}<{}>", Self::scalar(scalar).wgsl_name()),
            None => self.rust_name.clone(),
        }
    }

    /// The position of the other part, if the leaf at `position` is half of a complex number.
    pub fn other_part(&self, position: usize) -> Option<usize> {
        match self.leaves[position].complex? {
            ComplexPart::Real => Some(position + 1),
            ComplexPart::Imaginary => Some(position - 1),
        }
    }

    /// Whether the element is one complex number.
    pub fn is_complex(&self) -> bool {
        self.builtin.is_some() && self.leaves[0].complex.is_some()
    }

    /// Whether any leaf has this type.
    pub fn holds(&self, scalar: Scalar) -> bool {
        self.leaves.iter().any(|leaf| leaf.scalar == scalar)
    }

    /// The scalar type, if these elements can be treated as a plain run of scalars. That rules out
    /// structs, whose fields differ, and 3-vectors, which have padding.
    pub fn flat_scalar(&self) -> Option<Scalar> {
        match self.builtin {
            Some((scalar, width)) if width != 3 => Some(scalar),
            _ => None,
        }
    }

    /// The byte ranges of an element that belong to no leaf.
    pub fn padding(&self) -> Vec<Range<usize>> {
        if self.flat_scalar().is_some() {
            return Vec::new();
        }
        let mut gaps = Vec::new();
        let mut end = 0;
        for leaf in &self.leaves {
            if end < leaf.offset {
                gaps.push(end..leaf.offset);
            }
            end = leaf.offset + leaf.scalar.size();
        }
        if end < self.size {
            gaps.push(end..self.size);
        }
        gaps
    }
}
