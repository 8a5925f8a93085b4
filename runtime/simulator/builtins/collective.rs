//! The functions that a whole group or sub-group calls together.

use super::mangling::Type;
use super::{Action, Call, vote};
use crate::exec::{Machine, PendingCopy, Thread};
use crate::float;
use crate::memory::{self, Space};
use crate::ptx::CallSite;
use crate::value::{Scalar, Site, Value};

/// Which work-items must all make the call.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    Group,
    SubGroup,
    /// Any work-items of a sub-group may make it without the others.
    PartOfSubGroup,
    /// The lanes of a warp that the operand at this position names, unless they have exited. They
    /// need not make it at one place.
    Masked(usize),
}

pub struct Collective {
    pub scope: Scope,
    pub run: Box<dyn Fn(&mut Meeting)>,
}

/// The work-items that have arrived at one call, in the order of their ids.
pub struct Meeting<'c, 'm> {
    pub machine: &'c mut Machine<'m>,
    pub threads: Vec<&'c mut Thread>,
    /// The linear id of the first work-item of their group or sub-group.
    pub first: usize,
    pub slots: &'c CallSite,
    pub params: &'c [Type],
    pub site: Site,
}

impl<'m> Meeting<'_, 'm> {
    /// The call as one member makes it. A member is a position in `threads`.
    pub fn call(&mut self, member: usize) -> Call<'_, 'm> {
        Call {
            machine: self.machine,
            thread: self.threads[member],
            slots: self.slots,
            params: self.params,
            site: self.site,
        }
    }

    fn first_arguments(&mut self) -> Vec<Value> {
        (0..self.threads.len())
            .map(|member| self.call(member).argument(0, 0))
            .collect()
    }

    /// Gives each member its result.
    fn answer(&mut self, ty: Scalar, result_of: impl Fn(usize) -> Value) {
        (0..self.threads.len())
            .for_each(|member| self.call(member).set_scalar(ty, result_of(member)));
    }
}

/// An [`Action::Together`], in the form that a `find` returns.
pub fn together(scope: Scope, run: impl Fn(&mut Meeting) + 'static) -> Option<Action> {
    Some(Action::Together(Collective {
        scope,
        run: Box::new(run),
    }))
}

pub fn find(name: &str, params: &[Type]) -> Option<Action> {
    let (scope, operation) = match name {
        "async_work_group_copy" | "async_work_group_strided_copy" => {
            return together(Scope::Group, copy);
        }
        "wait_group_events" => return together(Scope::Group, await_copies),
        "barrier" => (Scope::Group, name),
        _ => match name.strip_prefix("sub_group_") {
            Some(operation) => (Scope::SubGroup, operation),
            None => (Scope::Group, name.strip_prefix("work_group_")?),
        },
    };
    let ty = params.first()?.scalar;
    match operation {
        "barrier" => together(scope, move |meeting| {
            let members: Vec<usize> = meeting.threads.iter().map(|thread| thread.index).collect();
            let flags = meeting.call(0).argument(0, 0).bits;
            meeting
                .machine
                .order
                .barrier(&members, flags, scope != Scope::Group);
        }),
        "all" | "any" => {
            let wants_all = operation == "all";
            together(scope, move |meeting| {
                let votes = meeting.first_arguments();
                let result = vote(votes.iter().copied(), wants_all);
                meeting.answer(ty, |_| result);
            })
        }
        "broadcast" => exchange(scope, |call, _| {
            let sizes = call.machine.group_size;
            (1..call.params.len()).rfold(0, |id, position| {
                id * sizes[position - 1] as i128 + call.integer(position, 0)
            })
        }),
        "shuffle" => exchange(Scope::PartOfSubGroup, |call, _| call.integer(1, 0)),
        "shuffle_xor" => exchange(Scope::PartOfSubGroup, |call, own| own ^ call.integer(1, 0)),
        "shuffle_up" => exchange(Scope::PartOfSubGroup, |call, own| own - call.integer(1, 0)),
        "shuffle_down" => exchange(Scope::PartOfSubGroup, |call, own| own + call.integer(1, 0)),
        _ => scan(scope, operation, ty),
    }
}

/// Each work-item gets the value of the one that `source` names. One that is absent gives an
/// undefined value.
fn exchange(scope: Scope, source: fn(&Call, i128) -> i128) -> Option<Action> {
    together(scope, move |meeting| {
        let ty = meeting.params[0];
        let ids: Vec<i128> = meeting
            .threads
            .iter()
            .map(|thread| (thread.index - meeting.first) as i128)
            .collect();
        for (member, &own) in ids.iter().enumerate() {
            let source_member = ids.binary_search(&source(&meeting.call(member), own));
            for lane in 0..ty.lanes {
                let absent = Value::undefined(meeting.site);
                let value = source_member.map_or(absent, |source_member| {
                    meeting.call(source_member).argument(0, lane)
                });
                meeting.call(member).set(ty, lane, value);
            }
        }
    })
}

/// A reduction, or an inclusive or exclusive scan.
fn scan(scope: Scope, operation: &str, ty: Scalar) -> Option<Action> {
    type Operator = (fn(f64, f64) -> f64, fn(i128, i128) -> i128, f64);
    let (form, operator) = operation.rsplit_once('_')?;
    let (of_floats, of_integers, identity): Operator = match operator {
        "add" => (|a, b| a + b, |a, b| a + b, 0.0),
        "min" => (f64::min, i128::min, f64::INFINITY),
        "max" => (f64::max, i128::max, f64::NEG_INFINITY),
        _ => return None,
    };
    let prefix_len: fn(usize, usize) -> usize = match form {
        "reduce" => |_, count| count,
        "scan_inclusive" => |member, _| member + 1,
        "scan_exclusive" => |member, _| member,
        _ => return None,
    };
    let identity = if ty.is_float() {
        float::encode(ty, identity)
    } else {
        ty.saturate(identity as i128) as u64
    };
    together(scope, move |meeting| {
        let mut prefixes = vec![Value::of(identity)];
        for (member, next) in meeting.first_arguments().into_iter().enumerate() {
            let total = prefixes[member];
            let bits = if ty.is_float() {
                float::encode(
                    ty,
                    of_floats(float::decode(ty, total.bits), float::decode(ty, next.bits)),
                )
            } else {
                of_integers(ty.integer(total.bits), ty.integer(next.bits)) as u64
            };
            prefixes.push(Value::of(bits).depending_on(next).depending_on(total));
        }
        meeting.answer(ty, |member| {
            prefixes[prefix_len(member, prefixes.len() - 1)]
        });
    })
}

/// `async_work_group_copy` and its strided form. The data moves at once, and any use of it before
/// the wait is a race with the copy.
fn copy(meeting: &mut Meeting) {
    let call = meeting.call(0);
    let last = call.params.len() - 1;
    let is_strided = last == 4;
    let stride = if is_strided {
        call.argument(3, 0).bits
    } else {
        1
    };
    let objects = &call.machine.memory.objects;
    let (to_object, _) = memory::split(call.argument(0, 0).bits);
    let to_local = objects
        .get(to_object)
        .is_some_and(|it| it.space == Space::Local);
    // By this many elements, a copy has left its buffer and has been reported, so it may stop.
    let longest = objects.iter().map(|it| it.len as u64).max().unwrap_or(0) + 1;
    // The stride applies to the side that is in global memory.
    let (to_stride, from_stride) = if to_local { (1, stride) } else { (stride, 1) };
    let time = call.machine.order.begin_copy();
    let event = Some(call.argument(last, 0).bits)
        .filter(|&event| event != 0)
        .unwrap_or(time.into());
    call.machine.copies.push(PendingCopy {
        event,
        time,
        site: call.site,
    });
    let element = call.params[0];
    let lanes = element.lanes.next_power_of_two() as u64;
    for index in 0..call.argument(2, 0).bits.min(longest) {
        for lane in 0..lanes {
            let at = |pointer, stride: u64| {
                call.element(
                    pointer,
                    Value::of(index.wrapping_mul(stride).wrapping_mul(lanes) + lane),
                )
            };
            let (from, to) = (at(1, from_stride), at(0, to_stride));
            call.machine
                .copy(from, to, element.scalar.size(), call.site);
        }
    }
    meeting.answer(Scalar::U64, |_| Value::of(event));
}

fn await_copies(meeting: &mut Meeting) {
    let mut call = meeting.call(0);
    for index in 0..call.integer(0, 0) {
        let event = call.load(1, Value::of(index as u64)).bits;
        let Machine { copies, order, .. } = call.machine;
        copies
            .extract_if(.., |copy| copy.event == event)
            .for_each(|copy| order.await_copy(copy.time));
    }
}
