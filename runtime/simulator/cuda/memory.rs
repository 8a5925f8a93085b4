//! Atomic operations, fences, and asynchronous copies to shared memory.

use super::Opcode;
use super::rounding::{Exact, Format};
use crate::builtins::{Action, Call, alone};
use crate::exec::AtomicUse;
use crate::float::Rounding;
use crate::memory::{self, Space};
use crate::value::{Scalar, Site, Value};

/// Whether a load or a store is atomic. A volatile one of a single word in global memory is, as a
/// flag between blocks.
pub fn is_atomic_access(opcode: &Opcode) -> bool {
    opcode.has_any(&["relaxed", "acquire", "release"])
        || (opcode.has("volatile") && !opcode.has_any(&["shared", "v2", "v4"]))
}

pub fn find(opcode: &Opcode) -> Option<Action> {
    match opcode.name {
        "membar" | "fence" => alone(|call| call.machine.order.fence(call.thread.index)),
        "prefetch" | "nanosleep" => alone(|_| {}),
        "isspacep" => {
            let spaces = [
                ("global", Space::Global),
                ("shared", Space::Local),
                ("local", Space::Private),
                ("const", Space::Constant),
            ];
            let (_, space) = spaces.into_iter().find(|(name, _)| opcode.has(name))?;
            alone(move |call| call.set_result(0, Value::of((space_of(call) == Some(space)).into())))
        }
        "cp" => copy(opcode),
        _ => atomic(opcode),
    }
}

/// The space that the first operand points into.
fn space_of(call: &Call) -> Option<Space> {
    let (object, _) = memory::split(call.operand(0, Scalar::U64).bits);
    call.machine
        .memory
        .objects
        .get(object)
        .filter(|_| object != 0)
        .map(|object| object.space)
}

/// What `atom`, `red` or `redux` does to two integers.
pub fn integer_operator(opcode: &Opcode) -> Option<fn(i128, i128) -> i128> {
    opcode
        .modifiers
        .iter()
        .find_map(|&word| -> Option<fn(i128, i128) -> i128> {
            Some(match word {
                "add" => |a, b| a + b,
                "and" => |a, b| a & b,
                "or" => |a, b| a | b,
                "xor" => |a, b| a ^ b,
                "min" => i128::min,
                "max" => i128::max,
                "inc" => |old, limit| if old >= limit { 0 } else { old + 1 },
                "dec" => |old, limit| {
                    if old == 0 || old > limit {
                        limit
                    } else {
                        old - 1
                    }
                },
                _ => return None,
            })
        })
}

/// The new value, if any, given the old one, the operands, and whether the memory is global.
type Update = Box<dyn Fn(Value, [Value; 2], bool) -> Option<Value>>;

fn atomic(opcode: &Opcode) -> Option<Action> {
    let float = opcode.modifiers.last().and_then(|word| Format::named(word));
    let ty = float
        .map(
            |(format, lanes)| Scalar::unsigned((usize::from(format.width()) * lanes).min(64) as u8),
        )
        .or(opcode.scalars().pop())?;
    let computed =
        |bits, old: Value, operand| Some(Value::of(bits).depending_on(operand).depending_on(old));
    let (usage, update): (_, Update) = match (opcode.name, float) {
        _ if opcode.has_any(&["v2", "v4", "v8", "async"]) => return None,
        ("ld", _) => (AtomicUse::Load, Box::new(|_, _, _| None)),
        _ if opcode.name == "st" || opcode.has("exch") => {
            (AtomicUse::Idempotent, Box::new(|_, [new, _], _| Some(new)))
        }
        _ if opcode.has("cas") => (
            AtomicUse::Idempotent,
            Box::new(|old, [expected, new], _| (old.bits == expected.bits).then_some(new)),
        ),
        (_, Some((format, lanes))) if opcode.has("add") => {
            let add = move |old: Value, [operand, _]: [Value; 2], is_global: bool| {
                // The adders beside global memory flush an `f32` that is subnormal.
                let flushed = |x| {
                    if is_global && format == Format::Single {
                        format.flushed(x)
                    } else {
                        x
                    }
                };
                let lane = |shift: usize| {
                    let [a, b] =
                        [old, operand].map(|value| flushed(format.decode(value.bits >> shift)));
                    format.encode(flushed(format.round(Exact::sum(a, b), Rounding::Nearest)))
                        << shift
                };
                computed((0..lanes).map(|nth| lane(16 * nth)).sum(), old, operand)
            };
            (AtomicUse::Accumulating, Box::new(add))
        }
        (_, Some(_)) => return None,
        (_, None) => {
            let combine = integer_operator(opcode)?;
            let usage = if opcode.has_any(&["and", "or", "min", "max"]) {
                AtomicUse::Idempotent
            } else {
                AtomicUse::Accumulating
            };
            (
                usage,
                Box::new(move |old, [operand, _], _| {
                    computed(
                        combine(ty.integer(old.bits), ty.integer(operand.bits)) as u64,
                        old,
                        operand,
                    )
                }),
            )
        }
    };
    let (releases, is_volatile) = (
        opcode.has_any(&["release", "acq_rel"]),
        opcode.has("volatile"),
    );
    alone(move |call| {
        let (address, operands) = (
            call.operand(0, Scalar::U64),
            [1, 2].map(|position| call.operand(position, ty)),
        );
        let is_global = space_of(call) == Some(Space::Global);
        // A volatile access to shared memory stands in for a missing `__syncwarp`, which no GPU has
        // promised since Volta.
        if is_volatile && !is_global {
            match usage {
                AtomicUse::Load => {
                    let value =
                        call.machine
                            .load(call.thread, address, ty.size(), ty.size(), call.site);
                    call.set_result(0, value.read_as(ty));
                }
                _ => call.machine.store(
                    call.thread,
                    address,
                    ty.size(),
                    ty.size(),
                    operands[0],
                    call.site,
                ),
            }
            return;
        }
        if releases {
            call.machine.order.fence(call.thread.index);
        }
        let old = call.machine.atomic(
            call.thread,
            (address, ty.size()),
            (usage, call.site),
            |old| update(old.read_as(ty), operands, is_global),
        );
        call.set_result(0, old.read_as(ty));
    })
}

/// A word that `cp.async` has read, and has yet to write.
#[derive(Hash)]
pub struct AsyncCopy {
    address: Value,
    value: Value,
    site: Site,
    /// How many groups of copies have been committed since it began.
    commits: u64,
}

/// The destination is undefined from the start of a copy to the wait for it.
fn copy(opcode: &Opcode) -> Option<Action> {
    let wait = |call: &mut Call, is_due: &dyn Fn(&AsyncCopy) -> bool| {
        for AsyncCopy {
            address,
            value,
            site,
            ..
        } in call
            .thread
            .copies
            .extract_if(.., |copy| is_due(copy))
            .collect::<Vec<_>>()
        {
            call.machine.store(call.thread, address, 4, 4, value, site);
        }
    };
    match opcode.modifiers {
        ["async", "commit_group"] => alone(|call| {
            call.thread
                .copies
                .iter_mut()
                .for_each(|copy| copy.commits += 1)
        }),
        // The copies end at once. Unless the barrier expects their arrival, that leaves its count
        // as it is.
        ["async", "mbarrier", "arrive", ..] => {
            let count = opcode.has("noinc").into();
            alone(move |call| {
                wait(call, &|_| true);
                super::mbarrier::arrive(call, count, false);
            })
        }
        ["async", "wait_all"] => alone(move |call| wait(call, &|_| true)),
        ["async", "wait_group"] => alone(move |call| {
            let may_be_pending = call.operand(0, Scalar::U32).bits;
            wait(call, &|copy| copy.commits > may_be_pending);
        }),
        ["async", "ca" | "cg", "shared", "global", ..] if opcode.counts.len() <= 4 => {
            let source_size = if opcode.counts.len() == 4 { 3 } else { 2 };
            alone(move |call| {
                let [to, from] = [0, 1].map(|position| call.operand(position, Scalar::U64));
                let [size, read] = [2, source_size]
                    .map(|position| call.operand(position, Scalar::U32).bits.min(16) as usize);
                for done in (0..size).step_by(4) {
                    let (alignment, site) = (
                        if done == 0 {
                            size.next_power_of_two()
                        } else {
                            4
                        },
                        call.site,
                    );
                    let at = |base: Value, byte: usize| Value {
                        bits: base.bits.wrapping_add((done + byte) as u64),
                        ..base
                    };
                    let value = match read.saturating_sub(done) {
                        4.. => call
                            .machine
                            .load(call.thread, at(from, 0), 4, alignment, site),
                        // The bytes past the source's size are zeros.
                        bytes => (0..bytes).rfold(Value::default(), |word, byte| {
                            word.merged(
                                call.machine.load(call.thread, at(from, byte), 1, 1, site),
                                |word, byte| word << 8 | byte,
                            )
                        }),
                    };
                    call.machine.store(
                        call.thread,
                        at(to, 0),
                        4,
                        alignment,
                        Value::undefined(site),
                        site,
                    );
                    call.thread.copies.push(AsyncCopy {
                        address: at(to, 0),
                        value,
                        site,
                        commits: 0,
                    });
                }
            })
        }
        _ => None,
    }
}
