//! What is known about a device, as plain data. Nothing here calls a driver, so the runner, the
//! planner and the reports can all use it.

mod capabilities;
mod info;
mod labels;
mod select;

pub use capabilities::Capabilities;
pub use info::{DeviceInfo, DeviceKind, Position, Variables, check_buffer_size};
pub use labels::{assign_labels, driver_name};
pub use select::{Selector, term_names};
