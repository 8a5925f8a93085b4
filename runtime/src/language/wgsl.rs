//! WGSL.

use std::f64::consts::PI;

use super::bounds::{self, LOGARITHM_ERROR, SINE_ERROR, absolute, ulps};
use super::{BoundAt, FunctionCall, Language, TypeQuery, WRAPPER_KERNEL};
use crate::data::{Flushing, Layout, Scalar};
use crate::device::DeviceInfo;
use crate::failure::Result;
use crate::source::{ProgramSource, ProgramSpec};

/// A query gives this name to what its call returns.
pub const RETURNED_VALUE: &str = "kt_returned";

/// The error in ULPs that the specification allows for `f32`, where `relaxed_bound` allows no more.
const BOUNDS: [(&str, f64); 5] = [
    ("abs ceil floor round trunc sign min max sin cos", 0.0),
    ("inverseSqrt", 2.0),
    ("exp exp2 log log2", 3.0),
    ("sqrt", 4.5),
    ("atan atan2", 4096.0),
];

pub struct Wgsl;

impl Language for Wgsl {
    fn flushing(&self, _: &ProgramSource, _: &DeviceInfo) -> Flushing {
        Flushing {
            half: true,
            single: true,
            double: true,
            non_finite: true,
        }
    }

    fn query_returned(&self, call: &FunctionCall, _: &DeviceInfo) -> Result<TypeQuery> {
        let params: Vec<String> = call
            .operands
            .iter()
            .enumerate()
            .map(|(nth, layout)| format!("kt_in{nth}: {}", layout.wgsl_name()))
            .collect();
        let text = format!(
            "fn kt_query({}) {{ let {RETURNED_VALUE} = {}; }}\n",
            params.join(", "),
            call.spell(|nth, _| format!("kt_in{nth}"))
        );
        Ok(TypeQuery {
            text,
            count: 1,
            candidates: Vec::new(),
        })
    }

    fn wrapper(&self, call: &FunctionCall, returns: &Layout, _: &DeviceInfo) -> Result<String> {
        // The bindings are far from any that the function may use.
        let declare = |nth: usize, access, name: &str, layout: &Layout| {
            format!(
                "@group(0) @binding({}) var<storage, {access}> {name}: array<{}>;\n",
                900 + nth,
                layout.wgsl_name()
            )
        };
        let mut text: String = call
            .operands
            .iter()
            .enumerate()
            .map(|(nth, layout)| declare(nth, "read", &format!("kt_in{nth}"), layout))
            .collect();
        text += &declare(call.operands.len(), "read_write", "kt_out", returns);
        let call = call.spell(|nth, _| format!("kt_in{nth}[kt_id.x]"));
        // A `bool` cannot be stored as it is.
        let conversion = if returns.builtin.is_some() {
            returns.wgsl_name()
        } else {
            String::new()
        };
        Ok(text
            + &format!(
                "@compute @workgroup_size(256) fn {WRAPPER_KERNEL}(@builtin(global_invocation_id) kt_id: vec3<u32>) {{\n    if kt_id.x < arrayLength(&kt_out) {{ kt_out[kt_id.x] = {conversion}({call}); }}\n}}\n"
            ))
    }

    fn builtins(&self) -> Vec<&'static str> {
        bounds::names(&BOUNDS)
    }

    fn ulp_bound(&self, builtin: &str, scalar: Scalar, _: &DeviceInfo) -> Option<f64> {
        bounds::find(&BOUNDS, builtin).filter(|_| scalar == Scalar::F32)
    }

    fn relaxed_bound(&self, builtin: &str, _: &ProgramSpec) -> Option<BoundAt> {
        Some(match builtin {
            "sin" | "cos" => |x| {
                absolute(if x.abs() <= PI {
                    SINE_ERROR
                } else {
                    f64::INFINITY
                })
            },
            "log" | "log2" => |x| match x {
                0.5..=2.0 => absolute(LOGARITHM_ERROR),
                _ => absolute(0.0),
            },
            "exp" | "exp2" => |x| ulps(3.0 + 2.0 * x.abs()),
            _ => return None,
        })
    }
}
