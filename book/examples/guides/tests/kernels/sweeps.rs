use kernel_test::prelude::*;

#[kernel_test(
    source = "kernels/tile_sums.cl",
    types(T = [f32, f64]),
    global = n,
    local = tile,
)]
fn tile_sums<#[define(REAL)] T: Real>(
    #[values(8, 32)]
    #[define(TILE)]
    tile: usize,
    #[sizes(1..=1000)] n: usize,
    #[random(len = n)] x: &[T],
    #[local(len = tile)] partial: Local<T>,
    #[result(len = n.div_ceil(tile), abs = 1000.0 * T::EPSILON.to_f64())]
    sums: &mut [T],
) {
    sums.fill(T::ZERO);
    for i in 0..n {
        sums[i / tile] += x[i];
    }
}
