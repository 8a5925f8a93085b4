//! Asking the compiler what drivers do not report: what a typedef means, how large a struct is and
//! what a function returns.

use super::Session;
use super::context::OpenDevice;
use crate::backend::{RawArg, RawLaunch, RawProgram};
use crate::failure::{Failure, Kind, Result};
use crate::geometry::Geometry;
use crate::language::{FunctionCall, QUERY_KERNEL, TypeQuery};
use crate::signature::{Param, Signature, Type};
use crate::source::{Code, ExpandedSource, ProgramSpec, Source};
use std::collections::BTreeMap;
use std::slice;

impl Session {
    /// Fills in the unknown types of a program that has been built from `source` with `options`.
    /// One that cannot be asked about, such as an opaque struct, stays unknown.
    pub(super) fn resolve_types(
        &self,
        device: &OpenDevice,
        source: &ExpandedSource,
        options: &str,
        signatures: &mut [Signature],
    ) {
        let mut unknown: BTreeMap<(String, bool), Vec<&mut Param>> = BTreeMap::new();
        for param in signatures
            .iter_mut()
            .flat_map(|signature| &mut signature.params)
        {
            if param.ty == Type::Unknown && !param.type_name.is_empty() {
                unknown
                    .entry((param.type_name.clone(), param.is_pointer()))
                    .or_default()
                    .push(param);
            }
        }
        let ask = |params: &[&Param]| {
            let query = self.language().query_params(params, &device.info);
            let text = format!("{}\n{}", source.text, query.text);
            let program = device.raw.build(Code::Text(&text), options, &[]).ok()?;
            self.run_query(device, &*program, source, &query).ok()
        };
        let params: Vec<&Param> = unknown.values().map(|alike| &*alike[0]).collect();
        if params.is_empty() {
            return;
        }
        // One type that cannot be asked about spoils the whole query, and then each is tried alone.
        let alone = |param| ask(slice::from_ref(param)).map_or(Type::Unknown, |types| types[0]);
        let types = ask(&params).unwrap_or_else(|| params.iter().map(alone).collect());
        for (alike, ty) in unknown.into_values().zip(types) {
            alike.into_iter().for_each(|param| param.ty = ty);
        }
    }

    /// The type that a function of this program returns.
    pub fn returned_type(&self, spec: &ProgramSpec, call: &FunctionCall) -> Result<Type> {
        let device = self.device();
        let query = self.language().query_returned(call, &device.info)?;
        let mut spec = spec.clone();
        spec.sources.push(Source::generated(query.text.clone()));
        let program = self.build(&spec, slice::from_ref(device))?;
        if let Some(ty) = program.raw.returned_type() {
            return Ok(ty);
        }
        Ok(self.run_query(device, &*program.raw, &program.source.expanded, &query)?[0])
    }

    fn run_query(
        &self,
        device: &OpenDevice,
        program: &dyn RawProgram,
        source: &ExpandedSource,
        query: &TypeQuery,
    ) -> Result<Vec<Type>> {
        let signature = program
            .signatures()
            .into_iter()
            .find(|signature| signature.name == QUERY_KERNEL);
        let len = query.count * size_of::<u64>();
        let answers = device.raw.allocate_with(&vec![0; len])?;
        let one = Some(vec![1]);
        device.raw.launch(&RawLaunch {
            kernel: &*program.kernel(QUERY_KERNEL, source)?,
            elements: &[],
            is_unchecked: &[],
            signature: &signature.ok_or_else(|| {
                Failure::new(Kind::Build, "the device cannot be asked about types")
            })?,
            grid: &Geometry {
                global: one.clone(),
                local: one,
                ..Geometry::default()
            }
            .grid(None)?,
            args: &[RawArg::Memory(answers.clone())],
            progress: &self.progress,
            source,
            simulation: Default::default(),
        })?;
        let answers = answers.read_to_vec(0..len)?;
        Ok(answers
            .as_chunks()
            .0
            .iter()
            .map(|&bytes| query.decode(u64::from_le_bytes(bytes)))
            .collect())
    }
}
