//! Checking one case of a declarative test, and finding out why it is wrong.
//!
//! A passing case costs one call of the body and one launch. The two sides get different poison, so
//! agreement also shows that neither depends on it. Any doubt leads to both sides being run with both.

use super::bind::BoundLaunch;
use super::sides::{Call, Outputs, run_body, run_device};
use super::tally::Tally;
use crate::compare::{
    Comparison, Evidence, Place, Rule, compare, explain, explain_unwritten, listed_at_most,
};
use crate::data::{Array, Tolerance};
use crate::declare::{Body, Inputs, Plan, Role};
use crate::failure::{Failure, Kind, Result};
use crate::failure::{Hint, Symptom};
use crate::generate::Poison;
use crate::opencl::{Conditions, Context, Placement};
use crate::progress::{self, Step};

/// Identical launches made to tell a race from a plain mistake.
const REPEATS: usize = 4;

pub struct KernelCase<'a, 'body> {
    pub context: &'static Context,
    pub inputs: &'a Inputs,
    pub plan: &'a Plan<'a>,
    pub launches: Vec<BoundLaunch<'a>>,
    /// If another kernel is the reference, its launches.
    pub against: Vec<BoundLaunch<'a>>,
    pub body: &'a mut Body<'body>,
    pub placement: Placement,
    pub tally: &'a mut Tally,
    /// Whether the reason for a failure is worth more launches.
    pub diagnose: bool,
    /// The expected and actual contents of the result that failed.
    pub exhibits: &'a mut Vec<(String, Array)>,
}

/// One side's outputs under the first poison, and under the second.
type Pair = [Outputs; 2];

struct Finding {
    slot: usize,
    wrong: Symptom,
    comparison: Comparison,
    got: Array,
    expected: Array,
}

impl<'a> KernelCase<'a, '_> {
    pub fn flushes(&self) -> bool {
        !self.context.queues[0].info.subnormals || self.plan.recipe.allows_flushing()
    }

    fn launch(&self, poison: Poison, placement: Placement) -> Result<Outputs> {
        run_device(
            self.context,
            &self.launches,
            self.inputs,
            Conditions { poison, placement },
        )
    }

    fn reference(
        &mut self,
        poison: Poison,
        flushed: bool,
        asserted: Option<&Outputs>,
    ) -> Result<Outputs> {
        if !self.against.is_empty() {
            return run_device(
                self.context,
                &self.against,
                self.inputs,
                Conditions {
                    poison,
                    placement: self.placement,
                },
            );
        }
        let grid = self.launches[self.launches.len() - 1]
            .geometry
            .requested()?;
        run_body(
            self.body,
            self.inputs,
            Call {
                poison,
                flushed,
                asserted,
                grid,
                platform: None,
            },
        )
    }

    /// The device's outputs, with every one of `role` known to be wholly written.
    pub fn launch_complete(&self, role: Role) -> Result<Outputs> {
        let got = self.launch(Poison::First, self.placement)?;
        let slots = self.inputs.slots.iter().enumerate();
        let suspects: Vec<_> = slots
            .filter(|(at, slot)| {
                slot.spec.role == role && slot.poisoned && Poison::First.is_in(got.of(*at))
            })
            .collect();
        if !suspects.is_empty() {
            progress::announce(Step::Repeating);
            let again = self.launch(Poison::Second, self.placement)?;
            for (at, slot) in suspects {
                let unwritten = Poison::kept(got.of(at), again.of(at));
                if !unwritten.is_empty() {
                    return Err(self
                        .place(
                            explain_unwritten(
                                slot.spec.name,
                                got.of(at),
                                &unwritten,
                                got.grid,
                                listed_at_most(),
                            ),
                            &got,
                        )
                        .into());
                }
            }
        }
        Ok(got)
    }

    fn place(&self, failure: Failure, got: &Outputs) -> Failure {
        let (last, earlier) = self
            .launches
            .split_last()
            .expect("a test with a source has a launch");
        let pipeline: String = earlier
            .iter()
            .map(|launch| format!("{}, then ", launch.kernel.signature.name))
            .collect();
        failure.fact(
            crate::failure::Label::Kernel,
            pipeline + &last.kernel.describe(got.grid),
        )
    }

    pub fn check(&mut self) -> Result {
        let asserts = self
            .inputs
            .slots
            .iter()
            .any(|slot| slot.spec.role == Role::Asserted);
        // The body goes first where it can, so that `assume!` keeps a case from the kernel.
        let early = asserts
            .then(|| self.launch_complete(Role::Asserted))
            .transpose()?;
        let expected = self
            .reference(Poison::Second, false, early.as_ref())
            .map_err(|error| match &early {
                Some(got) => error.amend(|failure| self.place(failure, got)),
                None => error,
            })?;
        let got = early.map_or_else(|| self.launch(Poison::First, self.placement), Ok)?;

        let beyond_doubt = |&(slot, ref rule): &(usize, Rule)| {
            let (got, expected) = (got.of(slot), expected.of(slot));
            let poison_left = self.inputs.slots[slot].poisoned
                && (Poison::First.is_in(got) || Poison::Second.is_in(expected));
            (!poison_left)
                .then(|| compare(got, expected, rule, self.flushes()))
                .filter(|comparison| comparison.wrong.is_empty())
        };
        let Some(comparisons) = self
            .plan
            .rules
            .iter()
            .map(beyond_doubt)
            .collect::<Option<Vec<_>>>()
        else {
            return self.examine(got, expected);
        };
        for (&(slot, ref rule), comparison) in self.plan.rules.iter().zip(&comparisons) {
            let name = self.inputs.slots[slot].spec.name;
            if got.of(slot).len() > 0 {
                self.tally.note_written(name, true);
            }
            self.tally
                .note_pass(name, got.of(slot), expected.of(slot), rule, comparison);
        }
        Ok(())
    }

    fn examine(&mut self, got: Outputs, expected: Outputs) -> Result {
        progress::announce(Step::Repeating);
        let copy = |outputs: &Outputs| Outputs {
            arrays: outputs.arrays.clone(),
            grid: outputs.grid,
        };
        let (got, mut expected) = if self.inputs.slots.iter().any(|slot| slot.poisoned) {
            let expected = [self.reference(Poison::First, false, Some(&got))?, expected];
            self.require_independence(&expected, &got)?;
            (
                [got, self.launch(Poison::Second, self.placement)?],
                expected,
            )
        } else {
            ([copy(&got), got], [copy(&expected), expected])
        };
        if self.flushes() && self.against.is_empty() {
            self.admit_flushing(&got, &mut expected)?;
        }
        for &(slot, ref rule) in &self.plan.rules {
            let Some(finding) = self.judge(slot, rule, &got, &expected) else {
                continue;
            };
            let mut racy = false;
            let mut read_first = false;
            if finding.wrong != Symptom::Touched && self.diagnose {
                racy = !self.is_repeatable(slot, rule, &got)?;
                if !racy && finding.wrong == Symptom::Value {
                    if self.depends_on_poison(slot, rule, &got) {
                        read_first = true;
                    } else if self.is_right_elsewhere(slot, rule, &got, &expected)? {
                        continue;
                    }
                }
            }
            let mut failure = self.report(&finding, rule, &got[0]);
            if read_first {
                failure = failure.caused_by_poison();
            }
            if finding.wrong == Symptom::Touched
                && !self
                    .tally
                    .note_written(self.inputs.slots[slot].spec.name, false)
            {
                self.tally.deferred.get_or_insert(
                    failure.fact(crate::failure::Label::Case, self.inputs.describe()),
                );
                continue;
            }
            return Err(if racy {
                failure.hint(Hint::LikelyRace)
            } else {
                failure
            }
            .into());
        }
        Ok(())
    }

    pub fn report_values(
        &mut self,
        slot: usize,
        rule: &Rule,
        comparison: Comparison,
        got: &Outputs,
        expected: Array,
    ) -> Failure {
        self.report(
            &Finding {
                slot,
                wrong: Symptom::Value,
                comparison,
                got: got.of(slot).clone(),
                expected,
            },
            rule,
            got,
        )
    }

    fn report(
        &mut self,
        Finding {
            slot,
            wrong,
            comparison,
            got,
            expected,
        }: &Finding,
        rule: &Rule,
        outputs: &Outputs,
    ) -> Failure {
        let name = self.inputs.slots[*slot].spec.name;
        let given = self.inputs.slots.iter().filter(|slot| !slot.poisoned);
        let inputs: Vec<_> = given.map(|slot| (slot.spec.name, &*slot.initial)).collect();
        *self.exhibits = vec![
            (format!("{name}.expected"), expected.clone()),
            (format!("{name}.actual"), got.clone()),
        ];
        self.place(
            explain(&Evidence {
                name,
                got,
                expected: Some(expected),
                rule,
                comparison,
                symptom: *wrong,
                listed: listed_at_most(),
                grid: outputs.grid,
                inputs: &inputs,
            }),
            outputs,
        )
    }

    /// Whether a side's two runs differ anywhere but in the poison that both left alone.
    fn depends_on_poison(&self, slot: usize, rule: &Rule, side: &Pair) -> bool {
        let [first, second] = side.each_ref().map(|outputs| outputs.of(slot));
        let kept = Poison::kept(first, second);
        differ(&blanked(first, &kept), &blanked(second, &kept), rule)
    }

    fn require_independence(&mut self, expected: &Pair, got: &Outputs) -> Result {
        for &(slot, ref rule) in &self.plan.rules {
            // A reference that is not even repeatable, such as one that iterates a hash map, says nothing.
            if self.depends_on_poison(slot, rule, expected)
                && !differ(
                    self.reference(Poison::Second, false, Some(got))?.of(slot),
                    expected[1].of(slot),
                    rule,
                )
            {
                let name = self.inputs.slots[slot].spec.name;
                return Err(Failure::new(Kind::Vacuous, format!("the reference's `{name}` depends on the poison that an output starts with"))
                    .hint("assign to an output before reading it, or give it initial contents with `#[init(..)]` or `#[random]`")
                    .into());
            }
        }
        Ok(())
    }

    /// Where the device agrees with a reference whose subnormal inputs were flushed, expects that.
    fn admit_flushing(&mut self, got: &Pair, expected: &mut Pair) -> Result {
        for (side, poison) in [Poison::First, Poison::Second].into_iter().enumerate() {
            // Zeros may be outside what the body accepts, and then there is nothing to admit.
            let Ok(flushed) = self.reference(poison, true, Some(&got[0])) else {
                break;
            };
            for &(slot, ref rule) in self
                .plan
                .rules
                .iter()
                .filter(|(_, rule)| !rule.tolerance.unordered)
            {
                let (got, flushed) = (got[side].of(slot), flushed.of(slot));
                let still_wrong = compare(got, flushed, rule, true).wrong;
                let Some(expected) = &mut expected[side].arrays[slot] else {
                    continue;
                };
                for Place { index, .. } in compare(got, expected, rule, true).wrong {
                    if still_wrong
                        .binary_search_by_key(&index, |place| place.index)
                        .is_err()
                    {
                        let size = flushed.layout.size;
                        expected.bytes_mut()[index * size..][..size]
                            .copy_from_slice(flushed.element(index));
                    }
                }
            }
        }
        Ok(())
    }

    fn judge(&mut self, slot: usize, rule: &Rule, got: &Pair, expected: &Pair) -> Option<Finding> {
        let (got, expected) = (
            got.each_ref().map(|side| side.of(slot)),
            expected.each_ref().map(|side| side.of(slot)),
        );
        let (unwritten, alone) = (
            Poison::kept(got[0], got[1]),
            Poison::kept(expected[0], expected[1]),
        );
        let name = self.inputs.slots[slot].spec.name;
        let places = got[0].len()
            * got[0]
                .layout
                .leaves
                .iter()
                .filter(|leaf| leaf.compared)
                .count();
        if places > 0 {
            self.tally.note_written(name, alone.len() < places);
        }
        let only_in = |these: &[Place], those: &[Place]| {
            let mut wrong: Vec<_> = these
                .iter()
                .copied()
                .filter(|place| those.binary_search(place).is_err())
                .collect();
            wrong.dedup_by_key(|place| place.index);
            // Order is free, so only the number of places that are left alone counts.
            wrong.truncate(if rule.tolerance.unordered && these.len() <= those.len() {
                0
            } else {
                usize::MAX
            });
            Comparison {
                wrong,
                ..Comparison::default()
            }
        };
        for (wrong, comparison) in [
            (Symptom::Unwritten, only_in(&unwritten, &alone)),
            (Symptom::Touched, only_in(&alone, &unwritten)),
        ] {
            if !comparison.wrong.is_empty() {
                return Some(Finding {
                    slot,
                    wrong,
                    comparison,
                    got: got[0].clone(),
                    expected: expected[0].clone(),
                });
            }
        }
        for side in 0..2 {
            let (got, expected) = (
                blanked(got[side], &unwritten),
                blanked(expected[side], &alone),
            );
            let comparison = compare(&got, &expected, rule, self.flushes());
            if !comparison.wrong.is_empty() {
                return Some(Finding {
                    slot,
                    wrong: Symptom::Value,
                    comparison,
                    got,
                    expected,
                });
            }
            self.tally
                .note_pass(name, &got, &expected, rule, &comparison);
        }
        None
    }

    fn is_repeatable(&self, slot: usize, rule: &Rule, got: &Pair) -> Result<bool> {
        // The simulator has already looked for races, and is slow.
        let repeats = if self.context.queues[0].info.is_simulator() {
            2
        } else {
            REPEATS
        };
        for side in (0..2).cycle().take(repeats) {
            progress::announce(Step::Repeating);
            if differ(
                self.launch([Poison::First, Poison::Second][side], self.placement)?
                    .of(slot),
                got[side].of(slot),
                rule,
            ) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Tries the other placements on a CPU. A read before a buffer's start fails here by name, and
    /// a kernel that relies on the alignment that OpenCL promises is cleared.
    fn is_right_elsewhere(
        &mut self,
        slot: usize,
        rule: &Rule,
        got: &Pair,
        expected: &Pair,
    ) -> Result<bool> {
        if !self.context.queues[0].in_place || self.placement == Placement::Front {
            return Ok(false);
        }
        let front = self.launch(Poison::First, Placement::Front)?;
        if self.placement != Placement::Tight || !differ(front.of(slot), got[0].of(slot), rule) {
            return Ok(false);
        }
        let aligned = [
            self.launch(Poison::First, Placement::Aligned)?,
            self.launch(Poison::Second, Placement::Aligned)?,
        ];
        Ok(!differ(front.of(slot), aligned[0].of(slot), rule)
            && self.judge(slot, rule, &aligned, expected).is_none())
    }
}

/// A copy with zeros in these places.
fn blanked(array: &Array, places: &[Place]) -> Array {
    let mut copy = array.clone();
    places
        .iter()
        .for_each(|&Place { index, leaf }| copy.set_bits(index, &array.layout.leaves[leaf], 0));
    copy
}

/// Whether two runs of one side differ at all.
fn differ(first: &Array, second: &Array, rule: &Rule) -> bool {
    let exact = Rule {
        tolerance: Tolerance {
            unordered: rule.tolerance.unordered,
            ..Tolerance::default()
        },
        judge: None,
    };
    first.bytes() != second.bytes() && !compare(first, second, &exact, false).wrong.is_empty()
}
