//! `--mutants`: running the tests against each small edit of the kernels that they launch.

use super::plan::suite::Finished;
use super::schedule::dispatch;
use super::schedule::dispatch::Task;
use super::schedule::lease::Lease;
use super::schedule::pool::locked;
use super::verdict::SuiteResults;
use super::verdict::terminal::{clear_progress, say, show_progress};
use crate::coverage::merged;
use crate::execute::{Purpose, Verdict};
use crate::failure::{Kind, Result, bail};
use crate::report::{MutantEntry, printable};
use crate::source::Mutant;
use crate::sys;
use crate::text::counted;
use std::collections::BTreeMap;
use std::collections::HashSet;
use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

/// A mutant hangs if one case takes this many times as long as the whole test did, plus the
/// allowance.
const SLOWDOWN: u32 = 5;
const ALLOWANCE: Duration = Duration::from_secs(3);

/// No more mutants than this are tried at once.
const MOST_THREADS: usize = 8;

/// What has become of one mutant.
enum Fate {
    /// The test at this position of the suite failed.
    Killed {
        by: usize,
        kind: Kind,
    },
    Survived,
    DoesNotBuild,
    /// No test could be run against it, for this reason.
    Untried(String),
}

/// Tries every mutant, and prints those that survive. `results` are those of the tests without any
/// mutant.
pub fn run(results: &SuiteResults) -> Result<Vec<MutantEntry>> {
    let config = &results.runner.config;
    if results.has_a_failure() {
        bail!("the tests must pass before their kernels are mutated");
    }
    let mut tests_by_mutant = tests_by_mutant(results);
    if tests_by_mutant.is_empty() && !config.allow_no_device && !results.runner.devices.is_empty() {
        bail!(
            "there is nothing to mutate: none of the selected tests launches a kernel from source"
        );
    }
    let unrun = take_unrun(results, &mut tests_by_mutant);
    for ((file, line), count) in &unrun {
        say(
            config,
            printable(&format!(
                "skipped {} of {file}:{line}, which never ran\n",
                counted(*count, "mutant")
            )),
        );
    }
    let total = tests_by_mutant.len();
    say(config, format!("trying {}\n", counted(total, "mutant")));
    let started = Instant::now();
    let mut entries = Vec::new();
    let mut untried = Vec::new();
    let fates = try_all(results, tests_by_mutant);
    let total = fates.len();
    for (mutant, fate) in fates {
        entries.extend(entry(results, mutant, &fate));
        if let Fate::Untried(reason) = fate {
            untried.push(format!(
                "{}:{}: {}: {reason}",
                mutant.file, mutant.line, mutant.edit
            ));
        }
    }
    for line in &untried {
        say(config, printable(&format!("\nnot tried: {line}\n")));
    }
    print_summary(results, &entries, total - untried.len(), started.elapsed());
    if entries.is_empty() && !untried.is_empty() {
        bail!("none of the mutants could be tried");
    }
    Ok(entries)
}

/// The positions of the tests that launch each mutant's kernel.
fn tests_by_mutant<'a>(results: &'a SuiteResults) -> BTreeMap<&'a Mutant, Vec<usize>> {
    let mut tests_by_mutant: BTreeMap<&Mutant, Vec<usize>> = BTreeMap::new();
    for (test, finished) in results.all().enumerate() {
        for mutant in &finished.outcome.mutants {
            let tests = tests_by_mutant.entry(mutant).or_default();
            if tests.last() != Some(&test) {
                tests.push(test);
            }
        }
    }
    tests_by_mutant
}

/// Takes out the mutants of lines that never ran, which no test could notice, and counts them for
/// each line.
fn take_unrun<'a>(
    results: &SuiteResults,
    tests_by_mutant: &mut BTreeMap<&'a Mutant, Vec<usize>>,
) -> BTreeMap<(&'a str, usize), usize> {
    let tests = &results.suite.tests;
    let files = merged(
        results
            .all()
            .flat_map(|finished| &finished.outcome.coverage),
    );
    let has_counts = |(_, finished): &(_, &Finished)| {
        matches!(finished.outcome.verdict, Verdict::Passed) && !finished.outcome.coverage.is_empty()
    };
    let simulated: HashSet<&str> = tests
        .iter()
        .zip(results.all())
        .filter(has_counts)
        .map(|(test, _)| test.key.as_str())
        .collect();
    let mut unrun = BTreeMap::new();
    tests_by_mutant.retain(|mutant, positions| {
        let file = files.iter().find(|file| mutant.is_of(&file.hash));
        // A test that was not simulated may reach the line for all that we know.
        let is_unrun = file.is_some_and(|file| file.lines.get(&mutant.line) == Some(&0))
            && positions
                .iter()
                .all(|&position| simulated.contains(tests[position].key.as_str()));
        if is_unrun {
            *unrun
                .entry((mutant.file.as_str(), mutant.line))
                .or_default() += 1;
        }
        !is_unrun
    });
    unrun
}

fn try_all<'a>(
    results: &SuiteResults,
    tests_by_mutant: BTreeMap<&'a Mutant, Vec<usize>>,
) -> BTreeMap<&'a Mutant, Fate> {
    let total = tests_by_mutant.len();
    let queue = Mutex::new(tests_by_mutant.into_iter());
    let fates = Mutex::new(BTreeMap::new());
    let work = || {
        loop {
            let Some((mutant, tests)) = locked(&queue).next() else {
                return;
            };
            let fate = try_mutant(results, mutant, tests);
            if sys::is_interrupted() {
                return;
            }
            let mut fates = locked(&fates);
            fates.insert(mutant, fate);
            let done = fates.len();
            let survived = fates
                .values()
                .filter(|fate| matches!(fate, Fate::Survived))
                .count();
            show_progress(
                done as u64,
                total as u64,
                &format!("{done}/{total} mutants, {survived} survived"),
            );
        }
    };
    thread::scope(|scope| {
        for _ in 0..results.runner.config.threads().min(total).min(MOST_THREADS) {
            scope.spawn(work);
        }
    });
    clear_progress();
    std::mem::take(&mut *locked(&fates))
}

fn try_mutant(results: &SuiteResults, mutant: &Mutant, mut tests: Vec<usize>) -> Fate {
    // The quickest test goes first, since the first failure is enough.
    tests.sort_by_key(|&test| results.wait(test).busy);
    let mut fate = Fate::Untried(String::new());
    for position in tests {
        let test = &results.suite.tests[position];
        let runnable = test.runnable().expect("only a test that ran lists mutants");
        let usual_timeout = results
            .runner
            .config
            .timeout(runnable.instance.combination.needs.timeout);
        let task = Task {
            name: &test.name,
            instance: &runnable.instance,
            purpose: Purpose::KillMutant(mutant.clone()),
            timeout: usual_timeout.min(results.wait(position).busy * SLOWDOWN + ALLOWANCE),
        };
        let finished = dispatch::run(
            &mut Lease::new(results.runner, runnable.device_set),
            &task,
            &mut (),
        );
        match finished.outcome.verdict {
            Verdict::Passed => fate = Fate::Survived,
            // One compiler may take what another refuses, and it is no mutant unless all take it.
            Verdict::Failed(failure) if failure.kind == Kind::Build => return Fate::DoesNotBuild,
            Verdict::Failed(failure) if failure.kind != Kind::Setup => {
                return Fate::Killed {
                    by: position,
                    kind: failure.kind,
                };
            }
            // A worker that did not start, or a simulator's own crash, says nothing about the
            // tests.
            _ if matches!(fate, Fate::Survived) => {}
            Verdict::Failed(failure) => fate = Fate::Untried(failure.headline.to_string()),
            Verdict::Ignored(reason) => fate = Fate::Untried(reason),
        }
    }
    fate
}

fn entry(results: &SuiteResults, mutant: &Mutant, fate: &Fate) -> Option<MutantEntry> {
    let mut entry = MutantEntry {
        suite: results.runner.config.target.suite(),
        file: mutant.file.clone(),
        line: mutant.line,
        edit: mutant.edit.clone(),
        source: mutant.source.clone(),
        survived: false,
        killed_by: None,
        kind: None,
    };
    match *fate {
        Fate::DoesNotBuild | Fate::Untried(_) => return None,
        Fate::Survived => entry.survived = true,
        Fate::Killed { by, kind } => {
            entry.killed_by = Some(results.suite.tests[by].name.clone());
            entry.kind = Some(kind.name().to_owned());
        }
    }
    Some(entry)
}

/// Whether each language that has mutants has a selected device that finds races.
fn are_all_simulated(results: &SuiteResults) -> bool {
    let tests = results.suite.tests.iter().zip(results.all());
    tests
        .filter(|(_, finished)| !finished.outcome.mutants.is_empty())
        .filter_map(|(test, _)| test.function)
        .all(|function| results.runner.has_simulator(function.language))
}

/// `total` also counts the mutants that did not build.
fn print_summary(results: &SuiteResults, entries: &[MutantEntry], total: usize, took: Duration) {
    let config = &results.runner.config;
    let mut survived = 0;
    for MutantEntry {
        file,
        line,
        edit,
        source,
        ..
    } in entries.iter().filter(|entry| entry.survived)
    {
        survived += 1;
        say(
            config,
            printable(&format!(
                "\nsurvived: {file}:{line}: {edit}\n    {source}\n"
            )),
        );
    }
    if survived > 0 {
        let races = if are_all_simulated(results) {
            ""
        } else {
            "; races die only on the simulator, which `--sanitize` adds"
        };
        let advice = "strengthen a test, or mark a harmless edit's line with `// mutants: skip`";
        say(config, format!("\nhint: {advice}{races}\n"));
    }
    let killed = entries.len() - survived;
    let unbuilt = total - entries.len();
    let seconds = took.as_secs_f64();
    say(
        config,
        format!(
            "\n{killed} killed, {survived} survived ({unbuilt} did not build; {seconds:.1} s)\n"
        ),
    );
}
