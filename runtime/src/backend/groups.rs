//! How a launch divides into work-groups.

use crate::data::Extents;
use crate::geometry::Grid;

/// The size of a group along each axis. Where the driver chooses it, a group of one stands in.
pub fn group_size(grid: &Grid) -> [usize; 3] {
    grid.local.map_or([1; 3], |local| local.sizes)
}

/// The number of groups of this size along each axis. One that is too large for a driver to be
/// told becomes `u32::MAX`, which the driver refuses.
#[cfg(any(feature = "cuda", feature = "wgsl"))]
pub fn group_counts(grid: &Grid, size: [usize; 3]) -> [u32; 3] {
    [0, 1, 2]
        .map(|axis| u32::try_from(grid.global.sizes[axis].div_ceil(size[axis])).unwrap_or(u32::MAX))
}

/// Whether the last group along some axis has fewer work-items than the others.
pub fn has_partial_group(grid: &Grid) -> bool {
    let size = group_size(grid);
    (0..3).any(|axis| !grid.global.sizes[axis].is_multiple_of(size[axis]))
}

/// The local size that we choose for a launch that gives none. Groups of one would hide races and
/// divergence.
pub fn revealing_group(global: Extents) -> Extents {
    let most = [64, 16, 8][global.rank - 1];
    let mut local = global;
    for size in &mut local.sizes {
        *size = (1..=most)
            .rfind(|&divisor| size.is_multiple_of(divisor))
            .unwrap_or(1);
    }
    local
}
