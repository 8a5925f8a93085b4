//! Barriers, and the instructions with which the lanes of a warp exchange values. Only a barrier
//! orders memory.

use super::{Opcode, WARP_SIZE};
use crate::builtins::{Action, Meeting, Scope, together};
use crate::value::{Scalar, Value};

/// The flags of a barrier that fences both shared and global memory.
const ALL_MEMORY: u64 = 3;

impl Meeting<'_, '_> {
    pub(super) fn lane(&self, member: usize) -> usize {
        self.threads[member].index % WARP_SIZE
    }

    /// One operand of every member.
    pub(super) fn operands(&self, position: usize, ty: Scalar) -> Vec<Value> {
        self.threads
            .iter()
            .map(|thread| thread.operand(self.slots, position).read_as(ty))
            .collect()
    }

    /// The bit of each member's lane for which `is_set` holds.
    fn ballot(&self, is_set: impl Fn(usize) -> bool) -> u64 {
        (0..self.threads.len())
            .filter(|&member| is_set(member))
            .map(|member| 1 << self.lane(member))
            .sum()
    }

    /// Gives every member the same result.
    fn broadcast(&mut self, position: usize, value: Value) {
        (0..self.threads.len()).for_each(|member| self.call(member).set_result(position, value));
    }

    /// Orders the accesses of the lanes in `mask`. One that has exited counts as having arrived.
    pub(super) fn order_lanes(&mut self, mask: u64) {
        let lanes = (0..WARP_SIZE)
            .filter(|lane| mask >> lane & 1 == 1)
            .map(|lane| self.first + lane);
        let members: Vec<usize> = lanes
            .filter(|&index| index < self.machine.group_size.iter().product())
            .collect();
        if members.len() == WARP_SIZE {
            self.machine.order.barrier(&members, ALL_MEMORY, true);
        } else {
            self.machine.order.partial_barrier(&members);
        }
    }
}

/// A value that is undefined if any of these is.
fn any_undefined(values: &[Value]) -> Value {
    values
        .iter()
        .copied()
        .fold(Value::default(), Value::depending_on)
}

pub fn find(opcode: &Opcode) -> Option<Action> {
    // The mask of the members is the last operand.
    let masked = Scope::Masked(opcode.counts.len().saturating_sub(2));
    match opcode.name {
        "activemask" => together(Scope::PartOfSubGroup, |meeting| {
            meeting.broadcast(0, Value::of(meeting.ballot(|_| true)))
        }),
        "bar" if opcode.has("warp") => together(Scope::Masked(0), |meeting| {
            meeting.order_lanes(meeting.operands(0, Scalar::U32)[0].bits)
        }),
        "bar" | "barrier" => barrier(opcode),
        _ if !opcode.has("sync") => None,
        "shfl" => shuffle(opcode),
        "vote" => vote(opcode, masked),
        "match" => match_values(opcode, masked),
        _ => reduce(opcode, masked),
    }
}

fn vote(opcode: &Opcode, scope: Scope) -> Option<Action> {
    let outcome: fn(u64, u64) -> u64 = match *opcode.modifiers.get(1)? {
        "ballot" => |true_votes, _| true_votes,
        "all" => |true_votes, members| (true_votes == members).into(),
        "any" => |true_votes, _| (true_votes != 0).into(),
        "uni" => |true_votes, members| (true_votes == 0 || true_votes == members).into(),
        _ => return None,
    };
    let is_ballot = opcode.has("ballot");
    together(scope, move |meeting| {
        let votes = meeting.operands(0, Scalar::PREDICATE);
        let true_votes = meeting.ballot(|member| votes[member].bits != 0);
        let bits = outcome(true_votes, meeting.ballot(|_| true));
        let mut result = Value::of(bits).depending_on(any_undefined(&votes));
        // In a ballot, an undefined vote spoils only its own bit.
        if is_ballot {
            result.undefined = meeting.ballot(|member| !votes[member].is_defined());
        }
        meeting.broadcast(0, result);
    })
}

/// `match`, which gives each lane the lanes that hold its value, and whether those are all.
fn match_values(opcode: &Opcode, scope: Scope) -> Option<Action> {
    let (ty, wants_all) = (opcode.scalars().pop()?, opcode.has("all"));
    together(scope, move |meeting| {
        let values = meeting.operands(0, ty);
        let inputs = any_undefined(&values);
        for (member, own) in values.iter().enumerate() {
            let alike = meeting.ballot(|other| values[other].bits == own.bits);
            let is_whole = alike == meeting.ballot(|_| true);
            let lanes = if wants_all && !is_whole { 0 } else { alike };
            let mut call = meeting.call(member);
            call.set_result(0, Value::of(lanes).depending_on(inputs));
            call.set_result(1, Value::of(is_whole.into()).depending_on(inputs));
        }
    })
}

/// `redux`, which is simulated only for integers.
fn reduce(opcode: &Opcode, scope: Scope) -> Option<Action> {
    let ty = opcode.scalars().pop().filter(|ty| !ty.is_float())?;
    let combine = super::memory::integer_operator(opcode)?;
    together(scope, move |meeting| {
        let values = meeting.operands(0, ty);
        let numbers = values.iter().map(|value| ty.integer(value.bits));
        let total = numbers.reduce(combine).unwrap_or(0);
        meeting.broadcast(
            0,
            Value::of(total as u64).depending_on(any_undefined(&values)),
        );
    })
}

/// A barrier of the whole block. One with a count of threads, and `bar.arrive`, are not simulated.
fn barrier(opcode: &Opcode) -> Option<Action> {
    let reduce: Option<fn(usize, usize) -> usize> = match opcode.counts.len() {
        1 if opcode.has("sync") => None,
        3 if opcode.has("popc") => Some(|true_votes, _| true_votes),
        3 if opcode.has("and") => Some(|true_votes, members| (true_votes == members).into()),
        3 if opcode.has("or") => Some(|true_votes, _| (true_votes > 0).into()),
        _ => return None,
    };
    together(Scope::Group, move |meeting| {
        let everyone: Vec<usize> = (0..meeting.machine.group_size.iter().product()).collect();
        meeting.machine.order.barrier(&everyone, ALL_MEMORY, false);
        if let Some(reduce) = reduce {
            let votes = meeting.operands(1, Scalar::PREDICATE);
            let true_votes = votes.iter().filter(|vote| vote.bits != 0).count();
            meeting.broadcast(
                0,
                Value::of(reduce(true_votes, votes.len()) as u64)
                    .depending_on(any_undefined(&votes)),
            );
        }
    })
}

/// `shfl`. A lane that reads from one which is not a member gets an undefined value.
fn shuffle(opcode: &Opcode) -> Option<Action> {
    // The source, given the lane, the operand, and the bits that name the lane's segment.
    let source: fn(i64, i64, i64) -> i64 = match *opcode.modifiers.get(1)? {
        "up" => |lane, by, _| lane - by,
        "down" => |lane, by, _| lane + by,
        "bfly" => |lane, by, _| lane ^ by,
        "idx" => |lane, index, segment| lane & segment | index & !segment,
        _ => return None,
    };
    let goes_up = opcode.has("up");
    together(Scope::Masked(3), move |meeting| {
        let mut values = [Value::undefined(meeting.site.of_absent_lane()); WARP_SIZE];
        for (member, value) in meeting.operands(0, Scalar::U32).into_iter().enumerate() {
            values[meeting.lane(member)] = value;
        }
        for member in 0..meeting.threads.len() {
            let (lane, mut call) = (meeting.lane(member) as i64, meeting.call(member));
            let (operand, control) = (
                call.operand(1, Scalar::unsigned(5)),
                call.operand(2, Scalar::U32),
            );
            let segment = control.bits as i64 >> 8 & 31;
            let limit = lane & segment | control.bits as i64 & 31 & !segment;
            let from = source(lane, operand.bits as i64, segment);
            let is_in_range = if goes_up {
                from >= limit
            } else {
                from <= limit
            };
            call.set_result(
                0,
                values[if is_in_range { from } else { lane } as usize]
                    .depending_on(operand)
                    .depending_on(control),
            );
            call.set_result(1, Value::of(is_in_range.into()));
        }
    })
}
