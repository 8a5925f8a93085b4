//! Snapshot files. The book's "Stored formats" describes version 1, which a fixture pins.

use crate::execute::{RecordedCase, RecordedResult, Recording};
use crate::failure::{Failure, Result};
use crate::files::{file_name, seal, unseal, write_whole};
use crate::generate::{CaseId, Pattern};
use crate::package::package_root;
use serde::{Deserialize, Serialize};
use std::ffi::CStr;
use std::path::{Path, PathBuf};
use std::{fs, io};

const MAGIC: &str = "kernel-test snapshot ";
const VERSION: &str = "1";

#[derive(Serialize, Deserialize)]
struct CaseHeader {
    sizes: Vec<u64>,
    data: Pattern,
    round: u32,
    /// The hash of the inputs. It is in hexadecimal, since many JSON readers round large numbers.
    inputs: String,
    results: Vec<ResultHeader>,
}

#[derive(Serialize, Deserialize)]
struct ResultHeader {
    name: String,
    element: String,
    /// The length of its data.
    bytes: usize,
}

/// The file of a test's snapshot, relative to the package root. `key` is the test's name without
/// its device.
pub fn path(target: &str, key: &str) -> PathBuf {
    Path::new("snapshots")
        .join(target)
        .join(file_name(key) + ".snap")
}

fn encode(recording: &Recording) -> Vec<u8> {
    let mut headers = Vec::new();
    let mut data = Vec::new();
    for case in &recording.cases {
        let mut results = Vec::new();
        for result in &case.results {
            results.push(ResultHeader {
                name: result.name.clone(),
                element: result.element.clone(),
                bytes: result.bytes.len(),
            });
            data.extend_from_slice(&result.bytes);
        }
        headers.push(CaseHeader {
            sizes: case.id.sizes.clone(),
            data: case.id.pattern,
            round: case.id.round,
            inputs: format!("{:016x}", case.inputs),
            results,
        });
    }
    let headers = serde_json::to_string(&headers).expect("headers are plain data");
    // The NUL makes git treat the file as binary, and so leave its line ends alone.
    let mut file = format!("{MAGIC}{VERSION}\0\n{headers}\n").into_bytes();
    file.append(&mut data);
    file.extend(seal(&file));
    file
}

/// The error says what is wrong with the file.
fn decode(file: &[u8]) -> Result<Recording, String> {
    if let Some(version) = version(file)
        && version != VERSION
    {
        let version = version.escape_debug();
        return Err(format!(
            "has format version {version}, and this release reads version {VERSION}"
        ));
    }
    decode_cases(file).ok_or_else(|| "is truncated or corrupt".to_owned())
}

fn version(file: &[u8]) -> Option<&str> {
    let first_line = CStr::from_bytes_until_nul(file).ok()?;
    first_line.to_str().ok()?.strip_prefix(MAGIC)
}

fn decode_cases(file: &[u8]) -> Option<Recording> {
    let mut parts = unseal(file)?.splitn(3, |&byte| byte == b'\n');
    let headers: Vec<CaseHeader> = serde_json::from_slice(parts.nth(1)?).ok()?;
    let mut data = parts.next()?;
    let mut cases = Vec::new();
    for header in headers {
        let mut results = Vec::new();
        for result in header.results {
            results.push(RecordedResult {
                name: result.name,
                element: result.element,
                bytes: data.split_off(..result.bytes)?.to_vec(),
            });
        }
        cases.push(RecordedCase {
            id: CaseId::new(&header.sizes, header.data, header.round),
            inputs: u64::from_str_radix(&header.inputs, 16).ok()?,
            results,
        });
    }
    Some(Recording { cases })
}

pub fn load(path: &Path) -> Result<Recording, Failure> {
    let problem = match fs::read(package_root().join(path)) {
        Ok(file) => match decode(&file) {
            Ok(recording) => return Ok(recording),
            Err(problem) => problem,
        },
        Err(error) if error.kind() == io::ErrorKind::NotFound => "does not exist yet".to_owned(),
        Err(error) => format!("cannot be read: {error}"),
    };
    Err(
        Failure::setup(format!("the snapshot {} {problem}", path.display())).hint(
            "once you trust the kernel, store its results with `--bless`, and commit the file",
        ),
    )
}

pub fn store(path: &Path, recording: &Recording) -> Result<(), Failure> {
    write_whole(&package_root().join(path), &[&encode(recording)]).map_err(|error| {
        Failure::setup(format!(
            "cannot write the snapshot {}: {error}",
            path.display()
        ))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::collection::vec;
    use proptest::prelude::*;

    fn recordings() -> impl Strategy<Value = Recording> {
        let result = (".*", ".*", vec(any::<u8>(), 0..40)).prop_map(|(name, element, bytes)| {
            RecordedResult {
                name,
                element,
                bytes,
            }
        });
        let case = (
            vec(any::<u64>(), 0..3),
            0..7usize,
            any::<u32>(),
            any::<u64>(),
            vec(result, 0..3),
        )
            .prop_map(|(sizes, pattern, round, inputs, results)| RecordedCase {
                id: CaseId::new(&sizes, Pattern::CORNERS[pattern], round),
                inputs,
                results,
            });
        vec(case, 0..4).prop_map(|cases| Recording { cases })
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_snapshot_reads_back_whole(recording in recordings()) {
            prop_assert_eq!(decode(&encode(&recording)), Ok(recording));
        }

        #[test]
        fn a_cut_or_changed_snapshot_is_refused(recording in recordings(), at in any::<prop::sample::Index>(), flip in 1..=255u8) {
            let mut file = encode(&recording);
            let at = at.index(file.len());
            prop_assert!(decode(&file[..at]).is_err());
            file[at] ^= flip;
            prop_assert!(decode(&file).is_err());
        }
    }

    #[test]
    fn a_later_version_is_named() {
        assert!(
            decode(b"kernel-test snapshot 2\0\n")
                .unwrap_err()
                .contains("version 2")
        );
    }
}
