use kernel_test::prelude::*;

#[kernel_test(source = "kernels/sum.cl", kernel = "sum", global = 1)]
fn exact(
    #[sizes(1..=1000)] n: usize,
    #[random(len = n)] x: &[f32],
    #[result(len = 1)] total: &mut [f32],
) {
    total[0] = x.iter().sum();
}

#[kernel_test(source = "kernels/sum.cl", kernel = "sum", global = 1)]
fn bounded(
    #[sizes(1..=1000)] n: usize,
    #[random(len = n)] x: &[f32],
    #[result(len = 1, abs = 1e-6 * n as f64)] total: &mut [f32],
) {
    total[0] = x.iter().sum();
}
