//! The worker's side: serving requests until the runner goes away.

use super::frames::write_frames;
use super::protocol::{Reply, Request};
use crate::declare::functions;
use crate::execute::{Settings, execute};
use crate::failure::{Result, catch};
use crate::opencl::{Context, Policy, Session, discover};
use crate::progress::Progress;
use crate::signature::Signature;
use crate::source::{Recipe, Source};
use crate::sys;
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::mpsc::{self, Receiver};
use std::thread;

/// The state that lives as long as a worker's process.
#[derive(Default)]
struct Server {
    settings: Settings,
    /// It is absent until devices are opened, and in a worker for tests on the host.
    context: Option<Rc<Context>>,
}

pub fn serve() -> ! {
    sys::prepare_worker();
    let mut server = Server::default();
    for request in requests() {
        let reply = match catch(|| server.answer(request)) {
            Ok(reply) => reply,
            Err(error) => Reply::Refused(Box::new(error.into_failure())),
        };
        sys::flush_c_streams();
        send(&reply);
        // The tests that are waiting here go to a sound worker, and must not run twice.
        match reply {
            Reply::Outcome(outcome) if outcome.tainted => break,
            Reply::Refused(_) => break,
            _ => {}
        }
    }
    sys::exit_at_once(0)
}

/// However the runner ends, our stdin closes. A thread reads it, so that this ends the worker even
/// while a kernel hangs.
fn requests() -> Receiver<Request> {
    let (sender, requests) = mpsc::channel();
    thread::spawn(move || {
        let mut input = io::stdin().lock();
        while let Some(request) = receive(&mut input) {
            if sender.send(request).is_err() {
                break;
            }
        }
        sys::exit_at_once(0)
    });
    requests
}

fn receive(input: &mut impl Read) -> Option<Request> {
    let mut length = [0; 8];
    input.read_exact(&mut length).ok()?;
    let mut message = vec![0; u64::from_le_bytes(length) as usize];
    input.read_exact(&mut message).ok()?;
    postcard::from_bytes(&message).ok()
}

fn send(reply: &Reply) {
    let _ = io::stdout().flush();
    let message =
        postcard::to_extend(reply, Vec::with_capacity(128)).expect("replies are plain data");
    // Stderr is unbuffered, so each frame is one write.
    if write_frames(&message, &mut io::stderr()).is_err() {
        sys::exit_at_once(0);
    }
}

fn progress() -> Progress {
    Progress::new(|step| send(&Reply::Step(step)))
}

impl Server {
    fn answer(&mut self, request: Request) -> Result<Reply> {
        match request {
            Request::Discover => Ok(Reply::Discovered(discover())),
            Request::Open(devices, settings) => {
                self.settings = settings;
                if !devices.is_empty() {
                    self.context = Some(Rc::new(Context::open(&devices)?));
                }
                Ok(Reply::Opened)
            }
            Request::Run(job) => {
                let function = functions()[job.function];
                let outcome = execute(
                    function,
                    &job,
                    &self.settings,
                    self.context.as_ref(),
                    progress(),
                );
                Ok(Reply::Outcome(Box::new(outcome)))
            }
            Request::Signatures { file, options } => {
                Ok(Reply::Signatures(self.signatures(file, options)?))
            }
        }
    }

    fn signatures(&self, file: PathBuf, options: String) -> Result<Vec<Signature>> {
        let context = self
            .context
            .clone()
            .expect("the runner opens a device first");
        let session = Session::new(context, Policy::default(), Rc::new(progress()));
        let recipe = Recipe {
            sources: vec![Source::file(file)],
            options: vec![options],
            ..Recipe::default()
        };
        Ok(session
            .build(&recipe, &session.context.queues)?
            .signatures
            .clone())
    }
}
