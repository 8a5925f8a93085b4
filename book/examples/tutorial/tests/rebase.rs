use kernel_test::prelude::*;

#[kernel_test(source = "kernels/rebase.cl", global = n, local = 64)]
fn rebase(
    #[sizes(64..=1024, step = 64)] n: usize,
    #[random(len = n, range = -100..100)] x: &[i32],
    #[result(len = n)] y: &mut [i32],
) {
    for i in 0..n {
        y[i] = x[i] - x[i / 64 * 64];
    }
}
