//! The worker's side: serving requests until the runner goes away.

use super::leftovers;
use super::leftovers::ProcessState;
use super::protocol::{EXIT_TIME, Reply, Request, write_frames};
use crate::backend::BACKENDS;
use crate::declare::functions;
use crate::execute::{Environment, execute};
use crate::failure::{Result, catch};
use crate::package::package_root;
use crate::progress::Progress;
use crate::session::{Context, Policy, Session};
use crate::signature::Signature;
use crate::source::ProgramSpec;
use crate::sys;
use std::io::{Read, Write};
use std::rc::Rc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc;
use std::sync::mpsc::Receiver;
use std::{io, process, thread};

/// Whether a request is being served, so that the main thread may never come back from it.
static IS_BUSY: AtomicBool = AtomicBool::new(false);

pub fn serve() -> ! {
    sys::prepare_worker();
    // The root may be relative to the working folder, which a test can change.
    package_root();
    let mut environment = Environment::default();
    for request in requests() {
        IS_BUSY.store(true, SeqCst);
        let reply = match catch(|| answer(&mut environment, request)) {
            Ok(reply) => reply,
            Err(error) => Reply::Refused(Box::new(error.into_failure())),
        };
        sys::flush_c_streams();
        IS_BUSY.store(false, SeqCst);
        send(&reply);
    }
    sys::end_own_descendants();
    if environment
        .context
        .as_ref()
        .is_some_and(|context| context.is_tainted())
    {
        sys::exit_at_once(0);
    }
    // An ordinary exit lets an instrumented binary write its coverage profile.
    process::exit(0)
}

/// The requests on stdin, which closes however the runner ends. A thread reads them, so that this
/// ends the worker even while a kernel hangs.
fn requests() -> Receiver<Request> {
    let (sender, requests) = mpsc::channel();
    thread::spawn(move || {
        let mut input = io::stdin().lock();
        while let Some(request) = receive(&mut input) {
            if sender.send(request).is_err() {
                break;
            }
        }
        drop(sender);
        if !IS_BUSY.load(SeqCst) {
            thread::sleep(EXIT_TIME);
        }
        sys::kill_own_tree()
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
    let message = postcard::to_stdvec(reply).expect("replies are plain data");
    // Stderr is unbuffered, so each frame is one write.
    if write_frames(&message, &mut io::stderr()).is_err() {
        sys::kill_own_tree();
    }
}

fn progress() -> Rc<Progress> {
    Rc::new(Progress::new(|step| {
        leftovers::follow(&step);
        send(&Reply::Step(step));
    }))
}

fn answer(environment: &mut Environment, request: Request) -> Result<Reply> {
    match request {
        Request::Discover { backend } => Ok(Reply::Discovered(BACKENDS[backend].discover())),
        Request::Open(devices, mode, settings) => {
            environment.settings = *settings;
            if !devices.is_empty() {
                environment.context = Some(Rc::new(Context::open(&devices, mode)?));
            }
            Ok(Reply::Opened)
        }
        Request::Run(job) => {
            let before = ProcessState::before_test();
            let mut outcome = execute(functions()[job.function], &job, environment, progress());
            outcome.tainted |= !before.is_intact(environment.python.borrow().id());
            Ok(Reply::Outcome(Box::new(outcome)))
        }
        Request::Signatures { files, options } => {
            let program_spec = ProgramSpec::of_texts(files, options);
            Ok(Reply::Signatures(signatures(environment, &program_spec)?))
        }
    }
}

fn signatures(environment: &Environment, program_spec: &ProgramSpec) -> Result<Vec<Signature>> {
    let context = environment
        .context
        .clone()
        .expect("the runner opens a device first");
    let session = Session::new(context, Policy::default(), progress());
    Ok(session
        .build(program_spec, &session.context.devices)?
        .signatures
        .clone())
}
