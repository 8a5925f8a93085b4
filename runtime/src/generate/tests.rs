use super::*;
use crate::data::{Array, Layout};
use crate::data::{Domain, Span};
use crate::data::{Half, Number, Scalar, Shape, layout_of};
use proptest::prelude::*;
use std::collections::HashSet;

const USUAL: Effort = Effort {
    thorough: false,
    reduced: false,
};

fn space(ranges: &[(u64, u64, u64)]) -> Space {
    let ranges = ranges
        .iter()
        .map(|&(low, high, step)| SizeRange { low, high, step })
        .collect();
    Space {
        ranges,
        groups: vec![48],
        random: true,
        random_scalars: false,
    }
}

fn any_pattern() -> impl Strategy<Value = Pattern> {
    let others = [
        Pattern::Uniform,
        Pattern::Mixed,
        Pattern::NearHighest,
        Pattern::NearLowest,
        Pattern::Cluster,
        Pattern::Ordering,
        Pattern::Small,
        Pattern::Powers,
        Pattern::Halves,
    ];
    prop::sample::select([&Pattern::CORNERS[..], &others].concat())
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn floats_stay_in_their_range(low in -1e6..1e6f32, width in 0.1..1e6f32, pattern in any_pattern(), stream: u64) {
        let range = low..low + width;
        let domain = Domain::Range(Span::of(&range));
        let floats = array_of(layout_of::<f32>(), Shape::line(99), domain, &CaseId::new(&[], pattern, 0), stream).unwrap();
        prop_assert!(floats.as_slice().iter().all(|value| range.contains(value)));
        let doubles = array_of(layout_of::<f64>(), Shape::line(99), domain, &CaseId::new(&[], pattern, 0), stream).unwrap();
        prop_assert!(doubles.as_slice().iter().all(|value| (f64::from(range.start)..range.end.into()).contains(value)));
    }

    #[test]
    fn integers_stay_in_their_range(a: i64, b: i64, pattern in any_pattern(), stream: u64) {
        let range = a.min(b)..=a.max(b);
        let array = array_of(layout_of::<i64>(), Shape::line(99), Domain::Range(Span::of(&range)), &CaseId::new(&[], pattern, 0), stream).unwrap();
        prop_assert!(array.as_slice().iter().all(|value| range.contains(value)));
    }

    #[test]
    fn finite_data_is_finite_and_shrinks_by_prefix(pattern in any_pattern(), stream: u64) {
        let draw = |len| array_of(layout_of::<f32>(), Shape::line(len), Domain::Finite, &CaseId::new(&[], pattern, 0), stream).unwrap();
        prop_assert!(draw(999).as_slice::<f32>().iter().all(|value| value.is_finite()));
        prop_assert!(draw(999).bytes().starts_with(draw(7).bytes()));
    }

    #[test]
    fn sizes_keep_to_their_range_and_reach_both_ends(first in 0..99u64, count in 0..100_000u64, step in 1..9u64, seed: u64) {
        let (low, high) = (first * step, (first + count) * step);
        let cases = plan_cases(&space(&[(low, high, step)]), USUAL, seed);
        prop_assert!(cases.iter().map(|case| case.id.sizes[0]).all(|size| (low..=high).contains(&size) && size % step == 0));
        prop_assert!([low, high].iter().all(|end| cases.iter().any(|case| case.essential && case.id.sizes == [*end])));
    }
}

#[test]
fn threads_do_not_change_the_data() {
    let draw = |len| {
        array_of(
            layout_of::<f32>(),
            Shape::line(len),
            Domain::Default,
            &CaseId::new(&[], Pattern::Uniform, 0),
            1,
        )
        .unwrap()
    };
    assert!(
        draw((1 << 19) + 3)
            .bytes()
            .starts_with(draw((1 << 19) - 1).bytes())
    );
}

#[test]
fn sizes_are_awkward_and_cover_pairs() {
    let sizes: HashSet<_> = plan_cases(&space(&[(1, 4096, 1)]), USUAL, 1)
        .into_iter()
        .map(|case| case.id.sizes[0])
        .collect();
    assert!(
        [1, 2, 47, 48, 49, 97, 1023, 1024, 1025, 4093, 4096]
            .iter()
            .all(|size| sizes.contains(size))
    );
    let cases = plan_cases(&space(&[(1, 100, 1); 4]), USUAL, 1);
    for (a, b) in [(0, 1), (0, 3), (2, 3)] {
        for pair in [[1, 100], [49, 47], [47, 49], [48, 48]] {
            assert!(
                cases
                    .iter()
                    .any(|case| [case.id.sizes[a], case.id.sizes[b]] == pair),
                "{pair:?} on {a} and {b}"
            );
        }
    }
}

#[test]
fn a_range_that_cannot_be_drawn_from_is_refused() {
    let span = |start, end| {
        Domain::Range(Span {
            start: Some(Number::Int(start)),
            end: Some(Number::Int(end)),
            inclusive: false,
        })
    };
    assert!(span(0, 256).resolve(Scalar::U8).is_ok());
    assert!(span(0, 257).resolve(Scalar::U8).is_err() && span(3, 3).resolve(Scalar::F32).is_err());
}

#[test]
fn there_are_as_many_orderings_as_ways_to_rank_with_ties() {
    assert_eq!(
        [2, 3, 4].map(|len| shaped::orderings(len).len()),
        [3, 13, 75]
    );
}

#[test]
fn a_constant_and_its_neighbours_are_drawn_only_inside_the_range() {
    let case = CaseId {
        constants: vec![Constant::Whole(700)],
        ..CaseId::new(&[], Pattern::Constants, 0)
    };
    let domain = Domain::Range(Span::of(&(-700..=700)));
    let array = array_of(layout_of::<i32>(), Shape::line(50), domain, &case, 1).unwrap();
    assert_eq!(array.as_slice::<i32>()[..4], [700, 699, -700, -699]);
    assert!(
        array
            .as_slice::<i32>()
            .iter()
            .all(|value| value.abs() <= 700)
    );
}

/// A seed's data is a stored format, so the loops that make it may change and this hash may not.
#[test]
fn the_first_patterns_give_the_data_that_they_always_have() {
    let range = Domain::Range;
    let domains = [
        (layout_of::<f32>(), Domain::Default),
        (layout_of::<f32>(), Domain::Any),
        (layout_of::<f32>(), range(Span::of(&(0.0..1e-44)))),
        (layout_of::<f32>(), range(Span::of(&(0.1..=9000.3)))),
        (layout_of::<f64>(), Domain::Finite),
        (layout_of::<Half>(), range(Span::of(&(-3.0..-2.99)))),
        (layout_of::<u8>(), range(Span::of(&(3..20)))),
        (layout_of::<i64>(), Domain::Any),
    ];
    let mut bytes = Vec::new();
    for (layout, domain) in domains {
        for &(pattern, _) in &Pattern::NAMED[..=Pattern::Constants as usize] {
            for (round, len) in (0..).zip([1, 8, 15, 501]) {
                let case = CaseId {
                    constants: vec![Constant::Whole(5), Constant::Real(0.5f64.to_bits())],
                    ..CaseId::new(&[], pattern, round)
                };
                let array = array_of(layout, Shape::line(len), domain, &case, 7).unwrap();
                bytes.extend_from_slice(array.bytes());
            }
        }
    }
    assert_eq!(xxhash_rust::xxh3::xxh3_64(&bytes), 0x26bb_57d6_4c83_98fc);
}

fn array_of(
    layout: &'static Layout,
    shape: Shape,
    domain: Domain,
    case: &CaseId,
    stream: u64,
) -> Result<Array, String> {
    random_array(
        &Draw {
            layout,
            domain,
            finite_only: false,
            len: shape.count(),
        },
        shape,
        case,
        stream,
    )
}

#[test]
fn integers_stay_between_fractional_ends() {
    for (range, wanted) in [(-5.5..=-1.5, [-5, -2]), (1.5..=5.5, [2, 5])] {
        let values = Domain::Range(Span::of::<f64>(&range)).resolve(Scalar::I32);
        assert_eq!(values.unwrap().ends(Scalar::I32), wanted.map(Number::Int));
    }
}
