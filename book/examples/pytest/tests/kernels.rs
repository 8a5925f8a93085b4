use kernel_test::prelude::*;

#[kernel_test(
    source = "kernels/threshold.cl",
    global = n,
    local = 64,
    against = python("tests/threshold.py", "threshold"),
)]
fn threshold(
    #[sizes(1..=4096)] n: usize,
    #[values(1, 128)] level: u8,
    #[random(len = n, any)] pixels: &[u8],
    #[result(len = n)] marks: &mut [u8],
) {
}

kernel_test::main!();
