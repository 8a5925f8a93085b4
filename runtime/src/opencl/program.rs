//! Building a recipe, at most once per worker, and from the cache where it can be trusted.

use super::signature::as_written;
use super::{Context, Kernel, Signature, cache, probe};
use crate::failure::{Error, Failure, Kind, Result};
use crate::progress::{self, Stage};
use crate::source::{
    Assembly, MarkBranches, Mutant, Pass, Recipe, WorstCaseBuiltins, assemble, liveness_probe,
    mutants, rewrite_log,
};
use opencl3::error_codes::{CL_INVALID_BUILD_OPTIONS, ClError};
use opencl3::program::Program as RawProgram;
use opencl3::types::cl_device_id;
use std::cell::RefCell;
use std::rc::Rc;
use xxhash_rust::xxh3::xxh3_128;

/// Programs that a worker keeps built.
const KEPT: usize = 64;
/// To give a binary, PoCL compiles every kernel in it, which for more than these costs more than
/// the cache saves.
const POCL_CACHED_KERNELS: usize = 16;

pub struct Program {
    pub recipe: Recipe,
    pub assembly: Rc<Assembly>,
    pub log: String,
    pub signatures: Vec<Signature>,
    /// Positions among the context's queues.
    pub devices: Vec<usize>,
    kernels: RefCell<Vec<Rc<Kernel>>>,
    raw: RawProgram,
}

/// A driver's code and log for a build that failed.
pub struct Rejection(ClError, String);

fn ids(context: &Context, devices: &[usize]) -> Vec<cl_device_id> {
    devices
        .iter()
        .map(|&device| context.queues[device].id)
        .collect()
}

fn build_log(program: &RawProgram, ids: &[cl_device_id]) -> String {
    let mut logs: Vec<_> = ids
        .iter()
        .map(|&id| program.get_build_log(id).unwrap_or_default())
        .collect();
    logs.dedup();
    logs.join("\n")
}

fn finish(
    created: Result<RawProgram, ClError>,
    ids: &[cl_device_id],
    options: &str,
) -> Result<RawProgram, Rejection> {
    let mut program = created.map_err(|code| Rejection(code, String::new()))?;
    match program.build(ids, options) {
        Ok(()) => Ok(program),
        Err(code) => Err(Rejection(code, build_log(&program, ids))),
    }
}

pub fn compile(
    context: &Context,
    devices: &[usize],
    text: &str,
    options: &str,
) -> Result<RawProgram, Rejection> {
    finish(
        RawProgram::create_from_source(&context.raw, text),
        &ids(context, devices),
        options,
    )
}

fn load_binary(
    context: &Context,
    ids: &[cl_device_id],
    binary: &[u8],
    options: &str,
) -> Result<RawProgram, Rejection> {
    // SAFETY: the devices belong to the context, and there is one binary for each.
    finish(
        unsafe { RawProgram::create_from_binary(&context.raw, ids, &vec![binary; ids.len()]) },
        ids,
        options,
    )
}

fn kernel_names(program: &RawProgram) -> Vec<String> {
    program
        .kernel_names()
        .split(';')
        .filter(|name| !name.is_empty())
        .map(str::to_owned)
        .collect()
}

impl Context {
    fn options(&self, users: &str) -> String {
        // Oclgrind misreads optimised code: it aborts on some, and misses or invents findings in other.
        let unoptimised = if self.log.is_some() && !users.contains("-cl-opt-disable") {
            " -cl-opt-disable"
        } else {
            ""
        };
        format!("-cl-kernel-arg-info{unoptimised} {users}")
            .trim_end()
            .to_owned()
    }

    /// The program for `devices`, which are positions among the queues. Files are read every time.
    pub fn build(&self, recipe: &Recipe, devices: &[usize]) -> Result<Rc<Program>> {
        let policy = self.policy.borrow();
        let compiled = recipe.compiled()?;
        let mut passes: Vec<&dyn Pass> = Vec::new();
        if policy.worst_case_builtins {
            passes.push(&WorstCaseBuiltins);
        }
        if let Some(mutant) = &policy.mutant {
            passes.push(mutant);
        }
        let assembly = match &compiled {
            Some(_) => Assembly::compiled(recipe.options.join(" ")),
            None => assemble(recipe, &passes)?,
        };
        let options = self.options(&assembly.options);
        if options.contains('\0') {
            return Err(Failure::setup("the build options hold a NUL character").into());
        }
        let content = compiled
            .as_ref()
            .map_or(assembly.text.as_bytes(), |(bytes, _)| bytes);
        let key = xxh3_128(&[format!("{devices:?} {options}\0").as_bytes(), content].concat());
        if let Some((_, program)) = self
            .programs
            .borrow()
            .iter()
            .find(|(known, _)| *known == key)
        {
            return Ok(program.clone());
        }

        progress::enter(Stage::Building);
        let (info, ids) = (&self.queues[devices[0]].info, ids(self, devices));
        let worth_caching = assembly.self_contained
            && compiled.is_none()
            && devices.len() == 1
            && policy.mutant.is_none()
            && !info.is_simulator();
        let cache = policy
            .cache
            .as_deref()
            .filter(|_| worth_caching)
            .map(|folder| (folder, cache::key(key, info)));
        let cached = cache
            .and_then(|(folder, key)| cache::load(folder, key))
            .and_then(|entry| {
                Some((
                    load_binary(self, &ids, &entry.binary, &options).ok()?,
                    entry.signatures,
                    entry.log,
                ))
            });
        let (raw, signatures, log) = if let Some(cached) = cached {
            cached
        } else {
            let built = match &compiled {
                Some((_, true)) if !info.spirv => {
                    return Err(Error::unsupported("needs SPIR-V".to_owned()));
                }
                Some((module, true)) => finish(
                    RawProgram::create_from_il(&self.raw, module),
                    &ids,
                    &options,
                ),
                Some((binary, false)) => load_binary(self, &ids, binary, &options),
                None => compile(self, devices, &assembly.text, &options),
            };
            let raw = built.map_err(|rejection| explain(rejection, recipe, &assembly))?;
            let describe = |name: &String| {
                Some(Signature::query(
                    name,
                    &opencl3::kernel::Kernel::create(&raw, name).ok()?,
                    ids[0],
                ))
            };
            let mut signatures: Vec<_> = kernel_names(&raw).iter().filter_map(describe).collect();
            match compiled {
                None => probe::resolve_types(self, &assembly, &options, &mut signatures),
                Some((_, is_spirv)) => signatures
                    .iter_mut()
                    .flat_map(|signature| &mut signature.params)
                    .for_each(|param| param.signless = is_spirv),
            }
            let log = rewrite_log(&build_log(&raw, &ids), &assembly).0;
            let cheap = info.driver != "pocl" || signatures.len() <= POCL_CACHED_KERNELS;
            if let Some((folder, key)) = cache.filter(|_| cheap)
                && let Some(binary) = raw
                    .get_binaries()
                    .unwrap_or_default()
                    .into_iter()
                    .find(|binary| !binary.is_empty())
                && let Err(error) = cache::store(
                    folder,
                    &cache::CachedProgram {
                        key,
                        signatures: signatures.clone(),
                        log: log.clone(),
                        binary,
                    },
                )
            {
                self.warnings.borrow_mut().push(format!(
                    "cannot write to the cache folder {}: {error}",
                    folder.display()
                ));
            }
            (raw, signatures, log)
        };
        let reusable = assembly.self_contained;
        let (recipe, devices, kernels) = (recipe.clone(), devices.to_vec(), RefCell::default());
        let program = Rc::new(Program {
            recipe,
            assembly: Rc::new(assembly),
            log,
            signatures,
            devices,
            kernels,
            raw,
        });
        if reusable {
            let mut programs = self.programs.borrow_mut();
            programs.truncate(KEPT - 1);
            programs.push_front((key, program.clone()));
        }
        Ok(program)
    }

    /// Every mutant of what the current test has launched.
    pub fn mutants(&self) -> Result<Vec<Mutant>> {
        let mut found = Vec::new();
        for (program, kernel) in self
            .launched
            .borrow()
            .iter()
            .filter(|(program, _)| !program.assembly.files.is_empty())
        {
            progress::enter(Stage::Building);
            let marked = assemble(&program.recipe, &[&MarkBranches])?;
            let probe = |kernels| {
                compile(
                    self,
                    &program.devices,
                    &format!("{}\n{kernels}", marked.text),
                    &self.options(&marked.options),
                )
            };
            let live = liveness_probe(&marked)
                .map(probe)
                .transpose()
                .map_err(|rejection| explain(rejection, &program.recipe, &marked))?;
            found.extend(mutants(
                &marked,
                std::slice::from_ref(kernel),
                live.as_ref().map(kernel_names).as_deref(),
            ));
        }
        Ok(found)
    }
}

fn explain(Rejection(code, log): Rejection, recipe: &Recipe, assembly: &Assembly) -> Failure {
    let (log, first_error) = rewrite_log(&log, assembly);
    let headline = match first_error {
        Some(error) => error,
        None if code.0 == CL_INVALID_BUILD_OPTIONS => {
            format!(
                "the driver does not take the options `{}`",
                assembly.options
            )
        }
        None => format!("{} does not build: {code}", recipe.name()),
    };
    let mut failure = Failure::new(Kind::Build, headline)
        .detail(log.lines().take(60).collect::<Vec<_>>().join("\n"));
    let defines = recipe
        .defines
        .iter()
        .map(|(name, value)| format!("-D{name}={value}"));
    let options = defines
        .chain(recipe.options.iter().cloned())
        .collect::<Vec<_>>()
        .join(" ");
    if !options.trim().is_empty() {
        failure = failure.fact(crate::failure::Label::Options, options);
    }
    failure
}

impl Program {
    pub fn kernel(self: &Rc<Self>, context: &Context, name: &str) -> Result<Rc<Kernel>> {
        let mut launched = context.launched.borrow_mut();
        if !launched
            .iter()
            .any(|(program, kernel)| Rc::ptr_eq(program, self) && kernel == name)
        {
            launched.push((self.clone(), name.to_owned()));
        }
        if let Some(kernel) = self
            .kernels
            .borrow()
            .iter()
            .find(|kernel| kernel.signature.name == name)
        {
            return Ok(kernel.clone());
        }
        let source = self.recipe.name();
        let Some(reported) = kernel_names(&self.raw)
            .into_iter()
            .find(|known| as_written(known) == name)
        else {
            let known = || {
                self.signatures
                    .iter()
                    .map(|signature| signature.name.as_str())
            };
            let listed = known().take(20).collect::<Vec<_>>().join(", ");
            return Err(Failure::new(Kind::Signature, format!("{source} has no kernel `{name}`"))
                .detail(if listed.is_empty() {
                    "it has no kernels".to_owned()
                } else {
                    format!("its kernels: {listed}")
                })
                .suggest(name, known())
                .hint("name the kernel with `kernel = \"..\"`; the default is the test's own name")
                .into());
        };
        let raw =
            opencl3::kernel::Kernel::create(&self.raw, &reported).map_err(
                |code| match context.log {
                    Some(_) => {
                        super::oclgrind::gave_up(&format!("it cannot load `{name}` ({code})"))
                            .into()
                    }
                    None => {
                        super::refused(Kind::Build, &format!("create the kernel `{name}`"))(code)
                    }
                },
            )?;
        let known = self
            .signatures
            .iter()
            .find(|signature| signature.name == name)
            .cloned();
        let signature = known
            .unwrap_or_else(|| Signature::query(name, &raw, context.queues[self.devices[0]].id));
        let kernel = Rc::new(Kernel::new(raw, signature, source, self.assembly.clone()));
        self.kernels.borrow_mut().push(kernel.clone());
        Ok(kernel)
    }

    pub fn binaries(&self) -> Result<Vec<Vec<u8>>> {
        let mut binaries = self
            .raw
            .get_binaries()
            .map_err(super::refused(Kind::Build, "give the program's binaries"))?;
        // The context's other devices have none.
        binaries.retain(|binary| !binary.is_empty());
        Ok(binaries)
    }
}
