//! A shader that naga has accepted, and the pipelines of its entry points.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use wgpu::naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use wgpu::naga::{self, Module, ShaderStage, Span};

use super::instrument::instrument;
use super::log::Log;
use super::reflect::{Place, describe, type_of};
use super::{checked, text};
use crate::backend::{Blame, FileCounts, RawKernel, RawProgram, Rejection};
use crate::failure::{Error, Failure, Kind, Result};
use crate::language::RETURNED_VALUE;
use crate::signature::{Signature, Type};
use crate::source::{ExpandedSource, WHOLE_TEXT};

/// What naga says before the name of an override that has no value.
const MISSING_OVERRIDE: &str = "pipeline-overridable constant with identifier string:";

pub struct Shader {
    device: wgpu::Device,
    is_instrumented: bool,
    text: String,
    module: Rc<Module>,
    info: ModuleInfo,
    /// The counts of each pipeline that has been made.
    counts: RefCell<Vec<Rc<Counts>>>,
}

/// A pipeline's log, and the sum of each word of its head over the launches so far.
pub struct Counts {
    pub log: Log,
    pub totals: RefCell<Vec<u64>>,
}

pub struct Pipeline {
    pub raw: wgpu::ComputePipeline,
    pub module: Rc<Module>,
    /// The place of each parameter.
    pub places: Vec<Place>,
    /// A pipeline that is being timed has none.
    pub counts: Option<Rc<Counts>>,
}

impl RawKernel for Pipeline {}

impl Shader {
    pub fn build(
        device: &wgpu::Device,
        expanded: &str,
        is_instrumented: bool,
    ) -> Result<Self, Rejection> {
        let text = text::to_wgsl(expanded);
        let rejected = |span: Option<Span>, error: String| {
            let place = span
                .filter(Span::is_defined)
                .map(|span| span.location(&text));
            let log = place.map_or(String::new(), |place| {
                format!(
                    "{WHOLE_TEXT}:{}:{}: error: {error}\n",
                    place.line_number, place.line_position
                )
            });
            Rejection {
                error,
                blames: Blame::Program,
                log,
            }
        };
        let module = naga::front::wgsl::parse_str(&text).map_err(|error| {
            let message =
                Vec::from_iter([error.message()].into_iter().chain(error.notes())).join("; ");
            rejected(error.labels().next().map(|(span, _)| span), message)
        })?;
        let info = Validator::new(ValidationFlags::all(), Capabilities::all())
            .validate(&module)
            .map_err(|error| {
                let causes = std::iter::successors(
                    Some(error.as_inner() as &dyn std::error::Error),
                    |error| error.source(),
                );
                rejected(
                    error.spans().last().map(|(span, _)| *span),
                    Vec::from_iter(causes.map(ToString::to_string)).join(": "),
                )
            })?;
        Ok(Self {
            device: device.clone(),
            is_instrumented,
            text,
            module: Rc::new(module),
            info,
            counts: RefCell::default(),
        })
    }

    fn entry_points(&self) -> impl Iterator<Item = (usize, &naga::EntryPoint)> {
        self.module
            .entry_points
            .iter()
            .enumerate()
            .filter(|(_, entry)| entry.stage == ShaderStage::Compute)
    }

    fn pipeline(&self, module: Module, name: &str) -> Result<wgpu::ComputePipeline, String> {
        checked(&self.device, || {
            let module = self
                .device
                .create_shader_module(wgpu::ShaderModuleDescriptor {
                    label: None,
                    source: wgpu::ShaderSource::Naga(Cow::Owned(module)),
                });
            let description = wgpu::ComputePipelineDescriptor {
                label: None,
                layout: None,
                module: &module,
                entry_point: Some(name),
                compilation_options: Default::default(),
                cache: None,
            };
            self.device.create_compute_pipeline(&description)
        })
    }

    /// The pipeline as the user wrote it. naga has accepted the shader, so what the device refuses
    /// is mostly what it lacks.
    fn plain_pipeline(&self, name: &str) -> Result<wgpu::ComputePipeline> {
        self.pipeline(Module::clone(&self.module), name)
            .map_err(|problem| {
                if let Some((_, name)) = problem.split_once(MISSING_OVERRIDE) {
                    let name = name.trim_matches(['"', '\'', ' ']);
                    let problem = format!(
                        "the override `{name}` has no default; give it a value with `#[define]`"
                    );
                    return Failure::new(Kind::Build, problem).into();
                }
                // wgpu spells a stage with the names of its flags' fields, which say nothing of
                // what is lacking.
                let cause = problem
                    .replace("features_webgpu", "")
                    .replace("features_wgpu", "");
                // Two of the words lack their first letter, so that they match in either case.
                let is_lacking = ["apabilit", "eature", "limit"]
                    .iter()
                    .any(|word| cause.contains(word));
                if is_lacking {
                    Error::unsupported(problem)
                } else {
                    Failure::new(Kind::Build, problem).into()
                }
            })
    }
}

impl RawProgram for Shader {
    fn log(&self) -> String {
        String::new()
    }

    fn signatures(&self) -> Vec<Signature> {
        self.entry_points()
            .map(|(position, entry)| {
                describe(&self.module, entry, self.info.get_entry_point(position)).0
            })
            .collect()
    }

    fn kernel_names(&self) -> Vec<String> {
        self.entry_points()
            .map(|(_, entry)| entry.name.clone())
            .collect()
    }

    fn kernel(&self, name: &str, _: &ExpandedSource) -> Result<Box<dyn RawKernel>> {
        let (position, entry) = self
            .entry_points()
            .find(|(_, entry)| entry.name == name)
            .expect("the name is one of the program's");
        let (_, places) = describe(&self.module, entry, self.info.get_entry_point(position));
        let (raw, counts) = if self.is_instrumented {
            let (module, log) = instrument(&self.module, &self.info, position, &self.text);
            let raw = self.pipeline(module, name).or_else(|problem| {
                self.plain_pipeline(name)
                    .and(Err(Error::unsupported(format!(
                        "it cannot be built with its checks: {problem}"
                    ))))
            })?;
            (
                raw,
                Some(Rc::new(Counts {
                    totals: RefCell::new(vec![0; log.head_words()]),
                    log,
                })),
            )
        } else {
            (self.plain_pipeline(name)?, None)
        };
        self.counts.borrow_mut().extend(counts.clone());
        Ok(Box::new(Pipeline {
            raw,
            module: self.module.clone(),
            places,
            counts,
        }))
    }

    fn binaries(&self) -> Result<Vec<Vec<u8>>> {
        Err(Error::unsupported("WGSL has no binaries"))
    }

    fn is_worth_caching(&self) -> bool {
        false
    }

    fn returned_type(&self) -> Option<Type> {
        self.module.functions.iter().find_map(|(handle, function)| {
            let (&value, _) = function
                .named_expressions
                .iter()
                .find(|(_, name)| *name == RETURNED_VALUE)?;
            Some(type_of(
                &self.module,
                self.info[handle][value].ty.inner_with(&self.module.types),
            ))
        })
    }

    fn take_counts(&self) -> Vec<FileCounts> {
        let of_pipeline = |counts: &Rc<Counts>| {
            let totals = counts.totals.replace(vec![0; counts.log.head_words()]);
            let mut lines = BTreeMap::new();
            for &(line, slot) in &counts.log.lines {
                let count = lines.entry(line).or_insert(0);
                *count = totals[slot].max(*count);
            }
            let branches = counts
                .log
                .branches
                .iter()
                .map(|&(line, ways)| (line, ways.map(|slot| totals[slot])))
                .collect();
            FileCounts {
                name: WHOLE_TEXT.to_owned(),
                lines: lines.into_iter().collect(),
                branches,
            }
        };
        self.counts.borrow().iter().map(of_pipeline).collect()
    }
}
