use kernel_test::prelude::*;

#[kernel_test(
    source = "kernels/softmax.cl",
    global = rows,
    against = python("python/reference.py", "softmax"),
)]
fn softmax(
    #[sizes(1..=20)] rows: usize,
    #[sizes(1..=100)] cols: usize,
    #[random(shape = [rows, cols], range = -100.0..100.0)] x: &[f32],
    #[result(shape = [rows, cols], abs = 1e-5)] y: &mut [f32],
) {
}
