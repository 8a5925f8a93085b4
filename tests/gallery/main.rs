//! Real kernels with short tests, to copy from.

mod algorithms;
mod language;
mod libraries;
mod platform;

kernel_test::main!();
