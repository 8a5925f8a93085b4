//! Noticing the builds of a test's own host code, which must not count towards its timeout.
//!
//! A library such as CLBlast calls the driver without us. The loader sends each such call through
//! the driver's dispatch table, so the entries that compile are wrapped there.

use super::device::Queue;
use crate::progress::Step;
use crate::sys;
use std::mem::transmute;
use std::sync::OnceLock;

static SEND: OnceLock<fn(Step)> = OnceLock::new();

/// Replaces each listed entry of a table by a function that announces the call and passes it on.
macro_rules! wrap {
    ($table:ident: $($position:literal => $name:ident($($argument:ident)*);)*) => {$({
        static ORIGINAL: OnceLock<usize> = OnceLock::new();
        #[allow(non_snake_case)]
        extern "system" fn $name($($argument: usize),*) -> usize {
            type Entry = extern "system" fn($($argument: usize),*) -> usize;
            // SAFETY: the entry was this function, whose arguments and result each fit one word.
            let original: Entry = unsafe { transmute(*ORIGINAL.wait()) };
            SEND.wait()(Step::Compiling);
            let result = original($($argument),*);
            SEND.wait()(Step::Compiled);
            result
        }
        let entry = $table.add($position);
        if *entry != 0 && sys::make_writable(entry.cast()) {
            ORIGINAL.get_or_init(|| *entry);
            *entry = $name as *const () as usize;
        }
    })*};
}

/// From now on, every build on the queue's platform is announced through `send`.
pub fn announce_own_builds(queue: &Queue, send: fn(Step)) {
    // The library is known only where the driver has a table.
    if queue.info.library.is_none() || SEND.set(send).is_err() {
        return;
    }
    // SAFETY: under the ICD extension, a handle starts with a pointer to its table, which has these
    // entries since OpenCL 1.2. No test is running, so nothing calls through it meanwhile.
    unsafe {
        let table = *queue.id.cast::<*mut usize>();
        wrap! { table:
            30 => clBuildProgram(a b c d e f);
            // PoCL compiles most of a program only when it is asked for the binary.
            32 => clGetProgramInfo(a b c d e);
            98 => clCompileProgram(a b c d e f g h i);
            99 => clLinkProgram(a b c d e f g h i);
        }
    }
}
