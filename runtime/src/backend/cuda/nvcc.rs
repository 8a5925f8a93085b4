//! Finding nvcc, and having it compile a program to PTX for the simulator or to a cubin for a GPU.

use std::env::{self, consts::EXE_SUFFIX};
use std::fs;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use crate::backend::{Blame, Rejection, SearchOptions, tool};
use crate::failure::Failure;
use crate::files::unique;
use crate::source::options_with_values;

/// The simulator stands for this architecture, which has `bf16`, `cp.async` and `mma.m16n8k16`,
/// unless the options name another.
pub const SIMULATED_ARCHITECTURE: &str = "sm_80";

/// Prints where pip's wheels put the compiler.
const PYTHON_SEARCH: &str = "import glob, nvidia\nfor folder in nvidia.__path__: print(*glob.glob(glob.escape(folder) + '/*/bin'), sep='\\n')";

pub struct Nvcc {
    pub path: PathBuf,
    pub version: String,
}

/// The compiler that `--nvcc` names, or else the first on `PATH`, in the toolkit's folder or among
/// Python's packages.
pub fn find(options: &SearchOptions) -> Result<Option<&'static Nvcc>, Failure> {
    // The simulator and the GPUs each ask.
    static FOUND: OnceLock<Option<Nvcc>> = OnceLock::new();
    let (named, python) = &options.nvcc;
    let found = FOUND.get_or_init(|| match named {
        Some(named) => Nvcc::at(named),
        None => search(python.as_deref()),
    });
    match (found, named) {
        (None, Some(named)) => Err(Failure::setup(format!(
            "`--nvcc` names {}, which is not nvcc",
            named.display()
        ))),
        _ => Ok(found.as_ref()),
    }
}

/// `python` is the interpreter that the user has named.
fn search(python: Option<&Path>) -> Option<Nvcc> {
    let in_folder = |folder: PathBuf| Nvcc::at(&folder.join(format!("nvcc{EXE_SUFFIX}")));
    let toolkits = ["CUDA_HOME", "CUDA_PATH"]
        .into_iter()
        .filter_map(env::var_os);
    let mut folders = tool::path_folders();
    folders.extend(toolkits.map(|home| Path::new(&home).join("bin")));
    folders.into_iter().find_map(in_folder).or_else(|| {
        let usual = if cfg!(windows) { "python" } else { "python3" };
        let listed = tool::ask(python.unwrap_or(Path::new(usual)), &["-c", PYTHON_SEARCH])?;
        listed.lines().map(PathBuf::from).find_map(in_folder)
    })
}

impl Nvcc {
    /// The compiler at this path, if it answers as nvcc does.
    fn at(path: &Path) -> Option<Self> {
        let path = std::path::absolute(path)
            .ok()
            .filter(|path| path.is_file())?;
        let said = tool::ask(&path, &["--version"])?;
        let version = said
            .split_once(", V")?
            .1
            .split_whitespace()
            .next()?
            .to_owned();
        Some(Self { path, version })
    }
}

/// One program in a temporary folder. Its builds share the file, because a mangled name can depend
/// on the path.
pub struct Build<'a> {
    nvcc: &'a Path,
    folder: PathBuf,
    options: Vec<String>,
    /// The architecture that the options name.
    architecture: Option<String>,
}

impl Drop for Build<'_> {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.folder);
    }
}

impl<'a> Build<'a> {
    pub fn new(nvcc: &'a Path, text: &str, options: &str) -> Result<Self, Rejection> {
        let folder = env::temp_dir().join(format!("kernel-test-{:016x}", unique()));
        let (options, architecture) = split_architecture(options);
        let mut build = Self {
            nvcc,
            folder,
            options,
            architecture,
        };
        let written = fs::create_dir(&build.folder)
            .and_then(|()| fs::write(build.folder.join("program.cu"), text));
        build.folder = written
            .and_then(|()| build.folder.canonicalize())
            .map_err(|error| {
                let error = format!("it cannot be written to a temporary folder: {error}");
                Rejection::new(Blame::Program, error)
            })?;
        Ok(build)
    }

    /// The PTX without optimisation, in which the user's files have relative paths, and the
    /// compiler's log.
    pub fn debug_ptx(&self) -> Result<(String, String), Rejection> {
        let (ptx, log) = self.run(
            &["-G", "-ptx"],
            self.architecture
                .as_deref()
                .unwrap_or(SIMULATED_ARCHITECTURE),
        )?;
        Ok((
            String::from_utf8_lossy(&ptx)
                .replace(&format!("{}{MAIN_SEPARATOR}", self.folder.display()), ""),
            log,
        ))
    }

    /// The optimised binary for a GPU of this architecture, the PTX that describes its kernels,
    /// and the compiler's log. A driver loads a cubin of a newer compiler than itself, and refuses
    /// that compiler's PTX.
    pub fn cubin(&self, architecture: &str) -> Result<(Vec<u8>, String, String), Rejection> {
        // An architecture such as `sm_90a` has instructions of its own.
        let architecture = self
            .architecture
            .as_deref()
            .filter(|named| named.starts_with(architecture))
            .unwrap_or(architecture);
        std::thread::scope(|scope| {
            let described = scope.spawn(|| self.run(&["-G", "-ptx"], architecture));
            let (cubin, log) = self.run(&["-cubin"], architecture)?;
            let (ptx, _) = described
                .join()
                .expect("running a command does not panic")?;
            Ok((cubin, String::from_utf8_lossy(&ptx).into_owned(), log))
        })
    }

    fn run(&self, mode: &[&str], architecture: &str) -> Result<(Vec<u8>, String), Rejection> {
        let product = format!("program{}", mode.concat());
        let mut command = Command::new(self.nvcc);
        command
            .current_dir(&self.folder)
            .args(mode)
            .arg(format!("-arch={architecture}"))
            .args(&self.options)
            .args(["program.cu", "-o", &product]);
        let output = tool::run("nvcc", &mut command, "", Blame::Program)?;
        let log = in_clangs_form(&String::from_utf8_lossy(
            &[output.stdout, output.stderr].concat(),
        ));
        match fs::read(self.folder.join(product)) {
            Ok(bytes) if output.status.success() => Ok((bytes, log)),
            _ if log.contains("nvcc fatal") => Err(tool::failed("nvcc", log, Blame::Options)),
            _ => Err(tool::failed("nvcc", log, Blame::Program)),
        }
    }
}

/// The options to pass on to nvcc, and the architecture that they name.
fn split_architecture(options: &str) -> (Vec<String>, Option<String>) {
    let (mut kept, mut architecture) = (Vec::new(), None);
    for (word, next) in options_with_values(options) {
        let (flag, value) = match word.split_once('=') {
            Some((flag, value)) => (flag, Some(value)),
            None => (word, next),
        };
        match flag {
            "-arch" | "--gpu-architecture" => {
                architecture = value.filter(|name| name.starts_with("sm_"));
            }
            // One build is for one device, so `-gencode` goes. `-dopt` would strip the debugging
            // information, and a cubin is optimised anyway.
            "-gencode" | "--generate-code" | "-dopt" | "--dopt" => {}
            // The session turns warnings into errors itself.
            "-Werror" if value.is_none() => {}
            _ => {
                kept.push(word.to_owned());
                kept.extend(next.map(str::to_owned));
            }
        }
    }
    (kept, architecture.map(str::to_owned))
}

/// Turns each `FILE(LINE): error: text` into `FILE:LINE:COLUMN: error: text`. The column is that of
/// the caret below.
fn in_clangs_form(log: &str) -> String {
    /// nvcc indents a line that it quotes by this much.
    const INDENT: usize = 2;
    let lines: Vec<&str> = log
        .lines()
        .filter(|line| !line.starts_with("Remark: ") && !line.ends_with("\"program.cu\"."))
        .collect();
    let rewritten = |at: usize| {
        let (place, message) = lines[at].split_once("): ")?;
        let (file, line) = place
            .rsplit_once('(')
            .filter(|(_, line)| line.parse::<usize>().is_ok())?;
        let (severity, message) = message.split_once(": ")?;
        let severity = ["error", "warning"]
            .into_iter()
            .find(|known| severity.contains(known))
            .unwrap_or("note");
        let caret = lines[at + 1..]
            .iter()
            .take_while(|line| line.starts_with(' '))
            .find(|line| line.trim() == "^");
        let column = caret.map_or(1, |caret| caret.len().saturating_sub(INDENT).max(1));
        Some(format!("{file}:{line}:{column}: {severity}: {message}"))
    };
    (0..lines.len())
        .map(|at| rewritten(at).unwrap_or(lines[at].to_owned()) + "\n")
        .collect()
}
