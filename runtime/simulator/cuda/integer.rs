//! Arithmetic on integers with carries, saturation and packed bytes, and the rarer operations on
//! bits.

use super::{Opcode, pure};
use crate::builtins::{Action, alone};
use crate::value::{Class, Scalar, Value};

/// The instructions that the engine has in their plain forms.
const PLAIN_INSTRUCTIONS: [&str; 22] = [
    "add", "sub", "mul", "mad", "div", "rem", "min", "max", "abs", "neg", "and", "or", "xor",
    "not", "shl", "shr", "shf", "bfe", "prmt", "popc", "clz", "cvt",
];

/// Whether an instruction is one of integers that the engine's own instructions cannot do.
pub fn needs_builtin(opcode: &Opcode) -> bool {
    let is_packed = opcode
        .modifiers
        .iter()
        .any(|word| word.ends_with("16x2") && *word != "f16x2");
    let has_float = opcode.scalars().iter().any(|ty| ty.is_float()) || opcode.has("f16x2");
    let is_plain_form = PLAIN_INSTRUCTIONS.contains(&opcode.name)
        && !opcode.has_any(&["cc", "sat", "clamp", "relu", "pack"])
        && !is_packed;
    !has_float
        && opcode.name != "setp"
        && (!is_plain_form || (opcode.name == "mad" && opcode.has("hi")))
}

pub fn find(opcode: &Opcode) -> Option<Action> {
    let types = opcode.scalars();
    let (first, ty) = (
        *types.first()?,
        *types
            .last()
            .filter(|_| !opcode.has_any(&["relu", "pack"]))?,
    );
    let (is_high, is_clamped, saturates) =
        (opcode.has("hi"), opcode.has("clamp"), opcode.has("sat"));
    let count = opcode.counts.len().checked_sub(1)?;
    // In most instructions, every operand has the type that is named last.
    let uniform = vec![ty; count];
    let width = u64::from(ty.width);
    // A shift or a width is clamped to 32 under `.clamp`, and otherwise wraps.
    let amount = move |bits: u64| {
        if is_clamped {
            (bits & 0xffff_ffff).min(32)
        } else {
            bits & 31
        }
    };
    match opcode.name {
        "add" | "sub" | "mad" | "addc" | "subc" | "madc" if !saturates => with_carry(opcode, ty),
        "add" => pure(uniform, move |x| {
            ty.saturate(ty.integer(x[0]) + ty.integer(x[1])) as u64
        }),
        "sub" => pure(uniform, move |x| {
            ty.saturate(ty.integer(x[0]) - ty.integer(x[1])) as u64
        }),
        "cvt" => pure(uniform, move |x| first.saturate(ty.integer(x[0])) as u64),
        "mul24" | "mad24" if !saturates => {
            let narrow = Scalar { width: 24, ..ty };
            pure(uniform, move |x| {
                ((narrow.integer(x[0]) * narrow.integer(x[1])) >> if is_high { 16 } else { 0 })
                    .wrapping_add(x[2].into()) as u64
            })
        }
        "sad" => pure(uniform, move |x| {
            x[2].wrapping_add(ty.integer(x[0]).abs_diff(ty.integer(x[1])) as u64)
        }),
        "dp4a" | "dp2a" => {
            let (lanes, skipped) = if opcode.name == "dp4a" {
                (4, 0)
            } else {
                (2, if is_high { 2 } else { 0 })
            };
            let (left, right) = (
                Scalar {
                    width: 32 / lanes,
                    ..first
                },
                Scalar { width: 8, ..ty },
            );
            let term = move |x: &[u64], lane: u8| {
                left.integer(x[0] >> (lane * left.width))
                    * right.integer(x[1] >> (8 * (lane + skipped)))
            };
            pure(uniform, move |x| {
                (0..lanes)
                    .map(|lane| term(x, lane))
                    .sum::<i128>()
                    .wrapping_add(x[2].into()) as u64
            })
        }
        "brev" => alone(move |call| {
            call.set_result(
                0,
                call.operand(0, ty)
                    .rearranged(|bits| bits.reverse_bits() >> (64 - width)),
            )
        }),
        "cnot" => pure(uniform, |x| (x[0] == 0).into()),
        "bfind" => {
            let counts_shift = opcode.has("shiftamt");
            pure(uniform, move |x| {
                let magnitude = if ty.integer(x[0]) < 0 { !x[0] } else { x[0] };
                magnitude.checked_ilog2().map_or(u64::MAX, |bit| {
                    if counts_shift {
                        width - 1 - u64::from(bit)
                    } else {
                        bit.into()
                    }
                })
            })
        }
        "bmsk" => pure(uniform, move |x| ((1 << amount(x[1])) - 1) << amount(x[0])),
        "szext" => pure(vec![ty, Scalar::U32], move |x| match amount(x[1]) {
            0 => 0,
            bits => Scalar {
                width: bits as u8,
                ..ty
            }
            .extend(x[0]),
        }),
        "shf" => {
            let is_left = opcode.has("l");
            pure(uniform, move |x| {
                if is_left {
                    (x[1] << 32 | x[0]) << amount(x[2]) >> 32
                } else {
                    (x[1] << 32 | x[0]) >> amount(x[2])
                }
            })
        }
        "bfi" => alone(move |call| {
            let [position, len] = [2, 3].map(|at| call.operand(at, Scalar::unsigned(8)));
            let mask =
                (!u64::MAX.unbounded_shl(len.bits as u32)).unbounded_shl(position.bits as u32);
            let insert = |field: u64, whole: u64| {
                whole & !mask | field.unbounded_shl(position.bits as u32) & mask
            };
            call.set_result(
                0,
                call.operand(0, ty)
                    .merged(call.operand(1, ty), insert)
                    .depending_on(position)
                    .depending_on(len),
            );
        }),
        "lop3" if opcode.counts[0] == 1 && count == 4 => pure(uniform, |x| {
            let minterm = |row: u64| {
                (0..3).fold(u64::MAX, |term, input| {
                    term & if row >> (2 - input) & 1 == 1 {
                        x[input]
                    } else {
                        !x[input]
                    }
                })
            };
            (0..8)
                .filter(|row| x[3] >> row & 1 == 1)
                .map(minterm)
                .fold(0, |sum, term| sum | term)
        }),
        "slct" if ty.class == Class::Signed => pure(vec![first, first, ty], |x| {
            x[usize::from((x[2] as i64) < 0)]
        }),
        _ => None,
    }
}

/// An addition, a subtraction or a multiply-add. The carry flag is its second result, and for
/// `addc`, `subc` and `madc` also its last operand.
fn with_carry(opcode: &Opcode, ty: Scalar) -> Option<Action> {
    let (subtracts, multiplies) = (
        opcode.name.starts_with("sub"),
        opcode.name.starts_with("mad"),
    );
    let (is_high, takes_carry, unsigned) = (
        opcode.has("hi"),
        opcode.takes_carry(),
        Scalar::unsigned(ty.width),
    );
    alone(move |call| {
        let [a, b, c] = [0, 1, 2].map(|position| call.operand(position, ty));
        let carry = if takes_carry {
            call.operand(2 + usize::from(multiplies), Scalar::PREDICATE)
        } else {
            Value::default()
        };
        let inputs = carry
            .depending_on(a)
            .depending_on(b)
            .depending_on(if multiplies { c } else { a });
        let product = ty.integer(a.bits).wrapping_mul(ty.integer(b.bits))
            >> if is_high { ty.width } else { 0 };
        let (left, right) = if multiplies {
            (product as u64, c.bits)
        } else {
            (a.bits, b.bits)
        };
        let right = unsigned.integer(right) + i128::from(carry.bits);
        let result = unsigned.integer(left) + if subtracts { -right } else { right };
        call.set_result(0, Value::of(result as u64).depending_on(inputs));
        call.set_result(
            1,
            Value::of((result >> ty.width != 0).into()).depending_on(inputs),
        );
    })
}
