//! The diagnosis on cases whose "kernel" is a closure over one output, which should become
//! `[1, 2]`.

use super::*;
use crate::compare::explain_unwritten;
use crate::data::{Shape, layout_of};
use crate::failure::{Failure, Hint, Kind, Result};

struct Case<K> {
    kernel: K,
    runs: usize,
}

impl<K: FnMut(&mut [i32], Conditions)> Repeatable for Case<K> {
    fn run(&mut self, conditions: Conditions) -> Result<Run> {
        self.runs += 1;
        let mut values = conditions.poison.array(layout_of::<i32>(), Shape::line(2));
        (self.kernel)(values.as_mut_slice(), conditions);
        let output = Output {
            name: "y".into(),
            values,
            starts_poisoned: true,
            unordered: false,
        };
        Ok(Run {
            conditions,
            outputs: vec![Some(output)],
            grid: None,
            gapped: Vec::new(),
            activity: Default::default(),
            may_read_poison: true,
            ended: Ok(()),
        })
    }

    fn judge(&mut self, run: &Run, unwritten: &Unwritten) -> Result<Judgement> {
        let failure = if !unwritten.of(0).is_empty() {
            explain_unwritten("y", run.values(0), unwritten.of(0), None, 10)
        } else if run.values(0).as_slice::<i32>() != [1, 2] {
            Failure::new(Kind::Mismatch, "wrong")
        } else {
            return Ok(Judgement::Right);
        };
        Ok(Judgement::Wrong {
            failure,
            output: Some(0),
        })
    }

    fn before_investigation(&mut self, _: &Failure) {}
}

/// The failure, if any, and the number of runs.
fn check(kernel: impl FnMut(&mut [i32], Conditions)) -> (Option<Failure>, usize) {
    let diagnosis = Diagnosis {
        investigates: true,
        race_repeats: 4,
        has_guard_pages: true,
        poisons: &[Poison::Highest],

        latitudes: super::Latitudes::None,
        listed: 10,
    };
    let mut case = Case { kernel, runs: 0 };
    let result = diagnosis.check(&mut case, Placement::Tight);
    (result.err().map(|error| error.into_failure()), case.runs)
}

fn failure(kernel: impl FnMut(&mut [i32], Conditions)) -> Failure {
    check(kernel).0.expect("it should fail")
}

#[test]
fn a_right_case_runs_once_for_each_poison() {
    assert_eq!(check(|y, _| y.copy_from_slice(&[1, 2])), (None, 2));
}

#[test]
fn a_plain_mistake_gets_no_other_cause() {
    assert_eq!(
        failure(|y, _| y.fill(1)),
        Failure::new(Kind::Mismatch, "wrong")
    );
}

#[test]
fn an_element_that_keeps_both_poisons_is_unwritten() {
    let failure = failure(|y, _| y[0] = 1);
    assert!(failure.kind == Kind::Unwritten && !failure.hints.contains(&Hint::ReadFirst));
}

#[test]
fn a_result_that_changes_with_the_poison_was_read_first() {
    let failure = failure(|y, _| y.copy_from_slice(&[1, y[1] ^ 2]));
    assert!(failure.kind == Kind::Unwritten && failure.hints == [Hint::ReadFirst]);
}

#[test]
fn a_result_that_changes_by_itself_is_a_race() {
    let mut launches = 0;
    let failure = failure(|y, _| {
        launches += 1;
        y.fill(launches);
    });
    assert!(failure.kind == Kind::Mismatch && failure.hints == [Hint::LikelyRace]);
}

#[test]
fn only_a_kernel_that_is_right_at_every_aligned_placement_is_cleared() {
    let wrong_at = |placements: &'static [Placement]| {
        check(move |y, conditions| {
            let is_wrong = placements.contains(&conditions.placement);
            y.copy_from_slice(&[1, if is_wrong { 0 } else { 2 }]);
        })
    };
    assert!(wrong_at(&[Placement::Tight]).0.is_none());
    assert!(
        wrong_at(&[Placement::Tight, Placement::Aligned])
            .0
            .is_some()
    );
}
