//! Built programs kept on disk. An entry that is missing, cut short or foreign is just a miss.

use crate::device::DeviceInfo;
use crate::files::{seal, unseal, write_whole};
use crate::limits::CACHE_BYTES;
use crate::signature::Signature;
use crate::source::BuildLog;
use serde::{Deserialize, Serialize};
use std::path::Path;
use std::sync::LazyLock;
use std::{env, fs, io};
use xxhash_rust::xxh3::xxh3_128;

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

/// This is part of every key. Raise the number when `CachedProgram` or the way that a compiler is
/// called changes, so that older entries are misses.
const FORMAT: &str = concat!(env!("CARGO_PKG_VERSION"), " 12");

#[derive(Serialize, Deserialize)]
pub struct CachedProgram {
    /// The key again, so that a file that was renamed is a miss.
    pub key: u128,
    /// The signatures are kept because Intel's runtime reports none for a binary, and a probe costs
    /// a build.
    pub signatures: Vec<Signature>,
    pub log: BuildLog,
    #[serde(with = "serde_bytes")]
    pub binary: Vec<u8>,
}

/// The key covers the program, its options, the device, its driver and that driver's settings.
pub fn key(program: &str, options: &str, device: &DeviceInfo) -> u128 {
    // A driver can be rebuilt without a change of its version.
    let library = device
        .library
        .as_ref()
        .and_then(|path| fs::metadata(path).ok());
    let library = library.map(|file| (file.len(), file.modified().ok()));
    let mut text = format!("{FORMAT} {library:?} {}", driver_settings());
    for part in [
        program,
        options,
        &device.name,
        &device.platform_name,
        &device.platform_version,
        &device.version,
        &device.driver_version,
        &device.extensions,
    ] {
        text.push('\0');
        text.push_str(part);
    }
    xxh3_128(text.as_bytes())
}

/// The names and values of the variables that can change what a driver compiles.
fn driver_settings() -> &'static str {
    static SETTINGS: LazyLock<String> = LazyLock::new(|| {
        let mut settings = Vec::new();
        for (name, value) in env::vars_os() {
            let name = name.to_string_lossy().into_owned();
            if DRIVER_VARIABLES
                .iter()
                .any(|prefix| name.starts_with(prefix))
            {
                settings.push((name, value));
            }
        }
        settings.sort();
        format!("{settings:?}")
    });
    &SETTINGS
}

fn file_name(key: u128) -> String {
    format!("{key:032x}.program")
}

pub fn load(folder: &Path, key: u128) -> Option<CachedProgram> {
    let file = fs::read(folder.join(file_name(key))).ok()?;
    // PoCL crashes on a truncated binary, so the checksum comes first.
    postcard::from_bytes::<CachedProgram>(unseal(&file)?)
        .ok()
        .filter(|entry| entry.key == key)
}

pub fn store(folder: &Path, entry: &CachedProgram) -> io::Result<()> {
    let bytes = postcard::to_stdvec(entry).map_err(io::Error::other)?;
    write_whole(&folder.join(file_name(entry.key)), &[&bytes, &seal(&bytes)])?;
    trim(folder, CACHE_BYTES)
}

/// Removes the oldest entries beyond `limit` bytes, and nothing that is not an entry.
fn trim(folder: &Path, limit: u64) -> io::Result<()> {
    let mut entries = Vec::new();
    for file in fs::read_dir(folder)?.flatten() {
        let name = file.file_name();
        let is_entry =
            name.len() == file_name(0).len() && name.as_encoded_bytes().ends_with(b".program");
        if is_entry && let Ok(facts) = file.metadata() {
            entries.push((facts.modified()?, facts.len(), file.path()));
        }
    }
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
            key("a", "", &DeviceInfo::default()),
            key("b", "", &DeviceInfo::default()),
            key(
                "a",
                "",
                &DeviceInfo {
                    library,
                    ..DeviceInfo::default()
                },
            ),
        ];
        for edit in edits {
            let mut device = DeviceInfo::default();
            edit(&mut device).push('x');
            keys.push(key("a", "", &device));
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
                    log: BuildLog::default(),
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
