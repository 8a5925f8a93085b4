//! Excusing the errors that a case's data forces on any kernel.
//!
//! A test's bounds are chosen for ordinary data, and we try much that is not. An error that misses
//! them is still excused in three situations:
//!
//! - A bound is relative to the whole result, which happens to be small in this case.
//! - The data is ill-conditioned, so that the reference itself moves about as far when its inputs
//!   are one ULP off. A formula that cancels, such as a variance in one pass, is far worse.
//! - `outliers` is there for elements on an edge, such as that of a bin, and this data has many.

use super::magnitudes::{Magnitudes, ordinary_magnitudes};
use super::{DeclarativeCase, Pair};
use crate::compare::{Comparison, Overall, Place, compare, ulp_size};
use crate::data::{Array, Scalar, Tolerance};
use crate::diagnose::{Conditions, Placement, Poison};
use crate::execute::body::Call;
use crate::execute::launches;
use crate::execute::nudge::Nudge;
use crate::execute::recording::Reference;
use crate::generate::Pattern;

/// A sound kernel rounds many times, and may divide less exactly than the host.
const ROUNDINGS: f64 = 16.0;

/// With more roundings than this, an error as large as the result itself would be excused.
const MOST_ROUNDINGS: usize = 1 << 22;

/// The norm of a result with fewer numbers than this can be small by chance.
const FEW_NUMBERS: usize = 64;

/// The search for nudges that excuse an error ends after this many.
const MOST_NUDGES: u64 = 32;

/// The search also ends after this many nudges in a row have excused nothing.
const MOST_IDLE_NUDGES: u64 = 6;

/// The errors of one result, as they are excused one by one.
struct OpenErrors<'a> {
    pair: Pair<'a>,
    /// Each finite error that still stands, with its place.
    open: Vec<(Place, f64)>,
    /// The expected result, with the device's own value in each place that is excused.
    admitted: Array,
}

impl<'a> OpenErrors<'a> {
    fn new(pair: Pair<'a>, comparison: &Comparison) -> Self {
        let mut open = Vec::new();
        for &Place { index, .. } in &comparison.wrong {
            for leaf in 0..pair.got.layout.leaves.len() {
                let place = Place { index, leaf };
                let error =
                    (place.number(pair.got).to_f64() - place.number(pair.expected).to_f64()).abs();
                if error > 0.0 && error.is_finite() {
                    open.push((place, error));
                }
            }
        }
        Self {
            pair,
            open,
            admitted: pair.expected.clone(),
        }
    }

    /// Excuses each error that is no greater than what `allowed` gives for its place, and returns
    /// whether there was any.
    fn excuse(&mut self, allowed: impl Fn(Place) -> f64) -> bool {
        let before = self.open.len();
        self.open.retain(|&(place, error)| {
            let is_excused = error <= allowed(place);
            if is_excused {
                let leaf = &self.admitted.layout.leaves[place.leaf];
                self.admitted.set_bits(
                    place.index,
                    leaf,
                    leaf.scalar.encode(place.number(self.pair.got)),
                );
            }
            !is_excused
        });
        self.open.len() < before
    }
}

impl Pair<'_> {
    fn tolerance_at(&self, place: Place) -> Tolerance {
        self.got.layout.leaves[place.leaf]
            .tolerance
            .unwrap_or(self.rule.tolerance)
    }

    /// Whether the test expects any rounding error in this place.
    fn is_inexact_at(&self, place: Place) -> bool {
        let leaf = &self.got.layout.leaves[place.leaf];
        let has_judge = self.rule.judge.is_some() || leaf.judge.is_some();
        leaf.scalar.is_float() && (has_judge || !self.tolerance_at(place).is_exact())
    }

    /// Whether some bound is relative to the result as a whole.
    fn has_norm_bound(&self) -> bool {
        let mut tolerances = (0..self.got.layout.leaves.len())
            .map(|leaf| self.tolerance_at(Place { index: 0, leaf }));
        tolerances.any(|tolerance| tolerance.nmse.or(tolerance.rel_to_max).is_some())
    }
}

impl DeclarativeCase<'_, '_> {
    /// Whether the result passes once the errors that are due to the data are excused.
    pub(super) fn is_due_to_data(&mut self, pair: Pair, comparison: &Comparison) -> bool {
        let is_corner = self.id.pattern != Pattern::Uniform;
        let is_short = pair.got.len() * pair.got.layout.leaves.len() < FEW_NUMBERS;
        let norm_may_be_small = pair.has_norm_bound() && (is_corner || is_short);
        // A test's bounds were chosen for the rounding of real devices, and not for the
        // simulator's.
        let is_strained = self.id.strains_bounds()
            || (self.test.capabilities.is_abstract && !self.test.settings.sanitize);
        let may_be_ill_conditioned = norm_may_be_small || is_strained;
        let has_outliers = pair.rule.tolerance.outliers.is_some();
        if pair.rule.tolerance.unordered || !(may_be_ill_conditioned || has_outliers) {
            return false;
        }

        let mut errors = OpenErrors::new(pair, comparison);
        let mut ordinary = None;
        if norm_may_be_small && !errors.open.is_empty() {
            ordinary = ordinary_magnitudes(self.test, self.id, self.name(pair.buffer));
        }
        if let Some(ordinary) = &ordinary {
            errors.excuse(|place| {
                pair.tolerance_at(place).rel_to_max.unwrap_or(0.0) * ordinary.largest[place.leaf]
            });
        }
        let roundings = self.roundings(pair.got);
        if is_strained {
            errors.excuse(|place| {
                if pair.is_inexact_at(place) {
                    own_rounding(pair, place, roundings)
                } else {
                    0.0
                }
            });
        }
        if self.passes(&errors, ordinary.as_ref()) {
            return true;
        }

        // Among uniform integers, one element in two may be beside an edge. So they are nudged
        // only if chance can explain the excess of outliers: about four standard deviations.
        let usual = pair.rule.tolerance.outliers.unwrap_or(0.0) * pair.got.len() as f64;
        let is_chance = comparison.wrong.len() as f64 <= usual + 4.0 * usual.sqrt() + 2.0;
        let moves_integers = has_outliers && (is_corner || is_chance);
        let mut last_useful = 0;
        for seed in 0..MOST_NUDGES {
            if errors.open.is_empty() || seed >= last_useful + MOST_IDLE_NUDGES {
                break;
            }
            let nudge = Nudge {
                seed,
                is_mirrored: false,
                moves_integers: moves_integers && seed % 2 == 1,
            };
            let nudged =
                [nudge, nudge.mirrored()].map(|nudge| self.nudged_reference(nudge, pair.buffer));
            let is_smooth = may_be_ill_conditioned && !nudge.moves_integers;
            let smooth_roundings = is_smooth.then_some(roundings);
            let is_useful =
                errors.excuse(|place| forced_error(pair, place, &nudged, smooth_roundings));
            if is_useful {
                if self.passes(&errors, ordinary.as_ref()) {
                    return true;
                }
                last_useful = seed + 1;
            }
        }
        false
    }

    /// Whether the errors that still stand are within the bounds. With `ordinary`, `nmse` is
    /// relative to the result on ordinary data.
    fn passes(&self, errors: &OpenErrors, ordinary: Option<&Magnitudes>) -> bool {
        let comparison = compare(
            errors.pair.got,
            &errors.admitted,
            errors.pair.rule,
            self.flushing,
        );
        match (comparison.overall, ordinary) {
            (
                Some(Overall::Nmse {
                    allowed, rms_error, ..
                }),
                Some(ordinary),
            ) => rms_error <= allowed.sqrt() * ordinary.rms,
            _ => comparison.wrong.is_empty(),
        }
    }

    /// How many rounding errors may add up in one element. In a sum of equal terms they do not
    /// cancel, so there each term counts.
    fn roundings(&self, result: &Array) -> f64 {
        let mut terms = 0;
        if matches!(
            self.id.pattern,
            Pattern::Highest | Pattern::Lowest | Pattern::Mixed
        ) {
            for (_, input) in self.inputs.given_buffers() {
                let longest_axis = input.shape.as_slice().iter().copied().max().unwrap_or(0);
                terms = terms
                    .max(longest_axis)
                    .max(input.len() / result.len().max(1));
            }
        }
        ROUNDINGS.max(terms.min(MOST_ROUNDINGS) as f64)
    }

    /// What the reference gives for nudged inputs, unless it refuses them or cannot be asked.
    fn nudged_reference(&mut self, nudge: Nudge, buffer: usize) -> Option<Array> {
        self.session.progress.repeating();
        match self.test.job.reference {
            Reference::Body if !self.tally.asserts => {
                let call = Call {
                    poison: Poison::Second,
                    nudge: Some(nudge),
                    ids: self.ids().ok()?,
                    ..Call::default()
                };
                self.compute_on_host(call).ok()?.swap_remove(buffer)
            }
            // A nudged integer could be an index, and take a kernel outside its buffer.
            Reference::Kernel if !nudge.moves_integers => {
                let conditions = Conditions::first(Placement::Aligned);
                let mut run = launches::run(
                    self.session,
                    &self.reference_launches,
                    self.inputs,
                    conditions,
                    Some(nudge),
                )
                .ok()?;
                Some(run.outputs.swap_remove(buffer)?.values)
            }
            _ => None,
        }
    }
}

/// The error that is excused at `place`, where the reference gives `nudged` under a nudge and under
/// its mirror image. With `roundings`, the lesser of its two moves is excused that many times over.
fn forced_error(
    pair: Pair,
    place: Place,
    nudged: &[Option<Array>; 2],
    roundings: Option<f64>,
) -> f64 {
    let expected = place.number(pair.expected).to_f64();
    let [one, other] = nudged.each_ref().map(|moved| match moved {
        Some(moved) => (place.number(moved).to_f64() - expected).abs(),
        None => f64::NAN,
    });
    // At an edge, the reference jumps in one direction only. Only `outliers` excuses that.
    let edge = match pair.rule.tolerance.outliers {
        Some(_) => 1.5 * one.max(other),
        None => 0.0,
    };
    let slope = match roundings {
        Some(roundings) if pair.is_inexact_at(place) => roundings * one.min(other),
        _ => 0.0,
    };
    [edge, slope]
        .into_iter()
        .filter(|allowed| allowed.is_finite())
        .fold(0.0, f64::max)
}

/// The error of `roundings` in a result that is well conditioned. Long sums of halves are expected
/// to be kept in floats.
fn own_rounding(pair: Pair, place: Place, roundings: f64) -> f64 {
    let stored = pair.got.layout.leaves[place.leaf].scalar;
    let accumulator = if matches!(stored, Scalar::F16 | Scalar::Bf16) {
        Scalar::F32
    } else {
        stored
    };
    let expected = place.number(pair.expected).to_f64();
    (ROUNDINGS * ulp_size(stored, expected)).max(roundings * ulp_size(accumulator, expected))
}
