//! What the planned cases have shown of a test, from which the further ones are chosen.

use crate::declare::{Form, Inputs};
use crate::execute::case::CaseRunner;
use crate::execute::recording::Reference;
use crate::generate::{Constant, Survey};

/// Surveys the test from its last case that passed, and from the kernels that it has built.
pub fn survey(runner: &CaseRunner, medium_substitute: Option<Vec<u64>>) -> Survey {
    let test = runner.test;
    let inputs = &runner.last_inputs;
    let mut numbers = Vec::new();
    // A threshold may be passed to the kernel instead of written in it.
    if !test.function.random_scalars {
        for (name, value) in inputs.scalars() {
            if value.layout.builtin.is_some() && !test.function.sizes.contains(&name) {
                numbers.push(value.number(0, &value.layout.leaves[0]));
            }
        }
    }
    let mut mixes_elements = true;
    if let Some(session) = &test.session {
        for kernel in session.first_kernels() {
            numbers.extend_from_slice(kernel.constants());
        }
        mixes_elements = session.mixes_elements.get();
    }
    Survey {
        draws: inputs.draws.clone(),
        constants: Constant::distinct(&numbers),
        mixes_elements,
        medium_substitute,
        has_layouts: !inputs.layout_choices.is_empty(),
        measures_conditioning: test.function.form == Form::Kernel
            && matches!(test.job.reference, Reference::Body)
            && !runner.tally.asserts,
    }
}

/// The numbers that a case passes to its kernels, and that its buffers could also hold.
pub fn arguments_as_constants(inputs: &Inputs) -> Vec<Constant> {
    /// A buffer of a medium size has room for the neighbours of this many.
    const MOST: usize = 10;
    let mut numbers = Vec::new();
    for (_, value) in inputs.scalars() {
        numbers.extend(value.layout.leaves.iter().map(|leaf| value.number(0, leaf)));
    }
    let constants = Constant::distinct(&numbers).into_iter();
    constants
        .filter(|constant| constant.can_be_drawn(&inputs.draws))
        .take(MOST)
        .collect()
}
