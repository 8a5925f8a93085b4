//! What can only be said of a test once all its cases have run: whether it checked anything.

use super::no_op::{Intent, NoOpEffect};
use super::outcome::Worst;
use crate::compare::{Comparison, Margin, Rule, zeros_would_pass};
use crate::data::Array;
use crate::failure::{Failure, Kind};

/// What the cases so far have shown of one result.
#[derive(Default)]
struct Seen {
    name: &'static str,
    /// Whether the reference wrote to it in any case. It is `None` while every case was empty.
    written: Option<bool>,
    /// Whether zeros would have passed every case. It is `None` while zeros were always right.
    zeros_pass: Option<bool>,
    /// The most that any case would show of a kernel that leaves it alone.
    no_op: NoOpEffect,
}

#[derive(Default)]
pub struct Tally {
    results: Vec<Seen>,
    /// The passing error that came nearest to its bound, with the name of its result.
    worst: Option<(Margin, &'static str)>,
    /// The failure that stands unless the test turns out to be vacuous.
    pub deferred: Option<Failure>,

    /// The results of the current case by name, if they have been asked for.
    pub sampled: Option<Vec<(&'static str, Array)>>,
    /// Whether the body asserts on a result, instead of computing them all.
    pub asserts: bool,
    /// It is absent unless the test is declarative and has a result.
    pub intent: Option<Intent>,
}

impl Tally {
    fn of(&mut self, name: &'static str) -> &mut Seen {
        if let Some(position) = self.results.iter().position(|seen| seen.name == name) {
            return &mut self.results[position];
        }
        self.results.push(Seen {
            name,
            ..Seen::default()
        });
        self.results.last_mut().expect("one was just added")
    }

    /// Notes that the reference has left this many places of a result alone, and returns whether
    /// it has written to that result in any case so far.
    pub fn note_written(&mut self, name: &'static str, result: &Array, left_alone: usize) -> bool {
        let compared = result
            .layout
            .leaves
            .iter()
            .filter(|leaf| leaf.compared)
            .count();
        let places = result.len() * compared;
        let seen = self.of(name);
        if places > 0 && seen.written != Some(true) {
            seen.written = Some(left_alone < places);
        }
        seen.written == Some(true)
    }

    /// Keeps the failure of a kernel that wrote to a result which the reference has never written.
    /// That is the kernel's fault only if the reference writes something in a later case.
    pub fn defer(&mut self, failure: Failure) {
        self.deferred.get_or_insert(failure);
    }

    pub fn note_pass(
        &mut self,
        name: &'static str,
        got: &Array,
        expected: &Array,
        rule: &Rule,
        comparison: &Comparison,
    ) {
        let seen = self.of(name);
        if seen.zeros_pass != Some(false) {
            seen.zeros_pass = zeros_would_pass(got, expected, rule).or(seen.zeros_pass);
        }
        if let Some(margin) = comparison.worst
            && margin.error <= margin.allowed
            && margin.allowed.is_finite()
            && self
                .worst
                .is_none_or(|(worst, _)| margin.is_worse_than(&worst))
        {
            self.worst = Some((margin, name));
        }
    }

    pub fn note_sample(&mut self, name: &'static str, result: &Array) {
        if let Some(sampled) = &mut self.sampled {
            sampled.push((name, result.clone()));
        }
    }

    pub fn note_no_op(&mut self, name: &'static str, no_op: NoOpEffect) {
        let seen = self.of(name);
        seen.no_op = seen.no_op.max(no_op);
    }

    /// Whether some case would fail a kernel that leaves this result alone.
    pub fn notices(&self, name: &str) -> bool {
        self.results
            .iter()
            .any(|seen| seen.name == name && seen.no_op == NoOpEffect::Noticed)
    }

    /// Each result with the most that it has shown. One that was always empty counts only if all were.
    pub fn no_op_results(&self) -> Vec<(&'static str, NoOpEffect)> {
        let mut results: Vec<_> = self
            .results
            .iter()
            .map(|seen| (seen.name, seen.no_op))
            .collect();
        if results.iter().any(|&(_, no_op)| no_op != NoOpEffect::Empty) {
            results.retain(|&(_, no_op)| no_op != NoOpEffect::Empty);
        }
        results
    }

    pub fn worst(&self) -> Option<Worst> {
        let (Margin { error, allowed, .. }, name) = self.worst?;
        Some(Worst {
            result: name.to_owned(),
            error,
            allowed,
        })
    }

    /// The failure of a test whose cases have all passed, if they have checked nothing.
    pub fn vacuity(&self) -> Option<Failure> {
        for &Seen {
            name,
            written,
            zeros_pass,
            ..
        } in &self.results
        {
            if written == Some(false) {
                let headline =
                    format!("the reference writes nothing to `{name}`, so nothing is checked");
                let hint =
                    format!("compute `{name}` in the body, or declare it `&[T]` and assert on it");
                return Some(Failure::new(Kind::Vacuous, headline).hint(hint));
            }
            if zeros_pass == Some(true) {
                let headline = format!(
                    "the tolerance of `{name}` is so wide that all zeros would pass every case"
                );
                let hint = "tighten the bounds, or use data that gives larger results";
                return Some(Failure::new(Kind::Vacuous, headline).hint(hint));
            }
        }
        None
    }
}
