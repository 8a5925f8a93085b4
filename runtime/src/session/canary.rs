//! The known bytes that lie around a buffer, which a stray write changes.

use crate::generate::Rng;
use std::sync::LazyLock;

/// A buffer has at least this many known bytes on each side, and at most `MAX_ZONE`.
pub const ZONE: usize = 16 << 10;
pub const MAX_ZONE: usize = 128 << 10;

/// How many different canaries there are.
const PHASES: usize = 251;

/// The bytes before and after one buffer. They differ from each other and from those of the
/// buffers made around the same time, so that a copy from one guard to another shows.
#[derive(Clone, Copy, Default)]
pub struct Canary(usize);

impl Canary {
    pub fn next(self) -> Self {
        Self((self.0 + 2) % PHASES)
    }

    pub fn before(self, len: usize) -> &'static [u8] {
        bytes(self.0, len)
    }

    pub fn after(self, len: usize) -> &'static [u8] {
        bytes(self.0 + 1, len)
    }
}

/// The bytes of one canary, which start `phase` steps into a fixed random sequence.
///
/// As floats of any width these are moderate numbers, since adding to a NaN would not change it.
fn bytes(phase: usize, len: usize) -> &'static [u8] {
    static BYTES: LazyLock<Vec<u8>> = LazyLock::new(|| {
        let mut rng = Rng::new(1);
        let mut period = Vec::new();
        for _ in 0..1021 {
            period.extend((0x4080 + rng.below(0x7f) as u16).to_ne_bytes());
        }
        period.repeat((MAX_ZONE + 8 * PHASES) / period.len() + 1)
    });
    &BYTES[phase % PHASES * 8..][..len]
}
