use kernel_test::prelude::*;

#[kernel_test(source = "kernels/fill.cl", global = n.div_ceil(work), local = group)]
fn fill(
    #[values(small = (1, 16), large = (8, 128))] (work, group): (usize, usize),
    #[sizes(1..=5000)] n: usize,
    #[result(len = n)] y: &mut [i32],
) {
    y.fill(7);
}

// ANCHOR: sample
#[kernel_test(
    source = "kernels/fill.cl",
    kernel = "fill",
    global = n.div_ceil(work),
    local = group,
    assume = work * group <= 1024,
    sample = 20,
)]
fn sampled(
    #[values_in(1..=16)] work: usize,
    #[values(8, 16, 32, 64, 128, 256)] group: usize,
    #[sizes(1..=5000)] n: usize,
    #[result(len = n)] y: &mut [i32],
) {
    y.fill(7);
}
// ANCHOR_END: sample

#[kernel_test(
    source = "kernels/fill.cl",
    kernel = "fill",
    global = n,
    local = device.max_group_size().min(512),
    args(work = 1),
)]
fn widest(
    device: &Device,
    #[sizes(1..=5000)] n: usize,
    #[result(len = n)] y: &mut [i32],
) {
    y.fill(7);
}
