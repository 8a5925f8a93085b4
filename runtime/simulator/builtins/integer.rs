//! The built-ins of integers.

use super::mangling::Type;
use super::{Action, by_lane};
use crate::value::{Class, Scalar};
use std::array;

/// The high half of a product. That of two `ulong`s may wrap here, which leaves its bits as they
/// are.
fn high_product(ty: Scalar, a: i128, b: i128) -> i128 {
    a.wrapping_mul(b) >> ty.width
}

pub fn find(name: &str, params: &[Type]) -> Option<Action> {
    let mut result = *params.first().filter(|first| !first.scalar.is_float())?;
    let ty = result.scalar;
    let compute: fn(Scalar, [i128; 3]) -> i128 = match name {
        "mul24" | "mad24" => return narrow_product(result),
        "abs" => |_, [a, ..]| a.abs(),
        "abs_diff" => |_, [a, b, _]| (a - b).abs(),
        "add_sat" => |ty, [a, b, _]| ty.saturate(a + b),
        "sub_sat" => |ty, [a, b, _]| ty.saturate(a - b),
        "mad_sat" => |ty, [a, b, c]| ty.saturate(a.saturating_mul(b).saturating_add(c)),
        "hadd" => |_, [a, b, _]| (a + b) >> 1,
        "rhadd" => |_, [a, b, _]| (a + b + 1) >> 1,
        "min" => |_, [a, b, _]| a.min(b),
        "max" => |_, [a, b, _]| a.max(b),
        "clamp" => |_, [a, low, high]| a.max(low).min(high),
        "mul_hi" => |ty, [a, b, _]| high_product(ty, a, b),
        "mad_hi" => |ty, [a, b, c]| high_product(ty, a, b) + c,
        "popcount" => |ty, [a, ..]| (a << (128 - ty.width)).count_ones().into(),
        "clz" => |ty, [a, ..]| {
            (a << (128 - ty.width))
                .leading_zeros()
                .min(ty.width.into())
                .into()
        },
        "ctz" => |ty, [a, ..]| a.trailing_zeros().min(ty.width.into()).into(),
        "rotate" => |ty, [a, count, _]| {
            let (bits, width) = (
                Scalar::unsigned(ty.width).integer(a as u64),
                i128::from(ty.width),
            );
            bits << count.rem_euclid(width) | bits >> (width - count.rem_euclid(width))
        },
        "upsample" => |ty, [high, low, _]| high << ty.width | low,
        _ => return None,
    };
    match name {
        "abs" | "abs_diff" => result.scalar.class = Class::Unsigned,
        "upsample" => result.scalar.width = ty.width.min(32) * 2,
        _ => {}
    }
    let count = params.len();
    by_lane(result, move |call, lane| {
        compute(
            ty,
            array::from_fn(|position| {
                if position < count {
                    call.integer(position, lane)
                } else {
                    0
                }
            }),
        ) as u64
    })
}

/// A GPU multiplies only the low 24 bits of each operand.
fn narrow_product(result: Type) -> Option<Action> {
    by_lane(result, move |call, lane| {
        let wide = [0, 1].map(|position| call.argument(position, lane).bits);
        let narrow = wide.map(|bits| {
            Scalar {
                width: 24,
                ..result.scalar
            }
            .extend(bits)
        });
        call.machine.dependence.on_wide_mul24 |= narrow != wide;
        let [a, b] = if call.machine.launch.behaviour.has_wide_mul24 {
            wide
        } else {
            narrow
        };
        let addend = if call.params.len() > 2 {
            call.argument(2, lane).bits
        } else {
            0
        };
        a.wrapping_mul(b).wrapping_add(addend)
    })
}
