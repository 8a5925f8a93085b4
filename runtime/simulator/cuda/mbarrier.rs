//! The barriers that lie in shared memory, as `cuda::barrier` does. Each is one atomic word.

use super::Opcode;
use crate::builtins::{Action, Call, alone};
use crate::exec::AtomicUse;
use crate::value::{Scalar, Value};

/// A count of arrivals has this many bits.
const COUNT_BITS: u32 = 20;

#[derive(Clone, Copy)]
struct State {
    /// The arrivals that the current phase still waits for.
    pending: u64,
    /// The arrivals that each phase expects.
    expected: u64,
    /// The parity of the current phase.
    phase: u64,
}

impl State {
    fn of(bits: u64) -> Self {
        Self {
            pending: bits % (1 << COUNT_BITS),
            expected: (bits >> COUNT_BITS) % (1 << COUNT_BITS),
            phase: bits >> 63,
        }
    }

    fn bits(self) -> u64 {
        self.phase << 63 | self.expected << COUNT_BITS | self.pending
    }
}

/// Makes `count` arrivals at the barrier in the first operand, and returns its earlier state. If
/// the thread `leaves`, later phases do not expect them.
pub fn arrive(call: &mut Call, count: u64, leaves: bool) -> Value {
    let address = call.operand(0, Scalar::U64);
    call.machine.order.fence(call.thread.index);
    let update = |old: Value| {
        let mut state = State::of(old.bits);
        state.expected = state
            .expected
            .saturating_sub(if leaves { count } else { 0 });
        state.pending = state.pending.saturating_sub(count);
        if state.pending == 0 {
            (state.pending, state.phase) = (state.expected, state.phase ^ 1);
        }
        Some(Value::of(state.bits()).depending_on(old))
    };
    call.machine.atomic(
        call.thread,
        (address, 8),
        (AtomicUse::Accumulating, call.site),
        update,
    )
}

/// A barrier that counts bytes, or that is another block's, is not simulated.
pub fn find(opcode: &Opcode) -> Option<Action> {
    let count = |call: &Call| call.operand(1, Scalar::unsigned(COUNT_BITS as u8)).bits;
    let set = |call: &mut Call, value: Value| {
        let address = call.operand(0, Scalar::U64);
        call.machine
            .store(call.thread, address, 8, 8, value, call.site);
    };
    match *opcode.modifiers.first()? {
        _ if opcode.has_any(&["expect_tx", "cluster"]) => None,
        "init" => alone(move |call| {
            let state = State {
                pending: count(call),
                expected: count(call),
                phase: 0,
            };
            set(call, Value::of(state.bits()));
        }),
        "inval" => alone(move |call| set(call, Value::undefined(call.site))),
        name @ ("arrive" | "arrive_drop") => {
            let (has_count, leaves) = (opcode.counts.len() == 3, name == "arrive_drop");
            alone(move |call| {
                let old = arrive(call, if has_count { count(call) } else { 1 }, leaves);
                call.set_result(0, old);
            })
        }
        "test_wait" | "try_wait" => {
            let is_parity = opcode.has("parity");
            alone(move |call| {
                let [address, awaited] = [0, 1].map(|position| call.operand(position, Scalar::U64));
                let phase = if is_parity {
                    awaited.bits & 1
                } else {
                    State::of(awaited.bits).phase
                };
                let now = call.machine.atomic(
                    call.thread,
                    (address, 8),
                    (AtomicUse::Load, call.site),
                    |_| None,
                );
                let is_over = State::of(now.bits).phase != phase;
                call.set_result(0, Value::of(is_over.into()).depending_on(now));
            })
        }
        "pending_count" => super::pure(vec![Scalar::U64], |bits| State::of(bits[0]).pending),
        _ => None,
    }
}
