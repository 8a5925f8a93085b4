use kernel_test::prelude::*;

#[kernel_test(source = "shaders/twice.wgsl", global = n)]
fn twice(
    #[sizes(1..=4096)] n: usize,
    #[random(len = n)] x: &[f32],
    #[result(len = n)] y: &mut [f32],
) {
    for i in 0..n {
        y[i] = 2.0 * x[i];
    }
}
