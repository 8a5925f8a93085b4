//! What is known about a device, as plain data. Nothing here calls a driver, so the runner, the
//! planner and the reports can all use it.

mod info;
mod select;

pub use info::{DeviceInfo, DeviceKind, assign_labels, short_name};
pub use select::{Selector, term_names};
