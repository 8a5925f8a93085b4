//! The atomic functions of OpenCL C 1.x, and those that 2.0 takes from C11.

use super::mangling::{Role, Type};
use super::{Action, Call, alone};
use crate::exec::AtomicUse;
use crate::value::{Scalar, Value};

/// The numbers of `memory_order_release` and the stronger orders start here.
const RELEASE: i128 = 3;

/// Does an atomic operation on the first argument, and returns the old value. Without an explicit
/// order, a function of C11 is sequentially consistent, and one of OpenCL C 1.x is relaxed.
fn operate(
    call: &mut Call,
    usage: AtomicUse,
    is_c11: bool,
    update: impl FnOnce(Value) -> Option<Value>,
) -> Value {
    let order = call
        .params
        .iter()
        .position(|param| param.role == Role::MemoryOrder);
    if order.map_or(is_c11, |position| call.integer(position, 0) >= RELEASE) {
        call.machine.order.fence(call.thread.index);
    }
    let (address, ty) = (call.argument(0, 0), call.params[0].scalar);
    let update = |old: Value| update(old.read_as(ty));
    call.machine
        .atomic(
            call.thread,
            (address, ty.size()),
            (usage, call.site),
            update,
        )
        .read_as(ty)
}

/// The second argument, or the 1 that `atomic_inc` and `atomic_dec` imply.
fn operand(call: &Call) -> Value {
    if call.params.len() > 1 {
        call.argument(1, 0)
    } else {
        Value::of(1)
    }
}

pub fn find(name: &str, params: &[Type]) -> Option<Action> {
    let operation = name
        .strip_prefix("atomic_")
        .or(name.strip_prefix("atom_"))?
        .trim_end_matches("_explicit");
    let ty = params.first()?.scalar;
    let returning_old = |usage, is_c11, update: fn(Value, Value) -> Option<Value>| {
        alone(move |call| {
            let operand = operand(call);
            let old = operate(call, usage, is_c11, |old| update(old, operand));
            call.set_scalar(ty, old);
        })
    };
    match operation {
        "init" => return alone(|call| call.store(0, Value::of(0), call.argument(1, 0))),
        "load" => return returning_old(AtomicUse::Load, true, |_, _| None),
        "store" | "exchange" => {
            return returning_old(AtomicUse::Idempotent, true, |_, new| Some(new));
        }
        "xchg" => return returning_old(AtomicUse::Idempotent, false, |_, new| Some(new)),
        "flag_test_and_set" => {
            return returning_old(AtomicUse::Idempotent, true, |_, _| Some(Value::of(1)));
        }
        "flag_clear" => {
            return returning_old(AtomicUse::Idempotent, true, |_, _| Some(Value::of(0)));
        }
        "cmpxchg" => {
            return alone(move |call| {
                let (expected, new) = (call.argument(1, 0), call.argument(2, 0));
                let old = operate(call, AtomicUse::Idempotent, false, |old| {
                    (old.bits == expected.bits).then_some(new)
                });
                call.set_scalar(ty, old);
            });
        }
        "compare_exchange_strong" | "compare_exchange_weak" => {
            return alone(move |call| {
                let (expected, new) = (call.load(1, Value::of(0)).read_as(ty), call.argument(2, 0));
                let old = operate(call, AtomicUse::Idempotent, true, |old| {
                    (old.bits == expected.bits).then_some(new)
                });
                call.store(1, Value::of(0), old);
                call.set_scalar(
                    Scalar::U32,
                    Value::of((old.bits == expected.bits).into()).depending_on(old),
                );
            });
        }
        _ if ty.is_float() => return None,
        _ => {}
    }
    let is_c11 = operation.starts_with("fetch_");
    let (usage, combine): (_, fn(i128, i128) -> i128) = match operation.trim_start_matches("fetch_")
    {
        "add" | "inc" => (AtomicUse::Accumulating, |a, b| a + b),
        "sub" | "dec" => (AtomicUse::Accumulating, |a, b| a - b),
        "xor" => (AtomicUse::Accumulating, |a, b| a ^ b),
        "and" => (AtomicUse::Idempotent, |a, b| a & b),
        "or" => (AtomicUse::Idempotent, |a, b| a | b),
        "min" => (AtomicUse::Idempotent, i128::min),
        "max" => (AtomicUse::Idempotent, i128::max),
        _ => return None,
    };
    alone(move |call| {
        let operand = operand(call);
        let old = operate(call, usage, is_c11, |old| {
            let bits = combine(ty.integer(old.bits), ty.integer(operand.bits)) as u64;
            Some(Value::of(bits).depending_on(operand).depending_on(old))
        });
        call.set_scalar(ty, old);
    })
}
