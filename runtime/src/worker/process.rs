//! The runner's side: starting a worker, following one request, and seeing it die.

use super::capture::Capture;
use super::protocol::{Chunk, Reply, Request, Splitter};
use crate::failure::Failure;
use crate::generate::CaseId;
use crate::opencl::LOG_VARIABLE;
use crate::progress::{Stage, Step};
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

/// A build gets at least this long, whatever the test's timeout: the first on PoCL takes seconds.
const BUILD_TIME: Duration = Duration::from_secs(120);

/// Waking for each of a worker's small messages would cost more than the small cases that they are about.
const GATHER_TIME: Duration = Duration::from_micros(500);

/// Set for every worker, unless the user has set them.
const DEFAULTS: [(&str, &str); 4] = [
    // PoCL would otherwise compile a kernel again for every work-group size.
    ("POCL_WORK_GROUP_SPECIALIZATION", "0"),
    ("OCLGRIND_DATA_RACES", "1"),
    ("OCLGRIND_UNINITIALIZED", "1"),
    // The count is per process, and past it every kernel looks clean.
    ("OCLGRIND_MAX_ERRORS", "2000000000"),
];

pub enum Death {
    Exited(ExitStatus),
    TimedOut(Duration),
}

/// Sees a test's output and progress as they come.
pub trait Observer {
    fn printed(&mut self, _bytes: &[u8]) {}
    fn swept(&mut self, _done: u64, _total: u64) {}
}

impl Observer for () {}

/// How far a request got.
#[derive(Default)]
pub struct Trace {
    pub stage: Option<Stage>,
    pub point: Option<CaseId>,
    pub described: String,
    pub kernel: Option<String>,
    pub found: Option<Box<Failure>>,
    /// Time spent building, which says nothing of how long the test takes.
    pub building: Duration,
    pub all_output: Capture,
    /// Of the current case, less repeats.
    pub case_output: Capture,
    /// Of the case that `found` is about.
    pub found_output: Capture,
    /// Since the last step: a dying worker's last words.
    pub last_output: Capture,
    repeating: bool,
}

pub struct Worker {
    child: Child,
    stream: Receiver<Vec<u8>>,
    splitter: Splitter,
    simulator_log: PathBuf,
    /// Requests that were sent and whose replies are still to be followed.
    unanswered: usize,
}

impl Worker {
    pub fn spawn(variables: &[(String, String)]) -> io::Result<Self> {
        let simulator_log =
            env::temp_dir().join(format!("kernel-test-{:016x}.log", crate::files::unique()));
        let (mut reader, writer) = io::pipe()?;
        let child = Command::new(env::current_exe()?)
            .arg(super::FLAG)
            .envs(
                DEFAULTS
                    .into_iter()
                    .filter(|(name, _)| env::var_os(name).is_none()),
            )
            .envs(variables.iter().cloned())
            .env(LOG_VARIABLE, &simulator_log)
            .stdin(Stdio::piped())
            .stdout(writer.try_clone()?)
            .stderr(writer)
            .spawn()?;
        // The bound holds back a worker that prints faster than we read.
        let (sender, stream) = mpsc::sync_channel(16);
        thread::spawn(move || {
            let mut buffer = vec![0; 64 << 10];
            while let Ok(len @ 1..) = reader.read(&mut buffer) {
                if sender.send(buffer[..len].to_vec()).is_err() {
                    return;
                }
                if len < 2048 {
                    thread::sleep(GATHER_TIME);
                }
            }
        });
        Ok(Self {
            child,
            stream,
            splitter: Splitter::default(),
            simulator_log,
            unanswered: 0,
        })
    }

    /// The worker takes requests in order, without waiting for us between them.
    pub fn send(&mut self, request: &Request) {
        let message = postcard::to_stdvec(request).expect("requests are plain data");
        if let Some(input) = &mut self.child.stdin {
            // If the worker is dead, the end of its stream says so.
            let _ =
                input.write_all(&[&(message.len() as u64).to_le_bytes(), &message[..]].concat());
        }
        self.unanswered += 1;
    }

    pub fn is_busy(&self) -> bool {
        self.unanswered > 0
    }

    pub fn ask(&mut self, request: &Request, timeout: Duration) -> (Result<Reply, Death>, Trace) {
        self.send(request);
        self.follow(timeout, &mut ())
    }

    /// Follows the oldest request to its reply. Each case has `timeout`, not counting builds.
    pub fn follow(
        &mut self,
        mut timeout: Duration,
        observer: &mut dyn Observer,
    ) -> (Result<Reply, Death>, Trace) {
        self.unanswered -= 1;
        let mut trace = Trace::default();
        let (mut started, mut building_since) = (Instant::now(), None::<Instant>);
        loop {
            while let Some(chunk) = self.splitter.next_chunk() {
                let step = match chunk {
                    Chunk::Printed(bytes) => {
                        trace.print(&bytes);
                        observer.printed(&bytes);
                        continue;
                    }
                    Chunk::Message(bytes) => match postcard::from_bytes(&bytes) {
                        Ok(Reply::Step(step)) => step,
                        Ok(reply) => return (Ok(reply), trace),
                        // Its memory is too damaged to go on.
                        Err(_) => return (Err(self.end(Duration::ZERO)), trace),
                    },
                };
                if let Some(since) = building_since.take() {
                    trace.building += since.elapsed();
                    started += since.elapsed();
                }
                match step {
                    Step::Case(_) | Step::Repeating => started = Instant::now(),
                    Step::Swept(done, total) => {
                        started = Instant::now();
                        observer.swept(done, total);
                    }
                    Step::Stage(Stage::Building) => building_since = Some(Instant::now()),
                    Step::Described(_, Some(seconds)) => {
                        timeout = Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)
                    }
                    _ => {}
                }
                trace.follow(step);
            }
            let (since, limit) =
                building_since.map_or((started, timeout), |since| (since, timeout.max(BUILD_TIME)));
            let Some(left) = limit.checked_sub(since.elapsed()) else {
                self.kill();
                return (Err(Death::TimedOut(limit)), trace);
            };
            match self
                .stream
                .recv_timeout(left.min(Duration::from_millis(200)))
            {
                Ok(bytes) => self.splitter.feed(&bytes),
                // A process that the test started may hold the pipe open after the worker has died.
                Err(RecvTimeoutError::Timeout) if matches!(self.child.try_wait(), Ok(None)) => {}
                Err(_) => return (Err(self.end(Duration::from_secs(5))), trace),
            }
        }
    }

    fn end(&mut self, patience: Duration) -> Death {
        let since = Instant::now();
        while since.elapsed() < patience && matches!(self.child.try_wait(), Ok(None)) {
            thread::sleep(Duration::from_millis(1));
        }
        self.kill();
        Death::Exited(self.child.wait().unwrap_or_default())
    }

    pub fn is_alive(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    /// Dropping does this too, and then waits.
    pub fn kill(&mut self) {
        let _ = self.child.kill();
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.kill();
        let _ = self.child.wait();
        let _ = fs::remove_file(&self.simulator_log);
    }
}

impl Trace {
    fn print(&mut self, bytes: &[u8]) {
        self.all_output.push(bytes);
        self.last_output.push(bytes);
        if !self.repeating {
            self.case_output.push(bytes);
        }
    }

    fn follow(&mut self, step: Step) {
        self.last_output.clear();
        match step {
            Step::Case(point) => {
                if self
                    .point
                    .as_ref()
                    .is_some_and(|last| last.sizes != point.sizes)
                {
                    self.described.clear();
                }
                (self.point, self.stage, self.repeating) = (Some(point), Some(Stage::Rust), false);
                self.case_output.clear();
            }
            Step::Stage(stage) => self.stage = Some(stage),
            Step::Described(described, _) => self.described = described,
            Step::Launching(kernel) => self.kernel = Some(kernel),
            Step::Repeating => self.repeating = true,
            Step::Found(failure) => {
                (self.found, self.found_output) = (Some(failure), self.case_output.clone())
            }
            Step::Swept(..) => {}
        }
    }
}
