//! Running the cases of one test, one at a time, and saying how each has ended.

use super::budget::Reach;
use super::evaluation::{Depth, Evaluation};
use super::job::{Outcome, Verdict};
use super::test::TestContext;
use super::vacuity::Tally;
use crate::data::{Array, Shape};
use crate::declare::Inputs;
use crate::failure::{Detail, Error, Failure, Label, Stop};
use crate::generate::{CaseId, Choice, Padding, Pattern, SizeRange, Space};
use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::rc::Rc;

/// How one case ended.
pub enum CaseEnd {
    Passed {
        /// The case, with its sizes as they were fitted to their ranges.
        id: CaseId,
        /// The length of its longest buffer, or the size of its largest launch.
        work: u64,
    },
    Failed(Box<FailedCase>),
    /// `assume` rejected it.
    Discarded,
    /// The device cannot run it, for this reason.
    Unsupported(String),
    /// The case has run before, or cannot have the sizes that are fixed.
    Repeated,
    /// The case needs more than `most_work`.
    TooLarge,
}

pub struct FailedCase {
    /// The case, with its sizes as they were fitted to their ranges.
    pub id: CaseId,
    /// The range of each size in this case.
    pub ranges: Vec<SizeRange>,
    /// Its values in words.
    pub described: String,
    /// Its data set in words.
    pub data: String,
    pub failure: Failure,
    /// What was chosen for the layouts of its tensors.
    pub layout_choices: Vec<Choice>,
    /// The buffers that a report saves, each with the stem of its file's name.
    pub buffers: Vec<(String, Rc<Array>)>,
}

impl FailedCase {
    /// The layouts that the case has drawn, in the form in which a [`CaseId`] fixes them.
    pub fn paddings(&self) -> Vec<Padding> {
        let choices = self.layout_choices.iter();
        choices.map(|choice| choice.padding).collect()
    }
}

/// Runs the cases of one test, and keeps what they add up to.
pub struct CaseRunner<'a> {
    pub test: &'a TestContext<'a>,
    pub tally: Tally,
    pub reach: Reach,
    /// A case with a longer buffer or a larger launch than this is left out.
    pub most_work: u64,
    /// The size that `--case` fixes on each axis, if any. A case that cannot have it is left out.
    pub fixed_sizes: Vec<Option<u64>>,
    /// The sizes that `--case` names past their ranges, with their axes. The test is only timed
    /// there.
    pub sizes_to_time: Vec<(usize, u64)>,
    /// Everything but the verdict.
    pub outcome: Outcome,
    /// The values of the last case that passed, without its buffers.
    pub last_inputs: Inputs,

    /// The data files that have been read, by their path and the name of their parameter.
    pub files: HashMap<(PathBuf, String), Rc<Array>>,
    /// The cases that have been started.
    pub seen: HashSet<CaseId>,
}

impl<'a> CaseRunner<'a> {
    pub fn new(test: &'a TestContext<'a>) -> Self {
        Self {
            test,
            tally: Tally::default(),
            outcome: Outcome::default(),
            last_inputs: Inputs::default(),
            fixed_sizes: Vec::new(),
            sizes_to_time: Vec::new(),
            files: HashMap::new(),
            seen: HashSet::new(),
            reach: Reach::default(),
            most_work: u64::MAX,
        }
    }

    pub fn into_outcome(self, verdict: Verdict) -> Outcome {
        let worst = self.outcome.worst.or(self.tally.worst());
        Outcome {
            verdict,
            worst,
            ..self.outcome
        }
    }

    /// Runs a case, unless it comes to the same sizes and data as one before it.
    pub fn run_once(&mut self, id: &CaseId) -> CaseEnd {
        self.run(id, Depth::UnlessSeen)
    }

    /// Runs a case, even if it has run before.
    pub fn run_again(&mut self, id: &CaseId) -> CaseEnd {
        self.run(id, Depth::Whole)
    }

    /// What can vary between the test's cases.
    pub fn space(&mut self) -> Space {
        Space {
            ranges: self.size_ranges(),
            groups: self.test.job.group_sizes.clone(),
            random: self.test.function.random,
            random_scalars: self.test.function.random_scalars,
        }
    }

    /// The first axis on which one of `sizes` is out of range, with that range. The range is
    /// missing if the sizes before it leave it empty, or if `assume` rejects them.
    pub fn size_out_of_range(&mut self, sizes: &[u64]) -> Option<(usize, Option<SizeRange>)> {
        if sizes.is_empty() {
            return None;
        }
        let ranges = self.ranges_at(sizes);
        if ranges.is_empty() {
            return Some((0, None));
        }
        let axis = (0..sizes.len()).find(|&axis| ranges[axis].fit(sizes[axis]) != sizes[axis])?;
        Some((axis, Some(ranges[axis])))
    }

    /// The widest range of each size. A range may name an earlier size, so the ranges are taken at
    /// both extremes and joined.
    fn size_ranges(&mut self) -> Vec<SizeRange> {
        let count = self.test.function.sizes.len();
        let mut joined: Vec<SizeRange> = Vec::new();
        if count == 0 {
            return joined;
        }
        for extreme in [0, u64::MAX] {
            for (axis, range) in self
                .ranges_at(&vec![extreme; count])
                .into_iter()
                .enumerate()
            {
                let Some(known) = joined.get_mut(axis) else {
                    joined.push(range);
                    continue;
                };
                known.low = known.low.min(range.low);
                known.high = known.high.max(range.high);
                if known.step != range.step {
                    known.step = 1;
                }
            }
        }
        // If neither extreme can be evaluated, any range will do, and the first case says why.
        joined.resize(
            count,
            SizeRange {
                low: 0,
                high: 4096,
                step: 1,
            },
        );
        joined
    }

    /// The range of each size, when the sizes before it are as near to these as they can be. It is
    /// empty if they cannot be evaluated.
    fn ranges_at(&mut self, sizes: &[u64]) -> Vec<SizeRange> {
        let id = self.with_stream(CaseId::new(sizes, Pattern::Uniform, 0));
        let mut evaluation = Evaluation::new(self, &id, Depth::RangesOnly);
        let _ = evaluation.evaluate(&id);
        evaluation.ranges
    }

    /// Gives a case the test's source of random choices, unless it brings its own.
    fn with_stream(&self, id: CaseId) -> CaseId {
        CaseId {
            stream: id.stream.or(Some(self.test.stream)),
            ..id
        }
    }

    fn run(&mut self, id: &CaseId, depth: Depth) -> CaseEnd {
        let id = &self.with_stream(id.clone());
        self.test.progress.begin_case(id);
        let mut evaluation = Evaluation::new(self, id, depth);
        let finite_only = evaluation.finite_only;
        let (mut result, mut inputs) = evaluation.evaluate(id);
        // Options that name a late parameter are known only after the data has been drawn.
        if evaluation.finite_only != finite_only {
            evaluation.depth = Depth::Whole;
            (result, inputs) = evaluation.evaluate(id);
        }
        let Evaluation {
            id,
            ranges,
            work,
            buffers,
            first_wrong,
            ..
        } = evaluation;
        match result {
            Ok(()) => {
                self.reach.note_pass(id.sizes.clone());
                inputs.buffers.clear();
                self.last_inputs = inputs;
                CaseEnd::Passed { id, work }
            }
            Err(Error(Stop::Failed(failure))) => CaseEnd::Failed(Box::new(FailedCase {
                data: id.describe_data(&inputs.draws),
                id,
                ranges,
                described: inputs.describe(),
                failure: with_inputs(*failure, &inputs, first_wrong),
                layout_choices: inputs.layout_choices,
                buffers,
            })),
            Err(Error(Stop::Discarded)) => CaseEnd::Discarded,
            Err(Error(Stop::Unsupported(reason))) => CaseEnd::Unsupported(reason),
            Err(Error(Stop::Unwanted)) if work > self.most_work => CaseEnd::TooLarge,
            Err(Error(Stop::Unwanted)) => CaseEnd::Repeated,
        }
    }
}

/// Adds the layouts and the inputs of a case to a failure that depends on them.
fn with_inputs(
    mut failure: Failure,
    inputs: &Inputs,
    first_wrong: Option<(Shape, usize)>,
) -> Failure {
    if !failure.kind.depends_on_data() {
        return failure;
    }
    let layouts = inputs.describe_layouts();
    if !layouts.is_empty() {
        failure = failure.fact(Label::Layout, layouts.join("\n"));
    }
    let shown = inputs.show(first_wrong);
    if shown.is_empty() {
        return failure;
    }
    failure.detail(Detail::Inputs(shown))
}
