//! The results that a body or another kernel computes for one case.
//!
//! The reference starts from another poison than the device does, so their agreement also shows
//! that neither depends on it. It runs a second time only when there is doubt.

use crate::compare::Place;
use crate::data::Array;
use crate::declare::{Inputs, Plan};
use crate::diagnose::{Poison, blanked, depends_on_poison, differ, kept};
use crate::failure::{Failure, Kind, Result};

/// What the reference left in each buffer parameter.
pub type Computed = Vec<Option<Array>>;

/// Runs the reference with outputs that start as this poison.
pub type Compute<'a> = dyn FnMut(Poison) -> Result<Computed> + 'a;

pub struct Expected {
    /// Places that the reference leaves alone hold zero, once they are known.
    results: Computed,
    /// Those places for each buffer parameter, once the reference has run with both poisons.
    left_alone: Option<Vec<Vec<Place>>>,
}

impl Expected {
    /// `results` are what the reference gave when it started from the second poison.
    pub fn new(results: Computed) -> Self {
        Self {
            results,
            left_alone: None,
        }
    }

    /// Whether the reference may have left a place alone, and [`Self::confirm`] has yet to say.
    pub fn is_in_doubt(&self, inputs: &Inputs, plan: &Plan) -> bool {
        let holds_poison = |buffer: usize| {
            inputs.buffers[buffer].poisoned && Poison::Second.is_in(self.of(buffer))
        };
        self.left_alone.is_none() && plan.rules.iter().any(|(buffer, _)| holds_poison(*buffer))
    }

    pub fn of(&self, buffer: usize) -> &Array {
        result(&self.results, buffer)
    }

    /// The places of a result that the reference does not write.
    pub fn left_alone(&self, buffer: usize) -> &[Place] {
        self.left_alone
            .as_ref()
            .map_or(&[], |places| &places[buffer])
    }

    /// Runs the reference with the other poison, unless it has been. That shows which places it
    /// leaves alone, and fails if it reads an output first.
    pub fn confirm(&mut self, inputs: &Inputs, plan: &Plan, compute: &mut Compute) -> Result {
        if self.left_alone.is_some() || inputs.buffers.iter().all(|buffer| !buffer.poisoned) {
            return Ok(());
        }
        let others = compute(Poison::First)?;
        let mut left_alone = vec![Vec::new(); inputs.buffers.len()];
        for &(buffer, ref rule) in &plan.rules {
            let first = (result(&others, buffer), Poison::First);
            let second = (self.of(buffer), Poison::Second);
            let unordered = rule.tolerance.unordered;
            // A reference that is not even repeatable, such as one that iterates a hash map, says
            // nothing about poison.
            if depends_on_poison(first, second, unordered)
                && !differ(
                    result(&compute(Poison::Second)?, buffer),
                    second.0,
                    unordered,
                )
            {
                return Err(reads_poison(inputs.buffers[buffer].spec.name).into());
            }
            left_alone[buffer] = kept(first, second);
            if !left_alone[buffer].is_empty() {
                self.results[buffer] = Some(blanked(second.0, &left_alone[buffer]));
            }
        }
        self.left_alone = Some(left_alone);
        Ok(())
    }
}

pub fn result(computed: &Computed, buffer: usize) -> &Array {
    computed[buffer]
        .as_ref()
        .expect("the reference gives every result")
}

fn reads_poison(name: &str) -> Failure {
    let headline =
        format!("the reference's `{name}` depends on the poison that an output starts with");
    Failure::new(Kind::Vacuous, headline).hint(
        "assign to an output before reading it, or give it initial contents with `#[init(..)]` or \
         `#[random]`",
    )
}
