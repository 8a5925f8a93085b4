use crate::ARGUMENTS;
use kernel_test::prelude::*;

macro_rules! slightly_off {
    ($($name:ident: $($key:ident = $bound:expr),*;)*) => {$(
        #[kernel_test(source = ARGUMENTS, kernel = "copy", global = n)]
        fn $name(#[values(20)] n: usize, #[random(len = n, range = 1.0..2.0)] x: &[f32], #[result(len = n, $($key = $bound),*)] y: &mut [f32]) {
            for i in 0..n {
                y[i] = x[i].next_up();
            }
        }
    )*};
}

slightly_off! {
    abs: abs = 2e-7f32;
    rel: rel = 2e-7;
    abs_and_rel: abs = 7e-8, rel = 7e-8;
    rel_to_max: rel_to_max = 2e-7;
    ulp: ulp = 1;
    with: with = |got, expected| got.next_up() == *expected;
    any_bound_passes: abs = 0.0, ulp = 1.5;
}

#[kernel_test(source = ARGUMENTS, kernel = "copy", global = n)]
fn unordered(
    #[sizes(1..=50)] n: usize,
    #[random(len = n, any)] x: &[f32],
    #[result(len = n, unordered)] y: &mut [f32],
) {
    y.copy_from_slice(x);
    y.reverse();
}

#[kernel_test(source = ARGUMENTS, kernel = "add", global = 8)]
fn wider_in_place(
    #[random] a: f32,
    #[random(len = 8)] x: &[f32],
    #[random(len = 8)]
    #[result(stored_as = f32, ulp = 0.5)]
    y: &mut [f64],
    id: GlobalId,
) {
    y[id.x] = f64::from(x[id.x]) + f64::from(a);
}

/// One in 256 of these bytes equals the poison, and half are left alone.
#[kernel_test(source = ARGUMENTS, global = 256)]
fn every_other(#[result(len = 512, partial)] y: &mut [u8], id: GlobalId) {
    y[2 * id.x] = id.x as u8;
}

#[kernel_test(source = ARGUMENTS, kernel = "copy", global = n)]
fn asserted(
    #[sizes(1..=9)] n: usize,
    #[init((0..n).map(|i| i as f32))] x: &[f32],
    #[result(len = n)] y: &[f32],
) -> Result<(), String> {
    y.is_sorted()
        .then_some(())
        .ok_or(format!("{y:?} is not sorted"))
}

#[derive(Clone, Copy, Element, Results)]
#[repr(C)]
struct Stats {
    #[result(abs = 1e-3)]
    mean: f32,
    #[result]
    bins: [i32; 3],
    debug: i32,
}

const STATS: Stats = Stats {
    mean: 1.0 / 3.0,
    bins: [0, 1, 2],
    debug: 99,
};

#[kernel_test(source = ARGUMENTS, global = 1)]
fn stats(#[result(len = 1)] out: &mut [Stats]) {
    out[0] = STATS;
}

#[kernel_test(source = ARGUMENTS, kernel = "copy", global = n, against = launch(kernel = "copy_backwards", global = 1, args(from = x)))]
fn against_a_kernel(
    #[sizes(1..=99)] n: usize,
    #[random(len = n)] x: &[f32],
    #[result(len = n)] y: &mut [f32],
) {
}

#[kernel_test(source = ARGUMENTS, kernel = "add", global = n, against = snapshot)]
fn against_a_snapshot(
    #[sizes(1..=5)] n: usize,
    #[values(0.5)] a: f32,
    #[random(len = n)] x: &[f32],
    #[result(len = n, abs = 1e-6)] y: &mut [f32],
) {
}

#[kernel_test(source = "kernels/fast_exp.cl", function = "fast_exp")]
#[result(ulp = 64)]
fn fast_exp(#[random(range = -80.0..80.0)] x: f32) -> f64 {
    f64::from(x).exp()
}

#[kernel_test(function = "pown")]
#[result(spec = "pow", stored_as = f32)]
fn operands_of_two_types(
    #[random(range = 0.5..2.0)] x: f32,
    #[random(range = -20..=20)] n: i32,
) -> f64 {
    f64::from(x).powi(n)
}

#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Pair(f32, u8);

#[derive(Results)]
struct Report {
    #[result]
    stats: Vec<Option<Stats>>,
    #[result(rel = 0.1)]
    pairs: [Pair; 1],
    #[result(unordered)]
    names: Vec<String>,
    #[result(with = |got: &u32, expected: &u32| got % 2 == expected % 2)]
    parity: u32,
    #[allow(dead_code)]
    seconds: f64,
}

fn report(mean: f32, names: [&str; 2], parity: u32) -> Report {
    let stats = vec![None, Some(Stats { mean, ..STATS })];
    Report {
        stats,
        pairs: [Pair(mean, 1)],
        names: names.map(String::from).to_vec(),
        parity,
        seconds: f64::from(parity),
    }
}

#[kernel_test]
fn results_compare_only_marked_fields() {
    assert_results_eq!(report(1.0, ["a", "b"], 1), report(1.0005, ["b", "a"], 3));
    assert_results_eq!(vec![Pair(1.0, 2)], [Pair(1.05, 2)], abs = 0.1);
    assert_results_eq!(&[f32::NAN, 0.0][..], vec![f32::NAN, -0.0]);
    assert_results_eq!([3u64, 1], [1, 3], unordered);
    assert_results_eq!(
        vec![vec![1.0f32]],
        [[1.5]],
        with = |got, expected| got < expected
    );
}

#[kernel_test]
#[should_panic(expected = "result.stats[1].mean")]
fn results_name_the_path() {
    assert_results_eq!(report(1.0, ["a", "b"], 1), report(1.01, ["a", "b"], 1));
}

#[kernel_test]
#[should_panic = "length 2"]
fn results_of_other_lengths_differ() {
    assert_results_eq!([1], [1, 2]);
}
