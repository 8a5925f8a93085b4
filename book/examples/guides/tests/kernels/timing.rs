use kernel_test::prelude::*;

#[kernel_test(
    source = "kernels/transpose.cl",
    global = [n.div_ceil(tile), n.div_ceil(tile)],
    against = launch(kernel = "naive", global = [n, n]),
)]
fn transpose(
    #[values(2, 8, 32)]
    #[define(TILE)]
    tile: usize,
    #[sizes(1..=1024)] n: usize,
    #[random(shape = [n, n])] x: &[f32],
    #[result(shape = [n, n])] y: &mut [f32],
) {
}
