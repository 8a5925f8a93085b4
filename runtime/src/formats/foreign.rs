//! An array as another program describes it, and how it becomes one of ours.

use super::npy::field_name;
use crate::data::{Array, Layout, Leaf, Number, Scalar, Shape};
use crate::text::coordinates;

/// One scalar of a [`Record`].
#[derive(Clone)]
pub struct Field {
    /// It is empty unless the record is a struct.
    pub name: String,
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

pub struct Foreign {
    pub record: Record,
    /// It may have any number of axes, or none.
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
    /// The array, if it holds the very scalars that `layout` does.
    pub fn exactly(&self, layout: &'static Layout) -> Option<Array> {
        let grouped = self.grouped(layout)?;
        let is_same = |(field, leaf): (&Field, &Leaf)| field.scalar == leaf.scalar;
        if !grouped.fields.iter().zip(&layout.leaves).all(is_same) {
            return None;
        }
        grouped.converted(layout).ok()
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
                matches!(leaf.scalar, Scalar::F16 | Scalar::F32) && !fits
            })
    }

    /// "`float32` (f32) in the shape [2, 3]".
    pub fn describe(&self) -> String {
        let in_rust = match &self.record.fields[..] {
            [only] if only.name.is_empty() => format!(" ({})", only.scalar.rust_name()),
            _ => String::new(),
        };
        format!(
            "`{}`{in_rust} in the shape {:?}",
            self.record.name, self.shape
        )
    }

    fn grouped(&self, layout: &Layout) -> Option<Grouped<'_>> {
        let record = &self.record;
        let wanted = layout.leaves.len();
        let mut shape = self.shape.clone();
        let mut records = 1usize;
        while records * record.fields.len() < wanted && self.has_lanes_in_shape {
            records = records.checked_mul(shape.pop()?)?;
        }
        if records * record.fields.len() != wanted {
            return None;
        }
        let mut fields = Vec::with_capacity(wanted);
        for position in 0..records {
            for field in &record.fields {
                fields.push(Field {
                    offset: position * record.size + field.offset,
                    ..field.clone()
                });
            }
        }
        let sizes: Vec<i128> = shape.iter().map(|&size| size as i128).collect();
        Some(Grouped {
            bytes: &self.bytes,
            // A single value has no axes, and an array with more than we can hold becomes a line.
            shape: Shape::new("", &sizes).unwrap_or(Shape::line(shape.iter().product())),
            fields: in_order_of(layout, &fields).unwrap_or(fields),
            size: records * record.size,
        })
    }
}

/// A struct's fields in the order of `layout`, if they have the same names.
fn in_order_of(layout: &Layout, fields: &[Field]) -> Option<Vec<Field>> {
    let mut ordered = Vec::new();
    for leaf in &layout.leaves {
        let name = field_name(&leaf.path);
        ordered.push(fields.iter().find(|field| field.name == name)?.clone());
    }
    Some(ordered)
}

impl Grouped<'_> {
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
                let mut bits = field
                    .scalar
                    .load_bits(&self.bytes[index * self.size + field.offset..]);
                if field.is_swapped {
                    bits = bits.swap_bytes() >> (64 - 8 * field.scalar.size());
                }
                if field.scalar != leaf.scalar {
                    let number = field.scalar.decode(bits);
                    if !leaf.scalar.is_float() && !is_integer_of(leaf.scalar, number) {
                        let at = coordinates(self.shape.locate(index).as_slice());
                        return Err(format!("the value {} at {at}", field.scalar.show(bits)));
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
