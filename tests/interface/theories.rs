//! Tests on the host alone, over data points that they share.

use kernel_test::prelude::*;

const POINTS: [i32; 3] = [-3, 0, 8];

fn words() -> impl Iterator<Item = String> {
    ["one", "two words", "one"].into_iter().map(String::from)
}

/// Neither `Clone` nor `Debug`.
#[derive(Default)]
struct Stack(Vec<i32>);

#[kernel_test]
fn negation_is_its_own_inverse(#[values_in(POINTS)] a: i32) {
    assert_eq!(a.wrapping_neg().wrapping_neg(), a);
}

#[kernel_test]
fn each_gets_a_fresh_fixture(
    #[values_in(&POINTS)] a: i32,
    #[values_in(POINTS.iter())] b: i32,
    #[init(Stack::default())] mut stack: Stack,
) {
    stack.0.extend([a, b]);
    assert_eq!(stack.0, [a, b]);
}

#[kernel_test(assume = a <= b && b <= c)]
fn order_is_transitive(
    #[values_in(POINTS)] a: i32,
    #[values_in(POINTS)] b: i32,
    #[values_in(-3..=-2)] c: i32,
) {
    assert!(a <= c);
}

#[kernel_test]
fn fixtures_of_any_type(
    #[values_in(words())] word: String,
    #[values(i32::abs, i32::signum)] function: fn(i32) -> i32,
    #[init(Stack(vec![word.len() as i32]))] stack: &mut Stack,
    #[init(Stack::default())] shared: &Stack,
    #[init(words())] list: &[String],
    #[init(0..3)] counts: &mut [usize],
    #[values(&[1, 2], &[])] slice: &[u8],
) {
    counts[0] = list.len() + shared.0.len();
    assert_eq!(counts, [3, 1, 2]);
    assert_eq!(stack.0.pop().map(function).map(i32::signum), Some(1));
    assert!(list.contains(&word) && slice.len() != 1);
    drop(word);
}

#[kernel_test]
fn sizes_and_data_without_a_device(
    #[sizes(1..100)] n: i32,
    #[sizes(0..=n)] k: i32,
    #[random(len = n, range = 0..=k)] x: &mut [u8],
) {
    x.sort_unstable();
    assert!(k <= n && n < 100 && i32::from(x[x.len() - 1]) <= k);
}

#[kernel_test]
fn a_generator_is_in_scope(
    #[init({ let mut order = [1, 2, 3]; rng.shuffle(&mut order); order })] order: [i32; 3],
    #[init(rng.chance(1.0))] sure: bool,
) {
    assert_results_eq!(order, [1, 2, 3], unordered);
    assert!(sure && Rng::new(1).next_u32() != Rng::new(2).next_u32());
}
