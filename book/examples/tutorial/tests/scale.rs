use kernel_test::prelude::*;

#[kernel_test(source = "kernels/scale.cl", global = n.div_ceil(4), local = 64)]
fn scale(
    #[sizes(4..=4096)] n: usize,
    #[random(len = n)] x: &[f32],
    #[result(len = n)] y: &mut [f32],
) {
    for i in 0..n {
        y[i] = 3.0 * x[i];
    }
}
