// ANCHOR: own
use kernel_test::prelude::*;

#[kernel_test(source = "kernels/small_sin.cl", function = "small_sin")]
#[result(ulp = 64)]
fn small_sin(#[random(range = -0.5..=0.5)] x: f32) -> f64 {
    (x as f64).sin()
}
// ANCHOR_END: own

// ANCHOR: builtin
#[kernel_test(function = "sin")]
fn sin(x: f32) -> f64 {
    (x as f64).sin()
}
// ANCHOR_END: builtin

#[kernel_test(source = "kernels/average.cl", function = "average")]
fn average(a: u32, b: u32) -> u32 {
    ((a as u64 + b as u64) / 2) as u32
}
