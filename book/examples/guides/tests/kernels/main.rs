//! The examples of the guides, with a module for each page.

mod accuracy;
mod files;
mod images;
mod inputs;
mod known_failures;
mod offsets;
mod pipelines;
mod python;
mod references;
mod rough;
mod structs;
mod sweeps;
mod types;

kernel_test::main!();
