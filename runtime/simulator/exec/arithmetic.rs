//! What each operation computes, and which bits of its result are undefined.

use crate::float::{self, Rounding};
use crate::launch::Behaviour;
use crate::ptx::{Comparison, FloatOp, IntegerOp};
use crate::value::{Class, Scalar, Site, Value};

#[inline]
pub fn integer(op: IntegerOp, ty: Scalar, [a, raw_b, c]: [Value; 3], site: Site) -> Value {
    let (a, b) = (a.read_as(ty), raw_b.read_as(ty));
    let either = a.undefined | b.undefined;
    let with = |bits, undefined| Value {
        bits,
        undefined,
        origin: a.origin_with(b),
    };
    // A carry takes an undefined bit upwards, and never downwards.
    let carried = |bits| with(bits, either | either.wrapping_neg());
    let mixed = |bits| Value::of(bits).depending_on(b).depending_on(a);
    let number = |value: Value| ty.integer(value.bits);
    let count = raw_b.read_as(Scalar::U32);
    match op {
        IntegerOp::Add => carried(a.bits.wrapping_add(b.bits)),
        IntegerOp::Subtract => carried(a.bits.wrapping_sub(b.bits)),
        IntegerOp::Multiply if a.bits | a.undefined == 0 || b.bits | b.undefined == 0 => {
            Value::of(0)
        }
        IntegerOp::Multiply => carried(a.bits.wrapping_mul(b.bits)),
        IntegerOp::MultiplyHigh => mixed((number(a).wrapping_mul(number(b)) >> ty.width) as u64),
        // OpenCL leaves the result unspecified, and the kernel may go on.
        IntegerOp::Divide | IntegerOp::Remainder if b.bits == 0 => Value::undefined(site),
        IntegerOp::Divide if ty.class == Class::Signed => {
            mixed((a.bits as i64).wrapping_div(b.bits as i64) as u64)
        }
        IntegerOp::Divide => mixed(a.bits / b.bits),
        IntegerOp::Remainder if ty.class == Class::Signed => {
            mixed((a.bits as i64).wrapping_rem(b.bits as i64) as u64)
        }
        IntegerOp::Remainder => mixed(a.bits % b.bits),
        IntegerOp::Min => mixed(number(a).min(number(b)) as u64),
        IntegerOp::Max => mixed(number(a).max(number(b)) as u64),
        IntegerOp::Abs => Value::of(number(a).unsigned_abs() as u64).depending_on(a),
        IntegerOp::And => with(
            a.bits & b.bits,
            either & (a.bits | a.undefined) & (b.bits | b.undefined),
        ),
        IntegerOp::Or => with(
            a.bits | b.bits,
            either & (!a.bits | a.undefined) & (!b.bits | b.undefined),
        ),
        IntegerOp::Xor => with(a.bits ^ b.bits, either),
        IntegerOp::ShiftLeft => a
            .rearranged(|bits| bits.unbounded_shl(count.bits as u32))
            .depending_on(count),
        IntegerOp::ShiftRight => a
            .rearranged(|bits| shift_right(ty, bits, count.bits as u32))
            .depending_on(count),
        IntegerOp::CountOnes => Value::of(a.bits.count_ones().into()).depending_on(a),
        IntegerOp::LeadingZeros => {
            Value::of(u64::from(a.bits.leading_zeros()) + u64::from(ty.width) - 64).depending_on(a)
        }
        _ => rearrangement(op, ty, [a, b, c.read_as(Scalar::U32)]),
    }
}

fn shift_right(ty: Scalar, bits: u64, count: u32) -> u64 {
    match ty.class {
        Class::Signed => (bits as i64).unbounded_shr(count) as u64,
        _ => bits.unbounded_shr(count),
    }
}

/// The operations that only move bits, as their last operand says.
fn rearrangement(op: IntegerOp, ty: Scalar, [a, b, control]: [Value; 3]) -> Value {
    let how = control.bits as u32;
    let moved = match op {
        IntegerOp::FunnelLeft => a.merged(b, |low, high| (high << 32 | low) << (how & 31) >> 32),
        IntegerOp::FunnelRight => a.merged(b, |low, high| (high << 32 | low) >> (how & 31)),
        IntegerOp::Extract if how & 0xff == 0 => Value::of(0),
        IntegerOp::Extract => {
            let field = Scalar {
                width: (how as u8).min(ty.width),
                ..ty
            };
            a.rearranged(|bits| field.extend(shift_right(ty, bits, b.bits as u32 & 0xff)))
                .depending_on(b)
        }
        IntegerOp::Insert => {
            let mask = (!u64::MAX.unbounded_shl(how >> 8)).unbounded_shl(how & 0xff);
            a.merged(b, |field, whole| {
                whole & !mask | field.unbounded_shl(how & 0xff) & mask
            })
        }
        IntegerOp::Permute => a.merged(b, |low, high| {
            let bytes = (high << 32 | low).to_le_bytes();
            let pick = |lane: u32| {
                let selector = how >> (4 * lane);
                let byte = bytes[selector as usize & 7];
                u64::from(if selector & 8 == 0 {
                    byte
                } else {
                    (byte as i8 >> 7) as u8
                }) << (8 * lane)
            };
            (0..4).map(pick).sum()
        }),
        _ => unreachable!("`integer` computes the others"),
    };
    moved.depending_on(control)
}

/// An operation on floats of any width, computed in `f64`. That has more than twice the digits of
/// the narrower types, so rounding twice gives the same as rounding once.
#[inline]
pub fn float(op: FloatOp, ty: Scalar, operands: [Value; 3], behaviour: &Behaviour) -> Value {
    let [a, b, c] = operands.map(|operand| operand.read_as(ty));
    let [x, y, z] = [a, b, c].map(|operand| float::decode(ty, operand.bits));
    let result = match op {
        FloatOp::Add => x + y,
        FloatOp::Subtract => x - y,
        FloatOp::Multiply => x * y,
        FloatOp::Divide if behaviour.has_inexact_division && ty == Scalar::F32 => {
            divide_inexactly(x, y)
        }
        FloatOp::Divide => x / y,
        FloatOp::MultiplyAdd => float::multiply_add(ty, [x, y, z], behaviour.fuses),
        FloatOp::Negate => {
            return Value {
                bits: a.bits ^ float::sign_bit(ty),
                ..a
            };
        }
        FloatOp::Abs => {
            return Value {
                bits: a.bits & !float::sign_bit(ty),
                ..a
            };
        }
        FloatOp::Min => float::min(x, y),
        FloatOp::Max => float::max(x, y),
        FloatOp::Sqrt => x.sqrt(),
        FloatOp::Round(rounding) => rounding.to_integer(x),
    };
    Value::of(float::encode(ty, result))
        .depending_on(c)
        .depending_on(b)
        .depending_on(a)
}

/// A GPU multiplies by a reciprocal. Rounding that either way keeps within the 2.5 ULP that OpenCL
/// allows. The operands pick the way, so that both `floor` and `ceil` meet an error.
fn divide_inexactly(x: f64, y: f64) -> f64 {
    let is_odd = (x.to_bits() ^ y.to_bits()).count_ones() % 2 == 1;
    let rounding = if is_odd { Rounding::Up } else { Rounding::Down };
    let bits = float::convert(
        (1.0 / y).to_bits(),
        Scalar::float(64),
        Scalar::F32,
        rounding,
        false,
    );
    let reciprocal = f32::from_bits(bits as u32);
    let is_usable =
        reciprocal.is_normal() && (y as f32).is_normal() && ((2.0 * x / y) as f32).is_normal();
    if is_usable {
        x * f64::from(reciprocal)
    } else {
        x / y
    }
}

/// An operation on both lanes of an `f16x2`.
pub fn half_pair(op: FloatOp, operands: [Value; 3], behaviour: &Behaviour) -> Value {
    let [low, high] = [0, 16].map(|shift| {
        float(
            op,
            Scalar::F16,
            operands.map(|pair| pair.rearranged(|bits| bits >> shift)),
            behaviour,
        )
    });
    low.merged(high, |low, high| low & 0xffff | high << 16)
}

#[inline]
pub fn compare(comparison: Comparison, ty: Scalar, a: Value, b: Value) -> Value {
    let (a, b) = (a.read_as(ty), b.read_as(ty));
    let ordering = match ty.class {
        Class::Signed => Some((a.bits as i64).cmp(&(b.bits as i64))),
        Class::Unsigned => Some(a.bits.cmp(&b.bits)),
        Class::Float => float::decode(ty, a.bits).partial_cmp(&float::decode(ty, b.bits)),
    };
    let result = Value::of(comparison.holds(ordering).into());
    // Two integers that differ in a defined bit are unequal, whatever their other bits are.
    let surely_differ = (a.bits ^ b.bits) & !(a.undefined | b.undefined) != 0;
    if surely_differ && !ty.is_float() && comparison.less == comparison.greater {
        return result;
    }
    result.depending_on(b).depending_on(a)
}

#[inline]
pub fn convert(value: Value, from: Scalar, to: Scalar, rounding: Rounding) -> Value {
    let value = value.read_as(from);
    if !from.is_float() && !to.is_float() {
        return value.read_as(to);
    }
    Value::of(float::convert(value.bits, from, to, rounding, true)).depending_on(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn undefined_bits_spread_only_as_far_as_they_can_matter() {
        let high_half = Value {
            undefined: 0xffff_0000,
            ..Value::of(7)
        };
        let undefined = |op, other| {
            let operands = [high_half, Value::of(other), Value::default()];
            integer(op, Scalar::U32, operands, Site::default())
                .read_as(Scalar::U32)
                .undefined
        };
        assert_eq!(undefined(IntegerOp::And, 0xffff), 0);
        assert_eq!(undefined(IntegerOp::Or, 0xff00_0000), 0x00ff_0000);
        assert_eq!(undefined(IntegerOp::Add, 1), 0xffff_0000);
        assert_eq!(undefined(IntegerOp::ShiftLeft, 16), 0);
        assert_eq!(undefined(IntegerOp::Multiply, 0), 0);
        assert_eq!(undefined(IntegerOp::Divide, 3), 0xffff_ffff);
    }
}
