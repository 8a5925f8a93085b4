//! Proving that an output depends on the poison that it started with.
//!
//! A correct kernel may give another result in each launch, as when it appends with atomics. So two
//! runs that differ prove nothing until many more have shown the same.

use super::poison::{blanked, kept};
use super::run::{Conditions, Run};
use crate::compare::{Rule, compare};
use crate::data::Flushing;
use crate::failure::{Detail, Failure, Hint, Kind, Result};
use crate::text::counted;

/// After this many runs, an output that varies by chance is taken for dependent once in several
/// million.
const RUNS: u32 = 24;

/// The failure, if the output at this position, in which the two runs differ, depends on their
/// poisons. That is so if one poison always gives the same result, and the other never gives that.
pub fn check(
    run: &mut dyn FnMut(Conditions) -> Result<Run>,
    first: &Run,
    second: &Run,
    output: usize,
    listed: usize,
) -> Result<Option<Failure>> {
    let sides = [first, second];
    let mut is_steady = [true; 2];
    for turn in 0..RUNS {
        // The sides take turns without a period, which a pool of buffers or threads might share.
        let side = turn.count_ones() as usize % 2;
        let again = run(sides[side].conditions)?;
        if again
            .change_with_poison(sides[1 - side], Some(output))
            .is_none()
        {
            return Ok(None);
        }
        is_steady[side] &= !again.differs_from(sides[side], Some(output));
        if is_steady == [false; 2] {
            return Ok(None);
        }
    }
    Ok(Some(explain(first, second, output, listed)))
}

fn explain(first: &Run, second: &Run, output: usize, listed: usize) -> Failure {
    let name = first.outputs[output]
        .as_ref()
        .map_or("", |output| &output.name);
    let (ours, theirs) = (first.values(output), second.values(output));
    let unwritten = kept(
        (ours, first.conditions.poison),
        (theirs, second.conditions.poison),
    );
    let ours = blanked(ours, &unwritten);
    let theirs = blanked(theirs, &unwritten);
    let mut changed = Vec::new();
    if ours.len() == theirs.len() {
        changed = compare(&ours, &theirs, &Rule::default(), Flushing::NONE).wrong;
    }
    let mut rows = Vec::new();
    for place in changed.iter().take(listed) {
        let index = place.index;
        rows.push([
            ours.shape.locate(index).to_string(),
            ours.show(index),
            theirs.show(index),
        ]);
    }
    let headline = format!(
        "`{name}` changes with what an output held, in {} of {}, because that was read before it \
         was written",
        changed.len(),
        counted(ours.len(), "element")
    );
    Failure::new(Kind::Unwritten, headline)
        .detail(Detail::table(
            ["index", "after one poison", "after another"],
            rows,
            changed.len(),
        ))
        .hint(Hint::ReadFirst)
}
