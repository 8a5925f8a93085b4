//! How this binary is started again as a worker, and how it knows that it is one: by a flag where
//! the `main` is ours, and by a variable under libtest.

use super::child::serve;
use crate::sys;
use std::process::Command;
use std::sync::OnceLock;
use std::{env, io, thread};

/// The first argument of a worker whose `main` is ours.
pub const FLAG: &str = "--kernel-test-worker";

/// Under libtest, this holds the path of the binary that is to be a worker. Any other that inherits
/// the variable ignores it.
pub const VARIABLE: &str = "KERNEL_TEST_WORKER";

/// A body's stack, where that is not the main thread's. Windows gives a main thread only 1 MiB.
const STACK_BYTES: usize = 64 << 20;

/// The name of some libtest test that leads to [`serve_or_offer`], once one has.
static LIBTEST_ENTRY: OnceLock<String> = OnceLock::new();

pub fn serve_as_main() -> ! {
    if cfg!(unix) {
        serve()
    } else {
        serve_on_a_thread()
    }
}

/// Serves if this process is a worker. Otherwise, workers will be started through the test `name`.
pub fn serve_or_offer(name: &str) {
    if env::var_os(VARIABLE)
        .is_some_and(|binary| env::current_exe().is_ok_and(|ours| ours == binary))
    {
        serve_on_a_thread();
    }
    LIBTEST_ENTRY.get_or_init(|| name.to_owned());
}

fn serve_on_a_thread() -> ! {
    let spawned = thread::Builder::new()
        .stack_size(STACK_BYTES)
        .spawn(|| serve());
    let _ = spawned.map(thread::JoinHandle::join);
    sys::exit_at_once(1)
}

/// The command that starts this binary as a worker.
pub(super) fn command() -> io::Result<Command> {
    let binary = env::current_exe()?;
    let mut command = Command::new(&binary);
    match LIBTEST_ENTRY.get() {
        // Releases of libtest differ in whether a name keeps its `r#`.
        Some(name) => command
            .args(["--exact", name, &name.replace("r#", "")])
            .args(["--include-ignored", "--nocapture", "--test-threads=1"])
            .env(VARIABLE, binary),
        None => command.arg(FLAG),
    };
    Ok(command)
}
