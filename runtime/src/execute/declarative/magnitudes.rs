//! How large a result is on ordinary data. This is computed anew for each case that asks, so that
//! its verdict does not depend on which cases ran before it.

use crate::data::Array;
use crate::execute::case::CaseRunner;
use crate::execute::job::{Job, Purpose};
use crate::execute::recording::Reference;
use crate::execute::test::TestContext;
use crate::generate::{CaseId, Pattern};

/// Data sets are drawn until they have given this many elements, or this many sets have been.
const ENOUGH_ELEMENTS: usize = 64;
const MOST_DATA_SETS: u32 = 16;

pub struct Magnitudes {
    /// The largest finite magnitude of each scalar of an element.
    pub largest: Vec<f64>,
    /// The root mean square of all the finite ones.
    pub rms: f64,
}

/// The magnitudes of `result` at the sizes of `case`, unless the test has no random data.
pub fn ordinary_magnitudes(test: &TestContext, case: &CaseId, result: &str) -> Option<Magnitudes> {
    if !test.function.random {
        return None;
    }
    // Where the expected results are recorded, only the kernel can give new ones.
    let job = if test.job.reference.is_computed() {
        Job {
            purpose: Purpose::ComputeOnly,
            ..test.job.clone()
        }
    } else {
        Job {
            purpose: Purpose::Record,
            reference: Reference::Unrecorded,
            ..test.job.clone()
        }
    };
    let probe = test.with_job(&job);
    let mut runner = CaseRunner::new(&probe);
    let mut samples: Vec<Array> = Vec::new();
    for round in 0..MOST_DATA_SETS {
        runner.tally.sampled = Some(Vec::new());
        runner.run_again(&CaseId {
            round,
            ..case.with_pattern(Pattern::Uniform)
        });
        let sampled = runner.tally.sampled.take().into_iter().flatten();
        samples.extend(
            sampled
                .filter(|(name, _)| *name == result)
                .map(|(_, values)| values)
                .take(1),
        );
        if samples.iter().map(Array::len).sum::<usize>() >= ENOUGH_ELEMENTS {
            break;
        }
    }
    test.progress.begin_case(case);
    Magnitudes::of(&samples)
}

impl Magnitudes {
    fn of(samples: &[Array]) -> Option<Self> {
        let leaves = &samples.first()?.layout.leaves;
        let mut largest = vec![0.0f64; leaves.len()];
        let (mut norm, mut count) = (0.0f64, 0.0f64);
        for sample in samples {
            for (leaf, largest) in sample
                .layout
                .leaves
                .iter()
                .zip(&mut largest)
                .filter(|(leaf, _)| leaf.compared)
            {
                let values =
                    (0..sample.len()).map(|index| sample.number(index, leaf).to_f64().abs());
                for value in values.filter(|value| value.is_finite()) {
                    *largest = largest.max(value);
                    norm = norm.hypot(value);
                    count += 1.0;
                }
            }
        }
        (count > 0.0).then(|| Self {
            largest,
            rms: norm / count.sqrt(),
        })
    }
}
