use kernel_test::Tensor;
use kernel_test::prelude::*;

#[kernel_test(
    source = "kernels/softmax.cl",
    global = x.shape()[0],
    args(cols = x.shape()[1]),
)]
fn softmax(
    #[file("data/scores.npy")] x: &Tensor<f32>,
    #[result(file = "data/shares.npy", abs = 1e-6)] y: &mut [f32],
) {
}
