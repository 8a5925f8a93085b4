//! Which integers are the sizes that a kernel's buffers have in common.

use super::claims::Claims;
use super::kernel::DraftKernel;
use super::naming::{Convention, NameKind, has_word, readings, sounds_optional, words};
use super::shapes::Size;

/// The sizes that a kernel's buffers have in common.
pub enum Family {
    /// All have these axes, innermost first, because ggml's extents depend on each other.
    Ggml(Vec<Size>),
    /// Matrices and vectors. Only a product of matrices has a `k`.
    Blas { m: Size, n: Size, k: Option<Size> },
    /// All have these axes, innermost first, unless they have extents of their own.
    Grid(Vec<Size>),
}

impl Family {
    pub fn guess(kernel: &DraftKernel, claims: &Claims) -> Self {
        Search { kernel, claims }.family()
    }
}

struct Search<'a> {
    kernel: &'a DraftKernel<'a, 'a>,
    claims: &'a Claims,
}

impl Search<'_> {
    fn family(&self) -> Family {
        let mut rank = 1;
        for buffer in self.kernel.buffers() {
            rank = rank.max(self.claims.least_rank(self.kernel, buffer));
        }
        if self.claims.follows(Convention::Ggml) || self.claims.follows(Convention::NamedGgml) {
            let names = ["ne00", "ne01", "ne02", "ne03"];
            let size = |axis| self.owned_extent(axis).unwrap_or(Size::Own(names[axis]));
            return Family::Ggml((0..rank).map(size).collect());
        }
        let known = [0, 1, 2].map(|axis| self.common_extent(axis));
        if let [None, None, _] = known
            && let Some(family) = self.blas_family()
        {
            return family;
        }

        let length = self.lengths().first().copied();
        let named_rank = match known {
            [Some(_), Some(_), Some(_)] => 3,
            [Some(_), Some(_), None] => 2,
            [Some(_), None, _] | [None, Some(_), _] if self.letter("n").is_none() => 2,
            _ => 1,
        };
        // A stride between slices gives only its own buffer a third axis.
        let rank = match named_rank.max(rank.min(2)) {
            1 => self.kernel.body.dimensions(),
            rank => rank,
        };
        if rank == 1 {
            return Family::Grid(vec![length.unwrap_or(Size::Own("len"))]);
        }
        if let ([None, None, _], Some(side)) = (known, self.letter("n")) {
            return Family::Grid(vec![side; rank]);
        }
        let names = ["cols", "rows", "depth"];
        let size = |axis: usize| known[axis].unwrap_or(Size::Own(names[axis]));
        Family::Grid((0..rank).map(size).collect())
    }

    fn blas_family(&self) -> Option<Family> {
        let [m, n, k] = ["m", "n", "k"].map(|letter| self.letter(letter));
        if let (Some(m), Some(n)) = (m, n) {
            return Some(Family::Blas { m, n, k });
        }
        if !self.claims.follows(Convention::Blas) {
            return None;
        }
        let (m, n) = match (n, &self.lengths()[..]) {
            (Some(n), _) | (None, &[n]) => (n, n),
            (None, &[m, n, ..]) => (m, n),
            (None, []) => (Size::Own("m"), Size::Own("n")),
        };
        Some(Family::Blas { m, n, k })
    }

    /// The first extent along this axis that any buffer has.
    fn owned_extent(&self, axis: usize) -> Option<Size> {
        let mut buffers = self.kernel.buffers().into_iter();
        buffers.find_map(|buffer| self.claims.extent(buffer, axis))
    }

    /// The extent along an axis for the buffers that have none of their own.
    fn common_extent(&self, axis: usize) -> Option<Size> {
        let find = |axis: usize, fits: &dyn Fn(&str, bool) -> bool| {
            self.find_free(|name| {
                readings(name).iter().any(|reading| {
                    reading.aspect == NameKind::Extent(axis)
                        && fits(&reading.owner, reading.is_distinct)
                })
            })
        };
        let plain = find(axis, &|owner, _| ["", "n", "num"].contains(&owner));
        // A pair such as `image_w` and `image_h` counts too, but a lone `filter_width` does not.
        let pair = [0, 1].map(|axis| find(axis, &|_, is_distinct| is_distinct));
        let paired = match pair {
            [Some(_), Some(_)] if axis < 2 => pair[axis],
            _ => None,
        };
        plain.or(self.owned_extent(axis)).or(paired)
    }

    /// The integers that may be lengths, the likeliest first.
    fn lengths(&self) -> Vec<Size> {
        if let Some(n) = self.letter("n") {
            return vec![n];
        }
        let sounds_long = |name: &str| {
            let parts = ["len", "size", "count", "num", "elem", "total"];
            parts.iter().any(|part| name.to_lowercase().contains(part))
                && !has_word(name, &["block", "group", "tile", "local"])
        };
        if let Some(length) = self.find_free(sounds_long) {
            return vec![length];
        }
        let mut claims = self.claims.all().iter();
        if let Some(claim) = claims.find(|claim| claim.reading.aspect == NameKind::Length) {
            return vec![Size::Param(claim.integer)];
        }
        // With no name to go by, sizes come before the buffers, or there is only one integer.
        let mut free = self.free_integers();
        free.retain(|&at| !sounds_optional(self.kernel.name(at)));
        if free.len() > 1 {
            let first_buffer = self.kernel.buffers()[0];
            free.retain(|&at| at < first_buffer);
        }
        free.into_iter().map(Size::Param).collect()
    }

    /// The size called `m`, `M` or `kSizeM`, for the letter `m`.
    fn letter(&self, letter: &str) -> Option<Size> {
        self.find_free(|name| match &words(name)[..] {
            [only] => only == letter,
            [.., before, last] => last == letter && (before == "size" || before == "dim"),
            [] => false,
        })
    }

    fn find_free(&self, fits: impl Fn(&str) -> bool) -> Option<Size> {
        let mut free = self.free_integers().into_iter();
        free.find(|&at| fits(self.kernel.name(at))).map(Size::Param)
    }

    /// The integers that describe no single buffer.
    fn free_integers(&self) -> Vec<usize> {
        let mut integers = self.kernel.integers();
        integers.retain(|&at| self.claims.of_integer(at).is_none());
        integers
    }
}
