//! Finished tests as text and files. It knows nothing of OpenCL or of workers.

mod folder;
mod html;
mod junit;
mod printable;
mod results;
mod summary;

pub use folder::{Contribution, write};
pub use printable::printable;
pub use results::{DeviceEntry, MetFailure, MutantEntry, Status, TestEntry};
pub use summary::summary;
