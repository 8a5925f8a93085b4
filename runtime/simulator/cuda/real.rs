//! Arithmetic on floats that flushes, saturates, approximates, rounds in a direction, or is in
//! `bf16`.
//!
//! An approximate instruction is computed exactly, which is within the error that PTX documents for
//! it.

use super::rounding::{Exact, Format};
use super::{Opcode, pure};
use crate::builtins::{Action, alone};
use crate::float::{self, Rounding};
use crate::ptx::{Comparison, scalar};
use crate::value::{Scalar, Value};

/// The modifiers that the engine's own instructions understand.
const PLAIN_MODIFIERS: [&str; 5] = ["rn", "f16", "f16x2", "f32", "f64"];

/// Whether an instruction is one of floats, or a comparison, that the engine's own instructions
/// cannot do.
pub fn needs_builtin(opcode: &Opcode) -> bool {
    let is_plain = |word: &&str| PLAIN_MODIFIERS.contains(word);
    // `compare` serves integers too, so the type of a comparison does not matter here.
    if matches!(opcode.name, "set" | "setp") {
        let has_one_result = opcode.name == "setp" && opcode.counts.first() == Some(&1);
        return !(has_one_result && matches!(opcode.modifiers, [_, ty] if scalar(ty).is_some()));
    }
    let has_float = opcode
        .modifiers
        .iter()
        .any(|word| Format::named(word).is_some());
    let is_plain_form = match opcode.name {
        "add" | "sub" | "mul" | "div" | "fma" | "mad" | "neg" | "abs" | "sqrt" | "rcp" => {
            opcode.modifiers.iter().all(is_plain)
        }
        "min" | "max" => opcode.counts.len() == 3 && opcode.modifiers.iter().all(is_plain),
        "cvt" => matches!(
            opcode.modifiers,
            ["rn", "f32" | "f64" | "f16", "s32" | "u32" | "f32" | "f64"]
                | ["f32" | "f64", "f16" | "f32"]
                | ["rzi", "s32" | "u32", "f32"]
        ),
        _ => false,
    };
    has_float && !is_plain_form
}

/// What an instruction's modifiers do to its operands and its result.
#[derive(Clone, Copy)]
struct Modifiers {
    rounding: Rounding,
    /// Whether subnormal operands and results become zero, as `.ftz` asks.
    flushes: bool,
    /// Whether the result is clamped between 0 and 1, as `.sat` asks.
    saturates: bool,
    /// Whether a negative result becomes zero, as `.relu` asks.
    rectifies: bool,
}

impl Modifiers {
    fn of(opcode: &Opcode) -> Self {
        let modes = [
            (["rz", "rzi"], Rounding::Zero),
            (["rp", "rpi"], Rounding::Up),
            (["rm", "rmi"], Rounding::Down),
        ];
        Self {
            rounding: modes
                .iter()
                .find(|(names, _)| opcode.has_any(names))
                .map_or(Rounding::Nearest, |&(_, mode)| mode),
            flushes: opcode.has("ftz"),
            saturates: opcode.has("sat"),
            rectifies: opcode.has("relu"),
        }
    }

    fn read(self, format: Format, bits: u64) -> f64 {
        if self.flushes {
            format.flushed(format.decode(bits))
        } else {
            format.decode(bits)
        }
    }

    fn write(self, format: Format, exact: Exact) -> u64 {
        // A GPU flushes a result that is still subnormal when rounded to the format's full
        // precision. Doubling one that is just below the normal range gives it that precision.
        let doubled = Exact {
            nearest: 2.0 * exact.nearest,
            ..exact
        };
        let is_flushed =
            self.flushes && format.flushed(format.round(doubled, self.rounding) / 2.0) == 0.0;
        let x = match format.round(exact, self.rounding) {
            x if is_flushed && !self.saturates && !self.rectifies => 0f64.copysign(x),
            _ if is_flushed => 0.0,
            x if self.saturates => {
                if x > 0.0 {
                    x.min(1.0)
                } else {
                    0.0
                }
            }
            x if self.rectifies && x <= 0.0 => 0.0,
            x => x,
        };
        format.encode(x)
    }
}

pub fn find(opcode: &Opcode) -> Option<Action> {
    match opcode.name {
        "set" | "setp" => return compare(opcode),
        "cvt" => return convert(opcode),
        _ if opcode.has_any(&["xorsign", "oob"]) => return None,
        _ => {}
    }
    let (format, lanes) = opcode
        .modifiers
        .last()
        .and_then(|word| Format::named(word))?;
    let (modifiers, width) = (Modifiers::of(opcode), format.width());
    let types = vec![
        Scalar::unsigned(width.checked_mul(lanes as u8).filter(|&bits| bits <= 64)?);
        opcode.counts.len().checked_sub(1)?
    ];
    if opcode.name == "testp" {
        return classify(opcode, format, types);
    }
    let operation = operation(opcode)?;
    // A sum of opposites is -0 only when it is rounded down.
    let negates_zero = modifiers.rounding == Rounding::Down
        && matches!(opcode.name, "add" | "sub" | "fma" | "mad");
    let is_fused = matches!(opcode.name, "fma" | "mad");
    pure(types, move |bits| {
        let lane = |lane: usize| {
            let shift = lane * usize::from(width);
            let [a, b, c] =
                [0, 1, 2].map(|position| modifiers.read(format, bits[position] >> shift));
            let mut exact = operation([a, b, c]);
            if negates_zero && exact.nearest == 0.0 && exact.error == 0.0 {
                exact.nearest = -operation([-a, if is_fused { b } else { -b }, -c]).nearest;
            }
            modifiers.write(format, exact) << shift
        };
        (0..lanes).map(lane).sum()
    })
}

/// `testp`, which asks for the class of a number. PTX counts zero as normal.
fn classify(opcode: &Opcode, format: Format, types: Vec<Scalar>) -> Option<Action> {
    let holds: fn(Format, f64) -> bool = match *opcode.modifiers.first()? {
        "finite" => |_, x| x.is_finite(),
        "infinite" => |_, x| x.is_infinite(),
        "number" => |_, x| !x.is_nan(),
        "notanumber" => |_, x| x.is_nan(),
        "normal" => |format, x| x.is_finite() && format.flushed(x) == x,
        "subnormal" => |format, x| !x.is_nan() && format.flushed(x) != x,
        _ => return None,
    };
    pure(types, move |bits| {
        holds(format, format.decode(bits[0])).into()
    })
}

fn operation(opcode: &Opcode) -> Option<fn([f64; 3]) -> Exact> {
    Some(match opcode.name {
        "add" => |[a, b, _]| Exact::sum(a, b),
        "sub" => |[a, b, _]| Exact::sum(a, -b),
        "mul" => |[a, b, _]| Exact::product(a, b),
        "fma" | "mad" => |[a, b, c]| Exact::multiply_add(a, b, c),
        // `div.approx` multiplies by a reciprocal, which is flushed to zero for a huge divisor.
        "div" if opcode.has("approx") => |[a, b, _]| {
            if b.abs() > 2f64.powi(126) {
                (a * 0f64.copysign(b)).into()
            } else {
                Exact::quotient(a, b)
            }
        },
        "div" => |[a, b, _]| Exact::quotient(a, b),
        "rcp" => |[a, ..]| Exact::quotient(1.0, a),
        "sqrt" => |[a, ..]| Exact::root(a),
        "rsqrt" => |[a, ..]| (1.0 / a.sqrt()).into(),
        "ex2" => |[a, ..]| a.exp2().into(),
        "lg2" => |[a, ..]| a.log2().into(),
        "sin" => |[a, ..]| a.sin().into(),
        "cos" => |[a, ..]| a.cos().into(),
        "tanh" => |[a, ..]| a.tanh().into(),
        "neg" => |[a, ..]| (-a).into(),
        "abs" => |[a, ..]| a.abs().into(),
        "copysign" => |[a, b, _]| b.copysign(a).into(),
        "min" | "max" if opcode.counts.len() != 3 => return None,
        "min" if opcode.has("NaN") => |[a, b, _]| propagating_nan(float::min, a, b),
        "max" if opcode.has("NaN") => |[a, b, _]| propagating_nan(float::max, a, b),
        "min" => |[a, b, _]| float::min(a, b).into(),
        "max" => |[a, b, _]| float::max(a, b).into(),
        _ => return None,
    })
}

fn propagating_nan(choose: fn(f64, f64) -> f64, a: f64, b: f64) -> Exact {
    let has_nan = a.is_nan() || b.is_nan();
    Exact::from(if has_nan { f64::NAN } else { choose(a, b) })
}

/// A type that is converted or compared.
#[derive(Clone, Copy)]
enum Type {
    /// A format, and how many of it one register holds.
    Float(Format, usize),
    Integer(Scalar),
}

impl Type {
    fn all_of(opcode: &Opcode) -> Vec<Self> {
        let named = |word: &&str| {
            Format::named(word)
                .map(|(format, lanes)| Self::Float(format, lanes))
                .or(scalar(word).map(Self::Integer))
        };
        opcode.modifiers.iter().filter_map(named).collect()
    }

    fn register(self) -> Scalar {
        match self {
            Self::Float(format, lanes) => format.register(lanes),
            Self::Integer(scalar) => scalar,
        }
    }
}

fn convert(opcode: &Opcode) -> Option<Action> {
    let [to, from] = Type::all_of(opcode)
        .try_into()
        .ok()
        .filter(|_| !opcode.has_any(&["satfinite", "rs"]))?;
    let modifiers = Modifiers::of(opcode);
    let (is_integral, rounds_away) = (
        opcode.has_any(&["rni", "rzi", "rpi", "rmi"]),
        opcode.has("rna"),
    );
    // In a conversion, `.ftz` applies only to the side that is an `f32`.
    let modifiers_for = move |format| Modifiers {
        flushes: modifiers.flushes && format == Format::Single,
        ..modifiers
    };
    let count = opcode
        .counts
        .len()
        .checked_sub(1)
        .filter(|count| (1..=2).contains(count))?;
    let one = move |bits: u64| {
        let exact = match from {
            Type::Float(format, _) if is_integral => modifiers
                .rounding
                .to_integer(modifiers_for(format).read(format, bits))
                .into(),
            // The sign of the error breaks a tie away from zero.
            Type::Float(format, _) if rounds_away && format.decode(bits).is_normal() => Exact {
                nearest: format.decode(bits),
                error: format.decode(bits),
            },
            Type::Float(format, _) => modifiers_for(format).read(format, bits).into(),
            Type::Integer(scalar) => {
                let number = scalar.integer(bits);
                Exact {
                    nearest: number as f64,
                    error: (number - number as f64 as i128) as f64,
                }
            }
        };
        match to {
            Type::Float(format, _) => modifiers_for(format).write(format, exact),
            // NaN becomes the sign bit alone where either type has 64 bits, and otherwise zero.
            Type::Integer(scalar) if exact.nearest.is_nan() => {
                u64::from(scalar.width == 64 || from.register().width == 64) << (scalar.width - 1)
            }
            Type::Integer(scalar) => scalar.saturate(exact.nearest as i128) as u64,
        }
    };
    // Of two operands, the first goes into the upper half.
    pure(vec![from.register(); count], move |bits| {
        bits[..count]
            .iter()
            .fold(0, |packed, &bits| packed << 16 | one(bits))
    })
}

/// `set`, and the forms of `setp` that flush, combine, or have two results.
fn compare(opcode: &Opcode) -> Option<Action> {
    let comparison = Comparison::named(opcode.modifiers.first()?)?;
    let types = Type::all_of(opcode);
    let (from, to) = (*types.last()?, (opcode.name == "set").then_some(types[0]));
    let modifiers = Modifiers::of(opcode);
    type Combine = fn(bool, bool) -> bool;
    let operators: [(&str, Combine); 3] = [
        ("and", |a, b| a & b),
        ("or", |a, b| a | b),
        ("xor", |a, b| a ^ b),
    ];
    let combine = operators
        .into_iter()
        .find(|(name, _)| opcode.has(name))
        .map(|(_, combine)| combine);
    alone(move |call| {
        let [a, b] = [0, 1].map(|position| call.operand(position, from.register()));
        let other = combine.map_or(Value::default(), |_| call.operand(2, Scalar::PREDICATE));
        let outcomes = match from {
            Type::Integer(ty) => [true, false].map(|wanted| {
                comparison.holds(Some(ty.integer(a.bits).cmp(&ty.integer(b.bits)))) == wanted
            }),
            Type::Float(format, lanes) => {
                let holds = |shift: u8| {
                    comparison.holds(
                        modifiers
                            .read(format, a.bits >> shift)
                            .partial_cmp(&modifiers.read(format, b.bits >> shift)),
                    )
                };
                [holds(0), if lanes == 2 { holds(16) } else { !holds(0) }]
            }
        };
        let outcomes = outcomes.map(|outcome| {
            u64::from(combine.map_or(outcome, |combine| combine(outcome, other.bits != 0)))
        });
        let truth = match to {
            Some(Type::Float(format, _)) => format.encode(1.0),
            _ => u64::MAX,
        };
        let results = match (to, from) {
            (None, _) => outcomes,
            (_, Type::Float(_, 2)) => [(truth & 0xffff) * (outcomes[0] | outcomes[1] << 16), 0],
            _ => [truth * outcomes[0], 0],
        };
        for (position, bits) in results.into_iter().enumerate() {
            call.set_result(
                position,
                Value::of(bits)
                    .depending_on(other)
                    .depending_on(b)
                    .depending_on(a),
            );
        }
    })
}
