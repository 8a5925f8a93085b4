//! Everything that depends on the operating system. Other systems get `portable`, which lacks
//! guard pages and pipes with paths.

mod exit;
mod huge_pages;
#[cfg(all(unix, not(kernel_test_portable)))]
mod pages;
#[cfg(any(not(unix), kernel_test_portable))]
mod portable;
mod procfs;
#[cfg(all(unix, not(kernel_test_portable)))]
mod signals;

#[cfg(all(unix, not(kernel_test_portable)))]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(any(not(unix), kernel_test_portable))]
pub use portable::*;
#[cfg(all(unix, not(kernel_test_portable)))]
pub use {pages::*, signals::*, unix::*};

pub use exit::{Cause, EXIT_MISALIGNED, Exit};
pub use huge_pages::prefer_huge_pages;

pub use procfs::{
    CpuUsage, WorkTimer, children, may_use_every_processor, thread_count_stamp, threads,
};
