//! `convert_*`, and the loads and stores of vectors and of halves.

use super::mangling::Type;
use super::{Action, Call, alone, by_lane};
use crate::float::{self, Rounding};
use crate::value::{Scalar, Value};

/// Splits `float4_sat_rte` into `float`, the lanes, the rounding, and whether it saturates.
fn split(name: &str) -> (&str, usize, Option<Rounding>, bool) {
    let (stem, suffixes) = name.split_once('_').unwrap_or((name, ""));
    let word = stem.trim_end_matches(|c: char| c.is_ascii_digit());
    let modes = [
        ("rte", Rounding::Nearest),
        ("rtz", Rounding::Zero),
        ("rtp", Rounding::Up),
        ("rtn", Rounding::Down),
    ];
    let rounding = modes
        .iter()
        .find(|(suffix, _)| suffixes.ends_with(suffix))
        .map(|&(_, mode)| mode);
    (
        word,
        stem[word.len()..].parse().unwrap_or(1),
        rounding,
        suffixes.starts_with("sat"),
    )
}

pub fn find(name: &str, params: &[Type]) -> Option<Action> {
    if let Some(target) = name.strip_prefix("convert_") {
        return conversion(target, params.first()?.scalar);
    }
    // The name is `vload4`, `vstorea_half4_rte` or the like. The `a` pads three lanes to four.
    let (verb, rest) = name.split_at(name.find("_half").unwrap_or(0));
    let (word, lanes, rounding, _) = split(rest.trim_start_matches('_'));
    let is_half = word == "half";
    let verb = if is_half { verb } else { word };
    let stride = if verb.ends_with('a') {
        lanes.next_power_of_two()
    } else {
        lanes
    } as u64;
    let index = move |call: &Call, offset, lane: usize| {
        let offset = call.argument(offset, 0);
        Value {
            bits: offset.bits.wrapping_mul(stride).wrapping_add(lane as u64),
            ..offset
        }
    };
    let convert = move |value: Value, from, to| match is_half {
        true => Value::of(float::convert(
            value.bits,
            from,
            to,
            rounding.unwrap_or(Rounding::Nearest),
            false,
        ))
        .depending_on(value),
        false => value,
    };
    match (verb, params) {
        ("vload" | "vloada", &[_, pointer]) => alone(move |call| {
            let result = Type::of(if is_half { Scalar::F32 } else { pointer.scalar }, lanes);
            for lane in 0..lanes {
                let value = call.load(1, index(call, 0, lane));
                call.set(result, lane, convert(value, pointer.scalar, result.scalar));
            }
        }),
        ("vstore" | "vstorea", &[data, _, pointer]) => alone(move |call| {
            for lane in 0..lanes {
                call.store(
                    2,
                    index(call, 1, lane),
                    convert(call.argument(0, lane), data.scalar, pointer.scalar),
                );
            }
        }),
        _ => None,
    }
}

fn conversion(target: &str, from: Scalar) -> Option<Action> {
    let (word, lanes, rounding, saturates) = split(target);
    let integer = if word.starts_with('u') {
        Scalar::unsigned
    } else {
        Scalar::signed
    };
    let to = match word.trim_start_matches('u') {
        "char" => integer(8),
        "short" => integer(16),
        "int" => integer(32),
        "long" => integer(64),
        "half" => Scalar::F16,
        "float" => Scalar::F32,
        "double" => Scalar::float(64),
        _ => return None,
    };
    let rounding = rounding.unwrap_or(if to.is_float() {
        Rounding::Nearest
    } else {
        Rounding::Zero
    });
    // A float outside an integer's range has no defined result. A GPU saturates to 32 or 64 bits,
    // so those widths do too. A narrower one keeps the low bits.
    let saturates = saturates || (from.is_float() && to.width >= 32);
    by_lane(Type::of(to, lanes), move |call, lane| {
        float::convert(call.argument(0, lane).bits, from, to, rounding, saturates)
    })
}
