//! The special registers, and the functions that the driver supplies.

use super::WARP_SIZE;
use crate::builtins::{Action, Builtin, Call, alone, printf};
use crate::finding::Kind;
use crate::memory;
use crate::value::Value;

/// The read of a register such as `%tid.x`.
pub fn special_register(name: &str) -> Option<Action> {
    let (name, axis) = name.split_once('.').unwrap_or((name, "x"));
    let axis = ["x", "y", "z"].iter().position(|known| *known == axis)?;
    fn lane(call: &Call) -> usize {
        call.thread.index % WARP_SIZE
    }
    let read: fn(&Call, usize) -> usize = match name {
        "%tid" => |call, axis| call.thread.local_id[axis],
        "%ntid" => |call, axis| call.machine.group_size[axis],
        "%ctaid" => |call, axis| call.machine.group_id[axis],
        "%nctaid" => |call, axis| call.machine.group_counts()[axis],
        "%laneid" => |call, _| lane(call),
        "%warpid" => |call, _| call.thread.index / WARP_SIZE,
        "%lanemask_eq" => |call, _| 1 << lane(call),
        "%lanemask_lt" => |call, _| (1 << lane(call)) - 1,
        "%lanemask_le" => |call, _| (2 << lane(call)) - 1,
        "%lanemask_gt" => |call, _| !((2 << lane(call)) - 1),
        "%lanemask_ge" => |call, _| !((1 << lane(call)) - 1),
        "%dynamic_smem_size" => |call, _| call.machine.launch.dynamic_shared,
        "%reserved_smem_offset_1" => |call, _| {
            let shared = &call.machine.module.shared;
            memory::to_window(memory::address(shared[1], 0), shared) as usize
        },
        // Time is counted in instructions. libcu++ reads it while it waits.
        "%globaltimer" | "%clock" | "%clock64" => |call, _| call.machine.instructions as usize,
        // These are zero unless the launch is cooperative.
        "%envreg1" | "%envreg2" => |_, _| 0,
        _ => return None,
    };
    alone(move |call| call.set_result(0, Value::of(read(call, axis) as u64)))
}

/// A function that the module declares, and does not define.
pub fn function(name: &str) -> Option<Builtin> {
    let action = match name {
        "vprintf" => printf::vprintf(),
        "__assertfail" => alone(|call| {
            let address = call.raw_argument(0, crate::Scalar::U64, 0).bits;
            let title = format!(
                "the kernel's assertion `{}` fails",
                printf::string(call, address)
            );
            call.report(Kind::Undefined, &title, "");
        }),
        _ => None,
    };
    Some(Builtin {
        params: Vec::new(),
        action: action?,
    })
}
