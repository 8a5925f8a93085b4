use kernel_test::prelude::*;

#[kernel_test(source = "kernels/threshold.cl", global = n, local = 64)]
fn threshold(
    #[sizes(1..=4096)] n: usize,
    #[values(1, 128)] level: u8,
    #[random(len = n, any)] pixels: &[u8],
    #[result(len = n)] marks: &mut [u8],
) {
    for i in 0..n {
        marks[i] = u8::from(pixels[i] >= level);
    }
}

kernel_test::main!();
