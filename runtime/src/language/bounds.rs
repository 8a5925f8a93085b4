//! What the languages' tables of accuracy have in common. A row of a table holds the names of some
//! built-in functions, separated by spaces, and their bounds.

use crate::data::Tolerance;

/// The absolute error of a fast sine or cosine within its range, in OpenCL C and in WGSL.
pub const SINE_ERROR: f64 = 1.0 / (1 << 11) as f64;

/// The absolute error of a fast logarithm from 0.5 to 2, in both.
pub const LOGARITHM_ERROR: f64 = 1.0 / (1 << 21) as f64;

pub fn names<T>(table: &[(&'static str, T)]) -> Vec<&'static str> {
    table.iter().flat_map(|row| row.0.split(' ')).collect()
}

/// The bounds in the row that has this name.
pub fn find<T: Copy>(table: &[(&str, T)], name: &str) -> Option<T> {
    let has_name = |names: &str| names.split(' ').any(|known| known == name);
    Some(table.iter().find(|row| has_name(row.0))?.1)
}

pub fn ulps(ulps: f64) -> Tolerance {
    Tolerance {
        ulp: Some(ulps),
        ..Tolerance::default()
    }
}

pub fn absolute(error: f64) -> Tolerance {
    Tolerance {
        abs: Some(error),
        ..Tolerance::default()
    }
}
