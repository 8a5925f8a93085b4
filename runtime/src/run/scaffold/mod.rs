//! `--scaffold`: a first test for each kernel of a program.
//!
//! A driver reports the signatures. What they leave open is guessed from the parameters' names and
//! from the kernel's text, which gives a [`Draft`]. Only `write` turns that into Rust.

mod body;
mod buffers;
mod claims;
mod direction;
mod draft;
mod files;
mod kernel;
mod launch;
mod naming;
mod raw_string;
mod shape;
mod shapes;
mod sizes;
mod write;

use super::config::Config;
use super::death;
use super::inventory::Inventory;
use super::pool::WorkerPool;
use super::terminal::say;
use crate::failure::{Kind, Result, refuse};
use crate::signature::Signature;
use crate::source::{Recipe, assemble};
use crate::worker::{Duty, Reply, Request};
use body::ProgramText;
use draft::Draft;
use kernel::DraftKernel;

pub fn print(config: &Config) -> Result {
    let files = files::read_all(config)?;
    let options = config.options.clone().unwrap_or_default();
    let mut texts = Vec::new();
    for file in &files {
        texts.push((file.path.clone(), file.text.clone()));
    }
    let recipe = Recipe::of_texts(texts.clone(), options.clone());
    let request = Request::Signatures {
        files: texts,
        options: options.clone(),
    };
    let signatures = ask_for_signatures(config, &request)?;
    if signatures.is_empty() {
        refuse!("`{}` has no kernels", recipe.name());
    }

    let assembly = assemble(&recipe, &[])?;
    let text = ProgramText::new(&assembly.text, &options);
    let mut drafts = Vec::new();
    for signature in &signatures {
        let body = text.body(&signature.name);
        drafts.push(Draft::guess(&DraftKernel { signature, body }));
    }
    let written = write::test_file(&files, &options, &drafts);
    if config.under_libtest {
        // libtest brings the `main`, and may have left a line open with the name of a test.
        say(config, format!("\n{written}"));
    } else {
        say(config, format!("{written}\nkernel_test::main!();\n"));
    }
    Ok(())
}

fn ask_for_signatures(config: &Config, request: &Request) -> Result<Vec<Signature>> {
    let inventory = Inventory::take(config)?;
    let mut devices = inventory.select(config)?;
    // The most capable device builds the most files.
    devices.sort_by_key(|device| {
        (
            !device.fp64,
            !device.has_extension("cl_khr_fp16"),
            device.capabilities().slow.is_some(),
        )
    });
    if devices.is_empty() {
        return Err(inventory.none_selected(config).into());
    }
    let mut worker = WorkerPool::new(Vec::new()).start(&devices[..1], Duty::Checking, config)?;
    let answer = worker.ask(request, config.timeout(None), &mut ());
    if let Ok(Reply::Signatures(signatures)) = answer.reply {
        return Ok(signatures);
    }
    let mut failure = death::unanswered(answer, "building the program");
    if failure.kind == Kind::Build {
        let (options, files) = if config.under_libtest {
            ("KERNEL_TEST_OPTIONS=", "KERNEL_TEST_SCAFFOLD=")
        } else {
            ("--options ", "--scaffold ")
        };
        failure = failure
            .hint(format!(
                "if it needs defines, pass them with `{options}\"-DNAME=value\"`"
            ))
            .hint(format!(
                "if it needs other files, list them in order: `{files}common.cl,main.cl`"
            ));
    }
    Err(failure.into())
}
