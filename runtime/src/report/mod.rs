//! Finished tests as text and files. It knows nothing of back ends or of workers.

pub mod coverage;
mod escape;
mod folder;
mod junit;
mod lock;
mod page;
mod results;
mod summary;
mod times;

pub use escape::printable;
pub use folder::{Contribution, read_tests, write};
pub use junit::document as junit;
pub use results::{DeviceEntry, MetFailure, MutantEntry, Status, TestEntry};
pub use summary::{device_table, not_simulated, notes};
pub use times::time_tables;
