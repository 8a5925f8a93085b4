//! Which integers of a signature describe which of its buffers.

use super::kernel::DraftKernel;
use super::naming::{Convention, NameKind, Reading, Unit, has_word, is_synonym, readings, stem};
use super::shapes::Size;

/// The guess that an integer gives one number of a buffer.
#[derive(Clone, Debug)]
pub struct Claim {
    pub integer: usize,
    pub buffer: usize,
    pub reading: Reading,
    /// Whether other buffers seem to go by the same integer. The runner gives each tensor a layout
    /// of its own, so they agree only if all are dense.
    pub is_shared: bool,
}

impl Claim {
    /// Whether a test takes the integer from a tensor. Other extents are sizes of the test.
    pub fn needs_tensor(&self) -> bool {
        self.reading.aspect.is_layout() || self.reading.convention != Convention::Plain
    }
}

/// The claims of one kernel. No integer has two, and no buffer has two for one aspect.
#[derive(Default)]
pub struct Claims(Vec<Claim>);

impl Claims {
    pub fn guess(kernel: &DraftKernel) -> Self {
        let mut claims = Self::default();
        // Names are surer than places, so all of them get their turn first.
        for integer in kernel.integers() {
            for reading in readings(kernel.name(integer)) {
                if let Some(buffer) = named_buffer(kernel, &reading) {
                    claims.add(kernel, integer, buffer, reading, false);
                }
            }
        }
        for integer in kernel.integers() {
            for reading in readings(kernel.name(integer)) {
                if reading.aspect.is_layout() && reading.is_distinct {
                    claims.add_by_place(kernel, integer, reading);
                }
            }
        }
        claims.find_batch_strides();
        claims
    }

    pub fn all(&self) -> &[Claim] {
        &self.0
    }

    pub fn of_integer(&self, integer: usize) -> Option<&Claim> {
        self.0.iter().find(|claim| claim.integer == integer)
    }

    pub fn of_buffer(&self, buffer: usize) -> impl Iterator<Item = &Claim> {
        self.0.iter().filter(move |claim| claim.buffer == buffer)
    }

    pub fn find(&self, buffer: usize, aspect: NameKind) -> Option<&Claim> {
        self.of_buffer(buffer)
            .find(|claim| claim.reading.aspect == aspect)
    }

    pub fn follows(&self, convention: Convention) -> bool {
        let mut claims = self.0.iter();
        claims.any(|claim| claim.reading.convention == convention)
    }

    /// The number of axes that a buffer's type and its integers speak of.
    pub fn least_rank(&self, kernel: &DraftKernel, buffer: usize) -> usize {
        let mut rank = kernel.image_rank(buffer).unwrap_or(1);
        for claim in self.of_buffer(buffer) {
            rank = rank.max(match claim.reading.aspect {
                NameKind::Stride(axis) | NameKind::Extent(axis) => axis + 1,
                NameKind::Side => 2,
                NameKind::SomeStride if kernel.points_to_bytes(buffer) => 2,
                _ => 1,
            });
        }
        rank
    }

    /// The size that a buffer has along an axis, if an integer gives it.
    pub fn extent(&self, buffer: usize, axis: usize) -> Option<Size> {
        let side = self.find(buffer, NameKind::Side).filter(|_| axis < 2);
        let claim = self.find(buffer, NameKind::Extent(axis)).or(side)?;
        Some(Size::Param(claim.integer))
    }

    /// Does nothing if the claim is impossible, or comes too late.
    fn add(
        &mut self,
        kernel: &DraftKernel,
        integer: usize,
        buffer: usize,
        reading: Reading,
        is_shared: bool,
    ) {
        let fits = match (kernel.image_rank(buffer), reading.aspect) {
            (None, aspect) => aspect.is_layout() || reading.unit != Some(Unit::Bytes),
            (Some(rank), NameKind::Extent(axis)) => {
                rank > 1 && axis < rank && reading.convention == Convention::Plain
            }
            (Some(_), _) => false,
        };
        if fits && self.of_integer(integer).is_none() && self.find(buffer, reading.aspect).is_none()
        {
            self.0.push(Claim {
                integer,
                buffer,
                reading,
                is_shared,
            });
        }
    }

    /// Finds a buffer for an offset or a stride whose name points to none.
    fn add_by_place(&mut self, kernel: &DraftKernel, integer: usize, reading: Reading) {
        let name = kernel.name(integer);
        let preceding = self.preceding_buffer(kernel, integer);
        if !reading.owner.is_empty() {
            // One with a direction, such as `stride_h`, belongs to a window and not to a buffer.
            if let Some(buffer) = preceding
                && !has_word(name, &["x", "y", "z", "w", "h"])
            {
                self.add(kernel, integer, buffer, reading, false);
            }
            return;
        }

        let mut candidates = kernel.buffers();
        candidates.retain(|&buffer| {
            kernel.param(buffer).is_pointer() && self.find(buffer, reading.aspect).is_none()
        });
        let mut indexed = candidates.clone();
        indexed.retain(|&buffer| kernel.body.indexes_with(kernel.name(buffer), name));
        if !indexed.is_empty() {
            candidates = indexed;
        } else if let Some(buffer) = preceding {
            candidates = vec![buffer];
        } else if has_word(name, &["step"]) && kernel.body.dimensions() == 1 {
            // This is more often the step of an algorithm.
            return;
        }
        if let Some(&buffer) = candidates.first() {
            self.add(kernel, integer, buffer, reading, candidates.len() > 1);
        }
    }

    /// The buffer that an integer follows, with only that buffer's own integers between them. What
    /// follows several buffers in a row may be for all of them.
    fn preceding_buffer(&self, kernel: &DraftKernel, integer: usize) -> Option<usize> {
        let buffers = kernel.buffers();
        let &buffer = buffers.iter().rfind(|&&buffer| buffer < integer)?;
        for between in buffer + 1..integer {
            if self.of_integer(between)?.buffer != buffer {
                return None;
            }
        }
        let ends_a_row = buffer > 0 && buffers.contains(&(buffer - 1));
        (!ends_a_row).then_some(buffer)
    }

    /// Beside a leading dimension, a plain stride leads from one matrix to the next.
    fn find_batch_strides(&mut self) {
        for at in 0..self.0.len() {
            let buffer = self.0[at].buffer;
            if self.0[at].reading.aspect == NameKind::SomeStride
                && self.find(buffer, NameKind::Stride(1)).is_some()
            {
                self.0[at].reading.aspect = NameKind::Stride(2);
            }
        }
    }
}

/// The buffer that the owner in a name stands for.
fn named_buffer(kernel: &DraftKernel, reading: &Reading) -> Option<usize> {
    let owner = reading.owner.as_str();
    if owner.is_empty() {
        return None;
    }
    let only = |fits: &dyn Fn(&str) -> bool| {
        let mut buffers = kernel.buffers();
        buffers.retain(|&buffer| fits(&stem(kernel.name(buffer))));
        (buffers.len() == 1).then(|| buffers[0])
    };
    let may_be_short = reading.is_distinct && owner.len() > 1;
    only(&|known| known == stem(owner))
        .or_else(|| only(&|known| is_synonym(owner, known)))
        .or_else(|| only(&|known| may_be_short && known.starts_with(owner)))
        .or_else(|| numbered_buffer(kernel, reading))
}

/// Whatever their names, ggml's sources come in the order of their numbers, and its destination
/// last.
fn numbered_buffer(kernel: &DraftKernel, reading: &Reading) -> Option<usize> {
    if reading.convention != Convention::Ggml {
        return None;
    }
    let buffers = kernel.buffers();
    match reading.owner.parse::<usize>() {
        Ok(number) => buffers.get(number).copied(),
        Err(_) => buffers.last().copied(),
    }
}
