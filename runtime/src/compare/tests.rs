use super::*;
use crate::data::{Array, Element, Flushing, Half, Layout, Scalar, Shape, Tolerance};
use crate::geometry::Geometry;
use proptest::num::f32 as floats;
use proptest::prelude::*;

const EXACT: Tolerance = Tolerance {
    abs: None,
    rel: None,
    rel_to_max: None,
    ulp: None,
    nmse: None,
    outliers: None,
    bits: false,
    unordered: false,
};

fn compared<G: Element, E: Element>(got: &[G], expected: &[E], tolerance: Tolerance) -> Comparison {
    compare(
        &Array::from_slice(got),
        &Array::from_slice(expected),
        &Rule {
            tolerance,
            judge: None,
            varying: Vec::new(),
        },
        Flushing::NONE,
    )
}

fn wrong<G: Element, E: Element>(got: &[G], expected: &[E], tolerance: Tolerance) -> Vec<usize> {
    compared(got, expected, tolerance)
        .wrong
        .into_iter()
        .map(|place| place.index)
        .collect()
}

fn agree<G: Element, E: Element>(got: G, expected: E, tolerance: Tolerance) -> bool {
    wrong(&[got], &[expected], tolerance).is_empty()
}

/// NaN, infinities, signed zeros and subnormals are all common here.
fn any_float() -> impl Strategy<Value = f32> {
    floats::ANY | floats::SIGNALING_NAN
}

fn any_bounds() -> impl Strategy<Value = Tolerance> {
    let bound = || {
        prop::option::of(prop_oneof![
            Just(0.0),
            Just(f64::INFINITY),
            0.0..2.0,
            0.0..1e-6
        ])
    };
    (bound(), bound(), bound(), bound()).prop_map(|(abs, rel, rel_to_max, ulp)| Tolerance {
        abs,
        rel,
        rel_to_max,
        ulp,
        ..EXACT
    })
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn exact_is_equality_with_nan_equal_to_nan(a in any_float(), b in any_float()) {
        prop_assert_eq!(agree(a, b, EXACT), a == b || (a.is_nan() && b.is_nan()));
        prop_assert_eq!(agree(a, b, Tolerance { bits: true, ..EXACT }), a.to_bits() == b.to_bits());
    }

    #[test]
    fn every_value_agrees_with_itself(a in any_float(), bounds in any_bounds()) {
        prop_assert!(agree(a, a, bounds) && agree(a, f64::from(a), bounds));
    }

    #[test]
    fn no_bound_joins_a_finite_value_to_one_that_is_not(a in floats::NORMAL | floats::ZERO, bounds in any_bounds()) {
        for other in [f32::NAN, f32::INFINITY, f32::NEG_INFINITY] {
            prop_assert!(!agree(a, other, bounds) && !agree(other, a, bounds));
        }
        prop_assert!(!agree(f32::INFINITY, f32::NEG_INFINITY, bounds));
    }

    #[test]
    fn the_quick_loop_finds_what_the_general_one_does(
        pairs in prop::collection::vec((any_float(), -3..4i32, -1.0..1.0f32), 1..40),
        bounds in any_bounds(),
    ) {
        let expected: Vec<f32> = pairs.iter().map(|pair| pair.0).collect();
        let nudged = |&(value, steps, by): &(f32, i32, f32)| if steps == 3 { value + by } else { f32::from_bits(value.to_bits().wrapping_add_signed(steps)) };
        let got: Vec<f32> = pairs.iter().map(nudged).collect();
        let wrapped = |values: &[f32]| values.iter().map(|&value| [value]).collect::<Vec<_>>();
        let (quick, general) = (compared(&got, &expected, bounds), compared(&wrapped(&got), &wrapped(&expected), bounds));
        prop_assert_eq!(quick.wrong, general.wrong);
        let share = |worst: Margin| worst.error / worst.allowed;
        prop_assert_eq!(quick.worst.map(share), general.worst.map(share));
    }

    #[test]
    fn abs_and_rel_add(expected in -1e3..1e3f64, abs in 0.0..1.0, rel in 0.0..1e-3) {
        let (bounds, allowed) = (Tolerance { abs: Some(abs), rel: Some(rel), ..EXACT }, abs + rel * expected.abs());
        prop_assert!(agree(expected + allowed * 0.99, expected, bounds) && !agree(expected - allowed * 1.01, expected, bounds));
    }

    #[test]
    fn a_neighbour_is_one_ulp_away(value in floats::POSITIVE | floats::NEGATIVE | floats::NORMAL | floats::SUBNORMAL | floats::ZERO) {
        let ulps = |ulp| Tolerance { ulp: Some(ulp), ..EXACT };
        for neighbour in [value.next_up(), value.next_down()].into_iter().filter(|neighbour| neighbour.is_finite()) {
            prop_assert!(agree(neighbour, value, ulps(1.0)) && !agree(neighbour, value, ulps(0.9)));
        }
    }

    #[test]
    fn large_integers_are_compared_exactly(value in 1u64 << 53..u64::MAX - 2) {
        let one = Tolerance { abs: Some(1.0), ..EXACT };
        prop_assert!(!agree(value + 1, value, EXACT) && agree(value + 1, value, one) && !agree(value + 2, value, one));
        prop_assert!(!agree(value as i64, (value ^ 1) as i64, EXACT));
    }

    #[test]
    fn unordered_is_equality_of_multisets(values in prop::collection::vec(any_float(), 1..20), turn in 0..20usize) {
        let (mut turned, unordered) = (values.clone(), Tolerance { unordered: true, ..EXACT });
        turned.rotate_left(turn % values.len());
        prop_assert!(wrong(&turned, &values, unordered).is_empty());
        turned[0] = if turned[0] == 5.0 { 6.0 } else { 5.0 };
        prop_assert_eq!(wrong(&turned, &values, unordered).len(), 1);
    }

    #[test]
    fn a_double_rounds_to_the_nearest_half(bits in 0..0x7bffu16) {
        let (low, high) = (Half::from_bits(bits), Half::from_bits(bits + 1));
        let middle = (low.to_f64() + high.to_f64()) / 2.0;
        prop_assert_eq!([Half::from_f64(middle.next_down()), Half::from_f64(middle.next_up())], [low, high]);
    }
}

#[test]
fn a_wider_reference_gives_fractions_of_an_ulp() {
    let (got, ulps) = (1.5f32, |ulp| Tolerance {
        ulp: Some(ulp),
        ..EXACT
    });
    let expected = 1.5 + 2.4 * ulp_size(Scalar::F32, 1.5);
    assert!(agree(got, expected, ulps(2.5)) && !agree(got, expected, ulps(2.3)));
    assert!(
        agree(0.1f32, 0.1f64, EXACT)
            && agree(f32::INFINITY, 1e39f64, EXACT)
            && !agree(0u8, 256i64, EXACT)
    );
}

#[test]
fn rel_to_max_ignores_what_is_not_finite() {
    let bounds = Tolerance {
        rel_to_max: Some(0.01),
        ..EXACT
    };
    assert_eq!(
        wrong(
            &[100.0, 0.9, 1.1, f32::INFINITY],
            &[100.0, 0.0, 0.0, f32::INFINITY],
            bounds
        ),
        [2]
    );
}

#[test]
fn a_subnormal_may_be_flushed_only_where_the_device_flushes() {
    let (got, expected) = (
        Array::from_slice(&[0.0f32, 0.0]),
        Array::from_slice(&[1e-40, f32::MIN_POSITIVE]),
    );
    assert_eq!(
        [true, false].map(|single| compare(
            &got,
            &expected,
            &Rule::default(),
            Flushing {
                single,
                ..Flushing::NONE
            }
        )
        .wrong
        .len()),
        [1, 2]
    );
}

#[test]
fn bits_are_found_where_a_wider_reference_has_them() {
    let bits = Tolerance {
        bits: true,
        ..EXACT
    };
    let layout = Layout::composite("Hit", 8, 4)
        .field(".a", 0, Layout::scalar(Scalar::F32))
        .field(".id", 4, Layout::scalar(Scalar::U32).bounded(bits));
    let layout: &Layout = Box::leak(Box::new(layout));
    let hit = |id| {
        let mut array = Array::zeroed(layout, Shape::line(1));
        array.set_bits(0, &layout.leaves[1], id);
        array
    };
    let expected = hit(7).converted(layout.with_doubles());
    let wrong = |id| {
        compare(&hit(id), &expected, &Rule::default(), Flushing::NONE)
            .wrong
            .len()
    };
    assert_eq!([7, 0].map(wrong), [0, 1]);
}

#[test]
fn the_work_item_of_an_element_counts_from_the_offset() {
    let geometry = Geometry {
        global: Some(vec![8]),
        local: Some(vec![4]),
        offset: Some(vec![10]),
        ..Geometry::default()
    };
    let (got, place) = (Array::from_slice(&[0; 8]), Place { index: 5, leaf: 0 });
    let text = explain_unwritten("y", &got, &[place], geometry.grid(None).ok(), 1).render(None, "");
    assert!(
        text.contains("less the offset, index 5 is from work-item 15 (group 1, local id 1)"),
        "{text}"
    );
}
