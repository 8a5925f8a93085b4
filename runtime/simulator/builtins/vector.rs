//! The geometric and relational built-ins, and those that pick lanes.

use super::mangling::Type;
use super::{Action, Call, alone, by_lane, vote};
use crate::float;
use crate::value::{Scalar, Value};

pub fn find(name: &str, params: &[Type]) -> Option<Action> {
    let first = *params.first()?;
    let sign = float::sign_bit(first.scalar);
    match name {
        "any" | "all" => {
            let wants_all = name == "all";
            alone(move |call| {
                let signs = (0..first.lanes)
                    .map(|lane| call.argument(0, lane).rearranged(|bits| bits & sign));
                let result = vote(signs, wants_all);
                call.set_scalar(Scalar::I32, result);
            })
        }
        "select" => picking(first, move |call, lane| {
            let condition = call
                .argument(2, lane)
                .rearranged(|bits| if first.lanes == 1 { bits } else { bits & sign });
            call.argument(usize::from(condition.bits != 0), lane)
                .depending_on(condition)
        }),
        "bitselect" => picking(first, |call, lane| {
            let mask = call.argument(2, lane);
            call.argument(0, lane)
                .merged(call.argument(1, lane), |a, b| {
                    a & !mask.bits | b & mask.bits
                })
                .depending_on(mask)
        }),
        "shuffle" | "shuffle2" => {
            let sources = params.len() - 1;
            picking(
                Type::of(first.scalar, params[sources].lanes),
                move |call, lane| {
                    let index = call.argument(sources, lane);
                    let chosen = index.bits as usize % (sources * first.lanes);
                    call.argument(chosen / first.lanes, chosen % first.lanes)
                        .depending_on(index)
                },
            )
        }
        _ if first.scalar.is_float() => relation(name, first).or_else(|| geometry(name, first)),
        _ => None,
    }
}

/// A built-in that picks each lane of its result from its arguments. Unlike with [`by_lane`], a
/// lane that is not picked may be undefined without harm.
fn picking(result: Type, pick: impl Fn(&Call, usize) -> Value + 'static) -> Option<Action> {
    alone(move |call| (0..result.lanes).for_each(|lane| call.set(result, lane, pick(call, lane))))
}

fn relation(name: &str, first: Type) -> Option<Action> {
    let holds: fn(f64, f64, Scalar) -> bool = match name {
        "isequal" => |x, y, _| x == y,
        "isnotequal" => |x, y, _| x != y,
        "isgreater" => |x, y, _| x > y,
        "isgreaterequal" => |x, y, _| x >= y,
        "isless" => |x, y, _| x < y,
        "islessequal" => |x, y, _| x <= y,
        "islessgreater" => |x, y, _| x.partial_cmp(&y).is_some_and(|order| order.is_ne()),
        "isordered" => |x, y, _| x.partial_cmp(&y).is_some(),
        "isunordered" => |x, y, _| x.partial_cmp(&y).is_none(),
        "isfinite" => |x, _, _| x.is_finite(),
        "isinf" => |x, _, _| x.is_infinite(),
        "isnan" => |x, _, _| x.is_nan(),
        "isnormal" => |x, _, ty| x.is_finite() && x.abs() >= float::least_normal(ty),
        "signbit" => |x, _, _| x.is_sign_negative(),
        _ => return None,
    };
    // True is 1 in a scalar, and all bits in a lane of a vector.
    let (scalar, truth) = if first.lanes == 1 {
        (Scalar::I32, 1)
    } else {
        (Scalar::signed(first.scalar.width), !0)
    };
    by_lane(Type::of(scalar, first.lanes), move |call, lane| {
        let (x, y) = (call.float(0, lane), call.float(call.params.len() - 1, lane));
        if holds(x, y, first.scalar) { truth } else { 0 }
    })
}

fn length(vector: &[f64]) -> f64 {
    vector.iter().fold(0.0, |length, &x| f64::hypot(length, x))
}

fn geometry(name: &str, first: Type) -> Option<Action> {
    let compute: fn(&[f64], &[f64]) -> Vec<f64> = match name.trim_start_matches("fast_") {
        "dot" => |a, b| vec![a.iter().zip(b).map(|(x, y)| x * y).sum()],
        "length" => |a, _| vec![length(a)],
        "distance" => |a, b| vec![length(&Vec::from_iter(a.iter().zip(b).map(|(x, y)| x - y)))],
        "normalize" => |a, _| {
            // Infinite components count as ones, and the others then as zeros.
            let has_infinity = a.iter().any(|x| x.is_infinite());
            let finite = |&x: &f64| {
                if x.is_infinite() {
                    x.signum()
                } else if has_infinity {
                    0.0 * x
                } else {
                    x
                }
            };
            let a: Vec<f64> = a.iter().map(finite).collect();
            a.iter()
                .map(|&x| if length(&a) == 0.0 { x } else { x / length(&a) })
                .collect()
        },
        "cross" => |a, b| {
            let term = |lane: usize| {
                a[(lane + 1) % 3] * b[(lane + 2) % 3] - a[(lane + 2) % 3] * b[(lane + 1) % 3]
            };
            (0..a.len())
                .map(|lane| if lane < 3 { term(lane) } else { 0.0 })
                .collect()
        },
        _ => return None,
    };
    let used_lanes = if name == "cross" { 3 } else { first.lanes };
    alone(move |call| {
        let [a, b] = [0, call.params.len() - 1].map(|position| {
            Vec::from_iter((0..first.lanes).map(|lane| call.float(position, lane)))
        });
        let inputs = (0..used_lanes)
            .map(|lane| call.inputs(lane))
            .fold(Value::default(), Value::depending_on);
        let results = compute(&a, &b);
        for (lane, &result) in results.iter().enumerate() {
            let value = Value::of(float::encode(first.scalar, result)).depending_on(inputs);
            call.set(Type::of(first.scalar, results.len()), lane, value);
        }
    })
}
