//! The examples of the guides, with a module for each topic.

mod accuracy;
mod complex;
mod files;
mod images;
mod inputs;
mod known_failures;
mod offsets;
mod pipelines;
mod python;
mod references;
mod report;
mod rough;
mod structs;
mod sweeps;
mod timing;
mod tuning;
mod types;

kernel_test::main!();
