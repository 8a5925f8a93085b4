//! The fallback for systems without `mmap` and signals.

use super::exit::{Cause, Exit, Fault};
use std::ffi::c_void;
use std::process::{Child, Command, ExitStatus};

pub const HAS_GUARD_PAGES: bool = false;

/// Never made here, so buffers get guard zones instead.
pub enum GuardPages {}

impl GuardPages {
    pub fn rounded(bytes: usize) -> usize {
        bytes
    }

    pub fn new(_bytes: usize, _before: &[u8], _after: &[u8]) -> std::io::Result<Self> {
        Err(std::io::ErrorKind::Unsupported.into())
    }

    pub fn bytes(&self) -> &[u8] {
        match *self {}
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        match *self {}
    }

    pub fn watch_until_dropped(self: &std::rc::Rc<Self>, _misaligned: bool) {}

    pub fn breach(&self) -> Option<(isize, &[u8], &[u8])> {
        match *self {}
    }
}

pub fn watching<T>(
    _guard_pages: &[&GuardPages],
    _misaligned: bool,
    launch: impl FnOnce() -> T,
) -> T {
    launch()
}

pub fn flush_c_streams() {
    unsafe extern "C" {
        fn fflush(stream: *mut c_void) -> std::ffi::c_int;
    }
    // SAFETY: a null stream asks the C library to flush every stream.
    unsafe { fflush(std::ptr::null_mut()) };
}

pub fn exit_at_once(code: i32) -> ! {
    #[cfg(windows)]
    super::windows::terminate(code);
    std::process::exit(code)
}

pub fn spawn_leader(command: &mut Command) -> std::io::Result<Child> {
    command.spawn()
}

pub fn kill_tree(leader: &mut Child) {
    let _ = leader.kill();
    let _ = leader.wait();
}

pub fn end_own_descendants() {}

pub fn kill_own_tree() -> ! {
    exit_at_once(0)
}

pub const HAS_AT_EXIT: bool = false;

/// Rust exits without running such functions here. A worker still ends when its stdin closes, and
/// leaves no zombie.
pub fn at_exit(_finish: extern "C" fn()) {}

pub fn enlarge_driver_stacks() {}

pub fn prepare_worker() {
    #[cfg(windows)]
    super::windows::hide_crash_dialogs();
}

pub fn exit_by_signal(number: i32) -> Exit {
    Exit::Fault(Fault {
        name: None,
        number,
        cause: Cause::Other,
    })
}

pub fn exit_of(status: ExitStatus) -> Exit {
    let code = status.code().unwrap_or(-1);
    // Windows ends a process that has crashed with the number of the exception.
    let (name, cause) = match code as u32 {
        0xc000_0005 => ("STATUS_ACCESS_VIOLATION", Cause::MemoryAccess),
        0xc000_0374 => ("STATUS_HEAP_CORRUPTION", Cause::MemoryAccess),
        0xc000_00fd => ("STATUS_STACK_OVERFLOW", Cause::Other),
        0xc000_001d => ("STATUS_ILLEGAL_INSTRUCTION", Cause::IllegalInstruction),
        0xc000_0094 | 0xc000_0095 => ("an integer exception", Cause::Arithmetic),
        0xc000_0409 => ("STATUS_STACK_BUFFER_OVERRUN", Cause::Abort),
        0xc000_013a => ("STATUS_CONTROL_C_EXIT", Cause::Stopped),
        _ => return Exit::Code(code),
    };
    Exit::Fault(Fault {
        name: Some(name),
        number: code,
        cause,
    })
}

/// # Safety
/// This needs nothing. It is `unsafe` so that callers are the same as on Unix.
pub unsafe fn driver_library(_platform: *const c_void) -> Option<String> {
    None
}

pub fn path_of(_pipe: &std::io::PipeWriter) -> Option<String> {
    None
}

/// # Safety
/// As for [`driver_library`].
pub unsafe fn make_writable(_address: *mut c_void) -> bool {
    false
}

/// Ctrl-C ends the process at once here.
pub struct DeferredSignals(());

impl DeferredSignals {
    pub fn new() -> Self {
        Self(())
    }
}

pub fn is_interrupted() -> bool {
    false
}

pub fn end_as_interrupted() -> ! {
    exit_at_once(1)
}
