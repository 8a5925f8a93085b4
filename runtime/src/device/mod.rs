//! What is known about a device, as plain data. Nothing here calls a driver, so the runner, the
//! planner and the reports can all use it.

mod capabilities;
mod features;
mod info;
mod select;

pub use capabilities::{Allowance, Capabilities};
pub use features::{has_version, implied_features};
pub use info::{
    BackendKind, DeviceInfo, DeviceKind, LanguageKind, Position, Variables, Version,
    check_buffer_size, parse_version,
};
pub use select::{Selector, assign_labels, driver_name, term_names};
