//! The limits that the book states.

/// The tests that one function may list, for each choice of types and each device.
pub const TESTS_PER_FUNCTION: usize = 100_000;
/// The size of a program's source.
pub const SOURCE_BYTES: usize = 64 << 20;
/// The size of one buffer, where no device sets a lower limit, and of the data of one file.
pub const BUFFER_BYTES: u64 = 16 << 30;
/// What is kept of a test's output: half from its start and half from its end.
pub const CAPTURED_BYTES: usize = 64 << 10;
/// What `--nocapture` passes on from one test.
pub const STREAMED_BYTES: usize = 4 << 20;
/// The oldest programs leave the cache once it is larger.
pub const CACHE_BYTES: u64 = 256 << 20;
/// Wrong elements that a failure lists, unless `--max-mismatches` says otherwise.
pub const LISTED_MISMATCHES: usize = 10;
