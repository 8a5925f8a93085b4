//! The inputs at which a function's accuracy is measured.

use super::cases::CaseId;
use super::constant::Constant;
use super::pattern::Pattern;
use super::random::fill;
use super::rng::Rng;
use super::shaped::SMALL_ROUNDS;
use super::space::Effort;
use super::values::Values;
use crate::data::Domain;
use crate::data::{Array, Layout, Number, Scalar, Shape, layout_of};
use std::f64::consts::{E, FRAC_PI_2, PI};
use std::ops::Range;

// How many values are drawn for each operand.
const USUAL_DRAWS: usize = 1 << 16;
const REDUCED_DRAWS: usize = 1 << 12;

/// The lanes of a vector share those draws, but get at least this many each.
const FEWEST_DRAWS: usize = 1 << 8;

/// Each corner of the data gets one row for this many draws.
const CORNER_SHARE: usize = 32;

/// A thorough run multiplies either number of draws by this.
const THOROUGH_FACTOR: usize = 64;

/// Many functions have a zero, a pole or a change of method at one of these or at its negative.
const LANDMARKS: [f64; 7] = [0.5, 1.0, 2.0, 3.0, E, FRAC_PI_2, PI];

/// A moderate value is bounded by one of this many powers of two, from 1 up.
const MODERATE_SCALES: u64 = 8;

/// The inputs of one measurement.
pub struct Samples {
    /// The values of each operand. The columns have equal lengths, and a row is one call.
    pub columns: Vec<Array>,
    /// The encodings of the whole domain, if the function takes just one `f32`.
    pub every_f32: Option<Vec<Range<u64>>>,
}

/// One scalar of a parameter of the function.
struct OperandLane {
    scalar: Scalar,
    /// The values that it may take.
    values: Values,
    /// The encodings of those at which functions most often go wrong.
    specials: Vec<u64>,
}

/// The rows at which a function is measured. Each operand is given as its name, its type and its
/// domain.
///
/// The rows are, in order: every combination of the operands' special values, draws of every
/// magnitude, the values at and beside `constants`, and the corners of the data.
pub fn operand_samples(
    operands: &[(&str, &'static Layout, Domain)],
    effort: Effort,
    finite_only: bool,
    constants: &[Constant],
    stream: u64,
) -> Result<Samples, String> {
    let mut resolved = Vec::new();
    let mut widest = 1;
    for &(_, layout, domain) in operands {
        widest = widest.max(layout.leaves.len());
        for leaf in &layout.leaves {
            resolved.push(OperandLane::new(
                leaf.scalar,
                leaf.domain.unwrap_or(domain),
                finite_only,
            )?);
        }
    }
    let every_f32 = match &resolved[..] {
        [only] if only.scalar == Scalar::F32 && operands[0].1.builtin.is_some() => {
            Some(only.encoding_runs())
        }
        _ => None,
    };
    let draws = (draw_count(effort) / widest).max(FEWEST_DRAWS);
    let rng = &mut Rng::new(stream);
    let mut lanes = encodings(&resolved, draws, widest > 1, constants, rng);
    add_corners(&mut lanes, &resolved, draws / CORNER_SHARE, rng);
    let mut lanes = lanes.into_iter();
    let mut columns = Vec::new();
    let rows = lanes.as_slice()[0].len();
    for &(_, layout, _) in operands {
        let mut column = Array::zeroed(layout, Shape::line(rows));
        for (leaf, lane) in layout.leaves.iter().zip(&mut lanes) {
            for (index, bits) in lane.into_iter().enumerate() {
                column.set_bits(index, leaf, bits);
            }
        }
        columns.push(column);
    }
    Ok(Samples { columns, every_f32 })
}

fn draw_count(effort: Effort) -> usize {
    let draws = if effort.reduced {
        REDUCED_DRAWS
    } else {
        USUAL_DRAWS
    };
    if effort.thorough {
        draws * THOROUGH_FACTOR
    } else {
        draws
    }
}

/// A column for each lane of each operand, with at most `draws` rows of special values, `draws`
/// random rows, and a row for each neighbour of a constant.
fn encodings(
    operands: &[OperandLane],
    draws: usize,
    has_vectors: bool,
    constants: &[Constant],
    rng: &mut Rng,
) -> Vec<Vec<u64>> {
    let mut combinations = 1usize;
    for operand in operands {
        combinations = combinations.saturating_mul(operand.specials.len());
    }
    let special_rows = combinations.min(draws);

    let mut columns = Vec::new();
    // An operand holds each special value while those before it go through their combinations.
    let mut hold = 1usize;
    for operand in operands {
        let specials = &operand.specials;
        let mut encodings = Vec::with_capacity(special_rows + draws);
        for row in 0..special_rows {
            // Counting through the combinations would never reach the later lanes of a vector.
            let nth = if has_vectors && combinations > draws {
                rng.below(specials.len() as u64) as usize
            } else {
                row / hold % specials.len()
            };
            encodings.push(specials[nth]);
        }
        hold = hold.saturating_mul(specials.len());
        encodings.extend(operand.draw(draws, rng));
        columns.push(encodings);
    }
    for (position, operand) in operands.iter().enumerate() {
        for constant in constants {
            for bits in constant.neighbours(operand.scalar, operand.values) {
                // The other operands take the values of some random row.
                let row = special_rows + rng.below(draws as u64) as usize;
                for (other, column) in columns.iter_mut().enumerate() {
                    column.push(if other == position { bits } else { column[row] });
                }
            }
        }
    }
    columns
}

/// Adds `rows` of each kind that independent draws would almost never give.
fn add_corners(columns: &mut [Vec<u64>], operands: &[OperandLane], rows: usize, rng: &mut Rng) {
    let mut corners = Vec::new();
    if operands.iter().any(|operand| !operand.scalar.is_float()) {
        corners.extend([(Pattern::Powers, 0), (Pattern::Halves, 0)]);
    }
    // A lone float already takes every exponent.
    if operands
        .iter()
        .filter(|operand| operand.scalar.is_float())
        .count()
        > 1
    {
        corners.extend((0..SMALL_ROUNDS).map(|round| (Pattern::Small, round)));
    }
    for (pattern, round) in corners {
        let case = CaseId {
            stream: Some(rng.next_u64()),
            ..CaseId::new(&[], pattern, round)
        };
        for (column, &OperandLane { scalar, values, .. }) in columns.iter_mut().zip(operands) {
            let mut bytes = Array::zeroed(layout_of::<u8>(), Shape::line(rows * scalar.size()));
            fill(&mut bytes, scalar, values, pattern, &case, rng.next_u64());
            column.extend(
                bytes
                    .bytes()
                    .chunks_exact(scalar.size())
                    .map(|slot| scalar.load_bits(slot)),
            );
        }
    }
}

impl OperandLane {
    /// An operand without a domain takes every value, unlike a buffer.
    fn new(scalar: Scalar, domain: Domain, finite_only: bool) -> Result<Self, String> {
        let domain = match domain {
            Domain::Default | Domain::Any if finite_only => Domain::Finite,
            Domain::Default => Domain::Any,
            given => given,
        };
        let values = domain.resolve(scalar)?;
        Ok(Self {
            scalar,
            values,
            specials: special_encodings(scalar, values),
        })
    }

    /// `count` encodings in a random order, so that each magnitude of one operand meets many of
    /// another's.
    fn draw(&self, count: usize, rng: &mut Rng) -> Vec<u64> {
        let mut encodings = Vec::with_capacity(count);
        if self.scalar.is_float() {
            self.add_spread(&mut encodings, count / 2, rng);
        }
        self.top_up_with_moderate(&mut encodings, count, rng);
        rng.shuffle(&mut encodings);
        encodings
    }

    /// Adds about `count` floats, one from each of as many equal parts of the encodings. That
    /// visits every exponent.
    fn add_spread(&self, encodings: &mut Vec<u64>, count: usize, rng: &mut Rng) {
        let runs = self.encoding_runs();
        for run in &runs {
            let parts = (count / runs.len()) as u128;
            let len = u128::from(run.end - run.start);
            let mut start = run.start;
            for part in 1..parts + 1 {
                let end = run.start + (len * part / parts) as u64;
                encodings.push(start + rng.below(end - start));
                start = end;
            }
        }
    }

    /// Draws until there are `count` encodings. It favours values near zero, where functions are
    /// mostly used and change fastest, but draws evenly from a range of floats.
    fn top_up_with_moderate(&self, encodings: &mut Vec<u64>, count: usize, rng: &mut Rng) {
        while encodings.len() < count {
            let scale = f64::from(1 << rng.below(MODERATE_SCALES));
            let moderate = match self.values {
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
            encodings.push(moderate.draw(self.scalar, rng.next_u64()));
        }
    }

    /// The runs of encodings that a float operand covers: the positive one, then the negative one.
    fn encoding_runs(&self) -> Vec<Range<u64>> {
        let scalar = self.scalar;
        let sign_bit = 1u64 << (8 * scalar.size() - 1);
        if scalar == Scalar::F32 && self.values == (Values::Encodings { finite: false }) {
            return vec![0..sign_bit, sign_bit..2 * sign_bit];
        }
        let magnitude = |value: f64| scalar.encode(Number::Float(value.abs()));
        let [low, high] = self.values.ends(scalar).map(Number::to_f64);
        let mut runs = Vec::new();
        if high >= 0.0 {
            runs.push(magnitude(low.max(0.0))..magnitude(high) + 1);
        }
        if low < 0.0 {
            runs.push(sign_bit + magnitude(high.min(0.0))..sign_bit + magnitude(low) + 1);
        }
        runs
    }
}

/// The special values of the domain, and for floats each landmark in it with its two neighbours.
fn special_encodings(scalar: Scalar, values: Values) -> Vec<u64> {
    let mut specials = Vec::new();
    for special in values.specials(scalar) {
        specials.push(scalar.encode(special));
    }
    if !scalar.is_float() {
        return specials;
    }
    for landmark in LANDMARKS {
        for value in [landmark, -landmark] {
            let nearest = scalar.encode(Number::Float(value));
            for bits in [nearest - 1, nearest, nearest + 1] {
                if values.contains(scalar.decode(bits)) {
                    specials.push(bits);
                }
            }
        }
    }
    specials
}
