//! The gallery's CUDA kernels.

use kernel_test::Tensor;
use kernel_test::prelude::*;

// ANCHOR: reduce
#[kernel_test(source = "kernels/cuda/reduce.cu", kernel = format!("reduce<int, {threads}>"), grid = 3, block = threads)]
fn reduce(
    #[values(32, 256)] threads: usize,
    #[sizes(0..=5000)] n: usize,
    #[random(len = n, range = -1000..1000)] x: &[i32],
    #[init([0])]
    #[result]
    total: &mut [i32],
) {
    total[0] = x.iter().sum();
}
// ANCHOR_END: reduce

#[kernel_test(source = "kernels/cuda/gemm.cu", grid = [n.div_ceil(tile), m.div_ceil(tile)], block = [tile, tile])]
fn gemm(
    #[values(8, 16)]
    #[define(TILE)]
    tile: usize,
    #[sizes(1..=70)] m: usize,
    #[sizes(1..=70)] n: usize,
    #[sizes(0..=70)] k: usize,
    #[random(shape = [m, k])] a: &Tensor<f32>,
    #[random(shape = [k, n])] b: &Tensor<f32>,
    #[result(shape = [m, n], abs = 1e-4)] c: &mut Tensor<f32>,
) {
    c.fill_with(|[i, j]| (0..k).map(|l| a[[i, l]] * b[[l, j]]).sum());
}

#[kernel_test(source = "kernels/cuda/softmax.cu", grid = rows, block = 32, shared = 4 * columns)]
fn softmax(
    #[sizes(1..=8)] rows: usize,
    #[sizes(1..=300)] columns: usize,
    #[random(len = rows * columns, range = -100.0..100.0)] x: &[Half],
    #[result(len = rows * columns, stored_as = Half, ulp = 1)] y: &mut [f64],
) {
    for (x, y) in x.chunks(columns).zip(y.chunks_mut(columns)) {
        let sum: f64 = x.iter().map(|x| x.to_f64().exp()).sum();
        for i in 0..columns {
            y[i] = x[i].to_f64().exp() / sum;
        }
    }
}

#[kernel_test(source = "kernels/cuda/tensor_cores.cu", kernel = "product<__nv_bfloat16>", grid = [n / 16, m / 16], block = 32)]
fn tensor_cores(
    #[sizes(16..=64, step = 16)] m: usize,
    #[sizes(16..=64, step = 16)] n: usize,
    #[sizes(16..=64, step = 16)] k: usize,
    #[random(shape = [m, k])] a: &Tensor<Bf16>,
    #[random(shape = [k, n])] b: &Tensor<Bf16>,
    #[result(shape = [m, n], abs = 1e-4)] c: &mut Tensor<f32>,
) {
    c.fill_with(|[i, j]| {
        (0..k)
            .map(|l| a[[i, l]].to_f32() * b[[l, j]].to_f32())
            .sum()
    });
}
