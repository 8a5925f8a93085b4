use kernel_test::prelude::*;

#[kernel_test(source = "kernels/window.cl", global = n, local = 4)]
fn window_sum(
    #[sizes(3..=1000)] n: usize,
    #[random(len = n, range = 0..100)] x: &[i32],
    #[result(len = n)] y: &mut [i32],
) {
    for i in 0..n {
        let first = if i == 0 { 0 } else { i - 1 };
        let last = if i == n - 1 { i } else { i + 1 };
        y[i] = x[first..=last].iter().sum();
    }
}

kernel_test::main!();
