//! Every public spelling, in tests that pass. A release must keep this compiling and green.

#![deny(warnings, clippy::pedantic)]
#![forbid(unsafe_code)]
#![allow(
    clippy::cast_possible_truncation,
    clippy::cast_possible_wrap,
    clippy::cast_precision_loss,
    clippy::float_cmp
)]

mod arguments;
mod comparing;
mod host_api;
mod programs;
mod selection;
mod theories;

const ARGUMENTS: &str = "kernels/interface/arguments.cl";

kernel_test::main!();
