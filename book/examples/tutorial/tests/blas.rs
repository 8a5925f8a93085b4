use kernel_test::prelude::*;

#[kernel_test(source = "kernels/saxpy.cl", global = n, local = 64)]
fn saxpy(
    #[sizes(1..=4096)] n: usize,
    #[values(0.0, 2.5)] a: f32,
    #[random(len = n)] x: &[f32],
    #[random(len = n)]
    #[result(abs = 1e-6)]
    y: &mut [f32],
) {
    for i in 0..n {
        y[i] += a * x[i];
    }
}

kernel_test::main!();
