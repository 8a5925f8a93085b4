//! Writing version 1.0 of the format, or 2.0 if the header needs it.

use super::MAGIC;
use crate::data::{Array, Layout, Scalar};
use crate::files::write_whole;
use std::borrow::Cow;
use std::io;
use std::path::Path;

/// The data starts at a multiple of this many bytes.
const DATA_ALIGN: usize = 64;

/// Version 1.0 stores the header's length in 16 bits. This limit leaves room for its padding.
const VERSION_1_HEADER_BYTES: usize = 65_000;

/// Writes an array. A vector's lanes become a last axis, and a struct's scalars become named
/// fields. Padding is left out.
pub fn save(path: &Path, array: &Array) -> io::Result<()> {
    write_whole(path, &[&header(array), &without_padding(array)])
}

/// The bytes that [`save`] writes.
pub fn encode(array: &Array) -> Vec<u8> {
    [&header(array), &*without_padding(array)].concat()
}

/// NumPy has no `bfloat16`, and a `float32` holds each exactly.
fn written_size(scalar: Scalar) -> usize {
    match scalar {
        Scalar::Bf16 => size_of::<f32>(),
        _ => scalar.size(),
    }
}

/// Everything that comes before the data.
fn header(array: &Array) -> Vec<u8> {
    let dictionary = dictionary(array);
    let mut header = MAGIC.to_vec();
    let length_bytes = if dictionary.len() < VERSION_1_HEADER_BYTES {
        header.extend([1, 0]);
        size_of::<u16>()
    } else {
        header.extend([2, 0]);
        size_of::<u32>()
    };

    // Spaces and a newline fill the room between the dictionary and the data.
    let dictionary_start = header.len() + length_bytes;
    let data_start = (dictionary_start + dictionary.len() + 1).next_multiple_of(DATA_ALIGN);
    let length = (data_start - dictionary_start) as u32;
    header.extend_from_slice(&length.to_le_bytes()[..length_bytes]);
    header.extend_from_slice(dictionary.as_bytes());
    header.resize(data_start - 1, b' ');
    header.push(b'\n');
    header
}

/// The Python literal that gives an array's type and shape.
fn dictionary(array: &Array) -> String {
    let mut shape = String::new();
    for size in array.shape.as_slice() {
        shape += &format!("{size}, ");
    }
    if let Some((_, width)) = array.layout.builtin
        && width > 1
        && !is_numpy_complex(array.layout)
    {
        shape += &format!("{width}, ");
    }
    let descr = element_dtype(array.layout);
    format!("{{'descr': {descr}, 'fortran_order': False, 'shape': ({shape}), }}")
}

/// NumPy has no complex type made of halves.
fn is_numpy_complex(layout: &Layout) -> bool {
    layout.is_complex() && !layout.holds(Scalar::F16)
}

fn element_dtype(layout: &Layout) -> String {
    if is_numpy_complex(layout) {
        return format!("'<c{}'", 2 * written_size(layout.leaves[0].scalar));
    }
    if let Some((scalar, _)) = layout.builtin {
        return scalar_dtype(scalar);
    }
    let mut fields = String::new();
    for leaf in &layout.leaves {
        let name = field_name(&leaf.path);
        fields += &format!("('{name}', {}), ", scalar_dtype(leaf.scalar));
    }
    format!("[{fields}]")
}

/// A leaf's path in ASCII, since these versions have no UTF-8. `.é` becomes `ue9`.
pub fn field_name(path: &str) -> String {
    let escaped = path.trim_start_matches('.').escape_default().to_string();
    escaped.replace("\\u{", "u").replace('}', "")
}

fn scalar_dtype(scalar: Scalar) -> String {
    let class = if scalar.is_float() {
        'f'
    } else if scalar.is_signed() {
        'i'
    } else {
        'u'
    };
    format!("'<{class}{}'", written_size(scalar))
}

/// The bytes of every leaf of every element, with nothing between them.
fn without_padding(array: &Array) -> Cow<'_, [u8]> {
    if array.layout.padding().is_empty() && !array.layout.holds(Scalar::Bf16) {
        return Cow::Borrowed(array.bytes());
    }
    let mut packed = Vec::new();
    for index in 0..array.len() {
        let element = array.element(index);
        for leaf in &array.layout.leaves {
            // A `Bf16` is the high half of its `float32`, whose low half comes first.
            if leaf.scalar == Scalar::Bf16 {
                packed.extend([0, 0]);
            }
            packed.extend_from_slice(&element[leaf.offset..leaf.offset + leaf.scalar.size()]);
        }
    }
    Cow::Owned(packed)
}
