//! `printf`, with OpenCL's conversions of vectors.

use super::mangling::Type;
use super::{Action, Call, alone};
use crate::float;
use crate::value::{Scalar, Value};

/// A launch prints no more than this, as a device's buffer is bounded too.
const MOST_BYTES: usize = 1 << 20;

pub fn find(name: &str, _: &[Type]) -> Option<Action> {
    (name == "printf").then_some(())?;
    alone(|call| print(call, None))
}

/// CUDA's `vprintf`, whose second argument points to the others.
pub fn vprintf() -> Option<Action> {
    alone(|call| print(call, Some(call.raw_argument(1, Scalar::U64, 0).bits)))
}

fn print(call: &mut Call, buffer: Option<u64>) {
    let text = expand(call, buffer);
    if call.machine.printed.len() < MOST_BYTES {
        call.machine.printed += &text;
    }
    call.set_scalar(Scalar::I32, Value::of(0));
}

pub fn string(call: &mut Call, start: u64) -> String {
    let byte = |address| {
        call.machine
            .load(call.thread, Value::of(address), 1, 1, call.site)
            .bits as u8
    };
    String::from_utf8_lossy(&Vec::from_iter(
        (start..).map(byte).take_while(|&byte| byte != 0),
    ))
    .into_owned()
}

/// Takes the characters at the start of `text` that are among `wanted`.
fn take<'a>(text: &mut &'a str, wanted: &str) -> &'a str {
    let (taken, rest) = text.split_at(text.find(|c| !wanted.contains(c)).unwrap_or(text.len()));
    *text = rest;
    taken
}

/// `buffer` is the address of the arguments, unless they follow the format.
fn expand(call: &mut Call, mut buffer: Option<u64>) -> String {
    const DIGITS: &str = "0123456789";
    let format = string(call, call.raw_argument(0, Scalar::U64, 0).bits);
    let (mut rest, mut text, mut position) = (format.as_str(), String::new(), 0);
    while let Some((plain, after)) = rest.split_once('%') {
        text += plain;
        rest = after;
        let flags = take(&mut rest, "-+ #0");
        let width = take(&mut rest, DIGITS).parse::<u8>().unwrap_or(0).into();
        let has_precision = !take(&mut rest, ".").is_empty();
        let precision =
            has_precision.then(|| take(&mut rest, DIGITS).parse::<u8>().unwrap_or(0).into());
        take(&mut rest, "v");
        let lanes = take(&mut rest, DIGITS).parse().unwrap_or(1);
        let length = take(&mut rest, "hlz").replace('z', "l");
        let Some(letter) = rest.chars().next() else {
            break;
        };
        rest = &rest[letter.len_utf8()..];
        if letter == '%' {
            text.push('%');
            continue;
        }
        position += 1;
        let passed_size = match call.slots.arguments.get(position) {
            _ if buffer.is_some() => {
                if length.contains('l') || !"cdiouxX".contains(letter) {
                    8
                } else {
                    4
                }
            }
            Some(slot) => slot.size,
            None => break,
        };
        let lane_size = (passed_size / usize::next_power_of_two(lanes)).clamp(1, 8);
        let size = if length == "hh" {
            1
        } else if length == "h" {
            lane_size.min(2)
        } else {
            lane_size
        };
        let mut fields = Vec::new();
        for lane in 0..lanes.min(passed_size) {
            let bits = match &mut buffer {
                Some(next) => {
                    let at = next.next_multiple_of(passed_size as u64);
                    *next = at + passed_size as u64;
                    call.machine
                        .load(call.thread, Value::of(at), size, 1, call.site)
                        .bits
                }
                None => {
                    call.raw_argument(position, Scalar::unsigned(8 * size as u8), lane)
                        .bits
                }
            };
            let field = match letter {
                's' => string(call, bits)
                    .chars()
                    .take(precision.unwrap_or(usize::MAX))
                    .collect(),
                _ => number(letter, bits, 8 * size as u8, precision),
            };
            fields.push(pad(field, flags, width));
        }
        text += &fields.join(",");
    }
    text + rest
}

fn number(letter: char, bits: u64, width: u8, precision: Option<usize>) -> String {
    let (x, digits) = (
        float::decode(Scalar::float(width), bits),
        precision.unwrap_or(1),
    );
    let places = precision.unwrap_or(6);
    let text = match letter.to_ascii_lowercase() {
        'c' => return char::from(bits as u8).to_string(),
        'd' | 'i' => format!("{:0digits$}", Scalar::signed(width).integer(bits)),
        'u' => format!("{bits:0digits$}"),
        'o' => format!("{bits:0digits$o}"),
        'x' | 'p' => format!("{bits:0digits$x}"),
        _ if !x.is_finite() => x.to_string().to_lowercase(),
        'f' => format!("{x:.places$}"),
        'g' => {
            let places = places.max(1) - 1;
            let trimmed = |text: &str| {
                if text.contains('.') {
                    text.trim_end_matches('0').trim_end_matches('.')
                } else {
                    text
                }
                .to_owned()
            };
            match scientific(x, places) {
                (_, power) if (-4..=places as i32).contains(&power) => {
                    trimmed(&format!("{x:.*}", (places as i32 - power) as usize))
                }
                (mantissa, power) => format!("{}e{power:+03}", trimmed(&mantissa)),
            }
        }
        _ => {
            let (mantissa, power) = scientific(x, places);
            format!("{mantissa}e{power:+03}")
        }
    };
    if letter.is_uppercase() {
        text.to_uppercase()
    } else {
        text
    }
}

fn scientific(x: f64, places: usize) -> (String, i32) {
    let text = format!("{x:.places$e}");
    let (mantissa, power) = text
        .split_once('e')
        .expect("a finite number has an exponent");
    (
        mantissa.to_owned(),
        power.parse().expect("an exponent is a number"),
    )
}

fn pad(field: String, flags: &str, width: usize) -> String {
    let (sign, digits) = match field.strip_prefix('-') {
        Some(digits) => ("-", digits),
        None => (
            ["+", " "]
                .into_iter()
                .find(|flag| flags.contains(flag))
                .unwrap_or_default(),
            field.as_str(),
        ),
    };
    match format!("{sign}{digits}") {
        signed if flags.contains('-') => format!("{signed:width$}"),
        _ if flags.contains('0') => {
            format!("{sign}{digits:0>0$}", width.saturating_sub(sign.len()))
        }
        signed => format!("{signed:>width$}"),
    }
}
