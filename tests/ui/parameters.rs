use kernel_test::prelude::*;

#[kernel_test(source = "k.cl", global = 1)]
fn no_value(n: usize, #[result(len = 1)] y: &mut [f32]) {}

#[kernel_test(source = "k.cl", global = 1)]
fn misspelt(#[valuse(1)] n: usize, #[result(len = 1)] y: &mut [f32]) {}

#[kernel_test(source = "k.cl", global = 1)]
fn two_values(#[values(1)] #[init(2)] n: usize, #[result(len = 1)] y: &mut [f32]) {}

#[kernel_test(source = "k.cl", global = 1)]
fn unchecked_output(#[random(len = 1)] x: &mut [f32], #[result(len = 1)] y: &mut [f32]) {}

#[kernel_test(source = "k.cl", global = 1)]
fn integers_without_range(#[random(len = 1)] x: &[i32], #[result(len = 1)] y: &mut [f32]) {}

#[kernel_test(source = "k.cl", global = 1)]
fn no_length(#[result] y: &mut [f32]) {}

#[kernel_test(source = "k.cl", global = 1)]
fn two_lengths(#[random(len = 1)] #[result(len = 1)] y: &mut [f32]) {}

#[kernel_test(source = "k.cl", global = 1)]
fn scalar_result(#[result] y: &mut f32) {}

#[kernel_test(source = "k.cl", global = 1)]
fn contradiction(#[result(len = 1, bits, abs = 0.1)] y: &mut [f32]) {}

#[kernel_test(source = "k.cl", global = 1)]
fn bound_on_assertion(#[result(len = 1, abs = 0.1)] y: &[f32]) {}

#[kernel_test(source = "k.cl", global = 1)]
fn values_from_parameter(#[values(1)] a: i32, #[values(a)] b: i32, #[result(len = 1)] y: &mut [f32]) {}

#[kernel_test(source = "k.cl", global = 1)]
fn image_without_shape(#[result(len = 4)] y: &mut Image2d<f32>) {}

#[kernel_test(source = "k.cl", global = 1)]
fn several_sizes(#[sizes(1, 2)] n: usize, #[result(len = 1)] y: &mut [f32]) {}

#[kernel_test]
fn some_rows_are_named(#[values(one = 1, 2)] n: usize) {}

#[kernel_test]
fn two_rows_share_a_name(#[values(one = 1, one = 2)] n: usize) {}

#[kernel_test]
fn file_in_a_scalar(#[file("x.npy")] x: f32) {}

fn main() {}
