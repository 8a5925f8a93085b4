//! Memory between two runs of guard pages, and the fault handler that lets a kernel run on after
//! touching one.
//!
//! The handler notes the address and opens the guards, so a stray access becomes a report that
//! names the buffer instead of a dead process.

use super::exit::EXIT_MISALIGNED;
use super::huge_pages::prefer_huge_pages;
use std::ffi::{c_int, c_void};
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize, Ordering::SeqCst};
use std::{io, mem, ptr, slice};

pub const HAS_GUARD_PAGES: bool = true;

/// The address space that is kept inaccessible on each side. It costs no memory.
const GUARD_BYTES: usize = 64 << 20;

const OPEN: c_int = libc::PROT_READ | libc::PROT_WRITE;
const CLOSED: c_int = libc::PROT_NONE;

/// Whole pages of memory, with a guard on each side.
pub struct GuardPages {
    /// The first byte after the lower guard.
    start: *mut u8,
    /// The number of bytes between the guards.
    len: usize,
    /// How many known bytes lie just inside each guard. A write changes them, and a read does not.
    planted: usize,
    /// The address at which a guard was first touched, or zero if neither has been.
    first_fault: AtomicUsize,
    /// Whether it has a slot in [`LENT`].
    is_lent: AtomicBool,
}

impl GuardPages {
    /// The length that memory for `bytes` bytes has: whole pages.
    pub fn rounded(bytes: usize) -> usize {
        // SAFETY: `sysconf` has no preconditions.
        let page_size = unsafe { libc::sysconf(libc::_SC_PAGESIZE) };
        bytes.next_multiple_of(page_size as usize)
    }

    /// `before` and `after`, of equal length, are planted in the guards next to the memory.
    pub fn new(bytes: usize, before: &[u8], after: &[u8]) -> io::Result<Self> {
        assert!(before.len() == after.len() && before.len() <= GUARD_BYTES);
        let len = Self::rounded(bytes);
        let planted = before.len();
        let base = map_closed(len + 2 * GUARD_BYTES)?;
        let start = base.wrapping_add(GUARD_BYTES);
        // From here on, an early return drops this and so frees the mapping.
        let mut guard_pages = Self {
            start,
            len,
            planted,
            first_fault: AtomicUsize::new(0),
            is_lent: AtomicBool::new(false),
        };

        // The pages that take the planted bytes are open only while those are copied.
        let margin = Self::rounded(planted);
        // SAFETY: the mapping is new and ours. Every range lies inside it and is page-aligned
        // where `protect` needs that, and the copies go to pages that were opened just before.
        unsafe {
            protect(start.sub(margin), len + 2 * margin, OPEN)?;
            ptr::copy_nonoverlapping(before.as_ptr(), start.sub(planted), planted);
            ptr::copy_nonoverlapping(after.as_ptr(), start.add(len), planted);
            protect(start.sub(margin), margin, CLOSED)?;
            protect(start.add(len), margin, CLOSED)?;
        }
        prefer_huge_pages(guard_pages.bytes_mut());
        Ok(guard_pages)
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: these pages stay readable until drop, and no kernel runs outside `watching`.
        unsafe { slice::from_raw_parts(self.start, self.len) }
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: as in `bytes`, and the borrow of `self` is exclusive.
        unsafe { slice::from_raw_parts_mut(self.start, self.len) }
    }

    /// If a guard was touched, this gives the offset of the first touch from the start of the
    /// memory, and what the planted bytes before and after the memory now hold.
    pub fn breach(&self) -> Option<(isize, &[u8], &[u8])> {
        let address = self.first_fault.load(SeqCst);
        if address == 0 {
            return None;
        }
        let offset = address.wrapping_sub(self.start as usize) as isize;
        // SAFETY: the handler opens both guards before it records an address.
        unsafe {
            let before = slice::from_raw_parts(self.start.sub(self.planted), self.planted);
            let after = slice::from_raw_parts(self.start.add(self.len), self.planted);
            Some((offset, before, after))
        }
    }

    /// Opens both guards and records the fault, if `address` lies in this mapping. A signal
    /// handler calls this, so it uses only atomics and plain system calls.
    fn handle_fault(&self, address: usize) -> bool {
        let base = self.mapping_start();
        if address.wrapping_sub(base as usize) >= self.mapping_len() {
            return false;
        }
        // SAFETY: this is the mapping that `new` made, and opening it takes no access away.
        if unsafe { libc::mprotect(base, self.mapping_len(), OPEN) } != 0 {
            return false;
        }
        // Several threads may fault at once, and only the first address is kept.
        let _ = self
            .first_fault
            .compare_exchange(0, address, SeqCst, SeqCst);
        true
    }

    /// The first byte of the lower guard.
    fn mapping_start(&self) -> *mut c_void {
        self.start.wrapping_sub(GUARD_BYTES).cast()
    }

    /// The length of the memory and both guards.
    fn mapping_len(&self) -> usize {
        self.len + 2 * GUARD_BYTES
    }
}

impl Drop for GuardPages {
    fn drop(&mut self) {
        if self.is_lent.load(SeqCst) {
            for slot in &LENT {
                let _ = slot.compare_exchange(self, ptr::null_mut(), SeqCst, SeqCst);
            }
        }
        // SAFETY: this is the mapping that `new` made, and no borrow of it outlives `self`.
        unsafe { libc::munmap(self.mapping_start(), self.mapping_len()) };
    }
}

/// Maps `len` bytes that can be neither read nor written.
fn map_closed(len: usize) -> io::Result<*mut u8> {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANON | libc::MAP_NORESERVE;
    // SAFETY: the system chooses the address, so the mapping overlaps nothing that is in use.
    let base = unsafe { libc::mmap(ptr::null_mut(), len, CLOSED, flags, -1, 0) };
    if base == libc::MAP_FAILED {
        return Err(io::Error::last_os_error());
    }
    Ok(base.cast())
}

/// Opens or closes pages.
///
/// # Safety
/// The range must be whole pages of a mapping that the caller owns and has not lent out.
unsafe fn protect(start: *mut u8, len: usize, access: c_int) -> io::Result<()> {
    // SAFETY: the caller promises that nothing else depends on these pages.
    if unsafe { libc::mprotect(start.cast(), len, access) } != 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(())
}

/// The signals that a stray access raises.
const FAULTS: [c_int; 2] = [libc::SIGSEGV, libc::SIGBUS];

/// Our fault handler stays installed until this is dropped.
struct Watch<'a> {
    /// The memory whose faults are handled.
    guard_pages: &'a [&'a GuardPages],
    /// The handler that ours displaced, for each of [`FAULTS`].
    displaced: [libc::sigaction; 2],
}

/// The watch of the launch that is running, or null. A handler can reach it only through a static.
static WATCH: AtomicPtr<Watch<'static>> = AtomicPtr::new(ptr::null_mut());

/// Whether that launch has a buffer that may be less aligned than its kernel assumes.
static MISALIGNED: AtomicBool = AtomicBool::new(false);

/// Runs `launch`, which must wait for its kernel, with faults in `guard_pages` recorded and
/// handled.
///
/// The handler is installed for each launch because drivers' compilers install their own.
pub fn watching<T>(guard_pages: &[&GuardPages], misaligned: bool, launch: impl FnOnce() -> T) -> T {
    if guard_pages.is_empty() {
        return launch();
    }
    MISALIGNED.store(misaligned, SeqCst);
    // The handler never sees a dead `watch`, because `Drop` removes it even if `launch` unwinds.
    let mut watch = Watch {
        guard_pages,
        displaced: install_handler(),
    };
    WATCH.store((&raw mut watch).cast(), SeqCst);
    launch()
}

/// The memory that the test's own host code can reach, in any free slots. Memory that finds none is
/// not watched, so a fault in its guards ends the process.
static LENT: [AtomicPtr<GuardPages>; 256] = [const { AtomicPtr::new(ptr::null_mut()) }; 256];

/// Whether any of that has ever been less aligned than a kernel may assume.
static LENT_MISALIGNED: AtomicBool = AtomicBool::new(false);

impl GuardPages {
    /// Records and handles faults in the guards from now until this is dropped, since the test's
    /// own launches can run at any time. A driver's compiler may displace the handler later, but it
    /// gives way again at the first fault.
    pub fn watch_until_dropped(self: &Rc<Self>, misaligned: bool) {
        LENT_MISALIGNED.fetch_or(misaligned, SeqCst);
        let ours = Rc::as_ptr(self).cast_mut();
        if LENT.iter().any(|slot| {
            slot.compare_exchange(ptr::null_mut(), ours, SeqCst, SeqCst)
                .is_ok()
        }) {
            self.is_lent.store(true, SeqCst);
            install_handler();
        }
    }
}

/// Installs [`on_fault`] for each of [`FAULTS`], and returns the handlers that it displaced.
fn install_handler() -> [libc::sigaction; 2] {
    let handler: extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void) = on_fault;
    // SAFETY: zeroes are a valid `sigaction`, and `handler` has the type that `SA_SIGINFO` needs.
    unsafe {
        let mut ours: libc::sigaction = mem::zeroed();
        ours.sa_sigaction = handler as usize;
        ours.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        let mut displaced: [libc::sigaction; 2] = mem::zeroed();
        libc::sigaction(FAULTS[0], &ours, &mut displaced[0]);
        libc::sigaction(FAULTS[1], &ours, &mut displaced[1]);
        displaced
    }
}

impl Drop for Watch<'_> {
    fn drop(&mut self) {
        // SAFETY: these are the actions that `sigaction` itself gave us.
        unsafe {
            libc::sigaction(FAULTS[0], &self.displaced[0], ptr::null_mut());
            libc::sigaction(FAULTS[1], &self.displaced[1], ptr::null_mut());
        }
        WATCH.store(ptr::null_mut(), SeqCst);
        MISALIGNED.store(false, SeqCst);
    }
}

extern "C" fn on_fault(signal: c_int, info: *mut libc::siginfo_t, _context: *mut c_void) {
    /// How Linux on x86 reports a misaligned vector access.
    const GENERAL_PROTECTION: c_int = 0x80;
    // SAFETY: the system passes a valid `info`; `WATCH` is null or outlives the launch; memory
    // leaves `LENT` before it is freed; and only atomics and plain system calls are used.
    unsafe {
        let address = (*info).si_addr() as usize;
        if let Some(watch) = WATCH.load(SeqCst).as_ref() {
            for guard_pages in watch.guard_pages {
                if guard_pages.handle_fault(address) {
                    return;
                }
            }
        }
        for slot in &LENT {
            if slot
                .load(SeqCst)
                .as_ref()
                .is_some_and(|guard_pages| guard_pages.handle_fault(address))
            {
                return;
            }
        }
        let is_alignment_fault = signal == libc::SIGBUS || (*info).si_code == GENERAL_PROTECTION;
        if is_alignment_fault && (MISALIGNED.load(SeqCst) || LENT_MISALIGNED.load(SeqCst)) {
            libc::_exit(EXIT_MISALIGNED);
        }
        // The fault is none of ours, so it ends the process as it would have without the handler.
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}
