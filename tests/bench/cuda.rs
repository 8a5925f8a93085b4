//! The 200 tests of `workloads.rs`, in CUDA. `bench.py` writes the kernels.

use kernel_test::prelude::*;

macro_rules! many {
    ($($name:ident $k:literal)*) => {$(
        #[kernel_test(source = concat!("k", $k, ".cu"), kernel = "k", global = n, block = 64)]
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

kernel_test::main!();
