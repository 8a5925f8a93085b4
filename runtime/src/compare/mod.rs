//! Deciding whether a result is right, and saying how it is wrong. Pure.

mod arrays;
mod bounds;
mod explain;
mod hints;
mod results;
#[cfg(test)]
mod tests;

pub use arrays::{Comparison, Margin, compare, zeros_would_pass};
pub use bounds::{Rule, ulp_size};
pub use explain::{
    Evidence, Grid, LIKELY_RACE, READ_FIRST, Wrong, explain, explain_unwritten, ranges, short,
    table,
};
pub use results::{
    ByFields, ByLayout, Differences, Item, MadeOf, Part, Results, With, list_at_most,
    listed_at_most,
};
