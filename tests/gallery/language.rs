//! What OpenCL C promises, with and without the optimiser.

use kernel_test::prelude::*;

const OPTIMISATION: [&str; 2] = ["", "-cl-opt-disable"];

#[kernel_test(
    source = "kernels/language/entry_points.cl", options = opt, global = n,
    fails(
        on = if opt.is_empty() { "no device" } else { "nvidia" }, kind = "build", message = "Illegal call target",
        reason = "NVIDIA can call a kernel from a kernel only by inlining it",
    ),
)]
fn four_times(
    #[values_in(OPTIMISATION)] opt: &str,
    #[sizes(0..=100)] n: usize,
    #[random(len = n, range = -99..99)]
    #[result]
    y: &mut [i32],
    id: GlobalId,
) {
    y[id.x] *= 4;
}

#[kernel_test]
fn indices(
    device: &Device,
    #[values_in(OPTIMISATION)] opt: &str,
    #[values(1, 2, 3)] dims: u32,
) -> Result {
    let kernel = device
        .program("kernels/language/indices.cl")
        .options(opt)
        .build()?
        .kernel("indices")?;
    let (kernel, [w, h, d], [x0, y0, z0]) = match dims {
        1 => (kernel.global(6).local(3).offset(10), [6, 1, 1], [10, 0, 0]),
        2 => (
            kernel.global([6, 4]).local([3, 2]).offset([10, 20]),
            [6, 4, 1],
            [10, 20, 0],
        ),
        _ => (
            kernel
                .global([6, 4, 2])
                .local([3, 2, 1])
                .offset([10, 20, 30]),
            [6, 4, 2],
            [10, 20, 30],
        ),
    };
    let (ids, rebuilt) = (
        device.output::<Uint4>(w * h * d)?,
        device.output::<Uint4>(w * h * d)?,
    );
    kernel.run((&ids, &rebuilt))?;
    let all = |last| {
        Vec::from_iter(
            (0..w * h * d).map(|i| Uint4([x0 + i % w, y0 + i / w % h, z0 + i / w / h, last])),
        )
    };
    assert_results_eq!(ids.read()?, all(dims));
    assert_results_eq!(rebuilt.read()?, all(2));
    Ok(())
}

#[kernel_test(source = "kernels/language/control.cl", options = opt, global = x.len())]
fn ifs(
    #[values_in(OPTIMISATION)] opt: &str,
    #[init(-9..9)] x: &[i32],
    #[result(len = x.len())] y: &mut [i32],
    id: GlobalId,
) {
    y[id.x] = match x[id.x] {
        ..0 => -1,
        even if even % 2 == 0 && even != 4 => even / 2,
        other => 3 * other + 1,
    };
}

#[kernel_test(source = "kernels/language/control.cl", options = opt, global = x.len())]
fn switches(
    #[values_in(OPTIMISATION)] opt: &str,
    #[init(-3..8)] x: &[i32],
    #[result(len = x.len())] y: &mut [i32],
    id: GlobalId,
) {
    y[id.x] = match x[id.x] {
        -1 => 110,
        0 => 10,
        same @ (3 | 5) => same,
        _ => 7,
    };
}

#[kernel_test(source = "kernels/language/groups.cl", options = opt, global = 64, local = 16)]
fn group_copy(
    #[values_in(OPTIMISATION)] opt: &str,
    #[random(len = 64, any)] x: &[i32],
    #[result(len = 64)] y: &mut [i32],
    #[local(len = 16)] tile: Local<i32>,
) {
    y.copy_from_slice(x);
    y.chunks_mut(16).for_each(<[i32]>::reverse);
}

#[kernel_test(
    source = "kernels/language/collectives.cl", options = ["-cl-std=CL3.0", opt], global = 64, local = 16,
    requires(extension = "__opencl_c_work_group_collective_functions"),
)]
fn group_operations(
    #[values_in(OPTIMISATION)] opt: &str,
    #[random(len = 64, range = -99..99)] x: &[i32],
    #[result(len = 64)] sums: &mut [i32],
    #[result(len = 64)] scans: &mut [i32],
    #[result(len = 64)] firsts: &mut [i32],
    id: GlobalId,
) {
    let first = id.x / 16 * 16;
    sums[id.x] = x[first..first + 16].iter().sum();
    scans[id.x] = x[first..=id.x].iter().sum();
    firsts[id.x] = x[first];
}

#[kernel_test(
    source = "kernels/language/sub_groups.cl", options = ["-cl-std=CL3.0", opt], global = 128, local = 64,
    requires(extension = "__opencl_c_subgroups"),
)]
fn sub_group_operations(
    #[values_in(OPTIMISATION)] opt: &str,
    #[random(len = 128, range = -99..99)] x: &[i32],
    #[result(len = 128)] sums: &[i32],
    #[result(len = 128)] owners: &[u32],
    id: GlobalId,
) {
    let members = (0..128).filter(|&i| owners[i] == owners[id.x]);
    assert_eq!(sums[id.x], members.map(|i| x[i]).sum::<i32>());
}

#[kernel_test(source = "kernels/language/groups.cl", options = opt, global = 48, local = 16)]
fn local_memory(
    #[values_in(OPTIMISATION)] opt: &str,
    #[random(len = 48, range = -99..99)] x: &[i32],
    #[result(len = 48)] y: &mut [i32],
    #[local(len = 16)] given: Local<i32>,
    id: GlobalId,
) {
    let ahead = |steps| x[id.x / 16 * 16 + (id.x + steps) % 16];
    y[id.x] = ahead(1) + 2 * ahead(2);
}

#[kernel_test(source = "kernels/language/groups.cl", options = opt, global = 64, local = 16)]
fn fences(
    #[values_in(OPTIMISATION)] opt: &str,
    #[random(len = 64, any)] x: &[i32],
    #[scratch(len = 64)] staging: &mut [i32],
    #[result(len = 64)] y: &mut [i32],
    id: GlobalId,
) {
    y[id.x] = x[id.x ^ 1];
}

#[kernel_test(source = "kernels/language/types.cl", options = opt, global = 100)]
fn reinterpret(
    #[values_in(OPTIMISATION)] opt: &str,
    #[random(len = 100, any)] x: &[f32],
    #[result(len = 100)] bits: &mut [u32],
    #[result(len = 100)] bytes: &mut [Uchar4],
    id: GlobalId,
) {
    bits[id.x] = x[id.x].to_bits();
    bytes[id.x] = x[id.x].to_ne_bytes().into();
}

#[kernel_test(source = "kernels/language/types.cl", options = opt, global = 1)]
fn sizes_of_types(#[values_in(OPTIMISATION)] opt: &str, #[result(len = 8)] sizes: &mut [u32]) {
    let vectors = [
        size_of::<Short3>(),
        size_of::<Float3>(),
        size_of::<Int8>(),
        size_of::<Ulong16>(),
    ]
    .map(|size| size as u32);
    sizes.copy_from_slice(&[&[1], &vectors[..], &[8, 16, 9]].concat());
}

#[kernel_test(source = "kernels/language/types.cl", options = opt, global = n, args(x = &all[256..], y = &out[128..128 + n]))]
fn views(
    #[values_in(OPTIMISATION)] opt: &str,
    #[sizes(1..=50)] n: usize,
    #[random(len = 256 + 4 * n + 1, range = -99..99)] all: &[i32],
    #[result(len = 200, partial)] out: &mut [i32],
    id: GlobalId,
) {
    let four = &all[256 + 4 * id.x..];
    out[128 + id.x] = four[0] + four[1] - four[2] * four[3];
}

#[kernel_test(source = "kernels/language/types.cl", options = opt, global = 2000)]
fn divide(
    #[values_in(OPTIMISATION)] opt: &str,
    #[random(len = 2000, range = -1e6..1e6)] a: &[f32],
    #[random(len = 2000, range = -10.0..10.0)] b: &[f32],
    #[result(len = 2000, stored_as = f32, ulp = 2.5)] quotient: &mut [f64],
    id: GlobalId,
) {
    quotient[id.x] = f64::from(a[id.x]) / f64::from(b[id.x]);
}

/// `--nocapture` shows the line.
#[kernel_test(source = "kernels/language/reports.cl", options = opt, global = 1)]
fn prints(#[values_in(OPTIMISATION)] opt: &str, #[result(len = 1)] after: &mut [i32]) {
    after[0] = 1;
}

#[kernel_test(source = "kernels/language/reports.cl", options = opt, global = n)]
fn checked_gather(
    #[values_in(OPTIMISATION)] opt: &str,
    #[sizes(1..=1000)] n: usize,
    #[init(20)] len: i32,
    #[random(len = n, range = -20..40)] indices: &[i32],
    #[random(len = len)] table: &[f32],
    #[result(len = n, partial)] out: &mut [f32],
    #[result(len = n, unordered, partial)] rejected: &mut [i32],
    #[init([0])]
    #[result]
    count: &mut [i32],
    id: GlobalId,
) {
    if (0..len).contains(&indices[id.x]) {
        out[id.x] = table[indices[id.x] as usize];
    } else {
        rejected[count[0] as usize] = id.x as i32;
        count[0] += 1;
    }
}
