use kernel_test::Complex;
use kernel_test::prelude::*;

#[kernel_test(source = "kernels/square.cl", global = n)]
fn square(
    #[sizes(1..=1000)] n: usize,
    #[random(len = n)] z: &[Complex<f32>],
    #[result(len = n, rel = 1e-6)] w: &mut [Complex<f32>],
) {
    for i in 0..n {
        w[i] = z[i] * z[i];
    }
}
