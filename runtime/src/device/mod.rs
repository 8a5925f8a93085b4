//! What is known about a device, as plain data. Nothing here calls a driver, so the runner, the
//! planner and the reports can all use it.

mod capabilities;
mod features;
mod info;
mod labels;
mod select;

pub use capabilities::Capabilities;
pub use features::{has_version, implied_features};
pub use info::{
    BackendKind, DeviceInfo, DeviceKind, Position, Variables, Version, check_buffer_size,
    parse_version,
};
pub use labels::{assign_labels, driver_name};
pub use select::{Selector, term_names};
