//! Comparing two arrays whose elements may come in any order.

use crate::data::{Array, Flushing, Number, Scalar};
use crate::generate::mix;
use std::collections::HashMap;

/// The indices of the elements of `got` that match none of `expected`, and the other way round.
pub fn unmatched(got: &Array, expected: &Array, flushing: Flushing) -> (Vec<usize>, Vec<usize>) {
    if have_same_elements(got, expected) {
        return Default::default();
    }
    let key = |array: &Array, index: usize| {
        let mut key = 1;
        for (stored, leaf) in got.layout.leaves.iter().zip(&array.layout.leaves) {
            if stored.compared {
                key = mix(key) ^ canonical(array.number(index, leaf), stored.scalar, flushing);
            }
        }
        key
    };
    let mut wanted: HashMap<u64, usize> = HashMap::with_capacity(expected.len());
    for index in 0..expected.len() {
        *wanted.entry(key(expected, index)).or_default() += 1;
    }
    let mut take = |key: u64| match wanted.get_mut(&key) {
        Some(count @ 1..) => {
            *count -= 1;
            true
        }
        _ => false,
    };
    let mut unexpected = Vec::new();
    for index in 0..got.len() {
        if !take(key(got, index)) {
            unexpected.push(index);
        }
    }
    let mut missing = Vec::new();
    for index in (0..expected.len()).rev() {
        if missing.len() == unexpected.len() {
            break;
        }
        if take(key(expected, index)) {
            missing.push(index);
        }
    }
    missing.reverse();
    (unexpected, missing)
}

/// Whether two arrays hold the same bytes in some order of their elements. This is how nearly every
/// passing case ends, so it takes one quick loop. It errs once in 2^64 times.
fn have_same_elements(got: &Array, expected: &Array) -> bool {
    std::ptr::eq(got.layout, expected.layout) && digest(got) == digest(expected)
}

/// The sum of a hash of each element.
fn digest(array: &Array) -> u64 {
    macro_rules! sum_over {
        ($word:ty) => {{
            let words = array.as_slice::<$word>();
            let per_element = array.layout.size / size_of::<$word>();
            let mut sum = 0u64;
            let mut i = 0;
            while i < words.len() {
                let end = i + per_element;
                let mut hash = 1;
                while i < end {
                    hash = mix(hash ^ words[i] as u64);
                    i += 1;
                }
                sum = sum.wrapping_add(hash);
            }
            sum
        }};
    }
    match array.layout.size % size_of::<u32>() {
        0 => sum_over!(u32),
        _ => sum_over!(u8),
    }
}

/// Bits that are equal for exactly the values that an exact comparison takes for equal.
pub fn canonical(number: Number, stored: Scalar, flushing: Flushing) -> u64 {
    let value = match number {
        Number::Int(value) => return value as u64,
        Number::Float(value) => value,
    };
    if value.is_nan() {
        return u64::MAX;
    }
    if flushing.may_flush(stored, value) {
        return 0;
    }
    // Adding zero turns a negative zero into a positive one.
    (stored.round(value) + 0.0).to_bits()
}
