//! The few calls that a worker needs on Windows.

use std::ffi::c_void;

#[link(name = "kernel32")]
unsafe extern "system" {
    safe fn SetErrorMode(mode: u32) -> u32;
    safe fn GetCurrentProcess() -> *mut c_void;
    fn TerminateProcess(process: *mut c_void, code: u32) -> i32;
}

/// A dialog about a crash would keep the worker alive until its test timed out.
pub fn hide_crash_dialogs() {
    const FAIL_CRITICAL_ERRORS: u32 = 1;
    const NO_FAULT_ERROR_BOX: u32 = 2;
    SetErrorMode(FAIL_CRITICAL_ERRORS | NO_FAULT_ERROR_BOX);
}

/// Ends the process without unloading the driver, which would wait for a kernel that hangs.
pub fn terminate(code: i32) {
    // SAFETY: the handle is that of this process, and needs no closing.
    unsafe { TerminateProcess(GetCurrentProcess(), code as u32) };
}
