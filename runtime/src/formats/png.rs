//! Reading PNG files of any depth and colour type.

use super::foreign::{Field, Foreign, Record};
use crate::data::Scalar;
use crate::limits::BUFFER_BYTES;
use png::{BitDepth, ColorType, Decoder, DecodingError, Info, Limits, OutputInfo, Transformations};
use std::fs::File;
use std::io::{BufReader, ErrorKind};

/// Deflate cannot compress by more than this factor.
const BEST_COMPRESSION: u64 = 1032;

/// Grey below 8 bits is scaled to a byte. A palette gives its indices if one lane is wanted, and
/// otherwise its colours. `lanes` is how many channels are wanted, and `len` the length of the
/// file. The error says what is wrong with the file.
pub fn read(file: BufReader<File>, len: u64, lanes: usize) -> Result<Foreign, String> {
    let mut decoder = Decoder::new_with_limits(file, Limits::default());
    decoder.set_ignore_text_chunk(true);
    decoder.set_ignore_iccp_chunk(true);
    let header = decoder.read_header_info().map_err(problem)?;
    let (width, height) = (header.width, header.height);
    let pixels = u128::from(width) * u128::from(height);
    let has_own_alpha = matches!(
        header.color_type,
        ColorType::Rgba | ColorType::GrayscaleAlpha
    );
    let wants_indices = header.color_type == ColorType::Indexed && lanes == 1;
    let claim = format!("its header claims {width} x {height} pixels");
    if pixels * decoded_pixel_size(header, lanes) as u128 > BUFFER_BYTES.into() {
        return Err(format!(
            "{claim}, which is larger than the limit of {} GiB",
            BUFFER_BYTES >> 30
        ));
    }
    if pixels * header.bits_per_pixel() as u128 / 8 > (len * BEST_COMPRESSION).into() {
        return Err(format!(
            "it is cut short: {claim}, which {len} bytes cannot hold"
        ));
    }

    if !wants_indices {
        decoder.set_transformations(Transformations::EXPAND);
    }
    let mut reader = decoder.read_info().map_err(problem)?;
    let mut bytes = vec![0; reader.output_buffer_size().ok_or(claim)?];
    let frame = reader.next_frame(&mut bytes).map_err(problem)?;
    reader.finish().map_err(problem)?;
    if wants_indices {
        bytes = unpacked(&bytes, &frame);
    }
    let scalar = if frame.bit_depth == BitDepth::Sixteen {
        Scalar::U16
    } else {
        Scalar::U8
    };
    let mut channels = frame.color_type.samples();
    let colours = ["grey", "grey and alpha", "RGB", "RGBA"][channels - 1];
    let name = match channels {
        1 => format!(
            "{} ({}-bit {colours})",
            scalar.rust_name(),
            8 * scalar.size()
        ),
        _ => format!(
            "[{}; {channels}] ({}-bit {colours})",
            scalar.rust_name(),
            8 * scalar.size()
        ),
    };
    // OpenCL has no images of three channels, and editors drop an alpha that is opaque throughout.
    if channels == 3 && lanes == 4 {
        bytes = with_opaque_alpha(&bytes, scalar.size());
        channels = 4;
    }
    let size = channels * scalar.size();
    // The decoder makes an alpha channel of a `tRNS` chunk, which a test need not ask for.
    if !has_own_alpha && channels.is_multiple_of(2) && lanes == channels - 1 {
        channels = lanes;
    }
    let field = |channel: usize| Field {
        path: format!("[{channel}]"),
        scalar,
        offset: channel * scalar.size(),
        is_swapped: true,
    };
    Ok(Foreign {
        record: Record {
            name,
            fields: (0..channels).map(field).collect(),
            size,
        },
        shape: vec![height as usize, width as usize],
        has_lanes_in_shape: false,
        bytes,
    })
}

/// The bytes of one pixel, once it has been unpacked, looked up in a palette or given an alpha.
fn decoded_pixel_size(header: &Info, lanes: usize) -> usize {
    let channels = match (header.color_type, lanes) {
        (ColorType::Indexed, 1) => 1,
        (ColorType::Indexed | ColorType::Rgb, 4) => 4,
        (ColorType::Indexed, _) => 3,
        (other, _) => other.samples(),
    };
    channels * (header.bit_depth as usize).div_ceil(8)
}

/// One byte for each palette index. A row packs them from the high bits of each byte down.
fn unpacked(rows: &[u8], frame: &OutputInfo) -> Vec<u8> {
    let depth = frame.bit_depth as usize;
    let mut indices = Vec::new();
    for row in rows.chunks_exact(frame.line_size) {
        let bit_offsets = (0..frame.width as usize).map(|x| x * depth);
        indices.extend(bit_offsets.map(|bit| row[bit / 8] << (bit % 8) >> (8 - depth)));
    }
    indices
}

fn with_opaque_alpha(pixels: &[u8], channel_size: usize) -> Vec<u8> {
    let mut widened = Vec::with_capacity(pixels.len() / 3 * 4);
    for pixel in pixels.chunks_exact(3 * channel_size) {
        widened.extend_from_slice(pixel);
        widened.extend_from_slice(&[0xff; 2][..channel_size]);
    }
    widened
}

fn problem(error: DecodingError) -> String {
    match error {
        DecodingError::IoError(error) if error.kind() == ErrorKind::UnexpectedEof => {
            "it is cut short".to_owned()
        }
        other => format!("it is damaged: {other}"),
    }
}
