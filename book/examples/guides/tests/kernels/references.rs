// ANCHOR: property
use kernel_test::prelude::*;

#[kernel_test(source = "kernels/smooth.cl", kernel = "smooth", global = n)]
fn keeps_the_sum(
    #[sizes(1..=100)] n: usize,
    #[random(len = n)] x: &[f32],
    #[result(len = n)] y: &[f32],
) {
    let before: f32 = x.iter().sum();
    let after: f32 = y.iter().sum();
    assert!((before - after).abs() < 1e-3, "{before} became {after}");
}
// ANCHOR_END: property

#[kernel_test(
    source = "kernels/smooth.cl",
    kernel = "smooth",
    global = n,
    against = launch(kernel = "smooth_serial", global = 1),
)]
fn matches_the_serial_kernel(
    #[sizes(1..=1000)] n: usize,
    #[random(len = n)] x: &[f32],
    #[result(len = n, abs = 1e-6)] y: &mut [f32],
) {
}

#[kernel_test(
    source = "kernels/smooth.cl",
    kernel = "smooth",
    global = n,
    against = devices,
)]
#[ignore = "it needs two devices besides the simulator"]
fn devices_agree(
    #[sizes(1..=100)] n: usize,
    #[random(len = n)] x: &[f32],
    #[result(len = n, abs = 1e-6)] y: &mut [f32],
) {
}

// ANCHOR: snapshot
#[kernel_test(
    source = "kernels/smooth.cl",
    kernel = "smooth",
    global = x.len(),
    args(n = x.len()),
    against = snapshot,
)]
fn spike(
    #[init([0.0, 0.0, 8.0, 0.0, 0.0])] x: &[f32],
    #[result(len = x.len(), abs = 1e-6)] y: &mut [f32],
) {
}
// ANCHOR_END: snapshot
