//! Running a suite or cargo, and reading what came out.

use serde_json::Value;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use tempfile::TempDir;

/// The root of the checkout.
pub const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
pub const BUGS: &str = env!("CARGO_BIN_EXE_bugs");
pub const FAULTS: &str = env!("CARGO_BIN_EXE_faults");
pub const HAZARDS: &str = env!("CARGO_BIN_EXE_hazards");
pub const VERDICTS: &str = env!("CARGO_BIN_EXE_verdicts");
pub const PROJECT: &str = env!("CARGO_BIN_EXE_project");

/// The path of the dependency in `book/examples`, and in a package beside the checkout.
pub const RUNTIME_FROM_AN_EXAMPLE: &str = "../../../runtime";
pub const RUNTIME_FROM_A_USER: &str = "../kernel-test/runtime";

/// Expected outputs call the CPU device this, whichever it is.
const USUAL_CPU: &str = "pocl-cpu0";

/// The label of the CPU device that these tests use: PoCL's, or else Intel's.
pub fn cpu() -> &'static str {
    static LABEL: LazyLock<&str> = LazyLock::new(|| {
        let devices = suite(FAULTS, "--list-devices").passes().text;
        [USUAL_CPU, "intel-cpu0"]
            .into_iter()
            .find(|label| devices.contains(label))
            .expect("no CPU driver; use ./x test")
    });
    &LABEL
}

/// A command that sees none of the settings of the run that this test is part of.
pub fn clean(program: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command = Command::new(program);
    let is_setting = |name: &String| {
        [
            "KERNEL_TEST_",
            "NEXTEST",
            "RUST_TEST_",
            "RUST_BACKTRACE",
            "CARGO_TERM_",
        ]
        .iter()
        .any(|prefix| name.starts_with(prefix))
    };
    for name in std::env::vars().map(|(name, _)| name).filter(is_setting) {
        command.env_remove(name);
    }
    command
}

/// `flags` are separated by spaces, and `CPU` stands for [`cpu`].
pub fn suite(binary: &str, flags: &str) -> Command {
    let mut command = clean(binary);
    command.args(flags.split_whitespace().map(|flag| {
        if flag.contains("CPU") {
            flag.replace("CPU", cpu())
        } else {
            flag.to_owned()
        }
    }));
    command
}

pub struct Output {
    pub passed: bool,
    pub stdout: String,
    /// Stdout, then stderr.
    pub text: String,
}

pub trait Finish {
    fn finish(&mut self) -> Output;

    #[track_caller]
    fn passes(&mut self) -> Output {
        let output = self.finish();
        assert!(output.passed, "it should have passed:\n{}", output.text);
        output
    }

    #[track_caller]
    fn fails(&mut self) -> Output {
        let output = self.finish();
        assert!(!output.passed, "it should have failed:\n{}", output.text);
        output
    }

    /// The entries of `results.json` after a run.
    fn results(&mut self) -> Vec<Value>;
}

impl Finish for Command {
    fn finish(&mut self) -> Output {
        let output = self.output().unwrap();
        let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
        Output {
            passed: output.status.success(),
            text: stdout.clone() + &String::from_utf8_lossy(&output.stderr),
            stdout,
        }
    }

    fn results(&mut self) -> Vec<Value> {
        let folder = TempDir::new().unwrap();
        let output = self.arg("--report").arg(folder.path()).finish();
        assert!(
            folder.path().join("results.json").exists(),
            "{}",
            output.text
        );
        report(folder.path())["tests"].as_array().unwrap().clone()
    }
}

pub fn report(folder: &Path) -> Value {
    serde_json::from_slice(&fs::read(folder.join("results.json")).unwrap()).unwrap()
}

impl Output {
    #[track_caller]
    pub fn says(&self, wanted: &str) -> &Self {
        assert!(
            self.text.contains(wanted),
            "{wanted:?} is not in:\n{}",
            self.text
        );
        self
    }

    #[track_caller]
    pub fn omits(&self, unwanted: &str) -> &Self {
        assert!(
            !self.text.contains(unwanted),
            "{unwanted:?} is in:\n{}",
            self.text
        );
        self
    }

    /// Stdout without what differs between machines and runs.
    pub fn masked(&self) -> String {
        let untimed = |line: &str| match (
            line.split_once("; finished in "),
            line.split_once(" did not build; "),
        ) {
            (Some((counts, _)), _) => counts.to_owned(),
            (_, Some((counts, _))) => format!("{counts} did not build)"),
            _ => line.to_owned(),
        };
        // A longer label widens the columns.
        let narrowed = |line: String| {
            if cpu() == USUAL_CPU {
                line
            } else {
                line.replace(cpu(), USUAL_CPU)
                    .replacen("device ", "device", 1)
            }
        };
        self.stdout
            .trim()
            .lines()
            .map(untimed)
            .map(narrowed)
            .map(|line| line + "\n")
            .collect()
    }

    /// The last executable that cargo has named in its JSON messages.
    pub fn executable(&self) -> &str {
        let (_, rest) = self.stdout.rsplit_once("\"executable\":\"").unwrap();
        rest.split('"').next().unwrap()
    }

    pub fn rerun_line(&self) -> &str {
        self.text
            .lines()
            .find_map(|line| line.strip_prefix("  rerun: "))
            .expect("a failure has a rerun line")
    }
}

/// The verdict of the one test whose name starts with `prefix`: `passed`, `ignored`, or a kind.
#[track_caller]
pub fn verdict<'a>(results: &'a [Value], prefix: &str) -> (&'a str, &'a str) {
    let is_it = |test: &&Value| {
        test["name"]
            .as_str()
            .unwrap()
            .strip_prefix(prefix)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with("::"))
    };
    let found: Vec<_> = results.iter().filter(is_it).collect();
    assert_eq!(found.len(), 1, "tests named {prefix}");
    (
        found[0]["kind"]
            .as_str()
            .or(found[0]["status"].as_str())
            .unwrap(),
        found[0]["message"].as_str().unwrap_or_default(),
    )
}

/// A package root outside the checkout, in a folder with an awkward name.
pub struct Package {
    _parent: TempDir,
    pub root: PathBuf,
}

impl Package {
    pub fn new() -> Self {
        let parent = TempDir::new().unwrap();
        let root = parent.path().join("a päckage");
        fs::create_dir_all(root.join("my headers")).unwrap();
        Self {
            _parent: parent,
            root,
        }
    }

    /// One that cargo can build. The lock file keeps its dependencies to those already fetched.
    pub fn with_manifest(manifest: &str) -> Self {
        let package = Self::new();
        package
            .write("Cargo.toml", manifest.replace("../kernel-test", ROOT))
            .write("Cargo.lock", read("Cargo.lock"));
        package
    }

    pub fn write(&self, file: &str, contents: impl AsRef<[u8]>) -> &Self {
        let path = self.root.join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
        self
    }

    /// The `project` suite, on the CPU device, with this as its root and a cache of its own.
    pub fn suite(&self, flags: &str) -> Command {
        let mut command = suite(PROJECT, flags);
        command
            .current_dir(&self.root)
            .env("CARGO_MANIFEST_DIR", &self.root)
            .env("KERNEL_TEST_DEVICE", cpu())
            .env("KERNEL_TEST_CACHE", "cache");
        command
    }

    /// A command line as a user would type it here. All packages share their compiled dependencies.
    pub fn shell(&self, line: &str) -> Command {
        let mut command = clean("sh");
        command
            .args(["-c", line])
            .current_dir(&self.root)
            .env("KERNEL_TEST_DEVICE", cpu());
        command.env(
            "CARGO_TARGET_DIR",
            Path::new(env!("CARGO_TARGET_TMPDIR")).join("packages"),
        );
        command
    }
}

/// A copy of one of the projects in `book/examples`, without what running it there has left.
pub fn example(name: &str) -> Package {
    let folder = Path::new(ROOT).join("book/examples").join(name);
    let manifest = read(&format!("book/examples/{name}/Cargo.toml"));
    assert!(manifest.contains(RUNTIME_FROM_AN_EXAMPLE), "{manifest}");
    let package =
        Package::with_manifest(&manifest.replace(RUNTIME_FROM_AN_EXAMPLE, RUNTIME_FROM_A_USER));
    for path in files_under(&folder) {
        let file = path.strip_prefix(&folder).unwrap().to_str().unwrap();
        if !file.starts_with("Cargo.") {
            package.write(file, fs::read(&path).unwrap());
        }
    }
    package
}

/// The files in a folder and below it, except for cargo's output.
pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if !path.is_dir() {
            files.push(path);
        } else if !path.ends_with("target") {
            files.extend(files_under(&path));
        }
    }
    files
}

#[track_caller]
pub fn edit(package: &Package, file: &str, from: &str, to: &str) {
    let text = fs::read_to_string(package.root.join(file)).unwrap();
    assert!(text.contains(from), "{from:?} is not in {file}");
    package.write(file, text.replace(from, to));
}

/// The executable of one of the root package's suites, which is built if it has not been.
pub fn test_binary(name: &str) -> String {
    let built = clean("cargo")
        .args(["test", "--no-run", "--message-format=json", "--test", name])
        .current_dir(ROOT)
        .passes();
    for line in built.stdout.lines() {
        let message: Value = serde_json::from_str(line).unwrap();
        if message["target"]["name"] == name
            && let Some(path) = message["executable"].as_str()
        {
            return path.to_owned();
        }
    }
    panic!("cargo built no `{name}`");
}

pub fn read(file: &str) -> String {
    fs::read_to_string(Path::new(ROOT).join(file)).unwrap()
}

/// A folder that registers every driver once under each of these prefixes.
pub fn copy_of_drivers(prefixes: &[&str]) -> TempDir {
    let (vendors, usual) = (TempDir::new().unwrap(), std::env::var("OCL_ICD_VENDORS"));
    for file in fs::read_dir(usual.as_deref().unwrap_or("/etc/OpenCL/vendors"))
        .unwrap()
        .flatten()
    {
        for prefix in prefixes {
            fs::copy(
                file.path(),
                vendors
                    .path()
                    .join(format!("{prefix}-{}", file.file_name().display())),
            )
            .unwrap();
        }
    }
    vendors
}

/// Builds one of the libraries in `tests/fixtures`.
pub fn library(name: &str, folder: &Path) -> PathBuf {
    let built = folder.join(format!("lib{name}.so"));
    clean("rustc")
        .args([
            "--edition=2024",
            "--crate-type=cdylib",
            &format!("{ROOT}/tests/fixtures/{name}.rs"),
            "-o",
        ])
        .arg(&built)
        .passes();
    built
}

/// Counts the calls that commands make to the real driver.
pub struct Spy {
    folder: TempDir,
    layer: PathBuf,
}

impl Spy {
    pub fn new() -> Self {
        let folder = TempDir::new().unwrap();
        Self {
            layer: library("spy_layer", folder.path()),
            folder,
        }
    }

    fn log(&self) -> PathBuf {
        self.folder.path().join("log")
    }

    fn attach<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command
            .env("OPENCL_LAYERS", &self.layer)
            .env("SPY_LOG", self.log())
    }

    /// Makes `--device unknown` select the CPU, under a name that kernel-test does not know.
    pub fn rename<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        self.attach(command).env("SPY_RENAMES", "1")
    }

    /// Gives every device the quirks of some that are not at hand.
    pub fn add_quirks<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        self.attach(command).env("SPY_QUIRKS", "1")
    }

    /// Keeps every process from getting a context, for as long as the file is open.
    pub fn occupy_device(&self) -> fs::File {
        let log = fs::File::create(self.log()).unwrap();
        log.lock().unwrap();
        log
    }

    /// Gives only one process at a time a context.
    pub fn make_exclusive<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        self.attach(command).env("SPY_EXCLUSIVE", "1")
    }

    /// How often `function` is called while `command` passes.
    #[track_caller]
    pub fn count(&self, function: &str, command: &mut Command) -> usize {
        fs::write(self.log(), "").unwrap();
        self.attach(command).passes();
        fs::read_to_string(self.log())
            .unwrap()
            .lines()
            .filter(|line| *line == function)
            .count()
    }
}
