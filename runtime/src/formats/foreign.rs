//! An array as another program describes it, and how it becomes one of ours.

use super::fields::pair_by_name;
use super::npy::field_name;
use crate::data::{Array, Layout, Leaf, Number, Scalar, Shape};
use crate::text::coordinates;

/// Above this, a `float64` may be an integer that NumPy has rounded, as it does in `uint64 +
/// int64`.
const EXACT_INTEGERS: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

/// One scalar of a [`Record`].
#[derive(Clone)]
pub struct Field {
    /// The way to it from the record, such as `.pos[2]`. It is empty for a plain scalar.
    pub path: String,
    pub scalar: Scalar,
    pub offset: usize,
    /// Whether its bytes are in the opposite order to the host's.
    pub is_swapped: bool,
}

/// The type of one element.
#[derive(Default)]
pub struct Record {
    /// What the other program calls it.
    pub name: String,
    pub fields: Vec<Field>,
    /// The size in bytes, with any padding.
    pub size: usize,
}

/// An array as a file holds it, before it is matched with an element type.
pub struct Foreign {
    pub record: Record,
    /// The shape may have any number of axes, or none.
    pub shape: Vec<usize>,
    /// Whether the last axes may stand for the lanes of a vector.
    pub has_lanes_in_shape: bool,
    /// The records, with the last axis changing fastest.
    pub bytes: Vec<u8>,
}

/// A foreign array seen as elements that have as many scalars as ours.
struct Grouped<'a> {
    bytes: &'a [u8],
    shape: Shape,
    /// The field that gives each of our leaves.
    fields: Vec<Field>,
    size: usize,
}

impl Foreign {
    /// The array, if it holds the very scalars that `layout` does. NumPy has no `bfloat16`, so a
    /// `float32` stands for one if nothing is lost.
    pub fn exactly(&self, layout: &'static Layout) -> Option<Array> {
        let grouped = self.grouped(layout)?;
        let is_same = |(field, leaf): (&Field, &Leaf)| match (field.scalar, leaf.scalar) {
            // A `Bf16` is the high half of an `f32`.
            (Scalar::F32, Scalar::Bf16) => {
                (0..grouped.shape.count()).all(|index| grouped.bits(index, field) as u16 == 0)
            }
            (theirs, ours) => theirs == ours,
        };
        if !grouped.fields.iter().zip(&layout.leaves).all(is_same) {
            return None;
        }
        grouped.converted(layout).ok()
    }

    /// Whether the elements have fields, and so must have those of a struct.
    pub fn is_structured(&self) -> bool {
        self.record.fields[0].path.starts_with('.')
    }

    /// The same numbers as elements of `layout`. Floats are rounded, but an integer must fit. The
    /// error says what there is instead.
    pub fn converted(&self, layout: &'static Layout) -> Result<Array, String> {
        match self.grouped(layout) {
            Some(grouped) => grouped.converted(layout),
            None => Err(self.describe()),
        }
    }

    /// Whether some float of `layout` cannot hold every value of the scalar that gives it.
    pub fn is_wider_than(&self, layout: &Layout) -> bool {
        let Some(grouped) = self.grouped(layout) else {
            return false;
        };
        grouped
            .fields
            .iter()
            .zip(&layout.leaves)
            .any(|(field, leaf)| {
                let fits = field.scalar.is_float() && field.scalar.size() <= leaf.scalar.size();
                matches!(leaf.scalar, Scalar::F16 | Scalar::Bf16 | Scalar::F32) && !fits
            })
    }

    /// The type and the shape in words, such as "`float32` (f32) in the shape [2, 3]".
    pub fn describe(&self) -> String {
        let in_rust = match &self.record.fields[..] {
            [only] if only.path.is_empty() => format!(" ({})", only.scalar.rust_name()),
            _ => String::new(),
        };
        format!(
            "`{}`{in_rust} in the shape {:?}",
            self.record.name, self.shape
        )
    }

    /// Pairs the scalars of the array with the leaves of `layout`, if they can be paired. The last
    /// axes become lanes, as far as an element needs more scalars than one record has.
    fn grouped(&self, layout: &Layout) -> Option<Grouped<'_>> {
        let record = &self.record;
        let ours: Vec<String> = layout
            .leaves
            .iter()
            .map(|leaf| field_name(&leaf.path))
            .collect();
        let mut per_record = record.fields.clone();
        // PyOpenCL spells out the fourth lane of a 3-vector.
        if !ours.iter().any(|path| path.ends_with("padding0")) {
            per_record.retain(|field| !field.path.ends_with(".padding0"));
        }
        let mut shape = self.shape.clone();
        let mut records = 1usize;
        while records * per_record.len() < ours.len() && self.has_lanes_in_shape {
            records = records.checked_mul(shape.pop()?)?;
        }
        if records * per_record.len() != ours.len() {
            return None;
        }
        let mut fields = Vec::with_capacity(ours.len());
        for position in 0..records {
            let index = if records > 1 {
                format!("[{position}]")
            } else {
                String::new()
            };
            fields.extend(per_record.iter().map(|field| Field {
                path: format!("{index}{}", field.path),
                offset: position * record.size + field.offset,
                ..*field
            }));
        }
        let ours: Vec<&str> = ours.iter().map(String::as_str).collect();
        let theirs: Vec<String> = fields.iter().map(|field| field_name(&field.path)).collect();
        match pair_by_name(&ours, &Vec::from_iter(theirs.iter().map(String::as_str))) {
            Some(sources) => {
                fields = sources
                    .into_iter()
                    .map(|source| fields[source].clone())
                    .collect()
            }
            // A vector's lanes go by many names, such as `r`, `g`, `b` and `a`.
            None if layout.builtin.is_some() => {}
            None => return None,
        }
        let sizes: Vec<i128> = shape.iter().map(|&size| size as i128).collect();
        Some(Grouped {
            bytes: &self.bytes,
            // A single value has no axes, and an array with more than we can hold becomes a line.
            shape: Shape::new("", &sizes).unwrap_or(Shape::line(shape.iter().product())),
            fields,
            size: records * record.size,
        })
    }
}

impl Grouped<'_> {
    /// The encoding of one field of one element, in the host's order.
    fn bits(&self, index: usize, field: &Field) -> u64 {
        let bits = field
            .scalar
            .load_bits(&self.bytes[index * self.size + field.offset..]);
        if field.is_swapped {
            bits.swap_bytes() >> (64 - 8 * field.scalar.size())
        } else {
            bits
        }
    }

    fn converted(&self, layout: &'static Layout) -> Result<Array, String> {
        let is_in_place = |(field, leaf): (&Field, &Leaf)| {
            (field.scalar, field.offset, field.is_swapped) == (leaf.scalar, leaf.offset, false)
        };
        if self.size == layout.size && self.fields.iter().zip(&layout.leaves).all(is_in_place) {
            let mut array = Array::from_bytes(layout, self.shape, self.bytes);
            array.clear_padding();
            return Ok(array);
        }
        let mut array = Array::zeroed(layout, self.shape);
        for (field, leaf) in self.fields.iter().zip(&layout.leaves) {
            for index in 0..array.len() {
                let mut bits = self.bits(index, field);
                if field.scalar != leaf.scalar {
                    let number = field.scalar.decode(bits);
                    if !leaf.scalar.is_float() && !is_integer_of(leaf.scalar, number) {
                        let at = coordinates(self.shape.locate(index).as_slice());
                        return Err(format!("the value {} at {at}", field.scalar.show(bits)));
                    }
                    if !leaf.scalar.is_float()
                        && field.scalar == Scalar::F64
                        && number.to_f64().abs() > EXACT_INTEGERS
                    {
                        return Err(format!(
                            "the `float64` {}, which is too large to be an exact integer,",
                            field.scalar.show(bits)
                        ));
                    }
                    bits = leaf.scalar.encode(number);
                }
                array.set_bits(index, leaf, bits);
            }
        }
        Ok(array)
    }
}

fn is_integer_of(scalar: Scalar, number: Number) -> bool {
    let (least, greatest) = scalar.integer_range();
    number.to_f64().fract() == 0.0 && (least..=greatest).contains(&number.to_i128())
}
