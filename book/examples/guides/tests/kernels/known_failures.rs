use kernel_test::prelude::*;

#[kernel_test(
    source = "kernels/count.cl",
    global = 1,
    fails(
        on = "rusticl",
        kind = "mismatch",
        reason = "llvmpipe cuts long loops short"
    )
)]
fn count_odd(
    #[values(70_000)] n: usize,
    #[init(vec![1; n])] x: &[u8],
    #[result(len = 1)] count: &mut [i32],
) {
    count[0] = n as i32;
}
