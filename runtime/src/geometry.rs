//! The sizes of a launch: as a test gives them, and as they are run.

use crate::data::Extents;
use crate::failure::{Result, bail};

/// The sizes of a launch as the test gives them, before any check.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Geometry {
    pub global: Option<Vec<i128>>,
    pub local: Option<Vec<i128>>,
    pub offset: Option<Vec<i128>>,
    /// Whether `global` stays as it is, instead of being rounded up to a multiple of `local`.
    pub exact_global: bool,
    /// Whether `global` counts groups, as CUDA's grid does. An axis that it or `local` lacks is
    /// then 1.
    pub counts_groups: bool,
    /// The bytes of CUDA's dynamic shared memory.
    pub shared: i128,
}

/// The work-items of one launch, checked and ready to run. Unlike CUDA's grid, it never counts
/// groups.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Grid {
    /// The global size before rounding.
    pub requested: Extents,
    /// The global size that the driver is given.
    pub global: Extents,
    /// The local size, unless the driver is left to choose it.
    pub local: Option<Extents>,
    /// The first global id on each axis.
    pub offset: [usize; 3],
    /// The bytes of dynamic shared memory.
    pub shared: usize,
}

impl Geometry {
    /// The same launch with `global` in work-items.
    fn in_work_items(&self) -> Result<Self> {
        let (Some(grid), Some(block)) = (&self.global, &self.local) else {
            bail!("a launch by `grid` needs `block` too");
        };
        let axes = 0..grid.len().max(block.len());
        let size = |sizes: &[i128], axis: usize| sizes.get(axis).copied().unwrap_or(1);
        Ok(Self {
            global: Some(
                axes.clone()
                    .map(|axis| size(grid, axis).saturating_mul(size(block, axis)))
                    .collect(),
            ),
            local: Some(axes.map(|axis| size(block, axis)).collect()),
            counts_groups: false,
            ..self.clone()
        })
    }

    /// The global size before rounding, and the offset.
    pub fn requested(&self) -> Result<(Extents, [usize; 3])> {
        if self.counts_groups {
            return self.in_work_items()?.requested();
        }
        let Some(global) = &self.global else {
            bail!("the launch has no global size; give one with `.global(n)`");
        };
        let global = Extents::new("global", global)?;
        let mut offset = [0; 3];
        if let Some(given) = &self.offset {
            offset[..global.rank]
                .copy_from_slice(of_same_rank(global, "offset", given)?.as_slice());
        }
        Ok((global, offset))
    }

    /// Checks the sizes, and rounds `global` up. `required_group` is the work-group size that the
    /// kernel itself fixes, which is the default for `local`.
    pub fn grid(&self, required_group: Option<[usize; 3]>) -> Result<Grid> {
        if self.counts_groups {
            return self.in_work_items()?.grid(required_group);
        }
        let Ok(shared) = usize::try_from(self.shared) else {
            bail!("`shared` is {}, which is no number of bytes", self.shared);
        };
        let (requested, offset) = self.requested()?;
        let local = match &self.local {
            Some(given) => Some(of_same_rank(requested, "local", given)?),
            None => required_group.map(|sizes| Extents { sizes, ..requested }),
        };
        let mut global = requested;
        if let Some(local) = local {
            if local.count() == 0 {
                bail!("`local` is {local}; a work-group has at least one work-item");
            }
            if !self.exact_global {
                global = rounded_up(requested, local)?;
            }
        }
        Ok(Grid {
            requested,
            global,
            local,
            offset,
            shared,
        })
    }
}

fn of_same_rank(global: Extents, key: &str, dims: &[i128]) -> Result<Extents> {
    let other = Extents::new(key, dims)?;
    if other.rank != global.rank {
        bail!(
            "`{key}` is {other} and `global` is {global}; give both the same number of dimensions"
        );
    }
    Ok(other)
}

fn rounded_up(global: Extents, local: Extents) -> Result<Extents> {
    let mut rounded = [0; 3];
    for (axis, size) in rounded.iter_mut().enumerate().take(global.rank) {
        *size = (global.sizes[axis] as u128).next_multiple_of(local.sizes[axis] as u128) as i128;
    }
    Extents::new("global", &rounded[..global.rank])
}
