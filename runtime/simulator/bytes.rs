//! Storage that knows which of its bits are undefined, and the buffers that the host keeps in it.

use crate::finding::{Finding, Kind};
use crate::value::{Site, Value};
use std::ops::Range;
use std::rc::Rc;

/// Storage has this many spare bytes at its end, so that every load can read a whole word.
const SLACK: usize = 8;

/// This many bytes share one origin.
const ORIGIN_BYTES: usize = 4;

/// Bytes, with a mask of their undefined bits and the line that each undefined word comes from.
#[derive(Default, Hash)]
pub struct Bytes {
    data: Vec<u8>,
    undefined: Vec<u8>,
    origins: Vec<Site>,
}

impl Bytes {
    pub fn zeroed(len: usize) -> Self {
        Self {
            data: vec![0; len + SLACK],
            undefined: vec![0; len + SLACK],
            origins: vec![Site::default(); (len + SLACK) / ORIGIN_BYTES],
        }
    }

    pub fn len(&self) -> usize {
        self.data.len() - SLACK
    }

    #[inline]
    pub fn load(&self, at: usize, size: usize) -> Value {
        let word = |bytes: &[u8]| {
            let word = u64::from_le_bytes(bytes[at..at + 8].try_into().expect("it has 8 bytes"));
            word & u64::MAX >> (64 - 8 * size)
        };
        let mut value = Value::of(word(&self.data));
        value.undefined = word(&self.undefined);
        if !value.is_defined() {
            let first = at + value.undefined.trailing_zeros() as usize / 8;
            value.origin = self.origins[first / ORIGIN_BYTES];
        }
        value
    }

    #[inline]
    pub fn store(&mut self, at: usize, size: usize, value: Value) {
        let put = |bytes: &mut [u8], word: u64| {
            let word = word.to_le_bytes();
            // A copy of a constant length is one instruction, and any other is a call.
            match size {
                4 => bytes[at..at + 4].copy_from_slice(&word[..4]),
                8 => bytes[at..at + 8].copy_from_slice(&word),
                _ => bytes[at..at + size].copy_from_slice(&word[..size]),
            }
        };
        put(&mut self.data, value.bits);
        put(&mut self.undefined, value.undefined);
        if !value.is_defined() {
            self.set_origins(at..at + size, value.origin);
        }
    }

    pub fn write(&mut self, at: usize, bytes: &[u8]) {
        self.data[at..at + bytes.len()].copy_from_slice(bytes);
        self.undefined[at..at + bytes.len()].fill(0);
    }

    pub fn undefine(&mut self, bytes: Range<usize>, origin: Site) {
        self.data[bytes.clone()].fill(0);
        self.undefined[bytes.clone()].fill(0xff);
        self.set_origins(bytes, origin);
    }

    pub fn copy_within(&mut self, from: usize, to: usize, len: usize) {
        for done in (0..len).step_by(8) {
            let size = (len - done).min(8);
            self.store(to + done, size, self.load(from + done, size));
        }
    }

    fn set_origins(&mut self, bytes: Range<usize>, origin: Site) {
        self.origins[bytes.start / ORIGIN_BYTES..bytes.end.div_ceil(ORIGIN_BYTES)].fill(origin);
    }
}

/// A store of an undefined value to global memory. That is a fault only if the host then uses it.
#[derive(Clone, Copy, PartialEq)]
pub struct UndefinedStore {
    pub origin: Site,
    pub site: Site,
}

/// The memory of a buffer or an image.
pub struct Buffer {
    pub(crate) bytes: Bytes,
    pub(crate) undefined_stores: Vec<UndefinedStore>,
    /// The files of the module that it was last passed to.
    pub(crate) files: Rc<[String]>,
}

impl Buffer {
    /// A buffer of `len` zeros.
    pub fn new(len: usize) -> Self {
        Self {
            bytes: Bytes::zeroed(len),
            undefined_stores: Vec::new(),
            files: Rc::default(),
        }
    }

    /// Its contents.
    pub fn contents(&self) -> &[u8] {
        &self.bytes.data[..self.bytes.len()]
    }

    /// Replaces some of its contents.
    pub fn write(&mut self, at: usize, bytes: &[u8]) {
        self.bytes.write(at, bytes);
    }

    /// The first byte that a kernel has left undefined, among those that `matter`, and its cause.
    pub fn first_undefined(&self, matters: &dyn Fn(usize) -> bool) -> Option<(usize, Finding)> {
        if self.undefined_stores.is_empty() {
            return None;
        }
        let at = (0..self.bytes.len()).find(|&at| self.bytes.undefined[at] != 0 && matters(at))?;
        let origin = self.bytes.load(at, 1).origin;
        let store = self
            .undefined_stores
            .iter()
            .find(|store| store.origin == origin);
        let mut finding = Finding::new(
            Kind::Uninitialised,
            "an uninitialised value reaches a result".to_owned(),
        );
        let site = store.map_or(origin, |store| store.site);
        finding.label(site, &self.files, "it is stored here".to_owned());
        if origin != site {
            finding.label(origin, &self.files, origin.origin_label().to_owned());
        }
        Some((at, finding))
    }
}
