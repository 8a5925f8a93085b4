//! Measuring a function's error against a wider reference, through a generated kernel.

mod measure;
mod meter;
mod spec;

pub use measure::measure;
