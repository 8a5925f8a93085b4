//! Kernels that take their layouts as BLAS libraries, ggml and OpenCV do. The runner picks every
//! offset and stride, and one function for each library spells them.

use kernel_test::Tensor;
use kernel_test::prelude::*;

fn blas(name: &str, matrix: &Tensor<f32>) -> [(String, usize); 2] {
    [
        (format!("{name}_offset"), matrix.offset()),
        (format!("{name}_ld"), matrix.pitch()),
    ]
}

/// The axes of a row-major matrix and of a column-major one, from outermost to innermost.
const ORDERS: [[usize; 2]; 2] = [[0, 1], [1, 0]];

#[kernel_test(source = "kernels/libraries/xgemm.cl", global = [n, m], args(..blas("a", a), ..blas("b", b), ..blas("c", c)))]
fn xgemm(
    #[values(0, 1)] col_major: usize,
    #[sizes(1..=20)] m: usize,
    #[sizes(1..=20)] n: usize,
    #[sizes(1..=20)] k: usize,
    #[random(shape = [m, k])]
    #[layout(offset, pitch, order = ORDERS[col_major])]
    a: &Tensor<f32>,
    #[random(shape = [k, n])]
    #[layout(offset, pitch, order = ORDERS[col_major])]
    b: &Tensor<f32>,
    #[result(shape = [m, n], abs = 4.0 * k as f32 * f32::EPSILON)]
    #[layout(offset, pitch, order = ORDERS[col_major])]
    c: &mut Tensor<f32>,
) {
    c.fill_with(|[i, j]| (0..k).map(|l| a[[i, l]] * b[[l, j]]).sum());
}

fn ggml([src0, src1, dst]: [&Tensor<f32>; 3]) -> Vec<(String, usize)> {
    let mut args = Vec::new();
    for (suffix, tensor) in [("0", src0), ("1", src1), ("", dst)] {
        args.push((format!("offset{suffix}"), tensor.byte_offset()));
        for (i, axis) in (0..4).rev().enumerate() {
            args.push((format!("ne{suffix}{i}"), tensor.shape()[axis]));
            args.push((format!("nb{suffix}{i}"), tensor.byte_stride(axis)));
        }
    }
    args
}

#[kernel_test(source = "kernels/libraries/add.cl", global = [4 * rows, planes, 2], args(..ggml([src0, src1, dst])))]
fn add(
    #[sizes(1..=3)] planes: usize,
    #[sizes(1..=5)] rows: usize,
    #[sizes(1..=20)] columns: usize,
    #[init([2, planes, rows, columns].map(|size| rng.range(1..=size)))] part: [usize; 4],
    #[random(shape = [2, planes, rows, columns])]
    #[layout(offset, stride)]
    src0: &Tensor<f32>,
    #[random(shape = part)]
    #[layout(offset, stride)]
    src1: &Tensor<f32>,
    #[result(shape = src0.shape())]
    #[layout(offset, stride)]
    dst: &mut Tensor<f32>,
) {
    dst.fill_with(|at: [usize; 4]| src0[at] + src1[[0, 1, 2, 3].map(|axis| at[axis] % part[axis])]);
}

fn opencv(name: &str, region: &Tensor<u8>) -> [(String, usize); 2] {
    [
        (format!("{name}_step"), region.byte_stride(0)),
        (format!("{name}_offset"), region.byte_offset()),
    ]
}

#[kernel_test(source = "kernels/libraries/blur.cl", global = [cols, rows], local = [4, 4],
    args(..opencv("src", src), ..opencv("dst", dst)),
    against = python("kernels/libraries/blur.py", "blur"))]
fn blur(
    #[sizes(1..=12)] rows: usize,
    #[sizes(1..=12)] cols: usize,
    #[random(shape = [rows, cols], any)]
    #[layout(offset, pitch)]
    src: &Tensor<u8>,
    #[result(shape = [rows, cols])]
    #[layout(offset, pitch)]
    dst: &mut Tensor<u8>,
) {
}

#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Block {
    #[random(range = 0.0..4.0)]
    scale: f32,
    #[random(any)]
    nibbles: [u8; 8],
}

// ANCHOR: quantised
/// The `k`th product of one row.
fn term(w: &Tensor<Block>, x: &[f32], row: usize, k: usize) -> f32 {
    let block = w[[row, k / 16]];
    block.scale * (f32::from(block.nibbles[k % 16 / 2] >> (k % 2 * 4) & 15) - 8.0) * x[k]
}

#[kernel_test(source = "kernels/libraries/quantised.cl", global = rows, local = 16, args(_ = Null))]
fn quantised(
    #[sizes(1..=40)] rows: usize,
    #[sizes(1..=8)] blocks: usize,
    #[random(shape = [rows, blocks])] w: &Tensor<Block>,
    #[random(len = 16 * blocks)] x: &[f32],
    #[random(len = rows)] bias: Option<&[f32]>,
    #[result(shape = [rows], abs = |[row]| 1e-5 * (0..x.len()).fold(1.0, |sum, k| sum + term(w, x, row, k).abs()))]
    y: &mut Tensor<f32>,
) {
    y.fill_with(|[row]| {
        let product: f32 = (0..x.len()).map(|k| term(w, x, row, k)).sum();
        product + bias.map_or(0.0, |bias| bias[row])
    });
}
// ANCHOR_END: quantised

// ANCHOR: exposure
#[kernel_test(source = "kernels/libraries/exposure.cl", global = n, local = 64)]
fn exposure(
    id: GlobalId,
    #[sizes(1..=4096)] n: usize,
    #[random(range = 0.0..0.2)] black: f32,
    #[random(range = 0.5..4.0)] gain: f32,
    #[random(len = n)] r#in: &[Float4],
    #[result(len = n, abs = 1e-6, may_alias = r#in)] out: &mut [Float4],
) {
    out[id.x] = (gain * (r#in[id.x] - black)).clamp(0.0, 1.0);
}
// ANCHOR_END: exposure

#[kernel_test(source = "kernels/libraries/segments.cl", global = count, local = 16)]
fn segments(
    #[sizes(1..=200)] n: usize,
    #[sizes(1..=40)] count: usize,
    #[random(len = n, range = -99..99)] x: &[i32],
    #[init(python("kernels/libraries/segments.py", "starts"))] starts: &[i32],
    #[result(len = count)] y: &mut [i32],
) {
    for (y, edges) in y.iter_mut().zip(starts.windows(2)) {
        *y = x[edges[0] as usize..edges[1] as usize].iter().sum();
    }
}
