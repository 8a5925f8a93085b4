//! The binaries of the back ends that run a compiler themselves. Each holds the compiler's output
//! and the kernels' signatures, after a header that names the back end and the format's version.

use serde::Serialize;
use serde::de::DeserializeOwned;

pub fn encode(header: &[u8], contents: &impl Serialize) -> Vec<u8> {
    postcard::to_extend(contents, header.to_vec()).expect("it is plain data")
}

/// The contents of a binary, unless it has another header or is damaged.
pub fn decode<T: DeserializeOwned>(header: &[u8], binary: &[u8]) -> Option<T> {
    postcard::from_bytes(binary.strip_prefix(header)?).ok()
}
