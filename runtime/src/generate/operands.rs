//! The inputs at which a function's accuracy is measured.

use super::domain::Domain;
use super::effort::Effort;
use super::rng::Rng;
use super::values::Values;
use crate::data::{Array, Extents, Layout, Number, Scalar};
use std::ops::Range;

pub struct Samples {
    /// One for each operand, of equal length.
    pub columns: Vec<Array>,
    /// For a function of one `f32`: the encodings of its whole domain.
    pub every_f32: Option<Vec<Range<u64>>>,
}

/// Special values, in every combination, and then draws from every binade of each operand.
pub fn operand_samples(
    operands: &[(&str, &'static Layout, Domain)],
    effort: Effort,
    finite_only: bool,
    stream: u64,
) -> Result<Samples, String> {
    let mut rng = Rng::new(stream);
    let draws =
        1usize << (if effort.reduced { 12 } else { 16 } + if effort.thorough { 6 } else { 0 });
    let mut domains = Vec::new();
    for &(_, layout, domain) in operands {
        let scalar = layout.leaves[0].scalar;
        let domain = match domain {
            Domain::Default | Domain::Any if finite_only => Domain::Finite,
            Domain::Default => Domain::Any,
            given => given,
        };
        let values = domain.resolve(scalar)?;
        domains.push((scalar, values, specials(scalar, values)));
    }
    let combinations = domains
        .iter()
        .fold(1, |product: usize, domain| {
            product.saturating_mul(domain.2.len())
        })
        .min(draws);
    let (mut columns, mut repeat) = (Vec::new(), 1usize);
    for (&(_, layout, _), (scalar, values, specials)) in operands.iter().zip(&domains) {
        let mut bits: Vec<u64> = (0..combinations)
            .map(|row| specials[row / repeat % specials.len()])
            .collect();
        repeat = repeat.saturating_mul(specials.len());
        let mut drawn = spread(*scalar, *values, draws, &mut rng);
        rng.shuffle(&mut drawn);
        bits.extend(drawn);
        let mut column = Array::zeroed(layout, Extents::line(bits.len()));
        bits.into_iter()
            .enumerate()
            .for_each(|(index, bits)| column.set_bits(index, &layout.leaves[0], bits));
        columns.push(column);
    }
    let every_f32 = match domains[..] {
        [(Scalar::F32, values, _)] => Some(encodings(Scalar::F32, values)),
        _ => None,
    };
    Ok(Samples { columns, every_f32 })
}

fn specials(scalar: Scalar, values: Values) -> Vec<u64> {
    use std::f64::consts::{E, FRAC_PI_2, PI};
    let mut specials: Vec<u64> = values
        .specials(scalar)
        .into_iter()
        .map(|special| scalar.encode(special))
        .collect();
    if scalar.is_float() {
        let landmarks = [0.5, 1.0, 2.0, 3.0, E, FRAC_PI_2, PI]
            .into_iter()
            .flat_map(|value| [value, -value]);
        let beside = landmarks
            .map(|value| scalar.encode(Number::Float(value)))
            .flat_map(|bits| [bits - 1, bits, bits + 1]);
        specials.extend(beside.filter(|&bits| values.contains(scalar.decode(bits))));
    }
    specials
}

/// The runs of encodings that a float domain covers, the positive first.
fn encodings(scalar: Scalar, values: Values) -> Vec<Range<u64>> {
    let sign = 1u64 << (8 * scalar.size() - 1);
    let magnitude = |value: f64| scalar.encode(Number::Float(value.abs()));
    let [low, high] = values.ends(scalar).map(Number::to_f64);
    let positive = (high >= 0.0).then(|| magnitude(low.max(0.0))..magnitude(high) + 1);
    let negative = (low < 0.0).then(|| sign + magnitude(high.min(0.0))..sign + magnitude(low) + 1);
    match values {
        Values::Encodings { finite: false } if scalar == Scalar::F32 => {
            vec![0..sign, sign..2 * sign]
        }
        _ => positive.into_iter().chain(negative).collect(),
    }
}

/// `count` encodings. Half are spread evenly over the encodings, which visits every binade; the
/// others lie where functions are mostly used and change fastest.
fn spread(scalar: Scalar, values: Values, count: usize, rng: &mut Rng) -> Vec<u64> {
    let mut bits = Vec::with_capacity(count);
    if scalar.is_float() {
        let runs = encodings(scalar, values);
        for run in &runs {
            let strata = (count / 2 / runs.len()) as u128;
            let edge = |stratum: u128| {
                run.start + (u128::from(run.end - run.start) * stratum / strata) as u64
            };
            bits.extend(
                (0..strata)
                    .map(|stratum| edge(stratum) + rng.below(edge(stratum + 1) - edge(stratum))),
            );
        }
    }
    while bits.len() < count {
        let scale = f64::from(1 << rng.below(8));
        let moderate = match values {
            Values::Encodings { .. } => Values::Floats {
                low: -scale,
                high: scale,
                end: scale,
            },
            Values::Integers { low, high } if rng.chance(0.5) && low <= 0 && high >= 0 => {
                Values::Integers {
                    low: low.max(-scale as i128),
                    high: high.min(scale as i128),
                }
            }
            bounded => bounded,
        };
        bits.push(moderate.draw(scalar, rng.next_u64()));
    }
    bits
}
