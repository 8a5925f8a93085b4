//! The fallback for systems without `mmap` and signals.

use super::exit::Exit;
use std::ffi::c_void;
use std::process::ExitStatus;

pub const HAS_GUARD_PAGES: bool = false;

/// Never made here, so buffers get guard zones instead.
pub enum Fenced {}

impl Fenced {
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

    pub fn breach(&self) -> Option<(isize, &[u8], &[u8])> {
        match *self {}
    }
}

pub fn watching<T>(_fenced: &[&Fenced], _misaligned: bool, launch: impl FnOnce() -> T) -> T {
    launch()
}

pub fn contains(words: &[u32], wanted: u32) -> bool {
    words.contains(&wanted)
}

pub fn prefer_huge_pages(_memory: &[u8]) {}

pub fn flush_c_streams() {
    unsafe extern "C" {
        fn fflush(stream: *mut c_void) -> std::ffi::c_int;
    }
    // SAFETY: a null stream asks the C library to flush every stream.
    unsafe { fflush(std::ptr::null_mut()) };
}

pub fn exit_at_once(code: i32) -> ! {
    std::process::exit(code)
}

pub fn uninterrupted<T>(write: impl FnOnce() -> T) -> T {
    write()
}

pub fn prepare_worker() {}

pub fn exit_of(status: ExitStatus) -> Exit {
    Exit::Code(status.code().unwrap_or(-1))
}

pub unsafe fn driver_library(_platform: *const c_void) -> Option<String> {
    None
}
