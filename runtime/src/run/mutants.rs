//! `--mutants`: running the tests against each small edit of the kernels that they launch.

use super::dispatch::{Dispatcher, Errand, Finished, locked};
use super::plan::Course;
use super::terminal::{clear_progress, say, show_progress};
use crate::execute::Verdict;
use crate::failure::{Kind, Result, counted, refuse};
use crate::report::{MutantEntry, printable};
use crate::source::Mutant;
use std::collections::BTreeMap;
use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

/// A mutant hangs if a case takes this much longer than the whole test did, plus the allowance.
const SLOWDOWN: u32 = 5;
const ALLOWANCE: Duration = Duration::from_secs(3);

enum Fate {
    Killed { by: usize, kind: Kind },
    Survived,
    DoesNotBuild,
}

/// `baseline` holds the unmutated result of each test of the plan.
pub fn run(dispatcher: &Dispatcher, baseline: &[&Finished]) -> Result<Vec<MutantEntry>> {
    let Dispatcher { config, plan, .. } = dispatcher;
    if baseline
        .iter()
        .any(|finished| matches!(finished.outcome.verdict, Verdict::Failed(_)))
    {
        refuse!("the tests must pass before their kernels are mutated");
    }
    let mut hunters: BTreeMap<&Mutant, Vec<usize>> = BTreeMap::new();
    for (test, finished) in baseline.iter().enumerate() {
        for mutant in &finished.outcome.mutants {
            let tests = hunters.entry(mutant).or_default();
            tests.extend((tests.last() != Some(&test)).then_some(test));
        }
    }
    if hunters.is_empty() && !config.allow_no_device && !plan.devices.is_empty() {
        refuse!(
            "there is nothing to mutate: none of the selected tests launches a kernel from source"
        );
    }
    let total = hunters.len();
    say(config, format!("trying {}\n", counted(total, "mutant")));

    let (queue, fates, started) = (
        Mutex::new(hunters.into_iter()),
        Mutex::new(BTreeMap::new()),
        Instant::now(),
    );
    thread::scope(|scope| {
        for _ in 0..config.threads().min(total).min(8) {
            scope.spawn(|| {
                while let Some((mutant, tests)) = { locked(&queue).next() } {
                    let fate = hunt(dispatcher, baseline, mutant, tests);
                    let mut fates = locked(&fates);
                    fates.insert(mutant, fate);
                    let survivors = fates
                        .values()
                        .filter(|fate| matches!(fate, Fate::Survived))
                        .count();
                    show_progress(
                        fates.len() as u64,
                        total as u64,
                        &format!("{}/{total} mutants, {survivors} survived", fates.len()),
                    );
                }
            });
        }
    });
    clear_progress();

    let mut entries = Vec::new();
    for (mutant, fate) in std::mem::take(&mut *locked(&fates)) {
        let Mutant {
            file,
            line,
            edit,
            source,
            ..
        } = mutant.clone();
        let (killed_by, kind) = match fate {
            Fate::DoesNotBuild => continue,
            Fate::Killed { by, kind } => (
                Some(plan.tests[by].name.clone()),
                Some(kind.name().to_owned()),
            ),
            Fate::Survived => {
                say(
                    config,
                    printable(&format!(
                        "\nsurvived: {file}:{line}: {edit}\n    {source}\n"
                    )),
                );
                (None, None)
            }
        };
        entries.push(MutantEntry {
            suite: config.suite(),
            file,
            line,
            edit,
            source,
            survived: killed_by.is_none(),
            killed_by,
            kind,
        });
    }
    let survived = entries.iter().filter(|entry| entry.survived).count();
    if survived > 0 {
        let sanitize = if config.sanitize {
            ""
        } else {
            "; races die only under `--sanitize`"
        };
        say(
            config,
            format!(
                "\nhint: strengthen a test, or mark a harmless edit's line with `// mutants: skip`{sanitize}\n"
            ),
        );
    }
    let (unbuilt, seconds) = (total - entries.len(), started.elapsed().as_secs_f64());
    say(
        config,
        format!(
            "\n{} killed, {survived} survived ({unbuilt} did not build; {seconds:.1} s)\n",
            entries.len() - survived
        ),
    );
    Ok(entries)
}

fn hunt(
    dispatcher: &Dispatcher,
    baseline: &[&Finished],
    mutant: &Mutant,
    mut tests: Vec<usize>,
) -> Fate {
    // The quickest first, since the first kill ends the hunt.
    tests.sort_by_key(|&test| baseline[test].busy);
    let mut fate = Fate::DoesNotBuild;
    for position in tests {
        let test = &dispatcher.plan.tests[position];
        let Course::Run { subject, lane, .. } = &test.course else {
            continue;
        };
        let timeout = (baseline[position].busy * SLOWDOWN + ALLOWANCE)
            .min(dispatcher.config.timeout(subject.row.needs.timeout));
        let errand = Errand {
            name: &test.name,
            subject,
            lane: *lane,
            timeout,
            mutant: Some(mutant),
            survey: false,
        };
        match dispatcher.seat(*lane).run(&errand, &mut ()).outcome.verdict {
            // One compiler may take what another refuses, and it is no mutant unless all take it.
            Verdict::Failed(failure) if failure.kind == Kind::Build => return Fate::DoesNotBuild,
            Verdict::Failed(failure) => {
                return Fate::Killed {
                    by: position,
                    kind: failure.kind,
                };
            }
            _ => fate = Fate::Survived,
        }
    }
    fate
}
