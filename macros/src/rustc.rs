//! The command line of the compiler, which tells a macro what no `cfg` does.

/// The arguments of the compiler that runs this macro. Bazel passes them in a file, as `@path`.
pub fn arguments() -> Vec<String> {
    let mut arguments = Vec::new();
    for argument in std::env::args_os() {
        let argument = argument.to_string_lossy();
        match argument.strip_prefix('@').map(std::fs::read_to_string) {
            Some(Ok(file)) => arguments.extend(file.lines().map(str::to_owned)),
            _ => arguments.push(argument.into_owned()),
        }
    }
    arguments
}
