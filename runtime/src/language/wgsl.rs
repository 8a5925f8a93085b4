//! WGSL.

use std::f64::consts::PI;

use super::{BoundAt, FunctionCall, Language, TypeQuery, WRAPPER_KERNEL};
use crate::data::{Flushing, Layout, Number, Scalar, Tolerance};
use crate::device::{DeviceInfo, LanguageKind};
use crate::failure::Result;
use crate::signature::Param;
use crate::source::{self, ExpandedSource, Pass, ProgramSource, ProgramSpec};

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

/// A struct keeps its Rust name.
fn type_name(layout: &Layout) -> String {
    match layout.builtin {
        Some((scalar, 1)) => if scalar == Scalar::F16 {
            "f16"
        } else {
            scalar.rust_name()
        }
        .to_owned(),
        Some((scalar, width)) => format!("vec{width}<{}>", type_name(&Layout::scalar(scalar))),
        None => layout.rust_name.clone(),
    }
}

impl Language for Wgsl {
    fn expand(&self, spec: &ProgramSpec, passes: &[&dyn Pass]) -> Result<ExpandedSource> {
        source::expand(LanguageKind::Wgsl, spec, passes)
    }

    fn flushing(&self, _: &ProgramSource, _: &DeviceInfo) -> Flushing {
        Flushing {
            half: true,
            single: true,
            double: true,
            non_finite: true,
        }
    }

    fn constants(&self, source: &ProgramSource, kernel: &str) -> Vec<Number> {
        source::constants(&source.expanded, &source.spec, kernel)
    }

    fn query_params(&self, _: &[&Param], _: &DeviceInfo) -> TypeQuery {
        unreachable!("naga gives the type of every variable")
    }

    fn query_returned(&self, call: &FunctionCall, _: &DeviceInfo) -> Result<TypeQuery> {
        let names: Vec<String> = (0..call.operands.len())
            .map(|nth| format!("kt_in{nth}"))
            .collect();
        let params: Vec<String> = names
            .iter()
            .zip(&call.operands)
            .map(|(name, layout)| format!("{name}: {}", type_name(layout)))
            .collect();
        let text = format!(
            "fn kt_query({}) {{ let {RETURNED_VALUE} = {}({}); }}\n",
            params.join(", "),
            call.function,
            names.join(", ")
        );
        Ok(TypeQuery {
            text,
            count: 1,
            candidates: Vec::new(),
        })
    }

    fn wrapper(&self, call: &FunctionCall, returns: &Layout, _: &DeviceInfo) -> Result<String> {
        // The bindings are far from any that the function may use.
        let declare = |nth: usize, access, name: &str, layout| {
            format!(
                "@group(0) @binding({}) var<storage, {access}> {name}: array<{}>;\n",
                900 + nth,
                type_name(layout)
            )
        };
        let mut text: String = call
            .operands
            .iter()
            .enumerate()
            .map(|(nth, layout)| declare(nth, "read", &format!("kt_in{nth}"), *layout))
            .collect();
        text += &declare(call.operands.len(), "read_write", "kt_out", returns);
        let operands: Vec<String> = (0..call.operands.len())
            .map(|nth| format!("kt_in{nth}[kt_id.x]"))
            .collect();
        // A `bool` cannot be stored as it is.
        let conversion = if returns.builtin.is_some() {
            type_name(returns)
        } else {
            String::new()
        };
        Ok(text
            + &format!(
                "@compute @workgroup_size(256) fn {WRAPPER_KERNEL}(@builtin(global_invocation_id) kt_id: vec3<u32>) {{\n    if kt_id.x < arrayLength(&kt_out) {{ kt_out[kt_id.x] = {conversion}({}({})); }}\n}}\n",
                call.function,
                operands.join(", ")
            ))
    }

    fn builtins(&self) -> Vec<&'static str> {
        BOUNDS
            .iter()
            .flat_map(|(names, _)| names.split(' '))
            .collect()
    }

    fn ulp_bound(&self, builtin: &str, scalar: Scalar, _: &DeviceInfo) -> Option<f64> {
        BOUNDS
            .iter()
            .find(|(names, _)| {
                scalar == Scalar::F32 && names.split(' ').any(|name| name == builtin)
            })
            .map(|&(_, ulps)| ulps)
    }

    fn relaxed_bound(&self, builtin: &str, _: &ProgramSpec) -> Option<BoundAt> {
        fn absolute(abs: f64) -> Tolerance {
            Tolerance {
                abs: Some(abs),
                ..Tolerance::default()
            }
        }
        Some(match builtin {
            "sin" | "cos" => |x| {
                absolute(if x.abs() <= PI {
                    2f64.powi(-11)
                } else {
                    f64::INFINITY
                })
            },
            "log" | "log2" => |x| {
                absolute(if (0.5..=2.0).contains(&x) {
                    2f64.powi(-21)
                } else {
                    0.0
                })
            },
            "exp" | "exp2" => |x| Tolerance {
                ulp: Some(3.0 + 2.0 * x.abs()),
                ..Tolerance::default()
            },
            _ => return None,
        })
    }
}
