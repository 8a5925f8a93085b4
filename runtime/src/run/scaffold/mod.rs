//! `--scaffold`: a first test for each kernel of a program.
//!
//! A driver reports the signatures. What they leave open is guessed from the parameters' names and
//! from the kernel's text, which gives a [`Draft`]. Only `write` turns that into Rust.

mod body;
mod buffers;
mod claims;
mod draft;
mod naming;
mod raw_string;
mod shapes;
mod sizes;
mod write;

use super::config::Config;
use super::plan::device_list::DeviceList;
use super::schedule::lease;
use super::schedule::pool::WorkerPool;
use super::verdict::terminal::say;
use crate::backend::WorkerMode;
use crate::device::LanguageKind;
use crate::failure::{Kind, Result, bail};
use crate::language::{self, Usage};
use crate::package::package_root;
use crate::signature::Signature;
use crate::source::{ProgramSpec, expand, read_text};
use crate::worker::{Reply, Request};
use body::ProgramText;
use draft::{Draft, DraftKernel};
use raw_string::Wrapping;
use std::io;
use std::io::Write;
use std::path::{Path, PathBuf};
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
        let usage = language::facts(&expanded, signature).usage;
        let mut is_unused: Vec<bool> = signature
            .params
            .iter()
            .zip(usage)
            .map(|(param, usage)| param.is_unused || usage == Usage::None)
            .collect();
        // A kernel that uses none of its buffers has yet to be written.
        if signature
            .params
            .iter()
            .zip(&is_unused)
            .all(|(param, &is_unused)| is_unused || !param.is_pointer())
        {
            is_unused.fill(false);
        }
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

fn ask_for_signatures(
    config: &Config,
    language: LanguageKind,
    request: &Request,
) -> Result<Vec<Signature>> {
    let device_list = DeviceList::take(config, vec![language])?;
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
    let mut failure = lease::unanswered(answer, "building the program");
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

/// One file of the program.
pub struct File {
    /// The path as the user gave it.
    pub path: PathBuf,
    /// The C++ around its OpenCL C, if it has any.
    pub wrapping: Option<Wrapping>,
    /// Its OpenCL C, with every line where the file has it.
    pub text: String,
}

pub fn read_all(config: &Config) -> Result<Vec<File>> {
    let mut files = Vec::new();
    for path in paths(config) {
        let mut text = read_text(&path)?;
        let wrapping = Wrapping::find(&path, &text)?;
        if let Some(wrapping) = &wrapping {
            text = wrapping.remove(text);
        }
        files.push(File {
            path,
            wrapping,
            text,
        });
    }
    Ok(files)
}

fn paths(config: &Config) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for word in &config.scaffold {
        let text = word.to_string_lossy();
        if is_file(word) {
            paths.push(word.clone());
        } else if text.contains(',') && text.contains(char::is_alphanumeric) {
            let parts = text.split(',').map(str::trim);
            paths.extend(parts.filter(|part| !part.is_empty()).map(PathBuf::from));
        } else if paths.is_empty() || text.contains(['.', '/', '\\']) {
            paths.push(word.clone());
        } else {
            // The flag takes every word after it, even one that is meant as a filter of tests.
            let _ = writeln!(io::stderr(), "note: `{text}` is no file, and is left out");
        }
    }
    // A file that follows another flag arrives as a filter.
    for filter in config.filters() {
        if is_file(Path::new(filter)) {
            paths.push(filter.into());
        }
    }
    paths
}

fn is_file(path: &Path) -> bool {
    package_root().join(path).is_file()
}
