//! Starting the interpreter, and one exchange with it.

use crate::failure::{Failure, Kind};
use crate::package::package_root;
use crate::progress::{Progress, Stage};
use crate::sys::{Exit, exit_by_signal, exit_of};
use serde::Deserialize;
use serde_json::Value;
use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::rc::Rc;

const SERVER: &str = include_str!("server.py");
/// The line after which the server's replies begin.
const GREETING: &[u8] = b"kernel-test\n";
const USUAL_NAME: &str = if cfg!(windows) { "python" } else { "python3" };

/// What `server.py` answers.
#[derive(Deserialize)]
pub(super) enum PythonReply {
    Ready,
    Declares(Parameters),
    /// The results follow as files.
    Returned,
    /// The process that served the test has ended with this code, or with minus this signal.
    Ended(i32),
    Raised {
        summary: String,
        traceback: String,
    },
    /// `problem` is said of the function. `unknown` may be a slip for one of `known`.
    Refused {
        problem: String,
        unknown: String,
        known: Vec<String>,
    },
}

/// The parameters that a function declares.
#[derive(Deserialize)]
pub(super) struct Parameters {
    pub required: Vec<String>,
    pub optional: Vec<String>,
    /// Whether it has `**kwargs`.
    pub takes_any: bool,
}

/// An interpreter that starts when it is first needed, and again if it has died.
#[derive(Default)]
pub struct Python {
    running: Option<Interpreter>,
    /// Whether the current test has used the interpreter.
    is_used: bool,
    /// The parameters of each function that the test has loaded, by its file and its name.
    pub(super) declared: HashMap<(PathBuf, String), Rc<Parameters>>,
}

struct Interpreter {
    child: Child,
    requests: ChildStdin,
    replies: BufReader<ChildStdout>,
}

impl Python {
    /// Starts `program`, or the usual interpreter, unless one is running.
    pub fn start(
        &mut self,
        program: Option<&OsString>,
        progress: &Progress,
    ) -> Result<(), Failure> {
        if self.running.is_none() {
            progress.enter(Stage::StartingPython);
            self.running = Some(Interpreter::start(
                program.map_or(USUAL_NAME.as_ref(), OsString::as_os_str),
            )?);
        }
        self.is_used = true;
        progress.enter(Stage::Python);
        Ok(())
    }

    /// The id of the interpreter's process, if it is running.
    pub fn id(&self) -> Option<u32> {
        self.running
            .as_ref()
            .map(|interpreter| interpreter.child.id())
    }

    /// Ends the process in which a test's references have run, and their modules and settings with
    /// it.
    pub fn end_test(&mut self) {
        self.declared.clear();
        if std::mem::take(&mut self.is_used)
            && let Some(interpreter) = &mut self.running
        {
            let reply = interpreter
                .send(Value::Null, &[])
                .and_then(|()| interpreter.receive());
            // An interpreter that cannot fork has exited instead.
            if !matches!(reply, Ok((PythonReply::Ended(0), _))) {
                self.running = None;
            }
        }
    }

    /// Sends a request with its files, and returns the reply with its files. `subject` names the
    /// function in an error.
    pub(super) fn ask(
        &mut self,
        subject: &str,
        request: Value,
        files: &[Vec<u8>],
    ) -> Result<(PythonReply, Vec<Vec<u8>>), Failure> {
        let mut interpreter = self
            .running
            .take()
            .expect("it is started before it is asked");
        let ending = match interpreter
            .send(request, files)
            .and_then(|()| interpreter.receive())
        {
            Ok((PythonReply::Ended(signal @ ..0), _)) => describe(exit_by_signal(-signal)),
            Ok((PythonReply::Ended(code), _)) => describe(Exit::Code(code)),
            Ok(answer) => {
                self.running = Some(interpreter);
                return Ok(answer);
            }
            Err(_) => interpreter.await_exit(),
        };
        Err(Failure::new(
            Kind::Crash,
            format!("Python {ending} while running {subject}"),
        ))
    }
}

impl Interpreter {
    fn start(program: &OsStr) -> Result<Self, Failure> {
        let name = program.display();
        let choose =
            "name an interpreter that has NumPy with `--python FILE`, or `KERNEL_TEST_PYTHON`";
        // `-B` keeps `__pycache__` out of the user's package.
        let mut child = Command::new(program)
            .args(["-B", "-c", SERVER])
            .current_dir(package_root())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .map_err(|error| {
                Failure::setup(format!(
                    "cannot start the Python interpreter `{name}`: {error}"
                ))
                .hint(choose)
            })?;
        let mut interpreter = Self {
            requests: child.stdin.take().expect("it is piped"),
            replies: BufReader::new(child.stdout.take().expect("it is piped")),
            child,
        };
        let failure = match interpreter
            .await_greeting()
            .and_then(|()| interpreter.receive())
        {
            Ok((PythonReply::Ready, _)) => return Ok(interpreter),
            Ok((PythonReply::Raised { summary, .. }, _)) => {
                Failure::setup(format!("`{name}` cannot import NumPy: {summary}"))
                    .hint(format!("install it with `{name} -m pip install numpy`"))
            }
            _ => Failure::setup(format!(
                "`{name}` {} without answering as Python 3.9 or later does",
                interpreter.await_exit()
            )),
        };
        Err(failure.hint(choose))
    }

    /// A wrapper script or a site hook may print first.
    fn await_greeting(&mut self) -> io::Result<()> {
        loop {
            let line = self.read_line()?;
            if line == GREETING {
                return Ok(());
            }
        }
    }

    fn read_line(&mut self) -> io::Result<Vec<u8>> {
        let mut line = Vec::new();
        match self.replies.read_until(b'\n', &mut line)? {
            0 => Err(io::ErrorKind::UnexpectedEof.into()),
            _ => Ok(line),
        }
    }

    fn send(&mut self, request: Value, files: &[Vec<u8>]) -> io::Result<()> {
        let lengths: Vec<usize> = files.iter().map(Vec::len).collect();
        self.requests
            .write_all(format!("[{request}, {lengths:?}]\n").as_bytes())?;
        for file in files {
            self.requests.write_all(file)?;
        }
        Ok(())
    }

    fn receive(&mut self) -> io::Result<(PythonReply, Vec<Vec<u8>>)> {
        let (reply, lengths): (PythonReply, Vec<usize>) =
            serde_json::from_slice(&self.read_line()?)?;
        let mut files = Vec::new();
        for length in lengths {
            let mut file = vec![0; length];
            self.replies.read_exact(&mut file)?;
            files.push(file);
        }
        Ok((reply, files))
    }

    /// Waits up to two seconds for an interpreter that has stopped answering to exit, and says how
    /// it did. One that is still running is killed when it is dropped.
    fn await_exit(&mut self) -> String {
        // Its pipes close a moment before it can be waited for.
        for _ in 0..100 {
            match self.child.try_wait().ok().flatten().map(exit_of) {
                Some(exit) => return describe(exit),
                None => std::thread::sleep(std::time::Duration::from_millis(20)),
            }
        }
        "broke off".to_owned()
    }
}

fn describe(exit: Exit) -> String {
    match exit {
        Exit::Code(code) => format!("exited with code {code}"),
        Exit::Fault(fault) => format!("crashed with {fault}"),
    }
}

impl Drop for Interpreter {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
