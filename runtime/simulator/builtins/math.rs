//! The mathematical and common built-ins. Each is computed in `f64` and then rounded.

use super::mangling::{Role, Type};
use super::{Action, Call, by_lane};
use crate::float;
use crate::value::{Scalar, Value};
use std::array;
use std::f64::consts::PI;

// The standard library links the C library's mathematics. It lacks these functions, or computes
// them less accurately.
// SAFETY: The signatures are C99's, and each function takes only numbers and accepts any.
unsafe extern "C" {
    safe fn erf(x: f64) -> f64;
    safe fn erfc(x: f64) -> f64;
    safe fn tgamma(x: f64) -> f64;
    safe fn lgamma(x: f64) -> f64;
    safe fn asinh(x: f64) -> f64;
    safe fn acosh(x: f64) -> f64;
    safe fn atanh(x: f64) -> f64;
    safe fn logb(x: f64) -> f64;
    safe fn remainder(x: f64, y: f64) -> f64;
    safe fn ldexp(x: f64, exponent: i32) -> f64;
}

/// The bits that `half_*` and `native_*` may get wrong. Dropping them stays well within the 8192
/// ULP that `half_*` is allowed.
const FAST_MATH_ERROR: u64 = 0xfff;

type Function = fn([f64; 3]) -> f64;

/// The functions that a device need not round correctly.
fn approximate(name: &str) -> Option<Function> {
    Some(match name {
        "acos" => |[x, ..]| x.acos(),
        "asin" => |[x, ..]| x.asin(),
        "atan" => |[x, ..]| x.atan(),
        "atan2" => |[y, x, _]| y.atan2(x),
        "acospi" => |[x, ..]| x.acos() / PI,
        "asinpi" => |[x, ..]| x.asin() / PI,
        "atanpi" => |[x, ..]| x.atan() / PI,
        "atan2pi" => |[y, x, _]| y.atan2(x) / PI,
        "acosh" => |[x, ..]| acosh(x),
        "asinh" => |[x, ..]| asinh(x),
        "atanh" => |[x, ..]| atanh(x),
        "cos" => |[x, ..]| x.cos(),
        "sin" | "sincos" => |[x, ..]| x.sin(),
        "tan" => |[x, ..]| x.tan(),
        "cospi" => |[x, ..]| cos_pi(x),
        "sinpi" => |[x, ..]| sin_pi(x),
        "tanpi" => |[x, ..]| sin_pi(x) / cos_pi(x),
        "cosh" => |[x, ..]| x.cosh(),
        "sinh" => |[x, ..]| x.sinh(),
        "tanh" => |[x, ..]| x.tanh(),
        "cbrt" => |[x, ..]| x.cbrt(),
        "erf" => |[x, ..]| erf(x),
        "erfc" => |[x, ..]| erfc(x),
        "tgamma" => |[x, ..]| tgamma(x),
        "lgamma" | "lgamma_r" => |[x, ..]| lgamma(x),
        "exp" => |[x, ..]| x.exp(),
        "exp2" => |[x, ..]| x.exp2(),
        "exp10" => |[x, ..]| 10f64.powf(x),
        "expm1" => |[x, ..]| x.exp_m1(),
        "log" => |[x, ..]| x.ln(),
        "log2" => |[x, ..]| x.log2(),
        "log10" => |[x, ..]| x.log10(),
        "log1p" => |[x, ..]| x.ln_1p(),
        "hypot" => |[x, y, _]| x.hypot(y),
        "rsqrt" => |[x, ..]| 1.0 / x.sqrt(),
        "pow" | "pown" => |[x, y, _]| x.powf(y),
        "powr" => |[x, y, _]| {
            if (y * x.ln()).is_nan() {
                f64::NAN
            } else {
                x.abs().powf(y)
            }
        },
        "rootn" => |[x, n, _]| match n % 2.0 == 0.0 {
            true if n == 0.0 || x < 0.0 => f64::NAN,
            true => x.abs().powf(1.0 / n),
            false => x.abs().powf(1.0 / n).copysign(x),
        },
        _ => return None,
    })
}

/// The functions that keep their nearest result under `has_inexact_math`, unless they are called as
/// `half_*` or `native_*`.
fn exact(name: &str) -> Option<Function> {
    Some(match name {
        "sqrt" => |[x, ..]| x.sqrt(),
        "recip" => |[x, ..]| 1.0 / x,
        "divide" => |[x, y, _]| x / y,
        "ceil" => |[x, ..]| x.ceil(),
        "floor" => |[x, ..]| x.floor(),
        "trunc" => |[x, ..]| x.trunc(),
        "round" => |[x, ..]| x.round(),
        "rint" => |[x, ..]| x.round_ties_even(),
        "fabs" => |[x, ..]| x.abs(),
        "copysign" => |[x, y, _]| x.copysign(y),
        "fdim" => |[x, y, _]| if x <= y { 0.0 } else { x - y },
        "fmax" | "max" => |[x, y, _]| x.max(y),
        "fmin" | "min" => |[x, y, _]| x.min(y),
        "maxmag" => |[x, y, _]| {
            if x.abs() > y.abs() {
                x
            } else if y.abs() > x.abs() {
                y
            } else {
                x.max(y)
            }
        },
        "minmag" => |[x, y, _]| {
            if x.abs() < y.abs() {
                x
            } else if y.abs() < x.abs() {
                y
            } else {
                x.min(y)
            }
        },
        "fmod" => |[x, y, _]| x % y,
        "remainder" | "remquo" => |[x, y, _]| remainder(x, y),
        "ldexp" => |[x, n, _]| ldexp(x, n as i32),
        "logb" => |[x, ..]| logb(x),
        "frexp" => |[x, ..]| ldexp(x, -exponent(x)),
        "modf" => |[x, ..]| if x.is_infinite() { 0.0 } else { x.fract() }.copysign(x),
        "fract" => |[x, ..]| {
            if x.is_infinite() || x == 0.0 {
                0f64.copysign(x)
            } else {
                x - x.floor()
            }
        },
        "clamp" => |[x, low, high]| x.max(low).min(high),
        "degrees" => |[x, ..]| x.to_degrees(),
        "radians" => |[x, ..]| x.to_radians(),
        "mix" => |[x, y, share]| x + (y - x) * share,
        "step" => |[edge, x, _]| if x < edge { 0.0 } else { 1.0 },
        "smoothstep" => |[low, high, x]| {
            let t = ((x - low) / (high - low)).clamp(0.0, 1.0);
            t * t * (3.0 - 2.0 * t)
        },
        "sign" => |[x, ..]| {
            if x.is_nan() {
                0.0
            } else if x == 0.0 {
                x
            } else {
                x.signum()
            }
        },
        _ => return None,
    })
}

/// What a function stores through its last argument, if that is a pointer.
fn second_result(name: &str) -> Option<Function> {
    match name {
        "sincos" => Some(|[x, ..]| x.cos()),
        "modf" => Some(|[x, ..]| x.trunc()),
        "fract" => Some(|[x, ..]| x.floor()),
        "frexp" => Some(|[x, ..]| exponent(x).into()),
        "lgamma_r" => Some(|[x, ..]| {
            if x <= 0.0 && x == x.floor() {
                0.0
            } else {
                tgamma(x).signum()
            }
        }),
        "remquo" => Some(|[x, y, _]| low_quotient(x, y)),
        _ => None,
    }
}

/// The argument is reduced before it is multiplied by pi, which keeps the zeros exact.
fn sin_pi(x: f64) -> f64 {
    let turn = remainder(x, 2.0);
    let sine = (turn.abs().min(1.0 - turn.abs()) * PI).sin();
    sine.copysign(if sine == 0.0 { x } else { turn })
}

fn cos_pi(x: f64) -> f64 {
    ((0.5 - remainder(x, 2.0).abs()) * PI).sin()
}

/// The low seven bits of the rounded quotient, with its sign.
fn low_quotient(x: f64, y: f64) -> f64 {
    let reduced = x.abs() % (128.0 * y.abs());
    (((reduced - remainder(reduced, y.abs())) / y.abs()).round() % 128.0).copysign(x / y)
}

/// The exponent that `frexp` gives.
fn exponent(x: f64) -> i32 {
    if x == 0.0 || !x.is_finite() {
        0
    } else {
        logb(x) as i32 + 1
    }
}

fn operands(call: &Call, lane: usize) -> [f64; 3] {
    array::from_fn(|position| match call.params.get(position) {
        Some(param) if param.role != Role::Number => 0.0,
        Some(param) if param.scalar.is_float() => call.float(position, lane),
        Some(_) => call.integer(position, lane) as f64,
        None => 0.0,
    })
}

pub fn find(name: &str, params: &[Type]) -> Option<Action> {
    if name == "nan" {
        let code = params.first()?;
        let ty = Scalar::float(code.scalar.width);
        return by_lane(Type::of(ty, code.lanes), move |_, _| {
            float::encode(ty, f64::NAN)
        });
    }
    let ty = params
        .first()
        .map(|first| first.scalar)
        .filter(|ty| ty.is_float())?;
    let result = Type::of(ty, params.iter().map(|param| param.lanes).max()?);
    let fast = name.strip_prefix("native_").or(name.strip_prefix("half_"));
    let (is_fast, name) = (fast.is_some(), fast.unwrap_or(name));
    match name {
        "fma" | "mad" => {
            let may_split = name == "mad";
            by_lane(result, move |call, lane| {
                call.machine.dependence.on_fusing |= may_split;
                let is_fused = !may_split || call.machine.launch.behaviour.fuses;
                float::encode(ty, float::multiply_add(ty, operands(call, lane), is_fused))
            })
        }
        "nextafter" => by_lane(result, move |call, lane| match operands(call, lane) {
            [x, y, _] if x.is_nan() || y.is_nan() => float::encode(ty, f64::NAN),
            [x, y, _] if x == y => float::encode(ty, y),
            [x, y, _] => float::neighbour(ty, call.argument(0, lane).bits, y > x),
        }),
        "ilogb" => by_lane(Type::of(Scalar::I32, result.lanes), |call, lane| {
            let x = call.float(0, lane);
            let exponent = if x.is_nan() { i32::MAX } else { logb(x) as i32 };
            exponent as u64
        }),
        _ => rounded_function(name, result, is_fast),
    }
}

/// A function that is computed in `f64` and then rounded. `is_fast` marks its `half_*` or
/// `native_*` form.
fn rounded_function(name: &str, result: Type, is_fast: bool) -> Option<Action> {
    let ty = result.scalar;
    let function = approximate(name).or(exact(name))?;
    let second = second_result(name);
    let is_approximate = approximate(name).is_some();
    let stays_below_one = name == "fract";
    by_lane(result, move |call, lane| {
        let operands = operands(call, lane);
        if let Some(second) = second {
            let pointer = call.params.len() - 1;
            let bits = float::from_number(call.params[pointer].scalar, second(operands));
            let value = Value::of(bits).depending_on(call.inputs(lane));
            call.store(pointer, Value::of(lane as u64), value);
        }
        let wide = function(operands);
        let (bits, nearest) = (float::encode(ty, wide), float::rounded(ty, wide));
        let is_inexact = call.machine.launch.behaviour.has_inexact_math;
        if is_inexact && is_fast {
            return bits & !FAST_MATH_ERROR;
        }
        // Every approximate function may be 2 ULP off, so it may give the float on the far side of
        // the true result.
        let errs = is_inexact
            && is_approximate
            && nearest != wide
            && nearest.is_finite()
            && nearest.abs() >= float::least_normal(ty);
        if errs || (stays_below_one && nearest == 1.0) {
            return float::neighbour(ty, bits, wide > nearest);
        }
        bits
    })
}
