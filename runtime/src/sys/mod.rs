//! Everything that depends on the operating system. Other systems get `portable`, which lacks
//! guard pages and signal names but nothing else.

#[cfg(all(unix, not(kernel_test_portable)))]
mod pages;
#[cfg(any(not(unix), kernel_test_portable))]
mod portable;
#[cfg(all(unix, not(kernel_test_portable)))]
mod unix;

#[cfg(any(not(unix), kernel_test_portable))]
pub use portable::*;
#[cfg(all(unix, not(kernel_test_portable)))]
pub use {pages::*, unix::*};

/// A worker's exit code when a kernel needed more alignment than a buffer on a guard page had.
pub const EXIT_MISALIGNED: i32 = 86;
