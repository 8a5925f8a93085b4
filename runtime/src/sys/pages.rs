//! Memory between guard pages, and the fault handler that lets a kernel run on after touching one.
//!
//! The handler notes the address and opens the fence, so a stray access becomes a report that
//! names the buffer instead of a dead process.

use super::EXIT_MISALIGNED;
use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize, Ordering::SeqCst};
use std::{io, ptr, slice};

pub const HAS_GUARD_PAGES: bool = true;

/// Address space kept inaccessible on each side. It costs no memory.
const FENCE: usize = 64 << 20;
const OPEN: c_int = libc::PROT_READ | libc::PROT_WRITE;

pub struct Fenced {
    start: *mut u8,
    len: usize,
    /// How many bytes were planted just inside each fence, to tell writes from reads.
    planted: usize,
    first_fault: AtomicUsize,
}

impl Fenced {
    /// The length that memory for `bytes` bytes has: whole pages.
    pub fn rounded(bytes: usize) -> usize {
        // SAFETY: `sysconf` has no preconditions.
        bytes.next_multiple_of(unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize)
    }

    /// `before` and `after`, of equal length, are planted in the fences next to the memory.
    pub fn new(bytes: usize, before: &[u8], after: &[u8]) -> io::Result<Self> {
        assert!(before.len() == after.len() && before.len() <= FENCE);
        let (len, planted) = (Self::rounded(bytes), before.len());
        let margin = Self::rounded(planted);
        let flags = libc::MAP_PRIVATE | libc::MAP_ANON | libc::MAP_NORESERVE;
        // SAFETY: the mapping is new and ours. Every later range lies inside it and is page-aligned
        // where `mprotect` needs that, and the copies go to pages that were opened just before.
        unsafe {
            let base = libc::mmap(
                ptr::null_mut(),
                len + 2 * FENCE,
                libc::PROT_NONE,
                flags,
                -1,
                0,
            );
            if base == libc::MAP_FAILED {
                return Err(io::Error::last_os_error());
            }
            let start = base.cast::<u8>().add(FENCE);
            let fenced = Self {
                start,
                len,
                planted,
                first_fault: AtomicUsize::new(0),
            };
            let protect = |at: *mut u8, len, access| match libc::mprotect(at.cast(), len, access) {
                0 => Ok(()),
                _ => Err(io::Error::last_os_error()),
            };
            protect(start.sub(margin), len + 2 * margin, OPEN)?;
            ptr::copy_nonoverlapping(before.as_ptr(), start.sub(planted), planted);
            ptr::copy_nonoverlapping(after.as_ptr(), start.add(len), planted);
            protect(start.sub(margin), margin, libc::PROT_NONE)?;
            protect(start.add(len), margin, libc::PROT_NONE)?;
            super::prefer_huge_pages(fenced.bytes());
            Ok(fenced)
        }
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: these pages stay readable until drop, and no kernel runs outside `watching`.
        unsafe { slice::from_raw_parts(self.start, self.len) }
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: as in `bytes`, and the borrow of `self` is exclusive.
        unsafe { slice::from_raw_parts_mut(self.start, self.len) }
    }

    /// If a fence was touched: the offset of the first touch, and what the planted bytes now hold.
    pub fn breach(&self) -> Option<(isize, &[u8], &[u8])> {
        let address = self.first_fault.load(SeqCst);
        // SAFETY: the handler opens both fences before it records an address.
        (address != 0).then(|| unsafe {
            (
                address.wrapping_sub(self.start as usize) as isize,
                slice::from_raw_parts(self.start.sub(self.planted), self.planted),
                slice::from_raw_parts(self.start.add(self.len), self.planted),
            )
        })
    }

    fn mapping(&self) -> (*mut c_void, usize) {
        (self.start.wrapping_sub(FENCE).cast(), self.len + 2 * FENCE)
    }
}

impl Drop for Fenced {
    fn drop(&mut self) {
        let (base, len) = self.mapping();
        // SAFETY: this is the mapping that `new` made, and no borrow of it outlives `self`.
        unsafe { libc::munmap(base, len) };
    }
}

struct Watch<'a> {
    fenced: &'a [&'a Fenced],
    /// The handlers for SIGSEGV and SIGBUS that ours displaced.
    displaced: [libc::sigaction; 2],
}

const FAULTS: [c_int; 2] = [libc::SIGSEGV, libc::SIGBUS];
static WATCH: AtomicPtr<Watch<'static>> = AtomicPtr::new(ptr::null_mut());
static MISALIGNED: AtomicBool = AtomicBool::new(false);

/// Runs `launch`, which must wait for its kernel, with faults in `fenced` recorded and forgiven.
///
/// The handler is installed for each launch because drivers' compilers install their own.
pub fn watching<T>(fenced: &[&Fenced], misaligned: bool, launch: impl FnOnce() -> T) -> T {
    if fenced.is_empty() {
        return launch();
    }
    MISALIGNED.store(misaligned, SeqCst);
    // SAFETY: zeroes are a valid `sigaction`. `watch` outlives the time that the handler is
    // installed, because `Drop` removes the handler even if `launch` unwinds.
    let mut watch = unsafe {
        let mut ours: libc::sigaction = std::mem::zeroed();
        ours.sa_sigaction =
            on_fault as extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void) as usize;
        ours.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        let mut watch = Watch {
            fenced,
            displaced: std::mem::zeroed(),
        };
        libc::sigaction(FAULTS[0], &ours, &mut watch.displaced[0]);
        libc::sigaction(FAULTS[1], &ours, &mut watch.displaced[1]);
        watch
    };
    WATCH.store((&raw mut watch).cast(), SeqCst);
    launch()
}

impl Drop for Watch<'_> {
    fn drop(&mut self) {
        // SAFETY: these are the actions that `sigaction` itself gave us.
        unsafe {
            libc::sigaction(FAULTS[0], &self.displaced[0], ptr::null_mut());
            libc::sigaction(FAULTS[1], &self.displaced[1], ptr::null_mut());
        }
        WATCH.store(ptr::null_mut(), SeqCst);
    }
}

extern "C" fn on_fault(signal: c_int, info: *mut libc::siginfo_t, _context: *mut c_void) {
    /// How Linux on x86 reports a misaligned vector access.
    const GENERAL_PROTECTION: c_int = 0x80;
    // SAFETY: the system passes a valid `info`; `WATCH` is null or outlives the launch; and only
    // atomics and plain system calls are used.
    unsafe {
        let address = (*info).si_addr() as usize;
        for fenced in WATCH
            .load(SeqCst)
            .as_ref()
            .map_or(&[][..], |watch| watch.fenced)
        {
            let (base, len) = fenced.mapping();
            if address.wrapping_sub(base as usize) < len && libc::mprotect(base, len, OPEN) == 0 {
                let _ = fenced
                    .first_fault
                    .compare_exchange(0, address, SeqCst, SeqCst);
                return;
            }
        }
        if MISALIGNED.load(SeqCst)
            && (signal == libc::SIGBUS || (*info).si_code == GENERAL_PROTECTION)
        {
            libc::_exit(EXIT_MISALIGNED);
        }
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}
