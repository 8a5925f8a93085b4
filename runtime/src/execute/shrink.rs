//! Making a failing case as small and plain as it can be, within a time limit.

use super::explore::{Explorer, Failed};
use super::{Mode, Verdict};
use crate::data::Array;
use crate::failure::{Clue, Detail, ErrorMap, Hint};
use crate::failure::{Failure, Kind};
use crate::generate::{CaseId, Pattern, medium_sizes};
use crate::progress::{self, Step};
use std::rc::Rc;
use std::time::{Duration, Instant};

pub const SHRINK_TIME: Duration = Duration::from_secs(4);
/// Failures are rarely monotonic in the size, so this many of the smallest are tried one by one.
const SCANNED: u64 = 24;

impl Failed {
    /// The failure with its `case` line.
    fn placed(&self, random: bool, note: &str) -> Failure {
        let data = random.then(|| self.point.pattern.name());
        let described = self.described.clone() + note;
        let parts: Vec<_> = [Some(described.as_str()), data]
            .into_iter()
            .flatten()
            .filter(|part| !part.is_empty())
            .collect();
        if parts.is_empty() {
            self.failure.clone()
        } else {
            self.failure
                .clone()
                .fact(crate::failure::Label::Case, parts.join("; "))
        }
    }
}

impl Explorer<'_> {
    /// The failure of this case, if it is of the same kind.
    fn fails_alike(&mut self, point: &CaseId, kind: Kind) -> Option<Failed> {
        self.seen.clear();
        let failed = self.attempt(point).err()?.ok()?;
        (failed.failure.kind == kind).then_some(*failed)
    }

    fn adopt(&self, best: &mut Failed, better: Failed) {
        *best = better;
        progress::announce(Step::Found(Box::new(best.placed(self.record.random, ""))));
    }

    /// The final account of a failure, and its buffers.
    pub fn shrink(&mut self, mut best: Failed) -> (Failure, Vec<(String, Rc<Array>)>) {
        let kind = best.failure.kind;
        if matches!(
            kind,
            Kind::Build | Kind::Signature | Kind::Setup | Kind::Vacuous | Kind::Launch
        ) {
            return (best.placed(false, ""), Vec::new());
        }
        // A device that aborted a kernel runs no other, and kept results exist for planned cases only.
        if kind == Kind::Crash || self.job.mutant.is_some() || !matches!(self.job.mode, Mode::Check)
        {
            return (best.placed(self.record.random, ""), best.buffers);
        }
        progress::announce(Step::Found(Box::new(best.placed(self.record.random, ""))));
        let deadline = Instant::now() + SHRINK_TIME;
        let witness = self.witness(&best, deadline);
        self.shrink_sizes(&mut best, deadline);
        self.simplify_data(&mut best, deadline);

        let note = match (&best.point.sizes[..], &best.ranges[..]) {
            ([], _) => String::new(),
            (&[size], [range])
                if size > range.low && self.passed.contains(&(size - range.step)) =>
            {
                format!(
                    " (the smallest failing size found; {} passes)",
                    size - range.step
                )
            }
            ([_], _) => " (the smallest failing size found)".to_owned(),
            _ => " (the smallest failing sizes found)".to_owned(),
        };
        let mut failure = best.placed(self.record.random, &note);
        if let Some((described, witness)) = witness {
            let seen_at = Some(described).filter(|described| *described != best.described);
            // A launch that is too small is a fact of the case shown, not a pattern.
            let is_launch = |clue: &Clue| matches!(clue, Clue::TooFewWorkItems { .. });
            failure.retain_clues(is_launch);
            let kept = failure.clues().next().is_some();
            for clue in witness.clues().filter(|clue| !(kept && is_launch(clue))) {
                failure = failure.hint(Hint::Clue {
                    clue: clue.clone(),
                    seen_at: seen_at.clone(),
                });
            }
            if witness.hints.contains(&Hint::LikelyRace)
                && !failure.hints.contains(&Hint::LikelyRace)
            {
                failure = failure.hint(Hint::LikelyRace);
            }
            if let Some(map) = witness.map().filter(|_| seen_at.is_some()) {
                failure = failure.detail(Detail::Map(ErrorMap {
                    seen_at,
                    ..map.clone()
                }));
            }
        }
        (failure, best.buffers)
    }

    /// Plainer data is taken only if it fails in the very same way, since zeros can hide a symptom.
    fn simplify_data(&mut self, best: &mut Failed, deadline: Instant) {
        for pattern in [Pattern::Zeros, Pattern::Ties] {
            if !self.record.random || best.point.pattern == pattern || Instant::now() > deadline {
                return;
            }
            let plainer = self.fails_alike(
                &CaseId {
                    pattern,
                    ..best.point.clone()
                },
                best.failure.kind,
            );
            if let Some(plainer) =
                plainer.filter(|plainer| plainer.failure.headline == best.failure.headline)
            {
                return self.adopt(best, plainer);
            }
        }
    }

    /// The same failure in a case large and varied enough to draw hints from, which the smallest
    /// one never is.
    fn witness(&mut self, first: &Failed, deadline: Instant) -> Option<(String, Failure)> {
        let kind = Some(first.failure.kind)
            .filter(|kind| matches!(kind, Kind::Mismatch | Kind::Unwritten))?;
        let own = (first.described.clone(), first.failure.clone());
        let rows = medium_sizes(&self.space);
        let mut found = None;
        for &pattern in
            &[Pattern::Uniform, Pattern::Specials][..1 + usize::from(self.record.random)]
        {
            let mut points = rows.iter().rev().map(|sizes| CaseId {
                sizes: sizes.clone(),
                pattern,
                round: first.point.round,
            });
            let witness = points.find_map(|point| match () {
                () if pattern == first.point.pattern && point.volume() <= first.point.volume() => {
                    Some(own.clone())
                }
                () if Instant::now() > deadline => None,
                () => self
                    .fails_alike(&point, kind)
                    .map(|failed| (failed.described, failed.failure)),
            });
            match witness {
                Some(telling) if telling.1.clues().next().is_some() => return Some(telling),
                silent => found = found.or(silent),
            }
        }
        found.or(Some(own))
    }

    fn shrink_sizes(&mut self, best: &mut Failed, deadline: Instant) {
        loop {
            let before = best.point.sizes.clone();
            for axis in 0..best.ranges.len() {
                let range = best.ranges[axis];
                let mut floor = range.low;
                let mut scanned = 0;
                while floor < best.point.sizes[axis] && Instant::now() < deadline {
                    let halfway =
                        floor + (best.point.sizes[axis] - floor) / range.step / 2 * range.step;
                    let size = if scanned < SCANNED { floor } else { halfway };
                    scanned += 1;
                    let mut point = best.point.clone();
                    point.sizes[axis] = size;
                    let current = best.point.sizes[axis];
                    match self.fails_alike(&point, best.failure.kind) {
                        // A range that names an earlier size may have moved this one back up.
                        Some(smaller)
                            if smaller
                                .point
                                .sizes
                                .get(axis)
                                .is_some_and(|&size| size < current)
                                && smaller.ranges.len() == best.ranges.len() =>
                        {
                            self.adopt(best, smaller)
                        }
                        _ => floor = size + range.step,
                    }
                }
            }
            if best.point.sizes == before || before.len() == 1 {
                return;
            }
        }
    }

    /// Tries the cases below one that kills the worker. If one of them does too, the runner comes
    /// back with that; so to return at all means that none does.
    pub fn shrink_crash(&mut self, fatal: &CaseId) -> Verdict {
        let (ranges, failure) = (self.space.ranges.clone(), Failure::new(Kind::Crash, ""));
        let mut best = Failed {
            point: fatal.clone(),
            ranges,
            described: String::new(),
            failure,
            buffers: Vec::new(),
        };
        self.shrink_sizes(&mut best, Instant::now() + SHRINK_TIME);
        Verdict::Passed
    }
}
