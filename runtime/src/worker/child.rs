//! The worker's side: serving requests until the runner goes away.

use super::frames::write_frames;
use super::protocol::{Reply, Request};
use super::wire;
use crate::declare::functions;
use crate::execute::{Environment, execute};
use crate::failure::{Result, catch};
use crate::opencl::{Context, Policy, Session, discover};
use crate::progress::Progress;
use crate::signature::Signature;
use crate::source::Recipe;
use crate::sys;
use std::io::{self, Read, Write};
use std::rc::Rc;
use std::sync::mpsc::{self, Receiver};
use std::thread;

pub fn serve() -> ! {
    sys::prepare_worker();
    let mut environment = Environment::default();
    for request in requests() {
        let reply = match catch(|| answer(&mut environment, request)) {
            Ok(reply) => reply,
            Err(error) => Reply::Refused(Box::new(error.into_failure())),
        };
        sys::flush_c_streams();
        send(&reply);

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
    let message = wire::encode(reply);
    // Stderr is unbuffered, so each frame is one write.
    if write_frames(&message, &mut io::stderr()).is_err() {
        sys::exit_at_once(0);
    }
}

fn progress() -> Rc<Progress> {
    Rc::new(Progress::new(|step| send(&Reply::Step(step))))
}

fn answer(environment: &mut Environment, request: Request) -> Result<Reply> {
    match request {
        Request::Discover => Ok(Reply::Discovered(discover())),
        Request::Open(devices, settings) => {
            environment.settings = *settings;
            if !devices.is_empty() {
                let open = if environment.settings.is_for_timing {
                    Context::open_for_timing
                } else {
                    Context::open
                };
                environment.context = Some(Rc::new(open(&devices)?));
            }
            Ok(Reply::Opened)
        }
        Request::Run(job) => {
            let outcome = execute(functions()[job.function], &job, environment, progress());
            Ok(Reply::Outcome(Box::new(outcome)))
        }
        Request::Signatures { files, options } => {
            let recipe = Recipe::of_texts(files, options);
            Ok(Reply::Signatures(signatures(environment, &recipe)?))
        }
    }
}

fn signatures(environment: &Environment, recipe: &Recipe) -> Result<Vec<Signature>> {
    let context = environment
        .context
        .clone()
        .expect("the runner opens a device first");
    let session = Session::new(context, Policy::default(), progress());
    Ok(session
        .build(recipe, &session.context.queues)?
        .signatures
        .clone())
}
