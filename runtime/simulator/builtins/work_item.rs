//! A work-item's ids and sizes, its fences, and the calls that the compiler adds.

use super::mangling::Type;
use super::{Action, Call, alone};
use crate::llvm::UNDEFINE;
use crate::memory;
use crate::value::{Scalar, Value};

fn id_without_offset(call: &Call, axis: usize) -> usize {
    call.machine.group_id[axis] * call.machine.launch.local[axis] + call.thread.local_id[axis]
}

/// A function of an axis, which gives `beyond` for an axis that does not exist.
fn of_axis(beyond: usize, get: fn(&Call, usize) -> usize) -> Option<Action> {
    alone(move |call| {
        let axis = call.argument(0, 0);
        let result = if axis.bits < 3 {
            get(call, axis.bits as usize)
        } else {
            beyond
        };
        call.set_scalar(Scalar::U64, Value::of(result as u64).depending_on(axis));
    })
}

fn number(get: fn(&Call) -> usize) -> Option<Action> {
    alone(move |call| call.set_scalar(Scalar::U64, Value::of(get(call) as u64)))
}

/// A function of the work-item's linear id, its group's size and the size of a sub-group.
fn of_sub_group(get: fn(usize, usize, usize) -> usize) -> Option<Action> {
    alone(move |call| {
        let machine = &mut *call.machine;
        machine.dependence.on_sub_groups = true;
        let result = get(
            call.thread.index,
            machine.group_size.iter().product(),
            machine.launch.behaviour.sub_group_size,
        );
        call.set_scalar(Scalar::U64, Value::of(result as u64));
    })
}

pub fn find(name: &str, _: &[Type]) -> Option<Action> {
    match name {
        "get_global_id" => of_axis(0, |call, axis| {
            call.machine.launch.offset[axis] + id_without_offset(call, axis)
        }),
        "get_local_id" => of_axis(0, |call, axis| call.thread.local_id[axis]),
        "get_group_id" => of_axis(0, |call, axis| call.machine.group_id[axis]),
        "get_global_offset" => of_axis(0, |call, axis| call.machine.launch.offset[axis]),
        "get_global_size" => of_axis(1, |call, axis| call.machine.launch.global[axis]),
        "get_local_size" => of_axis(1, |call, axis| call.machine.group_size[axis]),
        "get_enqueued_local_size" => of_axis(1, |call, axis| call.machine.launch.local[axis]),
        "get_num_groups" => of_axis(1, |call, axis| call.machine.group_counts()[axis]),
        "get_work_dim" => number(|call| call.machine.launch.rank),
        "get_local_linear_id" => number(|call| call.thread.index),
        "get_global_linear_id" => number(|call| {
            (0..3).rfold(0, |id, axis| {
                id * call.machine.launch.global[axis] + id_without_offset(call, axis)
            })
        }),
        "get_sub_group_id" => of_sub_group(|id, _, size| id / size),
        "get_sub_group_local_id" => of_sub_group(|id, _, size| id % size),
        "get_sub_group_size" => of_sub_group(|id, group, size| size.min(group - id / size * size)),
        "get_max_sub_group_size" => of_sub_group(|_, _, size| size),
        "get_num_sub_groups" => of_sub_group(|_, group, size| group.div_ceil(size)),
        "mem_fence" | "read_mem_fence" | "write_mem_fence" | "atomic_work_item_fence" => {
            alone(|call| call.machine.order.fence(call.thread.index))
        }
        "prefetch" => alone(|_| {}),
        "__translate_sampler_initializer" => {
            alone(|call| call.set_scalar(Scalar::U64, call.raw_argument(0, Scalar::U32, 0)))
        }
        UNDEFINE => alone(|call| {
            let (object, _) = memory::split(call.raw_argument(0, Scalar::U64, 0).bits);
            let object = &call.machine.memory.objects[object];
            call.thread
                .stack
                .undefine(object.start..object.start + object.len, call.site);
        }),
        _ => None,
    }
}
