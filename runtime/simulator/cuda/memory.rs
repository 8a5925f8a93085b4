//! Atomic operations, fences, and asynchronous copies to shared memory.

use super::Opcode;
use super::rounding::{Exact, Format};
use crate::builtins::{Action, Call, alone};
use crate::exec::AtomicUse;
use crate::float::Rounding;
use crate::memory::{self, Space};
use crate::value::{Scalar, Site, Value};

/// Whether a load or a store may be atomic. A volatile scalar in global memory counts as one,
/// because kernels use it as a flag between blocks.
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

/// `atom`, `red`, and the forms of `ld` and `st` for which [`is_atomic_access`] holds.
fn atomic(opcode: &Opcode) -> Option<Action> {
    let float = opcode.modifiers.last().and_then(|word| Format::named(word));
    let ty = match float {
        Some((format, lanes)) => format.register(lanes),
        None => opcode.scalars().pop()?,
    };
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
            (AtomicUse::Accumulating, float_add(format, lanes))
        }
        (_, Some(_)) => return None,
        (_, None) => integer_update(opcode, ty)?,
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
        // Outside global memory, a volatile access is a plain one. There it usually stands in for a
        // missing `__syncwarp`, and relies on a lock-step that no GPU has promised since Volta.
        if is_volatile && !is_global {
            let (size, site) = (ty.size(), call.site);
            if usage == AtomicUse::Load {
                let value = call.machine.load(call.thread, address, size, size, site);
                call.set_result(0, value.read_as(ty));
            } else {
                call.machine
                    .store(call.thread, address, size, size, operands[0], site);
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

fn float_add(format: Format, lanes: usize) -> Update {
    Box::new(move |old, [operand, _], is_global| {
        // A GPU flushes a subnormal `f32` when it adds in global memory, and not in shared memory.
        let flushes = is_global && format == Format::Single;
        let flushed = |x| if flushes { format.flushed(x) } else { x };
        let lane = |shift: usize| {
            let [a, b] = [old, operand].map(|value| flushed(format.decode(value.bits >> shift)));
            format.encode(flushed(format.round(Exact::sum(a, b), Rounding::Nearest))) << shift
        };
        let bits = (0..lanes).map(|nth| lane(16 * nth)).sum();
        Some(Value::of(bits).depending_on(operand).depending_on(old))
    })
}

fn integer_update(opcode: &Opcode, ty: Scalar) -> Option<(AtomicUse, Update)> {
    let combine = integer_operator(opcode)?;
    let usage = if opcode.has_any(&["and", "or", "min", "max"]) {
        AtomicUse::Idempotent
    } else {
        AtomicUse::Accumulating
    };
    let update: Update = Box::new(move |old, [operand, _], _| {
        let bits = combine(ty.integer(old.bits), ty.integer(operand.bits)) as u64;
        Some(Value::of(bits).depending_on(operand).depending_on(old))
    });
    Some((usage, update))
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

/// The forms of `cp.async`, which start copies, group them, and wait for them.
fn copy(opcode: &Opcode) -> Option<Action> {
    match opcode.modifiers {
        ["async", "commit_group"] => alone(|call| {
            call.thread
                .copies
                .iter_mut()
                .for_each(|copy| copy.commits += 1)
        }),
        // The copies end at once. Only under `.noinc` does their arrival lower the barrier's count.
        ["async", "mbarrier", "arrive", ..] => {
            let count = opcode.has("noinc").into();
            alone(move |call| {
                finish_copies(call, |_| true);
                super::mbarrier::arrive(call, count, false);
            })
        }
        ["async", "wait_all"] => alone(|call| finish_copies(call, |_| true)),
        ["async", "wait_group"] => alone(move |call| {
            let may_be_pending = call.operand(0, Scalar::U32).bits;
            finish_copies(call, |copy| copy.commits > may_be_pending);
        }),
        ["async", "ca" | "cg", "shared", "global", ..] if opcode.counts.len() <= 4 => {
            let has_source_size = opcode.counts.len() == 4;
            alone(move |call| start_copy(call, has_source_size))
        }
        _ => None,
    }
}

/// Reads the source at once, and leaves the destination undefined until [`finish_copies`].
fn start_copy(call: &mut Call, has_source_size: bool) {
    let [to, from] = [0, 1].map(|position| call.operand(position, Scalar::U64));
    let [size, source_size] = [2, if has_source_size { 3 } else { 2 }]
        .map(|position| call.operand(position, Scalar::U32).bits.min(16) as usize);
    let Call {
        machine, thread, ..
    } = call;
    let site = call.site;
    for done in (0..size).step_by(4) {
        // The check of the first word stands for the alignment of the whole copy.
        let alignment = if done == 0 {
            size.next_power_of_two()
        } else {
            4
        };
        let at = |base: Value, byte: usize| Value {
            bits: base.bits.wrapping_add((done + byte) as u64),
            ..base
        };
        let value = match source_size.saturating_sub(done) {
            4.. => machine.load(thread, at(from, 0), 4, alignment, site),
            // The bytes past the source's size are zeros.
            bytes => (0..bytes).rfold(Value::default(), |word, byte| {
                let next = machine.load(thread, at(from, byte), 1, 1, site);
                word.merged(next, |word, next| word << 8 | next)
            }),
        };
        let address = at(to, 0);
        machine.store(thread, address, 4, alignment, Value::undefined(site), site);
        thread.copies.push(AsyncCopy {
            address,
            value,
            site,
            commits: 0,
        });
    }
}

/// Writes each of the thread's pending words that `is_due`.
fn finish_copies(call: &mut Call, is_due: impl Fn(&AsyncCopy) -> bool) {
    let Call {
        machine, thread, ..
    } = call;
    let due: Vec<_> = thread.copies.extract_if(.., |copy| is_due(copy)).collect();
    for copy in due {
        machine.store(thread, copy.address, 4, 4, copy.value, copy.site);
    }
}
