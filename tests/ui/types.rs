use kernel_test::prelude::*;

#[kernel_test(source = "k.cl", global = 1)]
fn not_an_element(#[result(len = 1)] y: &mut [bool]) {}

#[kernel_test(source = "k.cl", global = 1)]
fn fractional_length(#[result(len = 1.5)] y: &mut [f32]) {}

fn main() {}
