//! The tests whose times `noise.py` compares. With `TWICE` set, each makes its launch twice.

use kernel_test::prelude::*;

/// A launch of no work-items is left out.
fn again(n: usize) -> usize {
    if std::env::var_os("TWICE").is_some() {
        n
    } else {
        0
    }
}

/// A GPU needs more work than a CPU to take as long.
fn scale(device: &Device) -> usize {
    if device.is_gpu() { 64 } else { 1 }
}

#[kernel_test(
    source = "timed.cl",
    launch(kernel = "churn", global = n, local = 64),
    launch(kernel = "churn", global = again(n), local = 64),
)]
fn churn(
    device: &Device,
    #[values(short = 10, long = 400)] steps: u32,
    #[init(4096 * scale(device))] n: usize,
    #[init(0..n as u32)] x: &[u32],
    #[result(len = n)] y: &mut [u32],
    #[scratch(len = n)] waste: &mut [u32],
) {
    y.copy_from_slice(x);
}

#[kernel_test(
    source = "timed.cl",
    launch(kernel = "copy", global = n, local = 64),
    launch(kernel = "copy", global = again(n), local = 64),
)]
fn copy(
    device: &Device,
    #[init((1 << 18) * scale(device))] n: usize,
    #[init(vec![7; n])] x: &[u32],
    #[result(len = n)] y: &mut [u32],
) {
    y.copy_from_slice(x);
}

kernel_test::main!();
