//! Calling a driver's compiler.

use opencl3::context::Context as RawContext;
use opencl3::error_codes::ClError;
use opencl3::program::Program as RawProgram;
use opencl3::types::cl_device_id;

/// What a program is made from.
#[derive(Clone, Copy)]
pub enum Code<'a> {
    Text(&'a str),
    Spirv(&'a [u8]),
    Binary(&'a [u8]),
}

/// What a driver says about a build that failed.
pub struct Rejection {
    pub code: ClError,
    pub log: String,
}

/// Builds a program for `devices`, which belong to `context`.
pub fn compile(
    context: &RawContext,
    devices: &[cl_device_id],
    code: Code,
    options: &str,
) -> Result<RawProgram, Rejection> {
    let created = match code {
        Code::Text(text) => RawProgram::create_from_source(context, text),
        Code::Spirv(module) => RawProgram::create_from_il(context, module),
        // SAFETY: the devices belong to the context, and there is one binary for each.
        Code::Binary(binary) => unsafe {
            RawProgram::create_from_binary(context, devices, &vec![binary; devices.len()])
        },
    };
    let mut program = created.map_err(|code| Rejection {
        code,
        log: String::new(),
    })?;
    match program.build(devices, options) {
        Ok(()) => Ok(program),
        Err(code) => Err(Rejection {
            code,
            log: build_log(&program, devices),
        }),
    }
}

/// The logs of all the devices, without repeats.
pub fn build_log(program: &RawProgram, devices: &[cl_device_id]) -> String {
    let mut logs = Vec::new();
    for &device in devices {
        logs.push(program.get_build_log(device).unwrap_or_default());
    }
    logs.dedup();
    logs.join("\n")
}

/// The names as the driver reports them, which may not be as they are written.
pub fn kernel_names(program: &RawProgram) -> Vec<String> {
    let names = program.kernel_names().split(';');
    names
        .filter(|name| !name.is_empty())
        .map(str::to_owned)
        .collect()
}
