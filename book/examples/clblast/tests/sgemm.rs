use kernel_test::opencl3::types::{cl_command_queue, cl_event, cl_mem};
use kernel_test::prelude::*;
use std::ffi::c_int;

#[link(name = "clblast")]
unsafe extern "C" {
    fn CLBlastSgemm(
        layout: c_int,
        a_transpose: c_int,
        b_transpose: c_int,
        m: usize,
        n: usize,
        k: usize,
        alpha: f32,
        a: cl_mem,
        a_offset: usize,
        lda: usize,
        b: cl_mem,
        b_offset: usize,
        ldb: usize,
        beta: f32,
        c: cl_mem,
        c_offset: usize,
        ldc: usize,
        queue: *mut cl_command_queue,
        event: *mut cl_event,
    ) -> c_int;
}

const ROW_MAJOR: c_int = 101;
const NO_TRANSPOSE: c_int = 111;

// ANCHOR: call
/// Has CLBlast compute C = A B, where A is m by k and B is k by n.
fn sgemm(
    device: &Device,
    [m, n, k]: [usize; 3],
    (a, lda): (&Buffer<f32>, usize),
    (b, ldb): (&Buffer<f32>, usize),
    (c, ldc): (&Buffer<f32>, usize),
) {
    let (a, b, c) = (a.handle(), b.handle(), c.handle());
    let mut queue = device.queue().get();
    let no_event = std::ptr::null_mut();
    // SAFETY: the declaration matches clblast_c.h, and the handles are live.
    #[rustfmt::skip]
    let status = unsafe {
        CLBlastSgemm(
            ROW_MAJOR, NO_TRANSPOSE, NO_TRANSPOSE, m, n, k,
            1.0, a, 0, lda, b, 0, ldb, 0.0, c, 0, ldc,
            &mut queue, no_event,
        )
    };
    assert_eq!(status, 0, "CLBlast refused the call");
}
// ANCHOR_END: call

// ANCHOR: test
/// The reference. The rows of `a` start `lda` elements apart.
fn product([m, n, k]: [usize; 3], a: &[f32], lda: usize, b: &[f32]) -> Vec<f32> {
    let mut c = vec![0.0; m * n];
    for row in 0..m {
        for column in 0..n {
            for i in 0..k {
                c[row * n + column] += a[row * lda + i] * b[i * n + column];
            }
        }
    }
    c
}

#[kernel_test]
fn multiplies(
    device: &Device,
    #[values((1, 1, 1), (7, 5, 3), (33, 17, 9))] (m, n, k): (usize, usize, usize),
    #[random(len = m * k)] a: &[f32],
    #[random(len = k * n)] b: &[f32],
) -> Result {
    let (a_buffer, b_buffer) = (device.input(a)?, device.input(b)?);
    let c = device.output(m * n)?;
    sgemm(device, [m, n, k], (&a_buffer, k), (&b_buffer, n), (&c, n));
    assert_results_eq!(c.read()?, product([m, n, k], a, k, b), abs = 1e-5);
    Ok(())
}
// ANCHOR_END: test

#[kernel_test]
#[ignore = "it fails on purpose"]
fn forgets_the_padding(
    device: &Device,
    #[random(len = 2 * 4)] a: &[f32],
    #[random(len = 3 * 2)] b: &[f32],
) -> Result {
    let (a_buffer, b_buffer) = (device.input(a)?, device.input(b)?);
    let c = device.output(2 * 2)?;
    // Each row of A is padded from 3 elements to 4, so this 3 should be 4.
    sgemm(device, [2, 2, 3], (&a_buffer, 3), (&b_buffer, 2), (&c, 2));
    assert_results_eq!(c.read()?, product([2, 2, 3], a, 4, b), abs = 1e-5);
    Ok(())
}

#[kernel_test]
#[ignore = "it fails on purpose"]
fn steps_backwards(device: &Device) -> Result {
    let (a, b) = (device.input(&[1.0, 2.0])?, device.input(&[3.0, 4.0])?);
    let c = device.output(2 * 2)?;
    // This is what C makes of -2 when it is passed as a size_t.
    let ldc = 2_usize.wrapping_neg();
    sgemm(device, [2, 2, 1], (&a, 1), (&b, 2), (&c, ldc));
    assert_results_eq!(c.read()?, [3.0, 4.0, 6.0, 8.0]);
    Ok(())
}

#[kernel_test]
#[ignore = "it fails on purpose"]
fn steps_too_far(device: &Device) -> Result {
    let (a, b) = (device.input(&[1.0, 2.0])?, device.input(&[3.0, 4.0])?);
    let c = device.output(2 * 2)?;
    // The rows of C are 2 elements apart, not 3. CLBlast notices this itself.
    sgemm(device, [2, 2, 1], (&a, 1), (&b, 2), (&c, 3));
    assert_results_eq!(c.read()?, [3.0, 4.0, 6.0, 8.0]);
    Ok(())
}
