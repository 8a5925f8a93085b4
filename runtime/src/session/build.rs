//! Building a program spec, at most once in each worker, and from the cache where that can be trusted.

use super::cache::{self, CachedProgram};
use super::compile::{Code, Rejection, build_log, compile, kernel_names};
use super::device::OpenDevice;
use super::kernel::ProgramSource;
use super::program::BuiltProgram;
use super::state::Session;
use super::{probe, query};
use crate::data::Flushing;
use crate::failure::{Error, Failure, Kind, Label, Result, bail};
use crate::progress::Stage;
use crate::signature::Signature;
use crate::source::BuildLog;
use crate::source::KeepPlaces;
use crate::source::{
    CoarseMath, ExpandedSource, ForOclgrind, MarkBranches, Mutant, NarrowProducts, Pass,
    ProgramSpec, calls_fast_math, expand, liveness_probe, mutants, override_kernel, rewrite_log,
};
use opencl3::error_codes::CL_INVALID_BUILD_OPTIONS;
use opencl3::kernel::Kernel as RawKernel;
use opencl3::program::Program as RawProgram;
use opencl3::types::cl_device_id;
use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;
use std::slice;
use xxhash_rust::xxh3::xxh3_128;

/// To give a binary, PoCL compiles every kernel in it, which for more than these costs more than
/// the cache saves.
const POCL_CACHED_KERNELS: usize = 16;

/// The most lines of a build log that a failure shows.
const LOG_LINES: usize = 60;

/// One program on its way to being built.
struct Build<'a> {
    queues: &'a [Rc<OpenDevice>],
    origin: &'a Rc<ProgramSource>,
    code: Code<'a>,
    /// The user's options and ours.
    options: String,
}

impl Session {
    /// The program for these devices. Its files are read every time.
    pub fn build(
        &self,
        program_spec: &ProgramSpec,
        queues: &[Rc<OpenDevice>],
    ) -> Result<Rc<BuiltProgram>> {
        let program = self.build_or_reuse(program_spec, queues)?;
        // Oclgrind takes this option and ignores it.
        if let Some(first) = program.log.warnings.first()
            && program_spec.forbids_warnings()
        {
            let headline = first.lines().next().unwrap_or_default();
            return Err(Failure::new(Kind::Build, headline)
                .detail(&program.log.text)
                .hint("`-Werror` makes this warning an error")
                .into());
        }
        for warning in &program.log.warnings {
            self.warn(warning.clone());
        }
        Ok(program)
    }

    fn build_or_reuse(
        &self,
        program_spec: &ProgramSpec,
        queues: &[Rc<OpenDevice>],
    ) -> Result<Rc<BuiltProgram>> {
        if let Some(program) = self.same_as_last(program_spec, queues) {
            return Ok(program);
        }
        let compiled = program_spec.compiled()?;
        let expanded = match &compiled {
            Some(_) => ExpandedSource::compiled(program_spec.options.join(" ")),
            None => expand(program_spec, &self.passes())?,
        };
        let is_repeatable =
            compiled.is_none() && expanded.self_contained && self.policy.mutant.is_none();
        let origin = ProgramSource {
            program_spec: program_spec.clone(),
            expanded,
        };
        let program = self.build_expanded(origin, compiled, queues)?;
        self.context
            .last_built
            .replace(is_repeatable.then(|| program.clone()));
        Ok(program)
    }

    /// The tests of one function mostly follow each other, and ask for the same program.
    fn same_as_last(
        &self,
        program_spec: &ProgramSpec,
        queues: &[Rc<OpenDevice>],
    ) -> Option<Rc<BuiltProgram>> {
        let last = self.context.last_built.borrow().clone()?;
        let is_same = self.policy.mutant.is_none()
            && last.origin.program_spec == *program_spec
            && last
                .queues
                .iter()
                .map(Rc::as_ptr)
                .eq(queues.iter().map(Rc::as_ptr))
            && last.origin.expanded.is_current();
        is_same.then_some(last)
    }

    /// `compiled` is the code of a program that is not text, and whether that is SPIR-V.
    pub(super) fn build_expanded(
        &self,
        origin: ProgramSource,
        compiled: Option<(Vec<u8>, bool)>,
        queues: &[Rc<OpenDevice>],
    ) -> Result<Rc<BuiltProgram>> {
        let origin = Rc::new(origin);
        let code = match &compiled {
            Some((module, true)) => Code::Spirv(module),
            Some((binary, false)) => Code::Binary(binary),
            None => Code::Text(&origin.expanded.text),
        };
        let options = self.options(&origin.expanded)?;
        let build = Build {
            queues,
            origin: &origin,
            code,
            options,
        };
        let key = build.key();
        if let Some(program) = self.context.kept_program(key) {
            return Ok(program);
        }

        self.progress.enter(Stage::Building);
        let program = Rc::new(match self.cache_for(&build) {
            Some(folder) => self.build_through_cache(&build, folder, key)?,
            None => build.compile()?,
        });
        refuse_overrides(&program)?;
        if origin.expanded.self_contained {
            self.context.keep_program(key, program.clone());
        }
        Ok(program)
    }

    /// The edits that this test makes to every program.
    fn passes(&self) -> Vec<&dyn Pass> {
        let mut passes: Vec<&dyn Pass> = Vec::new();
        if self.policy.worst_case_builtins {
            passes.push(&CoarseMath);
            passes.push(&NarrowProducts);
        }
        if self.context.oclgrind.is_some() {
            passes.push(&ForOclgrind);
        }
        if self.policy.debug_info {
            passes.push(&KeepPlaces);
        }
        if let Some(mutant) = &self.policy.mutant {
            passes.push(mutant);
        }
        passes
    }

    fn options(&self, expanded: &ExpandedSource) -> Result<String> {
        let users = &expanded.options;
        if users.contains('\0') {
            bail!("the build options hold a NUL character");
        }
        let mut options = "-cl-kernel-arg-info".to_owned();
        // Oclgrind aborts on some optimised code, and misses or invents findings in other.
        if self.context.oclgrind.is_some() && !users.contains("-cl-opt-disable") {
            options += " -cl-opt-disable";
        }
        if self.device().info.driver == "pocl" {
            // PoCL's own cache overlooks where lines lie, unless the options differ too.
            options += &format!(" -DKT_TEXT={:x}", xxh3_128(expanded.text.as_bytes()));
            // Other drivers may refuse this option.
            if self.policy.debug_info {
                options += " -g";
            }
        }
        Ok(format!("{options} {users}").trim_end().to_owned())
    }

    /// The cache's folder, if this program may be kept there.
    fn cache_for(&self, build: &Build) -> Option<&Path> {
        // Oclgrind builds in milliseconds, and a mutant is built only once. A debugger needs PoCL
        // to compile for the launch at hand.
        let is_worth_keeping = self.context.oclgrind.is_none()
            && self.policy.mutant.is_none()
            && !self.policy.debug_info;
        let has_a_sound_key = build.origin.expanded.self_contained
            && matches!(build.code, Code::Text(_))
            && build.queues.len() == 1;
        self.policy
            .cache
            .as_deref()
            .filter(|_| is_worth_keeping && has_a_sound_key)
    }

    fn build_through_cache(
        &self,
        build: &Build,
        folder: &Path,
        program_key: u128,
    ) -> Result<BuiltProgram> {
        let device = &build.queues[0].info;
        let key = cache::key(program_key, device);
        if let Some(cached) = cache::load(folder, key)
            && let Ok(raw) = build.compile_code(Code::Binary(&cached.binary))
        {
            return Ok(BuiltProgram {
                is_fully_compiled: true,
                ..build.program(raw, cached.signatures, cached.log)
            });
        }
        let mut program = build.compile()?;
        if device.driver == "pocl" && program.signatures.len() > POCL_CACHED_KERNELS {
            return Ok(program);
        }
        let Some(binary) = program.binaries().unwrap_or_default().pop() else {
            return Ok(program);
        };
        program.is_fully_compiled = true;
        let signatures = program.signatures.clone();
        let log = program.log.clone();
        if let Err(error) = cache::store(
            folder,
            &CachedProgram {
                key,
                signatures,
                log,
                binary,
            },
        ) {
            self.warn(format!(
                "cannot write to the cache folder {}: {error}",
                folder.display()
            ));
        }
        Ok(program)
    }

    /// Every mutant of the kernels that the test has launched.
    pub fn mutants(&self) -> Result<Vec<Mutant>> {
        let mut found = Vec::new();
        for (program, kernel) in self.used.borrow().iter() {
            if !self.has_launched(kernel) || program.origin.expanded.files.is_empty() {
                continue;
            }
            let (marked, live) = self.live_branches(&program.queues[0], &program.origin)?;
            found.extend(mutants(
                &marked,
                slice::from_ref(&kernel.signature.name),
                live.as_deref(),
            ));
        }
        Ok(found)
    }

    /// The program with its branches marked, and the kernel names of the liveness probe if it has
    /// any conditional directive.
    pub(super) fn live_branches(
        &self,
        queue: &OpenDevice,
        origin: &ProgramSource,
    ) -> Result<(ExpandedSource, Option<Vec<String>>)> {
        self.progress.enter(Stage::Building);
        let marked = expand(&origin.program_spec, &[&MarkBranches])?;
        let Some(probe) = liveness_probe(&marked) else {
            return Ok((marked, None));
        };
        let text = format!("{}\n{probe}", marked.text);
        match compile(
            &queue.context,
            &[queue.id],
            Code::Text(&text),
            &self.options(&marked)?,
        ) {
            Ok(raw) => Ok((marked, Some(kernel_names(&raw)))),
            Err(rejection) => Err(explain(&rejection, &origin.program_spec, &marked).into()),
        }
    }
}

impl Build<'_> {
    /// A hash of everything in this process that decides what is built.
    fn key(&self) -> u128 {
        let content = match self.code {
            Code::Text(text) => text.as_bytes(),
            Code::Spirv(bytes) | Code::Binary(bytes) => bytes,
        };
        let devices: Vec<usize> = self
            .queues
            .iter()
            .map(|queue| queue.info.position.device)
            .collect();
        xxh3_128(
            &[
                format!("{devices:?} {}\0", self.options).as_bytes(),
                content,
            ]
            .concat(),
        )
    }

    fn device_ids(&self) -> Vec<cl_device_id> {
        self.queues.iter().map(|queue| queue.id).collect()
    }

    fn compile_code(&self, code: Code) -> Result<RawProgram, Rejection> {
        compile(
            &self.queues[0].context,
            &self.device_ids(),
            code,
            &self.options,
        )
    }

    fn compile(&self) -> Result<BuiltProgram> {
        if matches!(self.code, Code::Spirv(_)) && !self.queues[0].info.spirv {
            return Err(Error::unsupported("needs SPIR-V"));
        }
        let ProgramSource {
            program_spec,
            expanded,
        } = &**self.origin;
        let raw = self
            .compile_code(self.code)
            .map_err(|rejection| explain(&rejection, program_spec, expanded))?;
        let signatures = self.signatures(&raw);
        let log = rewrite_log(&build_log(&raw, &self.device_ids()), expanded);
        Ok(self.program(raw, signatures, log))
    }

    fn signatures(&self, raw: &RawProgram) -> Vec<Signature> {
        let queue = &self.queues[0];
        let mut signatures = Vec::new();
        for name in kernel_names(raw) {
            if let Ok(kernel) = RawKernel::create(raw, &name) {
                signatures.push(query::signature(&name, &kernel, queue.id));
            }
        }
        match self.code {
            Code::Text(text) => probe::resolve_types(queue, text, &self.options, &mut signatures),
            Code::Spirv(_) => {
                for param in signatures
                    .iter_mut()
                    .flat_map(|signature| &mut signature.params)
                {
                    param.signless = true;
                }
            }
            Code::Binary(_) => {}
        }
        signatures
    }

    fn flushing(&self) -> Flushing {
        let ProgramSource {
            program_spec,
            expanded,
        } = &**self.origin;
        let device = &self.queues[0].info;
        let by_option = program_spec.allows_flushing();
        Flushing {
            half: device.flushes_half,
            single: by_option || !device.subnormals || calls_fast_math(&expanded.text),
            double: by_option,
        }
    }

    fn program(&self, raw: RawProgram, signatures: Vec<Signature>, log: BuildLog) -> BuiltProgram {
        BuiltProgram {
            origin: self.origin.clone(),
            log,
            signatures,
            flushing: self.flushing(),
            is_fully_compiled: self.queues[0].info.driver != "pocl",
            queues: self.queues.to_vec(),
            kernels: RefCell::default(),
            raw,
        }
    }
}

/// A test of a define that has no effect checks another program than it claims to.
fn refuse_overrides(program: &BuiltProgram) -> Result {
    for (position, directive) in program.origin.expanded.overrides.iter().enumerate() {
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

fn explain(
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
        None if rejection.code.0 == CL_INVALID_BUILD_OPTIONS => {
            format!(
                "the driver does not take the options `{}`",
                expanded.options
            )
        }
        None => format!("{} does not build: {}", program_spec.name(), rejection.code),
    };
    let shown: Vec<&str> = log.lines().take(LOG_LINES).collect();
    let mut failure = Failure::new(Kind::Build, headline).detail(shown.join("\n"));
    if rejection.code.0 == CL_INVALID_BUILD_OPTIONS {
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
