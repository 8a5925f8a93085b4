//! Walking through the cases of one test, within its budget, until one fails.

mod conclude;
mod survey;

use super::budget::{Budget, Deadline};
use super::case::{CaseEnd, CaseRunner, FailedCase};
use super::chosen::{apply_choice, regressions};
use super::job::{Purpose, Verdict};
use super::recording::Reference;
use super::steer;
use super::steer::{Searcher, Steering};
use super::test::TestContext;
use crate::declare::ReferenceKind;
use crate::device::Allowance;
use crate::failure::Failure;
use crate::generate::{
    CaseId, Padding, Pattern, PlannedCase, Space, Survey, equal_cases, far_offsets, further_cases,
    is_about_sizes, large_cases, large_corners, medium_sizes, medium_substitute, missed_corners,
    narrow_corners, pairs_of_tops, plan_cases,
};
use crate::sys::WorkTimer;
use conclude::shrink_and_save;
use survey::{arguments_as_constants, survey};

/// A case may do this much work for each unit of the product of its sizes.
const WORK_PER_VOLUME: u64 = 4;

/// Each large case has eight times the volume of the last, and may take this many times as long.
/// One that could then time out is not run.
const LARGE_CASE_SLOWDOWN: u32 = 64;

/// A case with more work than this samples its data well.
const MANY_WORK_ITEMS: u64 = 512;

/// The search for unreached branches tries no case of more work than this.
const SEARCHED_WORK: u64 = 1 << 20;

/// `--sanitize` gives the simulator this many times its usual instructions.
const SANITIZE_FACTOR: u64 = 8;

/// Runs a test's cases. The error is a fault in the cases that the user has named.
pub fn explore(runner: &mut CaseRunner, space: &mut Space) -> Result<Verdict, Failure> {
    let test = runner.test;
    let named = match &test.settings.case {
        Some(choice) => Vec::from_iter(apply_choice(runner, space, choice)?),
        None => regressions(runner)?,
    };
    let budget = Budget::new(test.effort, deadline(test));
    let mut explorer = Explorer {
        runner,
        space,
        budget,
        passed: Vec::new(),
        discarded: Vec::new(),
        unsupported: None,
        largest: None,
        is_in_large_cases: false,
        steering: Steering::default(),
        well_sampled: Vec::new(),
    };
    Ok(match explorer.run_all(&named) {
        Ok(()) => explorer.conclude(),
        Err(failed) => shrink_and_save(explorer.runner, space, *failed).into(),
    })
}

struct Explorer<'r, 'a> {
    runner: &'r mut CaseRunner<'a>,
    space: &'r Space,
    budget: Budget,
    /// The cases that have passed, with their sizes as they were fitted to their ranges.
    passed: Vec<CaseId>,
    /// The sizes of each case that `assume` has rejected.
    discarded: Vec<Vec<u64>>,
    /// Why the device could not run the last case that it could not.
    unsupported: Option<String>,
    /// The passing case that is best to time, with its merit.
    largest: Option<(Merit, CaseId)>,
    /// Whether the cases that are running are the large ones, which are the best to time.
    is_in_large_cases: bool,
    steering: Steering,
    /// The sizes at which uniform data has passed with many work-items.
    well_sampled: Vec<Vec<u64>>,
}

/// What makes a case good to time, in order: it is one of the large cases, which the variants of a
/// function share; its volume; and its data is plain.
type Merit = (bool, u64, bool);

/// An exploration ends at the first case that fails.
type Explored<T = ()> = Result<T, Box<FailedCase>>;

impl Explorer<'_, '_> {
    /// Runs the cases that the user has `named`, and then every other kind in turn.
    fn run_all(&mut self, named: &[CaseId]) -> Explored {
        for id in named {
            let end = self.runner.run_again(id);
            self.note_end(id, end)?;
        }
        // The cases that follow must not depend on the regressions.
        self.passed.clear();
        if self.runner.test.runs_one_case() {
            return Ok(());
        }
        self.run_planned()?;
        if self.runner.outcome.cases == 0 {
            return Ok(());
        }
        let survey = survey(self.runner, self.medium_substitute());
        let mut corners = if self.space.random {
            missed_corners(self.space, &survey, &self.passed)
        } else {
            Vec::new()
        };
        // A snapshot holds the planned cases and their corners, as far as they were known when it
        // was stored.
        if let Reference::Snapshot(_, snapshot) = &self.runner.test.job.reference {
            corners.retain(|corner| snapshot.holds(&corner.id));
        }
        if self.runner.test.function.reference == ReferenceKind::Snapshot {
            return self.run_corners(corners);
        }
        self.run_further(&survey)?;
        corners.extend(narrow_corners(self.space, &survey));
        if self.can_have_equal_cases(&survey) {
            corners.extend(equal_cases(self.space, &survey));
        }
        self.run_corners(corners)?;
        self.run_far_offsets(&survey)?;
        self.run_large()?;
        self.run_large_corners(&survey)?;
        self.run_pairs_of_tops()?;
        self.run_search(&survey)
    }

    /// Whether the kernel is given a number that the elements of a buffer could equal.
    fn can_have_equal_cases(&self, survey: &Survey) -> bool {
        !arguments_as_constants(&self.runner.last_inputs).is_empty()
            || (self.space.random_scalars && survey.draws.iter().any(|draw| draw.len > 1))
    }

    /// Only the simulator can give a tensor an offset past 2^31 without the memory for it.
    fn run_far_offsets(&mut self, survey: &Survey) -> Explored {
        let test = self.runner.test;
        if test.capabilities.is_abstract && test.job.reference.is_computed() {
            for id in far_offsets(self.space, survey, &self.runner.last_inputs.layout_choices) {
                self.run(&id)?;
            }
        }
        Ok(())
    }

    /// Runs each two sizes at the tops of their ranges. Their product may overflow, even where the
    /// tops of all sizes together are out of reach.
    fn run_pairs_of_tops(&mut self) -> Explored {
        let effort = self.runner.test.effort;
        let tops: Vec<u64> = self.space.ranges.iter().map(|range| range.high).collect();
        if self.runner.reach.has_passed_at(&tops) {
            return Ok(());
        }
        self.runner.most_work = effort.budget() * WORK_PER_VOLUME;
        self.run_until_late(pairs_of_tops(self.space, effort))
    }

    /// Runs cases whatever their work, but on a slow device only within a fresh allowance.
    fn run_until_late(&mut self, cases: impl IntoIterator<Item = CaseId>) -> Explored {
        let budget = self.budget.for_further_cases();
        for id in cases {
            if !budget.is_late() {
                self.run(&id)?;
            }
        }
        Ok(())
    }

    /// Looks for cases that reach the branches which no case has.
    fn run_search(&mut self, survey: &Survey) -> Explored {
        let test = self.runner.test;
        if !test.capabilities.is_abstract || !test.job.reference.is_computed() {
            return Ok(());
        }
        self.runner.most_work = SEARCHED_WORK;
        self.budget = self.budget.for_further_cases();
        let (space, is_limited) = (self.space, self.runner.reach.is_limited);
        steer::search(self, &space.ranges, &survey.draws)?;
        self.runner.reach.is_limited = is_limited;
        self.runner.outcome.found_cases = std::mem::take(&mut self.steering.found);
        Ok(())
    }

    /// The sizes that stand in for the medium ones, if `assume` has rejected those.
    fn medium_substitute(&self) -> Option<Vec<u64>> {
        let medium = medium_sizes(self.space).swap_remove(0);
        if !self.discarded.contains(&medium) || self.runner.reach.has_passed_at(&medium) {
            return None;
        }
        medium_substitute(self.space, &self.passed)
    }

    /// Runs one case, and returns its work if it has passed.
    fn run(&mut self, id: &CaseId) -> Explored<Option<u64>> {
        if self.is_left_to_peers(id) {
            return Ok(None);
        }
        let end = self.runner.run_once(id);
        let work = self.note_end(id, end)?;
        if work.is_some_and(|work| work > MANY_WORK_ITEMS) && id.pattern == Pattern::Uniform {
            self.well_sampled.push(id.sizes.clone());
        }
        Ok(work)
    }

    /// Whether the simulator skips a case that is only about values, which a real device checks far
    /// sooner. That is so of other data for an element-wise kernel, once many work-items have taken
    /// each of its branches both ways.
    fn is_left_to_peers(&self, id: &CaseId) -> bool {
        let test = self.runner.test;
        let may_leave_cases = test.capabilities.is_abstract
            && test.job.has_peers
            && !test.settings.sanitize
            && !test.effort.thorough;
        may_leave_cases
            && self.well_sampled.contains(&id.sizes)
            && id.layouts.is_empty()
            && !self.steering.has_open_branch()
            && test
                .session
                .as_ref()
                .is_some_and(|session| !session.mixes_elements.get())
            && !test.function.random_scalars
    }

    /// Takes in how the case `tried` has ended, and returns its work if it has passed.
    fn note_end(&mut self, tried: &CaseId, end: CaseEnd) -> Explored<Option<u64>> {
        match end {
            CaseEnd::Passed { id, work } => {
                self.runner.outcome.cases += 1;
                self.passed.push(id.clone());
                let test = self.runner.test;
                if let Some(session) = test
                    .session
                    .as_ref()
                    .filter(|_| test.capabilities.is_abstract)
                {
                    self.steering.observe(&id, session.take_frontiers());
                }
                if self.runner.test.settings.time {
                    self.note_for_timing(id);
                }
                return Ok(Some(work));
            }
            CaseEnd::Failed(failed) => return Err(failed),
            CaseEnd::Discarded => self.discarded.push(tried.sizes.clone()),
            CaseEnd::Unsupported(reason) => self.unsupported = Some(reason),
            CaseEnd::TooLarge => self.runner.reach.is_limited = true,
            CaseEnd::Repeated => {}
        }
        Ok(None)
    }

    /// Makes a case that has passed the one to time, if it is the best so far.
    fn note_for_timing(&mut self, mut id: CaseId) {
        let merit = (
            self.is_in_large_cases,
            id.volume(),
            id.pattern == Pattern::Uniform,
        );
        if self
            .largest
            .as_ref()
            .is_some_and(|(best, _)| *best >= merit)
        {
            return;
        }
        // Each variant draws other layouts, and only a dense one is fair to all.
        if !self.runner.test.runs_one_case() && !self.runner.last_inputs.layout_choices.is_empty() {
            id.layouts = vec![Padding::None];
        }
        self.largest = Some((merit, id));
    }

    fn run_planned(&mut self) -> Explored {
        let test = self.runner.test;
        // These sizes have several groups and a partial one, so they must not wait for the budget.
        // A recording leaves them to the plan, since it must hold the same cases on every device.
        let is_recorded = matches!(test.job.purpose, Purpose::Record)
            || matches!(test.job.reference, Reference::Snapshot(..));
        if test.capabilities.is_abstract && !is_recorded && !self.space.ranges.is_empty() {
            for sizes in medium_sizes(self.space) {
                self.run(&CaseId::new(&sizes, Pattern::Uniform, 0))?;
            }
        }
        for planned in plan_cases(self.space, test.effort, test.stream) {
            if !self.budget.allows(&planned) {
                self.runner.reach.is_limited |= planned.essential;
            } else if let Some(work) = self.run(&planned.id)? {
                self.budget.charge(&planned.id, work);
                self.runner.most_work = test.effort.largest_case().saturating_mul(WORK_PER_VOLUME);
            }
        }
        Ok(())
    }

    /// Runs the cases that the planned ones suggest, within a budget of their own.
    fn run_further(&mut self, survey: &Survey) -> Explored {
        let test = self.runner.test;
        let mut budget = self.budget.for_further_cases();
        for id in further_cases(self.space, test.effort, survey) {
            let is_known_size = is_about_sizes(&id) && self.runner.reach.has_passed_at(&id.sizes);
            if is_known_size || !budget.allows_further(&id) {
                continue;
            }
            if let Some(work) = self.run(&id)? {
                budget.charge(&id, work);
            }
        }
        Ok(())
    }

    /// Runs the essential corners, and the others within a budget of their own.
    fn run_corners(&mut self, corners: Vec<PlannedCase>) -> Explored {
        let mut budget = self.budget.for_further_cases();
        for PlannedCase { mut id, essential } in corners {
            if !(budget.allows_further(&id) || (essential && !budget.is_late())) {
                continue;
            }
            let Some(work) = self.run(&id)? else {
                continue;
            };
            budget.charge(&id, work);
            if id.pattern == Pattern::Equal {
                id.constants = arguments_as_constants(&self.runner.last_inputs);
                self.run(&id)?;
            }
        }
        Ok(())
    }

    /// Runs the corners of the data at the largest sizes that have passed. Oclgrind is too slow for
    /// these. Our simulator runs some, because a driver's optimiser can hide a signed overflow.
    fn run_large_corners(&mut self, survey: &Survey) -> Explored {
        let test = self.runner.test;
        let capabilities = test.capabilities;
        if capabilities.slow.is_some()
            && !capabilities.is_abstract
            && test.job.reference.is_computed()
        {
            return Ok(());
        }
        // No case here is larger than one that has passed.
        self.runner.most_work = u64::MAX;
        self.is_in_large_cases = false;
        self.run_until_late(large_corners(self.space, survey, &self.passed))
    }

    /// Runs cases in which all sizes are large together, for as long as they stay affordable.
    fn run_large(&mut self) -> Explored {
        let test = self.runner.test;
        self.runner.most_work = test.effort.budget() * WORK_PER_VOLUME;
        self.is_in_large_cases = true;
        for id in large_cases(self.space, test.effort) {
            self.runner.reach.is_limited = true;
            let timer = WorkTimer::start();
            if self.budget.is_late() {
                break;
            }
            self.run(&id)?;
            if timer.has_reached(test.job.timeout / LARGE_CASE_SLOWDOWN) {
                break;
            }
        }
        Ok(())
    }
}

impl Searcher<Box<FailedCase>> for Explorer<'_, '_> {
    fn steering(&mut self) -> &mut Steering {
        &mut self.steering
    }

    fn try_case(&mut self, case: &CaseId) -> Explored<bool> {
        if case.volume() <= SEARCHED_WORK {
            // The search needs the distances of a case even if that has run before.
            let end = self.runner.run_again(case);
            self.note_end(case, end)?;
        }
        Ok(!self.budget.is_late())
    }
}

/// Runs one case, and shrinks it if it fails.
pub fn try_case(runner: &mut CaseRunner, space: &Space, case: &CaseId) -> Verdict {
    match runner.run_again(case) {
        CaseEnd::Failed(failed) => shrink_and_save(runner, space, *failed).into(),
        _ => Verdict::Passed,
    }
}

/// When a slow device stops running cases that are not essential. Recorded results must not depend
/// on the machine's speed, so their tests have no deadline.
fn deadline(test: &TestContext) -> Option<Deadline> {
    if test.effort.thorough || !test.job.reference.is_computed() {
        return None;
    }
    let allowance = match test.capabilities.slow?.allowance {
        Allowance::Instructions(usual) if test.settings.sanitize => {
            Allowance::Instructions(usual * SANITIZE_FACTOR)
        }
        usual => usual,
    };
    Some(Deadline::start(allowance, test.session.clone()?))
}
