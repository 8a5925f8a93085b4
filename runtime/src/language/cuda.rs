//! CUDA C++.

use super::{BoundAt, FunctionCall, Language, QUERY_KERNEL, TypeQuery, WRAPPER_KERNEL};
use crate::data::{Flushing, Layout, Scalar, vector::builtin_layouts};
use crate::device::DeviceInfo;
use crate::failure::Result;
use crate::signature::Type;
use crate::source::{ProgramSource, ProgramSpec};

/// The variable that holds the address of a kernel is called this, and then the kernel's name in
/// hexadecimal.
const ENTRY_PREFIX: &str = "kt_entry_";

pub struct Cuda;

/// The name of the kernel that a variable of [`Language::instantiation`] points to.
#[cfg(feature = "cuda")]
pub fn instantiated_name(variable: &str) -> Option<String> {
    let digits = variable.strip_prefix(ENTRY_PREFIX)?;
    let bytes = (0..digits.len())
        .step_by(2)
        .map(|at| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok());
    String::from_utf8(bytes.collect::<Option<_>>()?).ok()
}

impl Language for Cuda {
    /// Taking a kernel's address instantiates a template, keeps a static function, and shows the
    /// mangled name in the PTX.
    fn instantiation(&self, kernel: &str) -> Option<String> {
        let digits: String = kernel.bytes().map(|byte| format!("{byte:02x}")).collect();
        Some(format!(
            "__device__ void *{ENTRY_PREFIX}{digits} = (void *)({kernel});\n"
        ))
    }

    fn flushing(&self, source: &ProgramSource, _: &DeviceInfo) -> Flushing {
        // `atomicAdd` flushes in global memory, whatever the options.
        let single = source.spec.allows_flushing() || source.expanded.text.contains("atomicAdd");
        Flushing {
            single,
            ..Flushing::NONE
        }
    }

    fn query_returned(&self, call: &FunctionCall, _: &DeviceInfo) -> Result<TypeQuery> {
        // A type of a header that the program does not include could not be named.
        let is_in_program = |scalar: Scalar| {
            !matches!(scalar, Scalar::F16 | Scalar::Bf16)
                || call.operands.iter().any(|operand| operand.holds(scalar))
        };
        let mut names = vec![
            ("bool".to_owned(), (Scalar::U8, 1)),
            ("char".to_owned(), (Scalar::I8, 1)),
            ("long".to_owned(), (Scalar::I64, 1)),
            ("unsigned long".to_owned(), (Scalar::U64, 1)),
        ];
        for layout in builtin_layouts() {
            let exists = |&(scalar, width): &(Scalar, usize)| {
                is_in_program(scalar)
                    && (width <= 2 || (width == 4 && scalar.size() <= 4 && scalar != Scalar::F16))
            };
            names.extend(
                layout
                    .builtin
                    .filter(exists)
                    .map(|builtin| (layout.cuda_name(), builtin)),
            );
        }
        let mut text =
            "template <class T> struct kt_type { static const int number = 0; };\n".to_owned();
        for (number, (name, _)) in (1..).zip(&names) {
            text += &format!(
                "template <> struct kt_type<{name}> {{ static const int number = {number}; }};\n"
            );
        }
        let call = call.spell(|_, layout| format!("*({} *)kt_out", layout.cuda_name()));
        text += &format!(
            "extern \"C\" __global__ void {QUERY_KERNEL}(unsigned long long *kt_out) {{\n    typedef decltype({call}) T;\n    *kt_out = sizeof(T) << 8 | kt_type<T>::number;\n}}\n"
        );
        let candidates = names
            .into_iter()
            .map(|(_, (scalar, width))| Type::Builtin(scalar, width))
            .collect();
        Ok(TypeQuery {
            text,
            count: 1,
            candidates,
        })
    }

    fn wrapper(&self, call: &FunctionCall, returns: &Layout, _: &DeviceInfo) -> Result<String> {
        let mut params = String::new();
        for (nth, layout) in call.operands.iter().enumerate() {
            params += &format!("const {} *kt_in{nth}, ", layout.cuda_name());
        }
        let call = call.spell(|nth, _| format!("kt_in{nth}[kt_at]"));
        // The name that C++ has for a struct is not known.
        let (element, out) = match returns.builtin {
            Some(_) => (returns.cuda_name(), "kt_out".to_owned()),
            None => ("void".to_owned(), format!("((decltype({call}) *)kt_out)")),
        };
        Ok(format!(
            "extern \"C\" __global__ void {WRAPPER_KERNEL}({params}{element} *kt_out) {{\n    size_t kt_at = (size_t)blockIdx.x * blockDim.x + threadIdx.x;\n    {out}[kt_at] = {call};\n}}\n"
        ))
    }

    /// CUDA's bounds come of testing and are not promised, so a test states its own.
    fn builtins(&self) -> Vec<&'static str> {
        Vec::new()
    }

    fn ulp_bound(&self, _: &str, _: Scalar, _: &DeviceInfo) -> Option<f64> {
        None
    }

    fn relaxed_bound(&self, _: &str, _: &ProgramSpec) -> Option<BoundAt> {
        None
    }
}
