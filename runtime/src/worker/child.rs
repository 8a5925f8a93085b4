//! The worker's side: serving requests until the runner goes away.

use super::protocol::{Reply, Request, write_frames};
use crate::execute::{Settings, execute};
use crate::failure::Result;
use crate::failure::catch;
use crate::opencl::{Context, discover};
use crate::source::{Recipe, Source};
use crate::{compare, progress, sys};
use std::io::{self, Read, Write};
use std::sync::mpsc;

pub const FLAG: &str = "--kernel-test-worker";

fn send(reply: &Reply) {
    let _ = io::stdout().flush();
    let message =
        postcard::to_extend(reply, Vec::with_capacity(128)).expect("replies are plain data");
    // Stderr is unbuffered, so each frame is one write.
    if write_frames(&message, &mut io::stderr()).is_err() {
        sys::exit_at_once(0);
    }
}

fn receive(input: &mut impl Read) -> Option<Request> {
    let mut length = [0; 8];
    input.read_exact(&mut length).ok()?;
    let mut message = vec![0; u64::from_le_bytes(length) as usize];
    input.read_exact(&mut message).ok()?;
    postcard::from_bytes(&message).ok()
}

pub fn serve() -> ! {
    sys::prepare_worker();
    progress::listen(|step| send(&Reply::Step(step)));
    let (sender, requests) = mpsc::channel();
    // However the runner ends, this pipe closes, and that ends the worker even in mid-kernel.
    std::thread::spawn(move || {
        let mut input = io::stdin().lock();
        while receive(&mut input).is_some_and(|request| sender.send(request).is_ok()) {}
        sys::exit_at_once(0)
    });
    let mut opened = None;
    for request in requests {
        let reply = catch(|| answer(request, &mut opened))
            .unwrap_or_else(|error| Reply::Refused(Box::new(error.into_failure())));
        sys::flush_c_streams();
        send(&reply);
        // The tests that are waiting here go to a sound worker, and must not run twice.
        if matches!(&reply, Reply::Outcome(outcome) if outcome.tainted)
            || matches!(reply, Reply::Refused(_))
        {
            break;
        }
    }
    sys::exit_at_once(0)
}

fn answer(
    request: Request,
    opened: &mut Option<(Option<&'static Context>, Settings)>,
) -> Result<Reply> {
    Ok(match (request, &*opened) {
        (Request::Discover, _) => {
            let (devices, notes) = discover();
            Reply::Devices(devices, notes)
        }
        (Request::Open(devices, settings), _) => {
            compare::set_listed_by_assertions(settings.max_mismatches);
            *opened = Some((
                (!devices.is_empty())
                    .then(|| Context::open(&devices))
                    .transpose()?,
                settings,
            ));
            Reply::Opened
        }
        (Request::Run(job), Some((context, settings))) => {
            Reply::Outcome(Box::new(execute(&job, settings, *context)))
        }
        (Request::Signatures(file, options), Some((Some(context), _))) => {
            let recipe = Recipe {
                sources: vec![Source::file(file)],
                options: vec![options],
                ..Recipe::default()
            };
            Reply::Signatures(context.build(&recipe, &[0])?.signatures.clone())
        }
        _ => unreachable!("the runner opens a worker before it uses it"),
    })
}
