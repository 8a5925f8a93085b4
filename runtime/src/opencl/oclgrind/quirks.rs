//! Where Oclgrind needs other treatment than a driver.

use crate::data::Extents;

/// The local size for a launch that gives none. Left to itself, Oclgrind runs groups of one, which
/// hides races and divergence.
pub fn default_group(global: Extents) -> Extents {
    let most = [64, 16, 8][global.rank - 1];
    let mut local = global;
    for size in &mut local.sizes {
        *size = (1..=most)
            .rfind(|&divisor| size.is_multiple_of(divisor))
            .unwrap_or(1);
    }
    local
}
