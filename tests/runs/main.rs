//! Whole runs of real test binaries on real drivers. `./x test` provides the drivers.
//!
//! Tests that need Oclgrind or rusticl say so in their names, and those whose names begin with
//! `slow_` run only under `./x test --all`. `UPDATE_EXPECT=1` rewrites the expected outputs, and
//! `TRYBUILD=overwrite` the expected compile errors.

#![cfg(unix)]

mod book;
mod cargo;
mod cases;
mod catches;
mod coverage;
mod cuda;
mod failures;
mod flags;
mod foreign;
mod gallery;
mod guides;
mod ignored;
mod layouts;
mod libraries;
mod mutants;
mod pages;
mod reports;
mod scaffold;
mod simulator;
mod sources;
mod stored;
mod support;
mod survival;
mod timing;
mod tutorial;
mod verdicts;
mod wgsl;
mod wording;

#[test]
fn misuse_is_a_compile_error() {
    trybuild::TestCases::new().compile_fail("ui/*.rs");
}
