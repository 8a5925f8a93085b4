use crate::ARGUMENTS;
use kernel_test::prelude::*;

const IMAGES: &str = "kernels/interface/images.cl";

#[kernel_test(source = ARGUMENTS, kernel = "add", global = n, types(T = [i8, u8, i16, u16, i32, u32, i64, u64]))]
fn integers<#[define(T)] T: Integer>(
    #[values(33)] n: u8,
    #[values(7)] a: T,
    #[random(len = n, range = 0..100)] x: &[T],
    #[result(len = n)] y: &mut [T],
    id: GlobalId,
) {
    y[id.x] = x[id.x].wrapping_add(a);
}

#[kernel_test(source = ARGUMENTS, kernel = "add", global = 3, types(T = [f32, f64]))]
fn floats<#[define] T>(
    #[init(0.5)] a: T,
    #[init([1.0, 2.0, -0.25])] x: &[T],
    #[result(len = 3)] y: &mut [T],
    id: GlobalId,
) where
    T: Real,
{
    y[id.x] = x[id.x] + a * T::ONE;
}

#[kernel_test(source = ARGUMENTS, global = n, local = 16)]
fn copy(
    #[sizes(0..=64, step = 2)] n: i32,
    #[random(len = n, finite)] x: &[f32],
    #[result(len = n, bits)] y: &mut [f32],
) {
    assert_eq!(n % 2, 0);
    y.copy_from_slice(x);
}

#[kernel_test(source = ARGUMENTS, global = 5)]
fn typedefs(
    #[random(len = 20)] x: &[f32],
    #[random(range = 0..4)] lane: usize,
    #[result(len = 5)] y: &mut [f32],
    id: GlobalId,
) {
    y[id.x] = x[4 * id.x + lane];
}

#[kernel_test(source = ARGUMENTS, global = 9)]
fn vectors(
    #[random(len = 9, range = -9..=9)] x: &[Int3],
    #[init([1, 2, 3].into())] by: Int3,
    #[result(len = 9)] y: &mut [Int3],
    id: GlobalId,
) {
    let lanes: [i32; 3] = x[id.x].into();
    y[id.x] = Int3::from(lanes) * by;
}

#[kernel_test(source = ARGUMENTS, global = 40)]
fn halves(
    #[random(len = 40, range = 0.001..100.0)] x: &[Half],
    #[result(len = 40)] y: &mut [Half],
    id: GlobalId,
) {
    y[id.x] = Half::from_f32(2.0 * x[id.x].to_f32());
}

#[derive(Clone, Copy, Element)]
#[repr(C, packed)]
struct Tagged {
    tag: u8,
    value: i32,
}

#[kernel_test(source = ARGUMENTS, global = 7)]
fn packed(#[random(len = 7, any)] x: &[Tagged], #[result(len = 7)] y: &mut [Tagged], id: GlobalId) {
    y[id.x] = Tagged {
        value: !x[id.x].value,
        ..x[id.x]
    };
}

#[kernel_test(source = ARGUMENTS, global = 8, args(offset = 4))]
fn bytes(#[init([1, 2, 3])] x: &[u32], #[result(len = 2)] y: &mut [u32]) {
    y.copy_from_slice(&x[1..]);
}

#[kernel_test(source = ARGUMENTS, kernel = "copy", global = 4, args(x, y, 4))]
fn unchecked(
    #[unchecked]
    #[init(1..=4)]
    x: &[u32],
    #[unchecked]
    #[result(len = 4)]
    y: &mut [u32],
) {
    y.copy_from_slice(x);
}

#[kernel_test(source = ARGUMENTS, global = rows, args(x = matrix, stride = 2 * cols, bias = Null, scale = 2))]
fn optional(
    #[values((1, 1), (3, 5))] (rows, cols): (usize, usize),
    #[init((0..2 * rows * cols).map(|_| rng.range(-1.0..1.0)))] matrix: &[f32],
    #[init(String::from("only the test has this"))] fixture: String,
    #[result(len = rows)] y: &mut [f32],
    id: GlobalId,
) {
    assert!(fixture.into_bytes().starts_with(b"only"));
    y[id.x] = 2.0 * matrix[id.x * 2 * cols];
}

#[kernel_test(source = ARGUMENTS, global = 6, local = 3, offset = 10, exact_global)]
fn ids(#[result(len = 6)] y: &mut [i32], id: GlobalId) {
    y[id.x - 10] = id.x as i32;
}

#[kernel_test(source = ARGUMENTS, global = 13)]
fn required(#[result(len = 16)] y: &mut [i32]) {
    y.fill(8);
}

#[kernel_test(source = ARGUMENTS, global = y.len())]
fn normalize_all(
    #[values(4.0)] length: f32,
    #[init(vec![2.0; 3])]
    #[result]
    y: &mut [f32],
) {
    y.fill(2.0 / length);
}

#[kernel_test(source = ARGUMENTS, kernel = "copy", global = 0, args(n = 0))]
fn empty(#[init([])] x: &[f32], #[result(len = 0)] y: &mut [f32]) {
    y.copy_from_slice(x);
}

#[kernel_test(source = IMAGES, global = x.width())]
fn from_line(#[random(len = 10)] x: &Image1dBuffer<Float4>, #[result(len = 10)] y: &mut [Float4]) {
    y.copy_from_slice(x);
}

#[kernel_test(source = IMAGES, global = [4, 3, 2])]
fn from_volume(
    #[random(shape = [2, 3, 4], any)] x: &Image3d<Uchar4>,
    #[result(shape = [2, 3, 4])] y: &mut [u32],
    id: GlobalId,
) {
    y[(id.z * x.height() + id.y) * x.width() + id.x] = x[[id.z, id.y, id.x]][3].into();
}

#[kernel_test(source = IMAGES, global = [5, 2])]
fn invert(
    #[normalized]
    #[random(shape = [2, 5], any)]
    x: &Image2d<Uchar4>,
    #[normalized]
    #[result(shape = [2, 5])]
    y: &mut Image2d<Uchar4>,
) {
    for i in 0..x.len() {
        y[i] = Uchar4::from(255) - x[i];
    }
}

#[kernel_test(source = IMAGES, global = 1)]
fn sample(
    #[init([0.0, 1.0, 2.0, 5.0].map(Float4::from), shape = [2, 2])] x: &Image2d<Float4>,
    #[init(Sampler::linear(Addressing::Repeat).normalized())] how: Sampler,
    #[result(len = 1, abs = 0.02)] y: &mut [Float4],
) {
    y[0] = 2.0.into();
}
