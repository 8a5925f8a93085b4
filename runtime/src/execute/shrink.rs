//! Making a failing case as small and plain as it can be, within a time limit.

use super::case::{CaseEnd, CaseRunner, FailedCase};
use crate::failure::Headline;
use crate::failure::{Clue, Detail, ErrorMap, Failure, Hint, Kind, Label};
use crate::generate::Constant;
use crate::generate::{Aspect, CaseId, Choice, Padding, Pattern, Space, medium_sizes};
use crate::sys::WorkTimer;
use std::time::Duration;

/// Shrinking stops after this long, and the smallest case so far is shown.
pub const SHRINK_TIME: Duration = Duration::from_secs(4);

/// Failures are rarely monotonic in the size, so this many of the smallest are tried one by one.
const SCANNED: u64 = 24;

/// The smallest case found that fails in the same way, with the failure that the user is shown.
pub fn shrink(runner: &mut CaseRunner, space: &Space, mut failed: FailedCase) -> FailedCase {
    let test = runner.test;
    let kind = failed.failure.kind;
    if !kind.depends_on_data() {
        failed.failure = failure_with_case_line(&failed, "", false);
        failed.buffers.clear();
        return failed;
    }
    // A device that aborted a kernel runs no other, and only planned cases have recorded results.
    let is_lost = test
        .session
        .as_ref()
        .is_some_and(|session| session.device().raw.is_lost());
    if kind == Kind::Crash
        || is_lost
        || !test.explains_failures()
        || !test.job.reference.is_computed()
        || test.runs_one_case()
    {
        failed.failure = failure_with_case_line(&failed, "", space.random);
        return failed;
    }

    // The layouts are fixed, because a case with other data would draw other ones.
    failed.id.layouts = failed.paddings();
    let mut shrinker = Shrinker::new(runner, space, failed);
    shrinker.announce();
    let medium = shrinker.medium_case();
    shrinker.shrink_sizes();
    shrinker.shrink_layouts();
    let sizes = shrinker.neighbouring_sizes();
    shrinker.simplify_data();
    let mut note = shrinker.size_note();
    if shrinker.show_tie() {
        note.clear();
    }
    shrinker.confirm_rounding();
    let mut best = shrinker.best;
    best.failure = failure_with_case_line(&best, &note, space.random);
    if !sizes.is_empty() {
        best.failure = best.failure.fact(Label::Sizes, sizes.join("\n"));
    }
    let hints = [layout_hint(&best.layout_choices), threshold_hint(&best)];
    best.failure.hints.extend(hints.into_iter().flatten());
    if let Some(medium) = medium {
        best.failure = medium.lend_evidence(best.failure, &best.described);
    }
    best
}

/// Tries the cases that are smaller than one that kills the worker. If one of them kills it too,
/// the runner starts another worker from that case. So a return means that none does.
pub fn shrink_crash(runner: &mut CaseRunner, space: &Space, fatal: &CaseId) {
    let failed = FailedCase {
        id: fatal.clone(),
        ranges: space.ranges.clone(),
        described: String::new(),
        data: String::new(),
        layout_choices: Vec::new(),
        failure: Failure::new(Kind::Crash, ""),
        buffers: Vec::new(),
    };
    Shrinker::new(runner, space, failed).shrink_sizes();
}

/// Names what is left of the layouts once they are shrunk.
fn layout_hint(choices: &[Choice]) -> Option<Hint> {
    let needed: Vec<&Choice> = choices
        .iter()
        .filter(|choice| choice.padding != Padding::None)
        .collect();
    if let Some(text) = needed.iter().find_map(|choice| special_layout(choice)) {
        return Some(text.into());
    }
    let part = |choice: &&Choice| match choice.aspect {
        Aspect::Stride(axis) => format!("stride {axis}"),
        _ => "the offset".to_owned(),
    };
    let tensors = needed.chunk_by(|a, b| a.tensor == b.tensor);
    let tensors: Vec<_> = tensors
        .map(|same| (same[0].tensor.to_owned(), same.iter().map(part).collect()))
        .collect();
    (!tensors.is_empty()).then_some(Hint::Layout(tensors))
}

/// The hint for a choice that is more than a padding: an absent tensor, one that shares its buffer,
/// or a far offset.
fn special_layout(choice: &Choice) -> Option<String> {
    let tensor = &choice.tensor;
    match choice.aspect {
        Aspect::Absence => Some(format!("it fails only where `{tensor}` is absent")),
        Aspect::Aliasing(input) => Some(format!(
            "it fails only in place, where `{tensor}` and `{input}` are one buffer"
        )),
        _ if choice.padding.is_far() => Some(format!(
            "it fails only where the offset of `{tensor}` is past 2^31, so an index is probably \
             kept in 32 bits; the length and the indices above leave out the part of that offset \
             which has no memory"
        )),
        _ => None,
    }
}

/// A body that compares in `f64` has another threshold than a kernel that spells the same digits
/// with an `f`.
fn threshold_hint(failed: &FailedCase) -> Option<Hint> {
    let [Constant::Real(bits)] = failed.id.constants[..] else {
        return None;
    };
    let spelled: f64 = (f64::from_bits(bits) as f32).to_string().parse().ok()?;
    (failed.failure.kind == Kind::Mismatch && f64::from(spelled as f32) != spelled)
        .then_some(Hint::InexactThreshold(spelled))
}

/// The failure with a `case` line, which has the case's values, then `note`, and then the data set
/// if `names_data`.
fn failure_with_case_line(failed: &FailedCase, note: &str, names_data: bool) -> Failure {
    let mut line = format!("{}{note}", failed.described);
    if names_data {
        if !line.is_empty() {
            line += "; ";
        }
        line += &failed.data;
    }
    if line.is_empty() {
        return failed.failure.clone();
    }
    failed.failure.clone().fact(Label::Case, line)
}

/// The failure in a case that is large and varied enough to show a pattern, which the smallest one
/// never is.
#[derive(Clone)]
struct MediumCase {
    described: String,
    failure: Failure,
}

impl MediumCase {
    /// Puts this case's clues and map into the failure of the case that is `described`.
    fn lend_evidence(self, mut failure: Failure, described: &str) -> Failure {
        let seen_at = Some(self.described).filter(|ours| ours != described);
        // A launch that is too small is a fact of the case that is shown, and not a pattern.
        let is_about_launch = |clue: &Clue| matches!(clue, Clue::TooFewWorkItems { .. });
        failure.retain_clues(is_about_launch);
        let has_own = failure.clues().next().is_some();
        for clue in self.failure.clues() {
            if !(has_own && is_about_launch(clue)) {
                failure = failure.hint(Hint::Clue {
                    clue: clue.clone(),
                    seen_at: seen_at.clone(),
                });
            }
        }
        if self.failure.hints.contains(&Hint::LikelyRace)
            && !failure.hints.contains(&Hint::LikelyRace)
        {
            failure = failure.hint(Hint::LikelyRace);
        }
        if let Some(map) = self.failure.map()
            && seen_at.is_some()
        {
            failure = failure.detail(Detail::Map(ErrorMap {
                seen_at,
                ..map.clone()
            }));
        }
        failure
    }
}

struct Shrinker<'r, 'a> {
    runner: &'r mut CaseRunner<'a>,
    space: &'r Space,
    /// The smallest failing case so far.
    best: FailedCase,
    timer: WorkTimer,
}

impl<'r, 'a> Shrinker<'r, 'a> {
    fn new(runner: &'r mut CaseRunner<'a>, space: &'r Space, best: FailedCase) -> Self {
        Self {
            runner,
            space,
            best,
            timer: WorkTimer::start(),
        }
    }

    /// The failure of this case, if there is time to try it and it is of the same kind.
    fn fails_alike(&mut self, id: &CaseId) -> Option<FailedCase> {
        if self.timer.has_reached(SHRINK_TIME) {
            return None;
        }
        match self.runner.run_again(id) {
            CaseEnd::Failed(failed) if failed.failure.kind == self.best.failure.kind => {
                Some(*failed)
            }
            _ => None,
        }
    }

    /// Tells the runner of the best case, in case the next attempt is fatal.
    fn announce(&self) {
        self.runner
            .test
            .progress
            .found(failure_with_case_line(&self.best, "", self.space.random));
    }

    fn adopt(&mut self, better: FailedCase) {
        self.best = better;
        self.announce();
    }

    /// A failing case of medium size, in which a pattern can show. One that gives a clue is
    /// preferred.
    fn medium_case(&mut self) -> Option<MediumCase> {
        if !matches!(self.best.failure.kind, Kind::Mismatch | Kind::Unwritten) {
            return None;
        }
        let patterns: &[Pattern] = if self.space.random {
            &[Pattern::Uniform, Pattern::Specials]
        } else {
            &[Pattern::Uniform]
        };
        let mut without_clue = None;
        for &pattern in patterns {
            let Some(medium) = self.medium_case_of(pattern) else {
                continue;
            };
            if medium.failure.clues().next().is_some() {
                return Some(medium);
            }
            without_clue.get_or_insert(medium);
        }
        Some(without_clue.unwrap_or_else(|| self.best_as_medium()))
    }

    fn medium_case_of(&mut self, pattern: Pattern) -> Option<MediumCase> {
        for sizes in medium_sizes(self.space).into_iter().rev() {
            let id = CaseId {
                sizes,
                ..self.best.id.with_pattern(pattern)
            };
            if pattern == self.best.id.pattern && id.volume() <= self.best.id.volume() {
                return Some(self.best_as_medium());
            }
            if let Some(FailedCase {
                described, failure, ..
            }) = self.fails_alike(&id)
            {
                return Some(MediumCase { described, failure });
            }
        }
        None
    }

    fn best_as_medium(&self) -> MediumCase {
        MediumCase {
            described: self.best.described.clone(),
            failure: self.best.failure.clone(),
        }
    }

    /// Shrinks each size in turn, until none gets smaller.
    fn shrink_sizes(&mut self) {
        loop {
            let before = self.best.id.sizes.clone();
            for axis in 0..self.best.ranges.len() {
                self.shrink_size(axis);
            }
            if self.best.id.sizes == before || before.len() == 1 {
                return;
            }
        }
    }

    /// Tries the smallest values one by one, and then bisects.
    fn shrink_size(&mut self, axis: usize) {
        let range = self.best.ranges[axis];
        let mut floor = range.low;
        let mut tried = 0;
        while floor < self.best.id.sizes[axis] && !self.timer.has_reached(SHRINK_TIME) {
            let current = self.best.id.sizes[axis];
            let halfway = floor + (current - floor) / range.step / 2 * range.step;
            let size = if tried < SCANNED { floor } else { halfway };
            tried += 1;
            let mut id = self.best.id.clone();
            id.sizes[axis] = size;
            match self.fails_alike(&id) {
                // A range that names an earlier size may have moved this one back up.
                Some(failed)
                    if failed.ranges.len() == self.best.ranges.len()
                        && failed.id.sizes[axis] < current =>
                {
                    self.adopt(failed);
                }
                _ => floor = size + range.step,
            }
        }
    }

    /// Makes each number of each layout dense, or else as nearly so as it can.
    fn shrink_layouts(&mut self) {
        for position in 0..self.best.layout_choices.len() {
            for padding in [Padding::None, Padding::Least] {
                let mut layouts = self.best.paddings();
                if layouts.get(position).is_none_or(|&known| known == padding) {
                    break;
                }
                layouts[position] = padding;
                if let Some(denser) = self.fails_alike(&CaseId {
                    layouts,
                    ..self.best.id.clone()
                }) {
                    self.adopt(denser);
                    break;
                }
            }
        }
    }

    /// Plainer data is taken only if it fails in the very same way, since zeros can hide a symptom.
    fn simplify_data(&mut self) {
        if !self.space.random {
            return;
        }
        for constant in self.best.id.constants.clone() {
            let id = CaseId {
                constants: vec![constant],
                ..self.best.id.clone()
            };
            if id != self.best.id
                && let Some(plainer) = self.fails_alike(&id)
            {
                return self.adopt(plainer);
            }
        }
        for pattern in [Pattern::Zeros, Pattern::Ties] {
            if self.best.id.pattern == pattern {
                return;
            }
            if let Some(plainer) = self.fails_alike(&self.best.id.with_pattern(pattern))
                && plainer.failure.headline == self.best.failure.headline
            {
                return self.adopt(plainer);
            }
        }
    }

    /// Whether a case passes, if there is time to find out and its sizes can be had.
    fn passes(&mut self, id: &CaseId) -> Option<bool> {
        if self.timer.has_reached(SHRINK_TIME) {
            return None;
        }
        match self.runner.run_again(id) {
            CaseEnd::Passed { id: ran, .. } => (ran.sizes == id.sizes).then_some(true),
            CaseEnd::Failed(failed) => (failed.id.sizes == id.sizes).then_some(false),
            _ => None,
        }
    }

    /// A line for each size that passes again above its failing value, as odd and even lengths do.
    fn neighbouring_sizes(&mut self) -> Vec<String> {
        const NEIGHBOURS: u64 = 8;
        let mut lines = Vec::new();
        // The result of a race or of an uninitialised value is a matter of chance.
        if self.best.failure.hints.contains(&Hint::LikelyRace) {
            return lines;
        }
        for (axis, range) in self.best.ranges.clone().into_iter().enumerate() {
            let first = self.best.id.sizes[axis];
            let (mut failing, mut passing) = (vec![first.to_string()], Vec::new());
            for size in (1..NEIGHBOURS)
                .map(|nth| first + nth * range.step)
                .filter(|&size| size <= range.high)
            {
                let mut id = self.best.id.clone();
                id.sizes[axis] = size;
                match self.passes(&id) {
                    Some(true) => passing.push(size.to_string()),
                    Some(false) => failing.push(size.to_string()),
                    None => {}
                }
            }
            if !passing.is_empty() {
                let name = self.runner.test.function.sizes[axis];
                lines.push(format!(
                    "it fails at {name} = {}, and passes at {name} = {}",
                    failing.join(", "),
                    passing.join(", ")
                ));
            }
        }
        lines
    }

    /// One element cannot show a tie. So a case of one is replaced by a larger one, if that fails
    /// only when its values are equal.
    fn show_tie(&mut self) -> bool {
        if !self.space.random
            || self.best.id.volume() > 1
            || self.best.failure.kind != Kind::Mismatch
        {
            return false;
        }
        for (axis, range) in self.best.ranges.clone().into_iter().enumerate() {
            let mut id = self.best.id.clone();
            id.sizes[axis] = range.fit(3);
            let passes_apart = (0..3).all(|round| {
                self.passes(&CaseId {
                    round,
                    ..id.with_pattern(Pattern::Uniform)
                }) == Some(true)
            });
            if passes_apart
                && self.passes(&id.with_pattern(Pattern::Highest)) == Some(false)
                && let Some(mut tied) = self.fails_alike(&id.with_pattern(Pattern::Lowest))
            {
                tied.failure = tied.failure.hint(Hint::Ties);
                self.adopt(tied);
                return true;
            }
        }
        false
    }

    /// Keeps the hint that the launch was rounded up to whole work-groups only if sizes that need
    /// no rounding pass. Where no such sizes can be had, more than one stray access counts as
    /// evidence.
    fn confirm_rounding(&mut self) {
        let is_guess = |hint: &Hint| matches!(hint, Hint::RoundedUp { .. });
        if !self.best.failure.hints.iter().any(is_guess) {
            return;
        }
        let group = self.space.groups.iter().copied().max().unwrap_or(1);
        // The axes have one group and two by turns, and then the other way round, because a kernel
        // that confuses two axes is right on squares.
        let trials = [0, 1].map(|first| {
            let axes = (first..).zip(&self.best.ranges);
            Vec::from_iter(axes.map(|(axis, range)| range.fit(group << (axis % 2))))
        });
        let are_whole_groups = !self.best.ranges.is_empty()
            && trials
                .iter()
                .flatten()
                .all(|size| size.is_multiple_of(group));
        let is_confirmed = if are_whole_groups {
            trials.into_iter().all(|sizes| {
                let id = CaseId {
                    sizes,
                    ..self.best.id.clone()
                };
                self.passes(&id) == Some(true)
            })
        } else {
            let headline = &self.best.failure.headline;
            matches!(headline, Headline::OutOfBounds { indices, .. } if indices.count > 1)
        };
        self.best
            .failure
            .hints
            .retain(|hint| is_confirmed || !is_guess(hint));
    }

    /// What the `case` line says of the search.
    fn size_note(&self) -> String {
        match (&self.best.id.sizes[..], &self.best.ranges[..]) {
            _ if self.runner.fixed_sizes.iter().flatten().count() == self.best.id.sizes.len() => {
                String::new()
            }
            (&[size], [range])
                if size > range.low && self.runner.reach.has_passed_at(&[size - range.step]) =>
            {
                format!(
                    " (the smallest failing size found; {} = {} passes)",
                    self.runner.test.function.sizes[0],
                    size - range.step
                )
            }
            ([_], _) => " (the smallest failing size found)".to_owned(),
            _ => " (the smallest failing sizes found)".to_owned(),
        }
    }
}
