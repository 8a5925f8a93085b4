//! OpenCL C.

mod generated;
mod ulp_bounds;

use super::{BoundAt, FunctionCall, Language, TypeQuery};
use crate::data::{Flushing, Layout, Scalar};
use crate::device::DeviceInfo;
use crate::failure::Result;
use crate::signature::Param;
use crate::source::{ProgramSource, ProgramSpec};

pub struct OpenClC;

impl Language for OpenClC {
    fn flushing(&self, source: &ProgramSource, device: &DeviceInfo) -> Flushing {
        let by_option = source.spec.allows_flushing();
        Flushing {
            non_finite: false,
            half: device.flushes_half,
            single: by_option || !device.subnormals || calls_fast_math(&source.expanded.text),
            double: by_option,
        }
    }

    fn query_params(&self, params: &[&Param], device: &DeviceInfo) -> TypeQuery {
        generated::query_params(params, device)
    }

    fn query_returned(&self, call: &FunctionCall, device: &DeviceInfo) -> Result<TypeQuery> {
        generated::query_returned(call, device)
    }

    fn wrapper(
        &self,
        call: &FunctionCall,
        returns: &Layout,
        device: &DeviceInfo,
    ) -> Result<String> {
        generated::wrapper(call, returns, device)
    }

    fn builtins(&self) -> Vec<&'static str> {
        ulp_bounds::names()
    }

    fn ulp_bound(&self, builtin: &str, scalar: Scalar, device: &DeviceInfo) -> Option<f64> {
        ulp_bounds::bound(builtin, scalar, device.embedded_profile)
    }

    fn relaxed_bound(&self, builtin: &str, spec: &ProgramSpec) -> Option<BoundAt> {
        ulp_bounds::relaxed_bound(builtin).filter(|_| spec.relaxes_math())
    }
}

/// The functions of one operand that have a `native_*` and a `half_*` version.
const UNARY: [&str; 11] = [
    "cos", "exp", "exp2", "exp10", "log", "log2", "log10", "rsqrt", "sin", "sqrt", "tan",
];

/// Whether a program names a `native_*` or `half_*` function. Those need not keep subnormals.
fn calls_fast_math(program: &str) -> bool {
    for family in ["native_", "half_"] {
        for (at, _) in program.match_indices(family) {
            let rest = &program[at + family.len()..];
            if UNARY
                .iter()
                .chain(&["divide", "recip", "powr"])
                .any(|name| rest.starts_with(name))
            {
                return true;
            }
        }
    }
    false
}
