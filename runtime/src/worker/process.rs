//! The runner's side: starting a worker, following one request, and seeing it die.

use super::clock::{Clock, SAMPLE_PERIOD};
use super::protocol::{Chunk, EXIT_TIME, Reply, Request, Splitter};
use super::start;
use super::trace::Trace;
use crate::backend::{BACKENDS, WorkerMode, WorkerSpec};
use crate::declare::functions;
use crate::files::unique;
use crate::progress::Step;
use crate::sys;
use crate::sys::{Exit, exit_of};
use std::ffi::OsString;
use std::io::{PipeReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::sync::mpsc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{env, fs, io, thread};

/// Why a request got no reply.
#[derive(Clone, Copy)]
pub enum Death {
    Exited(Exit),
    /// The worker was killed after this long.
    TimedOut(Duration),
}

/// How one request went.
pub struct Answer {
    pub reply: Result<Reply, Death>,
    pub trace: Trace,
    /// How long it took, not counting builds.
    pub busy: Duration,
}

/// Sees a test's output and progress as they come.
pub trait Observer {
    fn printed(&mut self, _bytes: &[u8]) {}
    fn swept(&mut self, _done: u64, _total: u64) {}
    /// This is called whenever the runner is about to wait for the worker, and so at least once in
    /// each sample period.
    fn tick(&mut self, _trace: &Trace) {}
}

impl Observer for () {}

/// The variables that a process needs to run tests, with those of its device last.
pub fn worker_variables<'a>(
    of_device: &'a [(String, String)],
    mode: WorkerMode,
    scratch_file: &Path,
) -> Vec<(&'a str, OsString)> {
    let has_host_code = functions()
        .iter()
        .any(|function| function.form.has_host_code());
    let worker = WorkerSpec {
        mode,
        has_host_code,
        scratch_file,
    };
    let mut variables: Vec<_> = BACKENDS
        .iter()
        .flat_map(|backend| backend.default_variables(&worker))
        .collect();
    variables.extend(
        of_device
            .iter()
            .map(|(name, value)| (name.as_str(), value.into())),
    );
    variables
}

/// A path for a temporary file that no other process has.
pub fn scratch_file() -> PathBuf {
    env::temp_dir().join(format!("kernel-test-{:016x}.log", unique()))
}

/// A worker's process. Dropping this ends it, with all that it has started.
pub struct Worker {
    child: Child,
    /// Everything that the worker writes, in pieces of any length.
    stream: Receiver<Vec<u8>>,
    splitter: Splitter,
    /// The temporary file that a back end may make in the worker.
    scratch_file: PathBuf,
    has_ended: bool,
}

impl Worker {
    pub fn spawn(variables: &[(String, String)], mode: WorkerMode) -> io::Result<Self> {
        let scratch_file = scratch_file();
        let (reader, writer) = io::pipe()?;
        let child = sys::spawn_leader(
            start::command()?
                .envs(worker_variables(variables, mode, &scratch_file))
                .stdin(Stdio::piped())
                .stdout(writer.try_clone()?)
                .stderr(writer),
        )?;

        Ok(Self {
            child,
            stream: read_in_background(reader),
            splitter: Splitter::default(),
            scratch_file,
            has_ended: false,
        })
    }

    /// Sends a request, and follows it to its reply.
    pub fn ask(
        &mut self,
        request: &Request,
        timeout: Duration,
        observer: &mut dyn Observer,
    ) -> Answer {
        let message = postcard::to_stdvec(request).expect("requests are plain data");
        if let Some(input) = &mut self.child.stdin {
            // If the worker is dead, the end of its stream says so.
            let _ =
                input.write_all(&[&(message.len() as u64).to_le_bytes(), &message[..]].concat());
        }
        let mut clock = Clock::start(timeout, self.child.id());
        let mut trace = Trace::default();
        let reply = self.await_reply(&mut clock, &mut trace, observer);
        Answer {
            reply,
            trace,
            busy: clock.busy(),
        }
    }

    fn await_reply(
        &mut self,
        clock: &mut Clock,
        trace: &mut Trace,
        observer: &mut dyn Observer,
    ) -> Result<Reply, Death> {
        loop {
            let message = match self.next_chunk(clock, &mut || observer.tick(trace))? {
                Chunk::Message(message) => message,
                Chunk::Printed(bytes) => {
                    if trace.print(&bytes) {
                        observer.printed(&bytes);
                    }
                    continue;
                }
            };
            let step = match postcard::from_bytes(&message).ok() {
                Some(Reply::Step(step)) => step,
                Some(reply) => return Ok(reply),
                // The worker's memory is too damaged for it to go on.
                None => return Err(self.end(Duration::ZERO)),
            };
            if let Step::Swept { done, total } = step {
                observer.swept(done, total);
            }
            clock.follow(&step);
            trace.follow(step);
        }
    }

    fn next_chunk(
        &mut self,
        clock: &mut Clock,
        before_waiting: &mut dyn FnMut(),
    ) -> Result<Chunk, Death> {
        loop {
            if let Some(chunk) = self.splitter.next_chunk() {
                return Ok(chunk);
            }
            if sys::is_interrupted() {
                return Err(self.end(Duration::ZERO));
            }
            if let Some(limit) = clock.passed_limit() {
                self.end(Duration::ZERO);
                return Err(Death::TimedOut(limit));
            }
            before_waiting();
            match self.stream.recv_timeout(SAMPLE_PERIOD) {
                Ok(bytes) => self.splitter.feed(&bytes),
                // A process that the test started may hold the pipe open after the worker has died.
                Err(RecvTimeoutError::Timeout) if self.is_alive() => {}
                Err(_) => return Err(self.end(EXIT_TIME)),
            }
        }
    }

    /// Waits this long for the worker to exit, and then kills it with all that it has started.
    fn end(&mut self, patience: Duration) -> Death {
        let since = Instant::now();
        while since.elapsed() < patience && self.is_alive() {
            thread::sleep(Duration::from_micros(500));
        }
        if !std::mem::replace(&mut self.has_ended, true) {
            sys::kill_tree(&mut self.child);
        }
        Death::Exited(exit_of(self.child.wait().unwrap_or_default()))
    }

    pub fn is_alive(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    /// Tells the worker to exit. Dropping it does this too, and then waits.
    pub fn dismiss(&mut self) {
        self.child.stdin = None;
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.dismiss();
        self.end(EXIT_TIME);
        let _ = fs::remove_file(&self.scratch_file);
    }
}

fn read_in_background(mut reader: PipeReader) -> Receiver<Vec<u8>> {
    // The bound holds back a worker that prints faster than we read.
    let (sender, stream) = mpsc::sync_channel(16);
    thread::spawn(move || {
        let mut buffer = vec![0; 64 << 10];
        while let Ok(len @ 1..) = reader.read(&mut buffer) {
            if sender.send(buffer[..len].to_vec()).is_err() {
                return;
            }
        }
    });
    stream
}
