use kernel_test::prelude::*;

#[kernel_test(source = "k.cl", global = 1, locl = 4)]
fn misspelt(#[result(len = 1)] y: &mut [f32]) {}

#[kernel_test(source = "k.cl", global = 1, global = 2)]
fn twice(#[result(len = 1)] y: &mut [f32]) {}

#[kernel_test(source = "k.cl", global = 1, local)]
fn no_value(#[result(len = 1)] y: &mut [f32]) {}

#[kernel_test(source = "k.cl", global = 1, local = [1, 1, 1, 1])]
fn four_dimensions(#[result(len = 1)] y: &mut [f32]) {}

#[kernel_test(source = "k.cl", global = 1, args(y, n = 1))]
fn mixed_args(#[result(len = 1)] y: &mut [f32]) {}

#[kernel_test(source = "k.cl", global = 1, fails(kind = "uninitialized"))]
fn unknown_kind(#[result(len = 1)] y: &mut [f32]) {}

#[kernel_test(source = "k.cl", global = 1, skip(on = "gpu"))]
fn no_reason(#[result(len = 1)] y: &mut [f32]) {}

#[kernel_test(source = "k.cl", global = 1, against = cpu)]
fn unknown_reference(#[result(len = 1)] y: &mut [f32]) {}

#[kernel_test(source = "k.cl", global = 1, abs = 1)]
fn bound_as_key(#[result(len = 1)] y: &mut [f32]) {}

#[kernel_test(source = "k.cl", global = 1, launch(global = 1))]
fn keys_beside_pipeline(#[result(len = 1)] y: &mut [f32]) {}

#[kernel_test(source = "k.cl")]
fn no_global(#[result(len = 1)] y: &mut [f32]) {}

#[kernel_test(source = "k.cl", global = 1, devices = if n > 1 { "gpu" } else { "cpu" })]
fn selected_too_late(#[sizes(1..9)] n: usize, #[result(len = 1)] y: &mut [f32]) {}

#[kernel_test(source = "k.cl", global = 1, types(T = [f32]))]
fn undeclared_type(#[result(len = 1)] y: &mut [f32]) {}

#[kernel_test(sample = n)]
fn sample_names_a_parameter(#[values(1, 2)] n: usize) {}

#[kernel_test(source = "k.cl", global = 1, fails(kind = "slower"))]
fn slower_is_no_known_failure() {}

#[kernel_test(source = "k.cl", global = 1, against = python("ref.py"))]
fn python_without_a_function(#[result(len = 1)] y: &mut [f32]) {}

#[kernel_test(source = "k.cl", grid = 1, global = 2)]
fn grid_and_global(#[result(len = 1)] y: &mut [f32]) {}

#[kernel_test(source = "k.cl", global = 1, local = 1, block = 1)]
fn local_and_block(#[result(len = 1)] y: &mut [f32]) {}

#[kernel_test(source = "k.cl", global = 1, sub_group_size = n)]
fn sub_group_too_late(#[sizes(1..9)] n: usize, #[result(len = 1)] y: &mut [f32]) {}

fn main() {}
