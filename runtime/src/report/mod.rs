//! Finished tests as text and files. It knows nothing of OpenCL or of workers.

pub mod coverage;
mod folder;

mod junit;

mod results;
mod summary;
mod times;

pub use folder::{Contribution, read_tests, write};
pub use junit::document as junit;
pub use results::{DeviceEntry, MetFailure, MutantEntry, Status, TestEntry, printable};
pub use summary::{device_table, not_simulated, notes};
pub use times::time_tables;
