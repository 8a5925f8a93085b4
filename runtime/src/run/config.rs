//! Flags and variables, read once.

use super::plan::suite::Test;
use super::target::Target;
use crate::execute::Settings;
use crate::failure::{Result, bail, nearest};
use crate::files::check_writable;
use crate::generate::CaseChoice;
use crate::worker;
use clap::builder::{FalseyValueParser, PossibleValuesParser, TypedValueParser};
use clap::error::ErrorKind;
use clap::{CommandFactory, FromArgMatches, Parser, ValueEnum};
use libtest_mimic::{Arguments, FormatSetting};
use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, path};

/// Every variable of ours starts with this.
const PREFIX: &str = "KERNEL_TEST_";

#[derive(Parser)]
#[command(args_override_self = true)]
pub struct Config {
    #[command(flatten)]
    pub libtest: Arguments,
    #[arg(value_name = "MORE_FILTERS", hide = true)]
    more_filters: Vec<String>,
    /// Leave out tests marked #[should_panic]
    #[arg(long)]
    pub exclude_should_panic: bool,
    /// Start no more tests once one has failed
    #[arg(long, env = "KERNEL_TEST_FAIL_FAST", value_parser = FalseyValueParser::new())]
    pub fail_fast: bool,
    /// Run the tests in a random order
    #[arg(long)]
    shuffle: bool,
    /// Run the tests in the order that this seed gives
    #[arg(long, value_name = "SEED", env = "RUST_TEST_SHUFFLE_SEED")]
    pub shuffle_seed: Option<u64>,
    #[arg(long, hide = true, aliases = ["ensure-time", "force-run-in-process"])]
    report_time: bool,

    /// List the devices, with their labels and capabilities
    #[arg(long, env = "KERNEL_TEST_LIST_DEVICES", value_parser = FalseyValueParser::new())]
    pub list_devices: bool,
    /// Devices by type, label, index or part of a name: `gpu,pocl,not:rusticl`
    #[arg(long, env = "KERNEL_TEST_DEVICE", value_name = "SELECTOR")]
    pub device: Vec<String>,
    /// Ignore device tests when there is no device, instead of failing
    #[arg(long, env = "KERNEL_TEST_ALLOW_NO_DEVICE", value_parser = FalseyValueParser::new())]
    pub allow_no_device: bool,
    /// The seed of all test data: a number, or `random`
    #[arg(long, env = "KERNEL_TEST_SEED", default_value = "1", value_parser = seed)]
    pub seed: u64,
    /// Run only the test with this whole name, even under the standard harness
    #[arg(long, env = "KERNEL_TEST_ONLY", value_name = "NAME")]
    only: Option<String>,
    /// Run only the case with this word, or only those with sizes such as `n=301`
    #[arg(long, env = "KERNEL_TEST_CASE", value_name = "WORD", value_parser = CaseChoice::parse)]
    pub case: Option<CaseChoice>,
    /// Seconds that one case may take [default: 60]
    #[arg(long, env = "KERNEL_TEST_TIMEOUT", value_name = "SECONDS", value_parser = seconds)]
    pub timeout: Option<f64>,
    /// Where built programs are kept, or `off` [default: under cargo's target folder]
    #[arg(long, env = "KERNEL_TEST_CACHE", value_name = "DIR")]
    cache: Option<PathBuf>,
    /// Add the simulator, with a larger budget and the least exact arithmetic that is legal
    #[arg(long, env = "KERNEL_TEST_SANITIZE", value_parser = FalseyValueParser::new())]
    pub sanitize: bool,
    /// Oclgrind's runtime library, if it is not in a usual place
    #[arg(long, env = "KERNEL_TEST_OCLGRIND", value_name = "FILE")]
    pub oclgrind: Option<PathBuf>,
    /// The simulator's compiler for OpenCL C, if it is not on `PATH`
    #[arg(long, env = "KERNEL_TEST_CLANG", value_name = "FILE")]
    pub clang: Option<PathBuf>,
    /// The compiler for CUDA, if it is not on `PATH`, under `CUDA_HOME` or among Python's packages
    #[arg(long, env = "KERNEL_TEST_NVCC", value_name = "FILE")]
    pub nvcc: Option<PathBuf>,
    /// The interpreter for Python references [default: python3]
    #[arg(long, env = "KERNEL_TEST_PYTHON", value_name = "FILE")]
    pub python: Option<PathBuf>,

    /// Show the lines of the kernels that no case ran; with --report, write lcov.info
    #[arg(long, env = "KERNEL_TEST_COVERAGE", value_parser = FalseyValueParser::new())]
    pub coverage: bool,
    /// As --coverage, and fail if a smaller share of the lines ran
    #[arg(long, env = "KERNEL_TEST_MIN_COVERAGE", value_name = "PERCENT", value_parser = percent_up_to_100)]
    pub min_coverage: Option<f64>,
    /// Try many more sizes and data sets
    #[arg(long, env = "KERNEL_TEST_THOROUGH", value_parser = FalseyValueParser::new())]
    pub thorough: bool,
    /// How many wrong elements a failure lists
    #[arg(
        long,
        env = "KERNEL_TEST_MAX_MISMATCHES",
        value_name = "N",
        default_value_t = crate::limits::LISTED_MISMATCHES
    )]
    max_mismatches: usize,
    /// Write index.html, junit.xml, results.json and failing buffers to this folder
    #[arg(long, env = "KERNEL_TEST_REPORT", value_name = "DIR")]
    pub report: Option<PathBuf>,
    /// Write each failing case to a folder in this one, as a C program
    #[arg(long, env = "KERNEL_TEST_EXPORT", value_name = "DIR")]
    pub export: Option<PathBuf>,
    /// Run the one selected test in this process, without capture or timeout, for a debugger
    #[arg(long, env = "KERNEL_TEST_IN_PROCESS", value_parser = FalseyValueParser::new())]
    pub in_process: bool,
    /// Time each test that passes, and rank the variants of each function
    #[arg(long, env = "KERNEL_TEST_TIME", value_parser = FalseyValueParser::new())]
    pub time: bool,
    /// Time, and fail the tests that are slower than in the report in this folder
    #[arg(long, env = "KERNEL_TEST_BASELINE", value_name = "DIR")]
    pub baseline: Option<PathBuf>,
    /// How much slower than the baseline a test may be
    #[arg(long, env = "KERNEL_TEST_MAX_SLOWDOWN", value_name = "PERCENT", default_value = "10%", value_parser = percent_as_fraction)]
    pub max_slowdown: f64,
    /// Store the snapshots of the selected tests
    #[arg(long, env = "KERNEL_TEST_BLESS", value_parser = FalseyValueParser::new())]
    pub bless: bool,
    /// Report the small edits to the kernels that no test notices
    #[arg(long, env = "KERNEL_TEST_MUTANTS", value_parser = FalseyValueParser::new(), conflicts_with = "bless")]
    pub mutants: bool,
    /// Print a test for each kernel of these files, joined in order
    #[arg(
        long,
        env = "KERNEL_TEST_SCAFFOLD",
        value_name = "FILE.cl",
        num_args = 1..
    )]
    pub scaffold: Vec<PathBuf>,
    /// Build options for --scaffold
    #[arg(
        long,
        env = "KERNEL_TEST_OPTIONS",
        alias = "build-options",
        allow_hyphen_values = true
    )]
    pub options: Option<String>,

    /// Whether `--format junit` was given.
    #[arg(skip)]
    pub prints_junit: bool,
    #[arg(skip)]
    pub under_nextest: bool,
    /// Whether the standard harness has called us, so that settings are variables and not flags.
    #[arg(skip)]
    pub under_libtest: bool,
    #[arg(skip)]
    pub target: Target,
}

fn seed(text: &str) -> Result<u64, &'static str> {
    match text {
        "random" => Ok(crate::files::unique() >> 32),
        _ => text
            .parse()
            .map_err(|_| "expected a whole number, or `random`"),
    }
}

/// A misspelt variable would otherwise turn a check off in silence.
fn refuse_unknown_variables(command: &mut clap::Command) -> Result<(), clap::Error> {
    let flags = command
        .get_arguments()
        .filter_map(|flag| flag.get_env()?.to_str());
    let known: Vec<&str> = flags.filter_map(|name| name.strip_prefix(PREFIX)).collect();
    for (name, value) in env::vars_os() {
        let name = name.to_string_lossy();
        let Some(rest) = name.strip_prefix(PREFIX) else {
            continue;
        };
        if value.is_empty() || known.contains(&rest) || name == worker::VARIABLE {
            continue;
        }
        let nearest = known.iter().min_by_key(|known| {
            (
                nearest(rest, [**known]).is_none(),
                strsim::osa_distance(rest, known),
            )
        });
        let problem = format!(
            "`{name}` is not a setting; the nearest is `{PREFIX}{}`",
            nearest.unwrap_or(&"")
        );
        return Err(command.error(ErrorKind::UnknownArgument, problem));
    }
    Ok(())
}

/// A bare name is left for `PATH` to resolve. Any other path must work from the package root too.
fn program_path(program: &Path) -> OsString {
    match path::absolute(program) {
        Ok(absolute) if program.components().count() > 1 => absolute.into(),
        _ => program.into(),
    }
}

fn seconds(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|&seconds: &f64| seconds > 0.0)
        .ok_or("expected a positive number of seconds")
}

/// The fraction that `10` or `10%` stands for, which is 0.1.
fn percent_as_fraction(text: &str) -> Result<f64, &'static str> {
    match text.strip_suffix('%').unwrap_or(text).parse() {
        Ok(percent @ 0.0..) => Ok(percent / 100.0),
        _ => Err("expected a percentage, such as `10%`"),
    }
}

/// The percentage that `90` or `90%` stands for, which is 90.
fn percent_up_to_100(text: &str) -> Result<f64, &'static str> {
    let percent = text.strip_suffix('%').unwrap_or(text).parse().ok();
    percent
        .filter(|percent| (0.0..=100.0).contains(percent))
        .ok_or("expected a percentage from 0 to 100")
}

/// Whether nextest has started this process, under either harness.
pub fn started_by_nextest() -> bool {
    env::var_os("NEXTEST").is_some()
}

impl Config {
    /// Exits with a usage message if the flags are wrong.
    pub fn read(target: Target) -> Self {
        let config = Self::parse_words(target, env::args_os().collect())
            .unwrap_or_else(|error| error.exit());
        Self {
            under_nextest: started_by_nextest(),
            ..config
        }
    }

    /// The settings under the standard harness, which takes the flags and chooses the tests itself.
    pub fn from_variables(target: Target) -> Result<Self> {
        let words = ["kernel-test", "--exact", "--include-ignored"].map(OsString::from);
        match Self::parse_words(target, words.to_vec()) {
            Ok(config) => Ok(Self {
                under_libtest: true,
                shuffle_seed: None,
                libtest: Arguments {
                    nocapture: false,
                    ..config.libtest.clone()
                },
                ..config
            }),
            Err(error) => {
                let text = error.to_string();
                let problem = text
                    .lines()
                    .next()
                    .unwrap_or_default()
                    .trim_start_matches("error: ");
                bail!("a `KERNEL_TEST_*` variable is wrong: {problem}")
            }
        }
    }

    fn parse_words(target: Target, words: Vec<OsString>) -> Result<Self, clap::Error> {
        let mut command = Self::command()
            .mut_arg("nocapture", |flag| {
                flag.visible_alias("no-capture")
                    .env("RUST_TEST_NOCAPTURE")
                    .value_parser(FalseyValueParser::new())
                    .help("Show what tests and kernels print")
            })
            .mut_arg("show_output", |flag| {
                flag.help("Show what passing tests printed")
            })
            .mut_arg("test_threads", |flag| {
                flag.env("RUST_TEST_THREADS")
                    .help("How many tests run at once")
            })
            .mut_arg("format", |flag| {
                // libtest-mimic has no JUnit. The runner prints that itself, and asks for nothing
                // else.
                let formats = PossibleValuesParser::new(["pretty", "terse", "json", "junit"]);
                let parser = formats.map(|name| {
                    FormatSetting::from_str(&name, false).unwrap_or(FormatSetting::Terse)
                });
                flag.value_parser(parser)
                    .value_name("FORMAT")
                    .help("How results are printed")
            })
            .mut_arg("filter", |filter| filter.index(1))
            .mut_arg("more_filters", |filters| filters.index(2));
        // The flags that libtest lacks are those with a variable of ours, and stand under a
        // heading.
        command = command.mut_args(|flag| {
            let is_ours = flag
                .get_env()
                .is_some_and(|name| name.as_encoded_bytes().starts_with(PREFIX.as_bytes()));
            if is_ours && flag.get_id() != "fail_fast" {
                flag.help_heading("kernel-test")
            } else {
                flag
            }
        });
        refuse_unknown_variables(&mut command)?;
        // CI templates often leave a variable empty to mean that it is not set.
        command = command.mut_args(|flag| {
            let value = flag.get_env().and_then(env::var_os);
            if value.is_some_and(|value| value.is_empty()) {
                flag.env(None)
            } else {
                flag
            }
        });
        let matches = command.try_get_matches_from_mut(words)?;
        let mut config = Self::from_arg_matches(&matches)?;
        if config.libtest.test_threads == Some(0) {
            return Err(command.error(
                ErrorKind::InvalidValue,
                "the number of test threads must be at least 1",
            ));
        }
        config.prints_junit = matches
            .get_raw("format")
            .is_some_and(|mut names| names.any(|name| name == "junit"));
        config.time |= config.baseline.is_some();
        config.coverage |= config.min_coverage.is_some();
        config.more_filters.extend(config.libtest.filter.take());
        config.shuffle_seed = config
            .shuffle_seed
            .or(config.shuffle.then(crate::files::unique));
        config.report = config
            .report
            .map(|folder| path::absolute(&folder).unwrap_or(folder));
        Ok(Self { target, ..config })
    }

    /// Refuses what cannot work, before any test has run.
    pub fn validate(&self) -> Result {
        if let Some(folder) = &self.export
            && let Err(error) = check_writable(folder)
        {
            bail!("cannot export to {}: {error}", folder.display());
        }
        if self.min_coverage.is_some() && started_by_nextest() {
            bail!("`--min-coverage` needs all the tests in one process; run it under `cargo test`");
        }
        if self.bless && self.case.is_some() {
            bail!("`--bless` would store only the cases of `--case`; leave out one of them");
        }
        Ok(())
    }

    /// The text with each quoted flag of ours spelled as a variable, if the harness would refuse
    /// the flag.
    pub fn respell(&self, text: &str) -> String {
        if !self.under_libtest || !text.contains("`--") {
            return text.to_owned();
        }
        let command = Self::command();
        let as_variable = |quoted: &str| {
            let (long, value) = quoted
                .strip_prefix("--")
                .map(|rest| rest.split_once(' ').unwrap_or((rest, "")))?;
            let flag = command
                .get_arguments()
                .find(|flag| flag.get_long() == Some(long))?;
            let name = flag.get_env()?.to_str()?;
            Some(match value {
                "" if flag.get_action().takes_values() => name.to_owned(),
                "" => format!("{name}=1"),
                _ => format!("{name}={value}"),
            })
        };
        let parts: Vec<String> = text
            .split('`')
            .map(|part| as_variable(part).unwrap_or(part.to_owned()))
            .collect();
        parts.join("`")
    }

    pub fn filters(&self) -> &[String] {
        &self.more_filters
    }

    /// Whether the name filters keep this test.
    pub fn selects(&self, test: &Test) -> bool {
        let matches = |pattern: &String| {
            if self.libtest.exact {
                test.answers_to(pattern)
            } else {
                test.name.contains(pattern)
            }
        };
        self.only.as_ref().is_none_or(|only| test.answers_to(only))
            && (self.filters().is_empty() || self.filters().iter().any(matches))
            && !self.libtest.skip.iter().any(matches)
    }

    pub fn selector(&self) -> Option<String> {
        (!self.device.is_empty()).then(|| self.device.join(","))
    }

    pub fn threads(&self) -> usize {
        self.libtest
            .test_threads
            .unwrap_or_else(|| std::thread::available_parallelism().map_or(1, NonZeroUsize::get))
    }

    /// The time that one case may take. `own` is the test's `timeout`, which overrides `--timeout`.
    pub fn timeout(&self, own: Option<f64>) -> Duration {
        Duration::try_from_secs_f64(own.or(self.timeout).unwrap_or(60.0)).unwrap_or(Duration::MAX)
    }

    /// Whether stdout is for a program, so that nothing else may be written there.
    pub fn prints_data(&self) -> bool {
        self.prints_junit || self.libtest.format == Some(FormatSetting::Json)
    }

    pub fn cache(&self) -> Option<PathBuf> {
        match &self.cache {
            Some(folder) if folder == Path::new("off") => None,
            Some(folder) => path::absolute(folder).ok(),
            None => {
                // A test binary lies in `target/PROFILE/deps`.
                let binary = env::current_exe().ok()?;
                let beside = binary.parent()?;
                let target = beside
                    .ancestors()
                    .nth(2)
                    .filter(|_| beside.ends_with("deps"));
                Some(target.unwrap_or(beside).join("kernel-test-cache"))
            }
        }
    }

    /// Whether the standard harness, started with these words, runs no two tests at once.
    pub fn is_serial(target: Target, words: Vec<OsString>) -> bool {
        Self::parse_words(target, words).is_ok_and(|config| {
            config.threads() == 1 || (config.libtest.exact && config.filters().len() == 1)
        })
    }

    /// Whether this process is one of those that nextest starts for each test.
    pub fn runs_one_test(&self) -> bool {
        self.under_nextest && self.libtest.exact && !self.libtest.list
    }

    pub fn settings(&self) -> Settings {
        Settings {
            seed: self.seed,
            thorough: self.thorough,
            sanitize: self.sanitize,
            coverage: self.coverage,
            in_process: self.in_process,
            time: self.time,

            case: self.case.clone(),
            listed: self.max_mismatches,
            cache: self.cache().map(Into::into),
            report: self.report.clone().map(Into::into),
            python: self.python.as_deref().map(program_path),
            suite: self.target.suite(),
        }
    }
}
