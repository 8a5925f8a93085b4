//! Reading any version of the format, in either byte order and either order of axes.

use super::literal::Literal;
use super::{MAGIC, header};
use crate::formats::foreign::Foreign;
use crate::limits::BUFFER_BYTES;
use std::io::Read;

/// The longest header of a real file is a small part of this.
const HEADER_BYTES: u64 = 16 << 20;

/// `len` is how many bytes `input` has. The error says what is wrong with the file.
pub fn read(input: &mut dyn Read, len: u64) -> Result<Foreign, String> {
    let mut input = Remaining { input, len };
    let header = read_header(&mut input)?;
    let damaged = || "its header is damaged".to_owned();
    let header = Literal::parse(&header).ok_or_else(damaged)?;
    let (Some(descr), Some(Literal::Bool(is_fortran)), Some(sizes)) = (
        header.get("descr"),
        header.get("fortran_order"),
        header.get("shape").and_then(Literal::sizes),
    ) else {
        return Err(damaged());
    };
    let record =
        header::record(descr).map_err(|held| format!("it holds {held}, which no buffer can"))?;

    // An empty axis must not hide an absurd one.
    let mut bytes = record.size as u128;
    for &size in &sizes {
        bytes = bytes.saturating_mul(size.max(1));
    }
    if bytes > BUFFER_BYTES.into() {
        return Err(format!(
            "its header claims the shape {sizes:?}, which is larger than the limit of {} GiB",
            BUFFER_BYTES >> 30
        ));
    }
    let bytes = if sizes.contains(&0) { 0 } else { bytes as u64 };
    let what = format!("the shape {sizes:?} of `{}`", record.name);
    let mut array = Foreign {
        bytes: input.take(bytes, &what)?,
        shape: sizes.iter().map(|&size| size as usize).collect(),
        record,
        has_lanes_in_shape: true,
    };
    if *is_fortran {
        array.bytes = in_row_order(&array);
    }
    Ok(array)
}

/// An input whose length is known, so that nothing is allocated for bytes that are not there.
struct Remaining<'a> {
    input: &'a mut dyn Read,
    len: u64,
}

impl Remaining<'_> {
    fn take(&mut self, wanted: u64, what: &str) -> Result<Vec<u8>, String> {
        if wanted > self.len {
            return Err(format!(
                "it is cut short: {what} needs {wanted} bytes, and {} are left",
                self.len
            ));
        }
        self.len -= wanted;
        let mut bytes = vec![0; wanted as usize];
        self.input
            .read_exact(&mut bytes)
            .map_err(|error| error.to_string())?;
        Ok(bytes)
    }
}

fn read_header(input: &mut Remaining) -> Result<String, String> {
    let what = "its header";
    let start = input.take(MAGIC.len() as u64 + 2, what)?;
    let length_bytes = match start[MAGIC.len()..] {
        [1, _] => 2,
        [2 | 3, _] => 4,
        ref version => {
            return Err(format!(
                "it has version {}.{} of the format, and only 1 to 3 are known",
                version[0], version[1]
            ));
        }
    };
    let mut length = [0; 8];
    length[..length_bytes].copy_from_slice(&input.take(length_bytes as u64, what)?);
    let length = u64::from_le_bytes(length);
    if length > HEADER_BYTES {
        return Err(format!("its header claims to be {length} bytes long"));
    }
    Ok(String::from_utf8_lossy(&input.take(length, what)?).into_owned())
}

/// The elements of an array whose first axis changes fastest, with its last doing so instead.
fn in_row_order(array: &Foreign) -> Vec<u8> {
    let size = array.record.size;
    let mut bytes = vec![0; array.bytes.len()];
    for (mut index, element) in array.bytes.chunks_exact(size).enumerate() {
        let mut place = 0;
        for &extent in &array.shape {
            place = place * extent + index % extent;
            index /= extent;
        }
        bytes[place * size..][..size].copy_from_slice(element);
    }
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::{Array, Bf16, layout_of, vector::Float3};
    use crate::formats::npy::encode;
    use proptest::prelude::*;

    fn parse(file: &[u8]) -> Result<Foreign, String> {
        read(&mut &*file, file.len() as u64)
    }

    fn with_header(header: &str) -> Vec<u8> {
        let length = (header.len() as u32).to_le_bytes();
        [MAGIC, &[2, 0], &length, header.as_bytes(), &[0; 8]].concat()
    }

    #[test]
    fn absurd_headers_are_refused() {
        let deep = "[".repeat(100_000);
        for (descr, shape, wanted) in [
            ("'<f4'", "(1000000, 1000000)", "larger than the limit"),
            (
                "'<f4'",
                "(0, 99999999999999999999999)",
                "larger than the limit",
            ),
            ("'<f4'", "(1000000000,)", "cut short"),
            ("'<f4'", "(-1,)", "damaged"),
            ("[('a', '<f4', (9999999999,))]", "(1,)", "more than"),
            ("[('', '|V4', (9999999999,))]", "(1,)", "without any number"),
            (&deep, "(1,)", "damaged"),
        ] {
            let header = format!("{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}}}");
            let problem = parse(&with_header(&header)).err().unwrap();
            assert!(problem.contains(wanted), "{problem}");
        }
    }

    #[test]
    fn a_bf16_travels_as_the_float32_that_equals_it() {
        let values = [1.5, -3.0].map(Bf16::from_f64);
        for array in [Array::from_slice(&values), Array::from_slice(&[values])] {
            let file = parse(&encode(&array)).unwrap();
            assert_eq!(file.bytes, Array::from_slice(&[1.5f32, -3.0]).bytes());
            assert_eq!(file.exactly(array.layout).unwrap().bytes(), array.bytes());
        }
        let inexact = parse(&encode(&Array::from_slice(&[1.5f32, 0.1]))).unwrap();
        assert!(inexact.exactly(layout_of::<Bf16>()).is_none());
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn what_is_written_is_read_and_no_damage_panics(lanes: Vec<[f32; 3]>, at: usize, byte: u8) {
            let vectors: Vec<Float3> = lanes.into_iter().map(Float3).collect();
            let array = Array::from_slice(&vectors);
            let mut file = encode(&array);
            let back = parse(&file).unwrap().exactly(layout_of::<Float3>()).unwrap();
            prop_assert_eq!(back.bytes(), array.bytes());
            prop_assert!(parse(&file[..at % file.len()]).is_err());
            file[at % 128] = byte;
            let _ = parse(&file).map(|damaged| damaged.exactly(layout_of::<Float3>()));
        }
    }
}
