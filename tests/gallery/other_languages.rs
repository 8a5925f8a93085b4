//! The gallery's kernels in CUDA and WGSL. They are a target of their own, because they need nvcc and an adapter.

mod cuda;
mod wgsl;

kernel_test::main!();
