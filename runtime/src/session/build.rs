//! Building a program at most once in each worker, and from the cache where that can be trusted.

use super::Session;
use super::cache::{self, CachedProgram};
use super::context::OpenDevice;
use super::kernel::BuiltProgram;
use crate::backend::Blame;
use crate::backend::{RawProgram, Rejection, WorkerMode};
use crate::device::LanguageKind;
use crate::failure::Error;
use crate::failure::{Failure, Kind, Label, Result, bail};
use crate::progress::Stage;
use crate::signature::Signature;
use crate::source::{
    BuildLog, Code, ExpandedSource, KeepPlaces, Mutant, Pass, ProgramSource, ProgramSpec, expand,
    override_kernel, rewrite_log,
};
use crate::source::{Source, bare_name};
use std::collections::BTreeSet;
use std::path::Path;
use std::rc::Rc;
use std::slice;

/// The most lines of a build log that a failure shows.
const LOG_LINES: usize = 60;

/// All that decides which program a worker builds, but for what its files hold.
pub struct BuildRequest {
    spec: ProgramSpec,
    settings: BuildSettings,
}

#[derive(PartialEq)]
struct BuildSettings {
    devices: Vec<*const OpenDevice>,

    mutant: Option<Mutant>,
}

/// What a compiler has made and said.
pub struct CompilerOutput {
    pub raw: Box<dyn RawProgram>,
    pub signatures: Vec<Signature>,
    pub log: BuildLog,
}

impl Session {
    /// The program for these devices.
    pub fn build(
        &self,
        program_spec: &ProgramSpec,
        devices: &[Rc<OpenDevice>],
    ) -> Result<Rc<BuiltProgram>> {
        let program = self.build_once(program_spec, devices)?;
        // Not every compiler honours `-Werror`: Oclgrind ignores it, and nvcc is not given it.
        if let Some(first) = program.log.warnings.first()
            && program_spec.forbids_warnings()
        {
            let headline = first.lines().next().unwrap_or_default();
            return Err(Failure::new(Kind::Build, headline)
                .detail(&program.log.text)
                .hint("`-Werror` makes this warning an error")
                .into());
        }
        // The simulator's compiler for OpenCL C is no driver's, so its warnings are not the user's
        // concern.
        if !(devices[0].info.capabilities.is_abstract
            && devices[0].info.language == LanguageKind::OpenCl)
        {
            for warning in &program.log.warnings {
                self.warn(warning.clone());
            }
        }
        Ok(program)
    }

    /// The program that a plan's kernels are taken from. Templates are instantiated together, so
    /// that they share its variables.
    pub fn build_with(
        &self,
        program_spec: &ProgramSpec,
        kernels: &[&str],
    ) -> Result<Rc<BuiltProgram>> {
        let names: BTreeSet<&str> = kernels
            .iter()
            .copied()
            .filter(|name| bare_name(name) != *name)
            .collect();
        let text: String = names
            .into_iter()
            .filter_map(|name| self.language().instantiation(name))
            .collect();
        if text.is_empty() {
            return self.build(program_spec, slice::from_ref(self.device()));
        }
        let mut program_spec = program_spec.clone();
        program_spec.sources.push(Source::generated(text));
        self.build(&program_spec, slice::from_ref(self.device()))
    }

    /// The program, or a build of it that holds this kernel too if it does not and one can.
    pub(super) fn program_with(
        &self,
        program: &Rc<BuiltProgram>,
        kernel: &str,
    ) -> Result<Rc<BuiltProgram>> {
        let is_missing = program
            .signatures
            .iter()
            .all(|signature| signature.name != kernel);
        let Some(text) = is_missing
            .then(|| self.language().instantiation(kernel))
            .flatten()
        else {
            return Ok(program.clone());
        };
        let mut program_spec = program.source.spec.clone();
        program_spec.sources.push(Source::generated(text));
        let built = self.build(&program_spec, slice::from_ref(&program.device));
        self.progress.enter(Stage::Rust);
        // A name that the text does not hold is better explained by the list of those that it does.
        built.or_else(|error| {
            if program.source.expanded.text.contains(bare_name(kernel)) {
                Err(error)
            } else {
                Ok(program.clone())
            }
        })
    }

    /// Gives the program that the worker has kept, or else builds it.
    fn build_once(
        &self,
        spec: &ProgramSpec,
        devices: &[Rc<OpenDevice>],
    ) -> Result<Rc<BuiltProgram>> {
        let settings = BuildSettings {
            devices: devices.iter().map(Rc::as_ptr).collect(),

            mutant: self.policy.mutant.clone(),
        };
        if let Some(program) = self
            .context
            .kept_program(|kept| kept.settings == settings && kept.spec == *spec)
        {
            // All the cases of a declarative test get one program, even if its file is saved
            // meanwhile.
            let is_in_use = !self.policy.has_host_code
                && self
                    .used
                    .borrow()
                    .iter()
                    .any(|(used, _)| Rc::ptr_eq(used, &program));
            if is_in_use || program.source.expanded.is_current() {
                return Ok(program);
            }
        }
        let source = ProgramSource {
            spec: spec.clone(),
            expanded: expand(self.device().info.language, spec, &self.passes())?,
        };
        self.progress.enter(Stage::Building);
        let output = match self.cache_folder(&source.expanded, devices) {
            Some(folder) => self.compile_through_cache(&source, devices, folder)?,
            None => self.compile(&source, devices)?,
        };
        let flushing = self.language().flushing(&source, &devices[0].info);
        let program = Rc::new(BuiltProgram::new(
            source,
            output,
            flushing,
            devices[0].clone(),
        ));
        refuse_overrides(&program)?;
        self.context.keep_program(
            BuildRequest {
                spec: spec.clone(),
                settings,
            },
            program.clone(),
        );
        Ok(program)
    }

    /// The edits that this test makes to every program.
    fn passes(&self) -> Vec<&dyn Pass> {
        let mut passes = self.device().raw.passes().to_vec();
        if self.context.mode == WorkerMode::Debugging {
            passes.push(&KeepPlaces);
        }
        if let Some(mutant) = &self.policy.mutant {
            passes.push(mutant);
        }
        passes
    }

    fn compile(
        &self,
        source: &ProgramSource,
        devices: &[Rc<OpenDevice>],
    ) -> Result<CompilerOutput> {
        let (expanded, device) = (&source.expanded, &devices[0]);
        if matches!(expanded.code(), Code::Spirv(_)) && !device.info.spirv {
            return Err(Error::unsupported("needs SPIR-V"));
        }
        let options = options(device, expanded)?;
        let others: Vec<_> = devices[1..].iter().map(|other| &*other.raw).collect();
        let raw = device
            .raw
            .build(expanded.code(), &options, &others)
            .map_err(
                |rejection| match explain(&rejection, &source.spec, expanded) {
                    failure if rejection.blames == Blame::Simulator => Error::unsupported(format!(
                        "the simulator cannot build it: {}",
                        failure.headline
                    )),
                    failure => failure.into(),
                },
            )?;
        let mut signatures = raw.signatures();
        if expanded.is_text() {
            self.resolve_types(device, expanded, &options, &mut signatures);
        }
        Ok(CompilerOutput {
            signatures,
            log: rewrite_log(&raw.log(), expanded),
            raw,
        })
    }

    /// The cache's folder, if this program may be kept there.
    fn cache_folder(&self, source: &ExpandedSource, devices: &[Rc<OpenDevice>]) -> Option<&Path> {
        // A mutant is built only once, and a debugger needs PoCL to compile for the launch at hand.
        let is_worth_keeping =
            self.policy.mutant.is_none() && self.context.mode != WorkerMode::Debugging;
        let has_a_sound_key = source.self_contained && source.is_text() && devices.len() == 1;
        self.policy
            .cache
            .as_deref()
            .filter(|_| is_worth_keeping && has_a_sound_key)
    }

    fn compile_through_cache(
        &self,
        source: &ProgramSource,
        devices: &[Rc<OpenDevice>],
        folder: &Path,
    ) -> Result<CompilerOutput> {
        let device = &devices[0];
        let options = options(device, &source.expanded)?;
        let key = cache::key(&source.expanded.text, &options, &device.info);
        if let Some(CachedProgram {
            signatures,
            log,
            binary,
            ..
        }) = cache::load(folder, key)
            && let Ok(raw) = device.raw.build(Code::Binary(&binary), &options, &[])
        {
            return Ok(CompilerOutput {
                raw,
                signatures,
                log,
            });
        }
        let output = self.compile(source, devices)?;
        if output.raw.is_worth_caching()
            && let Some(binary) = output.raw.binaries().unwrap_or_default().pop()
        {
            let entry = CachedProgram {
                key,
                signatures: output.signatures.clone(),
                log: output.log.clone(),
                binary,
            };
            if let Err(error) = cache::store(folder, &entry) {
                self.warn(format!(
                    "cannot write to the cache folder {}: {error}",
                    folder.display()
                ));
            }
        }
        Ok(output)
    }
}

pub(super) fn options(device: &OpenDevice, source: &ExpandedSource) -> Result<String> {
    if source.options.contains('\0') {
        bail!("the build options hold a NUL character");
    }
    Ok(device.raw.build_options(source))
}

/// A test of a define that has no effect checks another program than it claims to.
fn refuse_overrides(program: &BuiltProgram) -> Result {
    for (position, directive) in program.source.expanded.overrides.iter().enumerate() {
        let kernel = override_kernel(position);
        if program
            .signatures
            .iter()
            .any(|signature| signature.name == kernel)
        {
            let name = &directive.name;
            let headline = format!(
                "{} overrides the test's define of `{name}`",
                directive.place
            );
            let hint =
                format!("if that is a default, put it between `#ifndef {name}` and `#endif`");
            return Err(Failure::setup(headline).hint(hint).into());
        }
    }
    Ok(())
}

pub(super) fn explain(
    rejection: &Rejection,
    program_spec: &ProgramSpec,
    expanded: &ExpandedSource,
) -> Failure {
    let BuildLog {
        text: log,
        first_error,
        ..
    } = rewrite_log(&rejection.log, expanded);
    let headline = match first_error {
        Some(error) => error,
        None if rejection.blames == Blame::Options => {
            format!(
                "the options `{}` are refused: {}",
                expanded.options, rejection.error
            )
        }
        None => format!(
            "{} does not build: {}",
            program_spec.name(),
            rejection.error
        ),
    };
    let shown: Vec<&str> = log.lines().take(LOG_LINES).collect();
    let mut failure = Failure::new(Kind::Build, headline).detail(shown.join("\n"));
    if rejection.blames == Blame::Options {
        failure = failure.in_test();
    }

    let mut words = Vec::new();
    for (name, value) in &program_spec.defines {
        words.push(format!("-D{name}={value}"));
    }
    words.extend_from_slice(&program_spec.options);
    let options = words.join(" ");
    if options.trim().is_empty() {
        return failure;
    }
    failure.fact(Label::Options, options)
}
