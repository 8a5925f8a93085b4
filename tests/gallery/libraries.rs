//! Kernels that take their layouts as BLAS libraries, ggml and OpenCV do. The runner picks every
//! offset and stride, and one function for each library spells them.

use kernel_test::prelude::*;
use kernel_test::{Coordinates, Tensor};

// ANCHOR: xgemm
fn blas(name: &str, matrix: &Tensor<f32>) -> [(String, usize); 2] {
    [
        (format!("{name}_offset"), matrix.offset()),
        (format!("{name}_ld"), matrix.pitch()),
    ]
}

/// The axes of a row-major matrix and of a column-major one, from outermost to innermost.
const ORDERS: [[usize; 2]; 2] = [[0, 1], [1, 0]];

/// `m`, `n` and `k`, within one tile and across several, and then the order.
const PRODUCTS: [(usize, usize, usize, usize); 4] =
    [(2, 3, 4, 0), (2, 3, 4, 1), (5, 6, 7, 0), (5, 6, 7, 1)];

#[kernel_test(source = "kernels/libraries/xgemm.cl", global = [n, m], args(..blas("a", a), ..blas("b", b), ..blas("c", c)))]
fn xgemm(
    #[values_in(PRODUCTS)] (m, n, k, col_major): (usize, usize, usize, usize),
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
    (c.indices()).for_each(|at| c[at] = (0..k).map(|i| a[[at[0], i]] * b[[i, at[1]]]).sum());
}
// ANCHOR_END: xgemm

// ANCHOR: add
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

/// The element at these coordinates, if the tensor repeats along every axis.
fn repeated(tensor: &Tensor<f32>, mut at: Coordinates) -> f32 {
    for (index, size) in at.iter_mut().zip(tensor.shape()) {
        *index %= size;
    }
    tensor[at]
}

#[kernel_test(source = "kernels/libraries/add.cl", global = [4 * 4, 3, 2], args(..ggml([src0, src1, dst])))]
fn add(
    #[values([1, 3, 1, 6], [2, 1, 4, 1], [1, 1, 2, 3])] part: [usize; 4],
    #[random(shape = [2, 3, 4, 6])]
    #[layout(offset, stride)]
    src0: &Tensor<f32>,
    #[random(shape = part)]
    #[layout(offset, stride)]
    src1: &Tensor<f32>,
    #[result(shape = src0.shape())]
    #[layout(offset, stride)]
    dst: &mut Tensor<f32>,
) {
    (dst.indices()).for_each(|at| dst[at] = src0[at] + repeated(src1, at));
}
// ANCHOR_END: add

// ANCHOR: blur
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
// ANCHOR_END: blur
