use crate::ARGUMENTS;
use kernel_test::prelude::*;

#[kernel_test(source = ARGUMENTS, kernel = "copy", global = n, assume = n % 3 == 0, assume = tile > 1, timeout = 30 + n, isolate)]
fn assumptions(
    #[values(1, 2)] tile: usize,
    #[sizes(1..=30)] n: usize,
    #[random(len = n)] x: &[f32],
    #[result(len = n)] y: &mut [f32],
) {
    assume!(n != 3);
    assert!(tile == 2 && n.is_multiple_of(3) && n > 3);
    y.copy_from_slice(x);
}

#[kernel_test(
    requires(
        fp64,
        images,
        extension = "cl_khr_byte_addressable_store",
        opencl = "1.2"
    ),
    timeout = 30.5
)]
fn requirements_hold(device: &Device) {
    assert!(device.has_extension("cl_khr_fp64"));
}

#[kernel_test(requires(opencl = "99.0"))]
fn requirements_skip(device: &Device) {
    unreachable!("{device:?} is not from the future");
}

#[kernel_test(requires(fp16))]
fn half_is_required(device: &Device) {
    assert!(device.has_extension("cl_khr_fp16"));
}

#[kernel_test(requires(spirv))]
fn spirv_is_required(device: &Device) -> Result {
    let languages = kernel_test::opencl3::device::Device::new(device.id()).il_version()?;
    assert!(languages.contains("SPIR-V"));
    Ok(())
}

#[kernel_test(source = ARGUMENTS, kernel = "ids", global = 1, local = 1 << 20)]
fn too_large_a_group_skips(#[result(len = 1)] y: &mut [i32]) {
    unreachable!("no device has such groups");
}

#[kernel_test(
    devices = "cpu,gpu",
    skip(on = "not:pocl", reason = "this pins the spelling of `skip`")
)]
fn selectors(device: &Device) {
    assert!(device.label().starts_with("pocl-") && device.is_cpu() != device.is_gpu());
}

#[kernel_test(source = Source::text("this is not C"), fails(kind = "build", message = "<source 1>:1", reason = "it is not C"))]
fn a_known_build_failure() {}

#[kernel_test(
    source = "kernels/bugs/non-atomic-counter/bad.cl",
    kernel = "count_above",
    global = 64,
    local = 64,
    fails(kind = "race", reason = "the counter is not atomic")
)]
fn a_known_race(
    #[values(64)] n: usize,
    #[init([1.0; 64])] x: &[f32],
    #[init([0])]
    #[result]
    count: &mut [i32],
) {
    count[0] = 64;
}

#[kernel_test(
    source = "kernels/bugs/non-atomic-counter/bad.cl",
    kernel = "count_above",
    global = 2,
    local = 2,
    devices = "oclgrind",
    allow(kind = "race", reason = "any count above zero will do")
)]
fn an_allowed_race(
    #[values(2)] n: usize,
    #[init([1.0; 2])] x: &[f32],
    #[init([0])]
    #[result]
    count: &[i32],
) {
    assert!(count[0] > 0);
}

#[kernel_test(fails)]
fn any_failure_is_expected() -> Result {
    "x".parse::<i32>()?;
    Ok(())
}

#[kernel_test]
#[ignore = "this pins the spelling of `#[ignore]`"]
fn ignored() {
    unreachable!();
}

#[cfg(any())]
#[kernel_test]
fn configured_out() {
    does_not_compile
}
