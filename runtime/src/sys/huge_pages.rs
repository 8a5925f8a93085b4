//! Asking Linux for huge pages, without which a large case spends half its time on page faults.

/// Advises that `memory`, which has not been touched yet, be backed by huge pages where whole ones
/// fit. The system may refuse.
#[cfg(target_os = "linux")]
pub fn prefer_huge_pages(memory: &mut [u8]) {
    const HUGE_PAGE_BYTES: usize = 2 << 20;
    let unaligned = memory.as_ptr().align_offset(HUGE_PAGE_BYTES);
    if let Some(pages) = memory.get_mut(unaligned..)
        && pages.len() >= HUGE_PAGE_BYTES
    {
        // SAFETY: the range starts on a page of ours, and this advice changes no byte.
        unsafe { libc::madvise(pages.as_mut_ptr().cast(), pages.len(), libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
pub fn prefer_huge_pages(_: &mut [u8]) {}
