//! Arrays as NumPy's `.npy` files, version 1.0 or 2.0.

use crate::data::{Array, Scalar};
use crate::files::write_whole;
use std::io;
use std::path::Path;

fn dtype(scalar: Scalar) -> String {
    let order = if cfg!(target_endian = "big") {
        '>'
    } else {
        '<'
    };
    let class = if scalar.is_float() {
        'f'
    } else if scalar.is_signed() {
        'i'
    } else {
        'u'
    };
    format!("'{order}{class}{}'", scalar.size())
}

/// A vector's lanes become a last axis, and a struct's scalars named fields. Padding is left out.
pub fn save(path: &Path, array: &Array) -> io::Result<()> {
    let layout = array.layout;
    let mut shape = array.shape.as_slice().to_vec();
    let descr = match layout.builtin {
        Some((scalar, width)) => {
            shape.extend((width > 1).then_some(width));
            dtype(scalar)
        }
        None => {
            let field = |leaf: &crate::data::Leaf| {
                format!(
                    "('{}', {}), ",
                    leaf.path
                        .trim_start_matches('.')
                        .escape_default()
                        .to_string()
                        .replace("\\u{", "u")
                        .replace('}', ""),
                    dtype(leaf.scalar)
                )
            };
            format!("[{}]", layout.leaves.iter().map(field).collect::<String>())
        }
    };
    let packed = (!layout.padding().is_empty()).then(|| {
        let leaves = |index| {
            layout
                .leaves
                .iter()
                .flat_map(move |leaf| &array.element(index)[leaf.offset..][..leaf.scalar.size()])
        };
        (0..array.len())
            .flat_map(leaves)
            .copied()
            .collect::<Vec<u8>>()
    });
    let shape: String = shape.iter().map(|size| format!("{size}, ")).collect();
    let header = format!("{{'descr': {descr}, 'fortran_order': False, 'shape': ({shape}), }}");
    let (version, length_bytes) = if header.len() < 65_000 {
        (1, 2)
    } else {
        (2, 4)
    };
    // The data starts at a multiple of 64 bytes.
    let length = (8 + length_bytes + header.len() + 1).next_multiple_of(64) - 8 - length_bytes;
    let header = header.clone() + &" ".repeat(length - header.len() - 1) + "\n";
    let length = (length as u32).to_le_bytes();
    write_whole(
        path,
        &[
            b"\x93NUMPY",
            &[version, 0],
            &length[..length_bytes],
            header.as_bytes(),
            packed.as_deref().unwrap_or(array.bytes()),
        ],
    )
}
