use kernel_test::prelude::*;

#[kernel_test(source = "kernels/sums.cu", grid = n.div_ceil(32), block = 32)]
fn sums(
    #[sizes(1..=4096)] n: usize,
    #[random(len = n, range = -100..100)] x: &[i32],
    #[result(len = n.div_ceil(32))] y: &mut [i32],
) {
    y.fill(0);
    for i in 0..n {
        y[i / 32] += x[i];
    }
}
