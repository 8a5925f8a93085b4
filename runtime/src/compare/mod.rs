//! Deciding whether a result is right, and saying how it is wrong. Nothing here touches a device.

mod arrays;
mod bounds;
mod clues;
mod comparison;
mod differences;
mod evidence;
mod explain;
mod maps;
mod matching;
mod overall;
mod results;
#[cfg(test)]
mod tests;
mod unordered;

pub use arrays::{Comparer, compare, compare_flushed, zeros_would_pass};
pub use bounds::{Bounds, Closeness, Rule, ulp_size};
pub use comparison::{Comparison, Margin, Overall, Place};
pub use differences::{Differences, Part, With, set_listed_by_assertions};
pub use evidence::Evidence;
pub use explain::{explain, explain_unwritten};
pub use results::{ByFields, ByLayout, Item, MadeOf, Results};
