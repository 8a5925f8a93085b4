//! Built programs kept on disk. An entry that is missing, cut short or foreign is just a miss.

use super::Signature;
use crate::device::DeviceInfo;
use crate::files::{seal, unseal, write_whole};
use crate::limits::CACHE_BYTES;
use serde::{Deserialize, Serialize};
use std::path::Path;
use std::sync::LazyLock;
use std::{env, fs, io};
use xxhash_rust::xxh3::xxh3_128;
use xxhash_rust::xxh64::xxh64;

/// Variables with these beginnings can change what a driver compiles.
const DRIVER_VARIABLES: [&str; 13] = [
    "POCL_",
    "CL_CONFIG_",
    "IGC_",
    "NEO",
    "CUDA_",
    "NVCC_",
    "AMD_",
    "GPU_",
    "RUSTICL_",
    "CLC_",
    "LP_",
    "CPATH",
    "C_INCLUDE_PATH",
];

/// Part of every key. Raise the number when `CachedProgram` changes, so that older entries are misses.
const FORMAT: &str = concat!(env!("CARGO_PKG_VERSION"), " 2");

#[derive(Serialize, Deserialize)]
pub struct CachedProgram {
    pub key: u128,
    /// Kept because Intel's runtime reports none for a binary, and a probe costs a build.
    pub signatures: Vec<Signature>,
    pub log: String,
    #[serde(with = "serde_bytes")]
    pub binary: Vec<u8>,
}

/// Covers the program (`program_key`), the device, its driver and that driver's settings.
pub fn key(program_key: u128, device: &DeviceInfo) -> u128 {
    static SETTINGS: LazyLock<String> = LazyLock::new(|| {
        let relevant = |name: &str| {
            DRIVER_VARIABLES
                .iter()
                .any(|prefix| name.starts_with(prefix))
        };
        let mut settings: Vec<_> = env::vars_os()
            .filter(|(name, _)| relevant(&name.to_string_lossy()))
            .collect();
        settings.sort();
        format!("{settings:?}")
    });
    let library = device
        .library
        .as_ref()
        .and_then(|path| fs::metadata(path).ok())
        .map(|file| (file.len(), file.modified().ok()));
    let DeviceInfo {
        name,
        platform_name,
        platform_version,
        version,
        driver_version,
        extensions,
        ..
    } = device;
    let device = [
        name,
        platform_name,
        platform_version,
        version,
        driver_version,
        extensions,
    ]
    .map(String::as_str)
    .join("\0");
    xxh3_128(
        format!(
            "{} {program_key} {library:?} {device}\0{}",
            FORMAT, *SETTINGS
        )
        .as_bytes(),
    )
}

fn file_name(key: u128) -> String {
    format!("{key:032x}.program")
}

/// Unoptimised, XXH64 is several times quicker than XXH3, whose vector operations become calls.
fn checksum(bytes: &[u8]) -> u64 {
    xxh64(bytes, 0)
}

pub fn load(folder: &Path, key: u128) -> Option<CachedProgram> {
    let file = fs::read(folder.join(file_name(key))).ok()?;
    // PoCL crashes on a truncated binary, so the checksum comes first.
    postcard::from_bytes::<CachedProgram>(unseal(&file, checksum)?)
        .ok()
        .filter(|entry| entry.key == key)
}

pub fn store(folder: &Path, entry: &CachedProgram) -> io::Result<()> {
    let bytes = postcard::to_stdvec(entry).map_err(io::Error::other)?;
    write_whole(
        &folder.join(file_name(entry.key)),
        &[&bytes, &seal(&bytes, checksum)],
    )?;
    trim(folder, CACHE_BYTES)
}

/// Removes the oldest entries beyond `limit` bytes, and nothing that is not an entry.
fn trim(folder: &Path, limit: u64) -> io::Result<()> {
    let is_entry = |file: &fs::DirEntry| {
        file.file_name()
            .to_str()
            .is_some_and(|name| name.len() == 40 && name.ends_with(".program"))
    };
    let describe = |file: fs::DirEntry| {
        file.metadata()
            .and_then(|facts| Ok((facts.modified()?, facts.len(), file.path())))
            .ok()
    };
    let mut entries: Vec<_> = fs::read_dir(folder)?
        .flatten()
        .filter(is_entry)
        .filter_map(describe)
        .collect();
    entries.sort();
    let mut total = 0;
    for (_, len, path) in entries.into_iter().rev() {
        total += len;
        if total > limit {
            // Another process may be trimming too.
            let _ = fs::remove_file(path);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_key_covers_the_program_the_device_and_its_driver() {
        let edits: [fn(&mut DeviceInfo) -> &mut String; 6] = [
            |device| &mut device.name,
            |device| &mut device.platform_name,
            |device| &mut device.platform_version,
            |device| &mut device.version,
            |device| &mut device.driver_version,
            |device| &mut device.extensions,
        ];
        let library = env::current_exe().unwrap().to_str().map(str::to_owned);
        let mut keys = vec![
            key(1, &DeviceInfo::default()),
            key(2, &DeviceInfo::default()),
            key(
                1,
                &DeviceInfo {
                    library,
                    ..DeviceInfo::default()
                },
            ),
        ];
        for edit in edits {
            let mut device = DeviceInfo::default();
            edit(&mut device).push('x');
            keys.push(key(1, &device));
        }
        assert_eq!(
            keys.iter().collect::<std::collections::HashSet<_>>().len(),
            9
        );
    }

    #[test]
    fn the_folder_is_bounded_and_other_files_are_spared() {
        let folder = env::temp_dir().join(format!("kernel-test-{}", crate::files::unique()));
        for key in 0..5 {
            store(
                &folder,
                &CachedProgram {
                    key,
                    signatures: Vec::new(),
                    log: String::new(),
                    binary: vec![0; 1000],
                },
            )
            .unwrap();
        }
        fs::write(folder.join("notes.program"), [0; 9000]).unwrap();
        trim(&folder, 2500).unwrap();
        assert_eq!(
            (0..5).filter(|&key| load(&folder, key).is_some()).count(),
            2
        );
        assert!(folder.join("notes.program").exists());
        fs::remove_dir_all(folder).unwrap();
    }
}
