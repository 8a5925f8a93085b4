//! Deciding whether a result is right, and saying how it is wrong. Nothing here touches a device.

mod arrays;
mod bounds;
mod clues;
mod differences;
mod explain;
mod overall;
mod results;
#[cfg(test)]
mod tests;

pub use arrays::{
    Comparer, Comparison, Margin, Overall, Place, compare, compare_flushed, zeros_would_pass,
};
pub use bounds::{Bounds, Closeness, Rule, ulp_size};
pub use differences::{Differences, Part, With, set_listed_by_assertions};
pub use explain::{Evidence, explain, explain_unwritten};
pub use results::{ByFields, ByLayout, Item, MadeOf, Results};
