use kernel_test::prelude::*;

#[kernel_test]
fn result_without_source(#[result(len = 1)] y: &mut [f32]) {}

#[kernel_test(global = 1)]
fn global_without_source() {}

#[kernel_test(source = "k.cl", global = 1)]
fn no_result(#[random(len = 1)] x: &[f32]) {}

#[kernel_test(source = "k.cl", global = 1)]
fn platform_with_source(platform: &Platform, #[result(len = 1)] y: &mut [f32]) {}

#[kernel_test(source = "k.cl", global = 1, against = devices)]
fn body_with_against(#[result(len = 1)] y: &mut [f32]) { y[0] = 1.0; }

#[kernel_test(function = "exp")]
fn function_without_reference(x: f32) {}

#[kernel_test]
async fn is_async() {}

#[kernel_test]
fn no_types<T: Real>() {}

#[kernel_test(source = "k.cl", global = 1, against = snapshot)]
fn data_that_asks_the_device(device: &Device, #[result(len = device.max_group_size())] y: &mut [f32]) {}

#[kernel_test(source = "k.cl", global = 1)]
fn body_with_a_file(#[result(file = "y.npy")] y: &mut [f32]) { y[0] = 1.0; }

#[kernel_test(function = "exp")]
#[result(nmse = 1e-6)]
fn nmse_of_one_float(x: f32) -> f64 { x.into() }

fn main() {}
