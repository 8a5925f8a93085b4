//! Checking the fields of a test's struct against those of the kernel's.

use crate::data::{Layout, Leaf, Scalar};
use crate::signature::KernelField;

/// A scalar of the test's struct, and the kernel's that it disagrees with.
pub enum FieldMisfit {
    /// The two overlap, and differ in type or in where they start.
    Type(&'static Leaf, KernelField),
    /// The two have one name, and lie in different places.
    Place(&'static Leaf, KernelField),
}

/// The first disagreement. A field that lies in the other struct's padding is none, and names need
/// not match.
pub fn find_misfit(layout: &'static Layout, fields: &[KernelField]) -> Option<FieldMisfit> {
    let leaves = || {
        layout
            .leaves
            .iter()
            .filter(|leaf| !is_raw_byte(&leaf.path, leaf.scalar))
    };
    let misplaced = leaves().find_map(|leaf| {
        Some(FieldMisfit::Place(
            leaf,
            namesake(leaf, overlapping(leaf, fields).next()?, fields)?.clone(),
        ))
    });
    misplaced.or_else(|| {
        leaves().find_map(|leaf| {
            Some(FieldMisfit::Type(
                leaf,
                overlapping(leaf, fields)
                    .find(|field| !agree(leaf, field))?
                    .clone(),
            ))
        })
    })
}

/// As [`find_misfit`], for WGSL, where scalars are paired in order whatever their offsets. The
/// result is `None` if they cannot be paired.
pub fn find_packed_misfit(
    layout: &'static Layout,
    fields: &[KernelField],
) -> Option<Option<FieldMisfit>> {
    let leaves = &layout.leaves;
    let count = leaves.len().max(fields.len());
    let mut pairs = leaves.iter().cycle().zip(fields.iter().cycle()).take(count);
    if layout.builtin.is_some() || leaves.len() != fields.len() {
        let divides = count.is_multiple_of(leaves.len()) && count.is_multiple_of(fields.len());
        return (divides && pairs.all(|(leaf, field)| leaf.scalar == field.scalar)).then_some(None);
    }
    Some(
        pairs.find_map(|(leaf, there)| match namesake(leaf, there, fields) {
            Some(field) => Some(FieldMisfit::Place(leaf, field.clone())),
            None => (leaf.scalar != there.scalar).then(|| FieldMisfit::Type(leaf, there.clone())),
        }),
    )
}

/// An array of bytes may stand for anything, on either side.
fn is_raw_byte(path: &str, scalar: Scalar) -> bool {
    scalar.size() == 1 && path.ends_with(']')
}

/// `fields` are in the order of their offsets.
fn overlapping<'a>(
    leaf: &'a Leaf,
    fields: &'a [KernelField],
) -> impl Iterator<Item = &'a KernelField> {
    let first = fields.partition_point(|field| field.offset + field.scalar.size() <= leaf.offset);
    fields[first..]
        .iter()
        .take_while(|field| field.offset < leaf.offset + leaf.scalar.size())
}

fn agree(leaf: &Leaf, field: &KernelField) -> bool {
    let (ours, theirs) = (leaf.scalar, field.scalar);
    let are_alike = match (ours.is_float(), theirs.is_float()) {
        (true, true) => ours == theirs,
        (false, false) => ours == theirs || field.signless || ours.size() == 1,
        // Kernels without 16-bit floats keep them in a `ushort`.
        _ => ours == Scalar::U16 || theirs == Scalar::U16,
    };
    is_raw_byte(&field.path, theirs)
        || (are_alike && (leaf.offset, ours.size()) == (field.offset, theirs.size()))
}

/// The kernel's field with this leaf's name, if the field that stands in the leaf's place, `there`,
/// has another.
fn namesake<'a>(
    leaf: &Leaf,
    there: &KernelField,
    fields: &'a [KernelField],
) -> Option<&'a KernelField> {
    let names = |path: &str| {
        Vec::from_iter(
            path.split('.')
                .skip(1)
                .map(|part| part.split('[').next().unwrap_or(part).to_lowercase()),
        )
    };
    let (ours, there) = (names(&leaf.path), names(&there.path));
    let depth = ours
        .iter()
        .zip(&there)
        .position(|(ours, there)| ours != there)?;
    fields
        .iter()
        .find(|field| names(&field.path).starts_with(&ours[..=depth]))
}
