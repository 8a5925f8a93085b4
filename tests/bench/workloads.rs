//! The benchmark's work as kernel-test does it, with every default check on. `bench.py` writes the kernels.

use kernel_test::prelude::*;

fn setting(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

macro_rules! many {
    ($($name:ident $k:literal)*) => {$(
        #[kernel_test(source = concat!("k", $k, ".cl"), kernel = "k", global = n, local = 64)]
        fn $name(
            #[values(1, 7, 63, 64, 65, 100, 1000, 1023, 4097, 10_000)] n: usize,
            #[random(len = n)] a: &[f32],
            #[random(len = n)] b: &[f32],
            #[result(len = n, abs = 1e-5)] y: &mut [f32],
        ) {
            for i in 0..n {
                y[i] = a[i] * ($k as f32 + 0.5) + b[i];
            }
        }
    )*};
}

many! {
    many_0 0 many_1 1 many_2 2 many_3 3 many_4 4 many_5 5 many_6 6 many_7 7 many_8 8 many_9 9
    many_10 10 many_11 11 many_12 12 many_13 13 many_14 14 many_15 15 many_16 16 many_17 17 many_18 18 many_19 19
}

macro_rules! barriers {
    ($($name:ident $k:literal)*) => {$(
        #[kernel_test(source = concat!("sum", $k, ".cl"), kernel = "k", global = n, local = 64)]
        fn $name(
            #[values(1, 7, 63, 64, 65, 100, 1000, 1023, 4097, 10_000)] n: usize,
            #[random(len = n)] a: &[f32],
            #[result(len = n.div_ceil(64), abs = 1e-3)] y: &mut [f32],
        ) {
            for (sum, group) in y.iter_mut().zip(a.chunks(64)) {
                *sum = group.iter().sum::<f32>() * ($k as f32 + 0.5);
            }
        }
    )*};
}

barriers! {
    barriers_0 0 barriers_1 1 barriers_2 2 barriers_3 3 barriers_4 4
    barriers_5 5 barriers_6 6 barriers_7 7 barriers_8 8 barriers_9 9
}

#[kernel_test(source = "k1.cl", kernel = "k", global = n, local = 64)]
fn large(
    #[values_in(0..setting("TESTS", 1))] copy: usize,
    #[init(setting("ELEMENTS", 1 << 24))] n: usize,
    #[random(len = n)] a: &[f32],
    #[random(len = n)] b: &[f32],
    #[result(len = n, abs = 1e-5)] y: &mut [f32],
) {
    for i in 0..n {
        y[i] = a[i] * 1.5 + b[i];
    }
}

/// Its data is fixed, so that each simulator makes the same one launch.
#[kernel_test(source = "gemm.cl", global = [n, n], local = [8, 8])]
fn gemm(
    #[values(96)] n: usize,
    #[init(vec![0.5; n * n])] a: &[f32],
    #[init(vec![2.0; n * n])] b: &[f32],
    #[result(len = n * n)] c: &mut [f32],
) {
    c.fill(n as f32 * a[0] * b[0]);
}

kernel_test::main!();
