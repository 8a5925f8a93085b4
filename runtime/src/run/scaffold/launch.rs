//! The global and local sizes that a kernel seems to be written for.

use super::kernel::DraftKernel;
use super::shapes::{DraftExtent, DraftShape, Size};
use crate::signature::AddressSpace;

/// A work-group that any device takes, for one, two and three dimensions.
const USUAL_GROUPS: [[usize; 3]; 3] = [[64, 1, 1], [8, 8, 1], [4, 4, 4]];

pub struct DraftLaunch {
    pub global: Vec<DraftExtent>,

    /// The size of a work-group, which is also the length of local buffers.
    pub group: [usize; 3],
    /// Whether the test gives that size. Otherwise the kernel does, or the driver.
    pub has_local: bool,
}

/// How the work is shared out.
#[derive(Clone, Copy, PartialEq)]
enum Split {
    ItemPerElement,
    ItemPerRow,
    GroupPerRow,
}

impl DraftLaunch {
    /// `shape` is that of the result.
    pub fn guess(kernel: &DraftKernel, shape: &DraftShape) -> Self {
        let body = &kernel.body;
        let required = kernel.signature.required_group;
        let mut dimensions = body.dimensions();
        if let Some(last) = required.and_then(|group| group.iter().rposition(|&size| size > 1)) {
            dimensions = dimensions.max(last + 1);
        }
        let goes_by_groups = body.mentions("get_group_id") && !body.mentions("get_global_id");
        let split = match (shape.rank(), dimensions) {
            (rank, _) if goes_by_groups && dimensions < rank => Split::GroupPerRow,
            (4, 3) => Split::ItemPerRow,
            _ => Split::ItemPerElement,
        };
        let mut global = match split {
            Split::ItemPerElement => fold(&shape.axes, dimensions),
            _ => fold(&shape.axes[1..], dimensions),
        };
        let mut group = required.unwrap_or(USUAL_GROUPS[dimensions - 1]);
        if split == Split::GroupPerRow {
            group = required.unwrap_or(USUAL_GROUPS[0]);
            for (extent, size) in global.iter_mut().zip(group) {
                extent.factor *= size;
            }
        }

        // `local` rounds the launch up, which only a kernel that knows its sizes can survive.
        let mut sizes = global.iter().flat_map(|extent| &extent.sizes);
        let knows_sizes = sizes.all(|size| matches!(size, Size::Param(_)));
        let mut params = kernel.signature.params.iter();
        let needs_groups = body.mentions("get_local_id")
            || goes_by_groups
            || params.any(|param| param.address_space() == AddressSpace::Local);
        Self {
            global,
            group,
            has_local: required.is_none() && (knows_sizes || needs_groups),
        }
    }
}

/// One extent for each dimension. The last takes all the axes that remain.
fn fold(axes: &[DraftExtent], dimensions: usize) -> Vec<DraftExtent> {
    let mut global = axes.to_vec();
    if axes.len() > dimensions {
        global.truncate(dimensions - 1);
        global.push(DraftExtent::product(&axes[dimensions - 1..]));
    }
    global.resize(dimensions, DraftExtent::constant(1));
    global
}
