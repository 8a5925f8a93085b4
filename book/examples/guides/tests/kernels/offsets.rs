// ANCHOR: matrix
use kernel_test::Tensor;
use kernel_test::prelude::*;

#[kernel_test(
    source = "kernels/row_sums.cl",
    global = rows,
    args(a_offset = a.offset(), a_pitch = a.pitch(), y_step = y.stride(0)),
)]
fn row_sums(
    #[sizes(1..=50)] rows: usize,
    #[sizes(1..=50)] cols: usize,
    #[random(shape = [rows, cols], range = 0..100)]
    #[layout(offset, pitch)]
    a: &Tensor<i32>,
    #[result(len = rows)]
    #[layout(stride)]
    y: &mut Tensor<i32>,
) {
    for row in 0..rows {
        y[row] = 0;
        for col in 0..cols {
            y[row] += a[[row, col]];
        }
    }
}
// ANCHOR_END: matrix

// ANCHOR: region
fn region(name: &str, pixels: &Tensor<u16>) -> [(String, usize); 2] {
    [
        (format!("{name}_step"), pixels.byte_stride(0)),
        (format!("{name}_offset"), pixels.byte_offset()),
    ]
}

#[kernel_test(
    source = "kernels/invert.cl",
    global = [width, height],
    args(..region("src", src), ..region("dst", dst)),
)]
fn invert(
    #[sizes(1..=50)] width: usize,
    #[sizes(1..=50)] height: usize,
    #[random(shape = [height, width], any)]
    #[layout(offset, pitch)]
    src: &Tensor<u16>,
    #[result(shape = src.shape())]
    #[layout(offset, pitch)]
    dst: &mut Tensor<u16>,
) {
    for at in dst.indices() {
        dst[at] = 65535 - src[at];
    }
}
// ANCHOR_END: region
