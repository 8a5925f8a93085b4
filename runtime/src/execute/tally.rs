//! What can only be said of a test once all its cases have run: whether it checked anything.

use super::Worst;
use crate::compare::{Comparison, Margin, Rule, zeros_would_pass};
use crate::data::Array;
use crate::failure::{Failure, Kind};

#[derive(Default)]
struct Seen {
    name: &'static str,
    /// Of the cases in which it was not empty: whether the reference wrote to it in any.
    written: Option<bool>,
    /// Of the cases in which it was not all zeros: whether zeros would have passed in all.
    zeros_pass: Option<bool>,
}

#[derive(Default)]
pub struct Tally {
    results: Vec<Seen>,
    worst: Option<(Margin, &'static str)>,
    /// A kernel wrote where the reference wrote nothing at all. That is its fault only if the
    /// reference writes something in another case.
    pub deferred: Option<Failure>,
}

impl Tally {
    fn of(&mut self, name: &'static str) -> &mut Seen {
        let position = self
            .results
            .iter()
            .position(|seen| seen.name == name)
            .unwrap_or_else(|| {
                self.results.push(Seen {
                    name,
                    ..Seen::default()
                });
                self.results.len() - 1
            });
        &mut self.results[position]
    }

    /// Returns whether the reference has written to this result in any case so far.
    pub fn note_written(&mut self, name: &'static str, written: bool) -> bool {
        let seen = self.of(name);
        *seen.written.insert(written || seen.written == Some(true))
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
        let mut worst = self.worst.map(|worst| worst.0);
        comparison
            .worst
            .filter(|margin| margin.error <= margin.allowed)
            .inspect(|margin| margin.keep_worst(&mut worst));
        if worst != self.worst.map(|worst| worst.0) {
            self.worst = worst.map(|margin| (margin, name));
        }
    }

    pub fn worst(&self) -> Option<Worst> {
        self.worst
            .map(|(Margin { error, allowed, .. }, name)| Worst {
                result: name.to_owned(),
                error,
                allowed,
            })
    }

    pub fn conclude(&mut self) -> Option<Failure> {
        let vacuous = |seen: &Seen| match (seen.written, seen.zeros_pass, seen.name) {
            (Some(false), _, name) => Some(
                Failure::new(
                    Kind::Vacuous,
                    format!("the reference writes nothing to `{name}`, so nothing is checked"),
                )
                .hint(format!(
                    "compute `{name}` in the body, or declare it `&[T]` and assert on it"
                )),
            ),
            (_, Some(true), name) => Some(
                Failure::new(
                    Kind::Vacuous,
                    format!(
                        "the tolerance of `{name}` is so wide that all zeros would pass every case"
                    ),
                )
                .hint("tighten the bounds, or use data that gives larger results"),
            ),
            _ => None,
        };
        self.results
            .iter()
            .find_map(vacuous)
            .or(self.deferred.take())
    }
}
