use kernel_test::prelude::*;

#[kernel_test]
fn result_without_source(#[result(len = 1)] y: &mut [f32]) {}

#[kernel_test(global = 1)]
fn global_without_source() {}

#[kernel_test(source = "k.cl", global = 1)]
fn no_result(#[random(len = 1)] x: &[f32]) {}

#[kernel_test(source = "k.cl", global = 1)]
fn device_with_source(device: &Device, #[result(len = 1)] y: &mut [f32]) {}

#[kernel_test(source = "k.cl", global = 1, against = devices)]
fn body_with_against(#[result(len = 1)] y: &mut [f32]) { y[0] = 1.0; }

#[kernel_test(function = "exp")]
fn function_without_reference(x: f32) {}

#[kernel_test]
async fn is_async() {}

#[kernel_test]
fn no_types<T: Real>() {}

fn main() {}
