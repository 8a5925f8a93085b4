//! Processes, signals and libraries on Unix.

use super::exit::{Cause, Exit, Fault};
use std::ffi::{CStr, c_void};
use std::os::fd::AsRawFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus};

/// Most drivers leave a kernel's `printf` in C's buffer when stdout is a pipe.
pub fn flush_c_streams() {
    // SAFETY: a null stream asks the C library to flush every stream.
    unsafe { libc::fflush(std::ptr::null_mut()) };
}

/// Exits without running the driver's exit handlers, which wait for a hung kernel on Intel.
pub fn exit_at_once(code: i32) -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(code) }
}

/// Makes the orphans below this process its own children, so that it can find them and wait for
/// them. The first process of a container would leave them as zombies.
fn adopt_orphans() {
    #[cfg(target_os = "linux")]
    // SAFETY: this request takes no pointer.
    unsafe {
        libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1)
    };
}

/// Starts a process as the leader of a group, which whatever it starts will join.
pub fn spawn_leader(command: &mut Command) -> std::io::Result<Child> {
    adopt_orphans();
    command.process_group(0).spawn()
}

/// Kills a leader and everything that it has started, and waits for all of them.
pub fn kill_tree(leader: &mut Child) {
    let group = -(leader.id() as libc::pid_t);
    // A descendant may have left the group.
    let descendants = match leader.try_wait() {
        Ok(None) => kill_descendants(leader.id()),
        _ => Vec::new(),
    };
    // SAFETY: the call takes no pointer, and an id is not used again while its group has a member.
    unsafe { libc::kill(group, libc::SIGKILL) };
    let _ = leader.wait();
    descendants.into_iter().chain([group]).for_each(reap);
}

/// Kills every process below this one, and waits for them.
pub fn end_own_descendants() {
    kill_descendants(std::process::id())
        .into_iter()
        .for_each(reap);
}

/// Ends this process, which leads its group, and everything that it has started.
pub fn kill_own_tree() -> ! {
    end_own_descendants();
    // SAFETY: the call takes no pointer.
    unsafe { libc::kill(-libc::getpid(), libc::SIGKILL) };
    exit_at_once(0)
}

fn kill_descendants(process: u32) -> Vec<libc::pid_t> {
    let descendants: Vec<_> = super::procfs::descendants(process)
        .into_iter()
        .map(|id| id as libc::pid_t)
        .collect();
    for &id in &descendants {
        // SAFETY: the call takes no pointer.
        unsafe { libc::kill(id, libc::SIGKILL) };
    }
    descendants
}

/// Waits for a child, or for all the children in a group if `id` is negative.
fn reap(id: libc::pid_t) {
    // SAFETY: a null pointer asks for no status.
    while unsafe { libc::waitpid(id, std::ptr::null_mut(), 0) } > 0 {}
}

/// Has `finish` called when the process exits, whoever's `main` it runs.
pub fn at_exit(finish: extern "C" fn()) {
    // SAFETY: a function lives as long as the process.
    unsafe { libc::atexit(finish) };
}

/// Gives the threads that a driver starts from now on room for the private memory of a whole
/// work-group, which PoCL keeps on one thread's stack. Only the pages that are used cost memory.
pub fn enlarge_driver_stacks() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        /// This holds 64 KiB for each of 4096 work-items, with room to spare.
        const STACK_BYTES: usize = 320 << 20;
        unsafe extern "C" {
            fn pthread_setattr_default_np(
                attributes: *const libc::pthread_attr_t,
            ) -> std::ffi::c_int;
        }
        // SAFETY: the attributes are initialised before they are used, and the calls copy them.
        unsafe {
            let mut limit: libc::rlimit = std::mem::zeroed();
            libc::getrlimit(libc::RLIMIT_AS, &mut limit);
            // Under `ulimit -v`, such stacks could leave no room for the test's buffers.
            if limit.rlim_cur == libc::RLIM_INFINITY {
                let mut attributes = std::mem::zeroed();
                libc::pthread_attr_init(&mut attributes);
                libc::pthread_attr_setstacksize(&mut attributes, STACK_BYTES);
                pthread_setattr_default_np(&attributes);
            }
        }
    }
}

pub fn prepare_worker() {
    adopt_orphans();
    enlarge_driver_stacks();

    // Crashes are routine in a worker, and a core file of one would litter the user's package.
    let none = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: `none` is a valid limit that outlives the call.
    unsafe { libc::setrlimit(libc::RLIMIT_CORE, &none) };
    // A write past a limit on file sizes should fail as one to a full disk does, and not kill.
    // SAFETY: ignoring a signal has no preconditions.
    unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
}

pub fn exit_of(status: ExitStatus) -> Exit {
    status
        .signal()
        .map_or(Exit::Code(status.code().unwrap_or(-1)), exit_by_signal)
}

pub fn exit_by_signal(number: i32) -> Exit {
    let (name, cause) = match number {
        libc::SIGSEGV => (Some("SIGSEGV"), Cause::MemoryAccess),
        libc::SIGBUS => (Some("SIGBUS"), Cause::MemoryAccess),
        libc::SIGABRT => (Some("SIGABRT"), Cause::Abort),
        libc::SIGILL => (Some("SIGILL"), Cause::IllegalInstruction),
        libc::SIGFPE => (Some("SIGFPE"), Cause::Arithmetic),
        libc::SIGKILL => (Some("SIGKILL"), Cause::Killed),
        libc::SIGTERM => (Some("SIGTERM"), Cause::Stopped),
        _ => (None, Cause::Other),
    };
    Exit::Fault(Fault {
        name,
        number,
        cause,
    })
}

/// The shared library behind a platform, so that its workers can load that one alone.
///
/// # Safety
/// `platform` is a live `cl_platform_id`.
pub unsafe fn driver_library(platform: *const c_void) -> Option<String> {
    if !cfg!(target_os = "linux") {
        return None;
    }
    // SAFETY: under the ICD extension, which every Linux driver implements, a handle starts with a
    // pointer to its dispatch table. `dladdr` only looks that address up, and gives a C string.
    unsafe {
        let dispatch_table = *platform.cast::<*const c_void>();
        let mut found: libc::Dl_info = std::mem::zeroed();
        if libc::dladdr(dispatch_table, &mut found) == 0 || found.dli_fname.is_null() {
            return None;
        }
        CStr::from_ptr(found.dli_fname)
            .to_str()
            .ok()
            .map(str::to_owned)
    }
}

/// A path by which this process can open the pipe again.
pub fn path_of(pipe: &std::io::PipeWriter) -> Option<String> {
    Some(format!("/dev/fd/{}", pipe.as_raw_fd()))
}

/// Makes the page that holds `address` writable, and returns whether it could.
///
/// # Safety
/// The page holds data, and no code.
pub unsafe fn make_writable(address: *mut c_void) -> bool {
    let page_size = super::GuardPages::rounded(1);
    let page = address.map_addr(|address| address / page_size * page_size);
    // SAFETY: the page keeps every right that data needs.
    unsafe { libc::mprotect(page, page_size, libc::PROT_READ | libc::PROT_WRITE) == 0 }
}

/// Whether [`at_exit`] works on this system.
pub const HAS_AT_EXIT: bool = true;
