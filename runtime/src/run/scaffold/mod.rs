//! `--scaffold`: a first test for each kernel of a program.
//!
//! A driver reports the signatures. What they leave open is guessed from the parameters' names and
//! from the kernel's text, which gives a [`Draft`]. Only `write` turns that into Rust.

mod body;
mod buffers;
mod claims;
mod draft;
mod files;
mod kernel;
mod launch;
mod naming;
mod raw_string;
mod shapes;
mod sizes;
mod write;

use super::config::Config;
use super::plan::device_list::DeviceList;
use super::schedule::death;
use super::schedule::pool::WorkerPool;
use super::verdict::terminal::say;
use crate::backend::WorkerMode;
use crate::device::LanguageKind;
use crate::failure::{Kind, Result, bail};
use crate::language;
use crate::language::Usage;
use crate::signature::Signature;
use crate::source::{ProgramSpec, expand};
use crate::worker::{Reply, Request};
use body::ProgramText;
use draft::Draft;
use files::read_all;
use kernel::DraftKernel;
use std::slice;

pub fn print(config: &Config) -> Result {
    let files = read_all(config)?;
    let options = config.options.clone().unwrap_or_default();
    let mut texts = Vec::new();
    for file in &files {
        texts.push((file.path.clone(), file.text.clone()));
    }
    let program_spec = ProgramSpec::of_texts(texts.clone(), options.clone());
    let request = Request::Signatures {
        files: texts,
        options: options.clone(),
    };
    let language = files.last().map_or(LanguageKind::OpenCl, |file| {
        LanguageKind::of_file(&file.path)
    });
    if language == LanguageKind::Wgsl {
        bail!("`--scaffold` is for OpenCL C and CUDA, and not for WGSL");
    }
    let signatures = ask_for_signatures(config, language, &request)?;
    if signatures.is_empty() {
        bail!("`{}` has no kernels", program_spec.name());
    }

    let expanded = expand(language, &program_spec, &[])?;
    let text = ProgramText::new(&expanded.text, &options);
    let mut drafts = Vec::new();
    for signature in &signatures {
        let body = text.body(&signature.name);
        let is_unused = unused_params(signature, &language::facts(&expanded, signature).usage);
        drafts.push(Draft::guess(&DraftKernel {
            signature,
            body,
            is_unused,
        }));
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

/// Whether the kernel never names each of its parameters. A kernel that uses none of its buffers
/// has yet to be written, so there all count as used.
fn unused_params(signature: &Signature, usage: &[Usage]) -> Vec<bool> {
    let params = &signature.params;
    let mut is_unused: Vec<bool> = params
        .iter()
        .zip(usage)
        .map(|(param, usage)| param.is_unused || *usage == Usage::None)
        .collect();
    let uses_a_buffer = params
        .iter()
        .zip(&is_unused)
        .any(|(param, is_unused)| param.is_pointer() && !is_unused);
    if !uses_a_buffer {
        is_unused.fill(false);
    }
    is_unused
}

fn ask_for_signatures(
    config: &Config,
    language: LanguageKind,
    request: &Request,
) -> Result<Vec<Signature>> {
    let device_list = DeviceList::find(config, vec![language])?;
    let mut devices = device_list.select(config)?.devices;
    // The most capable device builds the most files, and a driver explains best why one does not
    // build.
    devices.sort_by_key(|device| {
        (
            device.capabilities.is_abstract,
            !device.fp64,
            !device.has_extension("cl_khr_fp16"),
            device.capabilities.slow.is_some(),
        )
    });
    if devices.is_empty() {
        return Err(device_list.none_selected(language, config).into());
    }
    let ask = |device| -> Result<_> {
        let mut worker = WorkerPool::new(Vec::new()).start(
            slice::from_ref(device),
            WorkerMode::Checking,
            config,
        )?;
        Ok(worker.ask(request, config.timeout(None), &mut ()))
    };
    // The simulator has every extension, and knows the fields of structs and which parameters are
    // used.
    if let Some(simulator) = device_list
        .of(language)
        .find(|device| device.capabilities.is_abstract)
        && let Ok(Reply::Signatures(signatures)) = ask(simulator)?.reply
    {
        return Ok(signatures);
    }
    let answer = ask(&devices[0])?;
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
