//! Moving a test's elements to where a shader's own layout has them, and back.
//!
//! WGSL aligns differently from Rust and OpenCL C. So both sides are taken as rows of scalars, and
//! paired in order.

use crate::data::Layout;
use crate::signature::{KernelField, Param, Type};

/// How a variable, or one member of it, lies in its buffer.
pub struct Packing {
    pub offset: usize,
    /// Its bytes, less any array without a length.
    pub size: usize,
    /// Its scalars, less those of `elements`.
    pub fields: Vec<KernelField>,
    /// The array that it is, or that it ends in.
    pub elements: Option<Elements>,
}

pub struct Elements {
    /// The bytes before the first.
    pub start: usize,
    pub stride: usize,
    /// Their number, unless the buffer decides it.
    pub count: Option<usize>,
    pub fields: Vec<KernelField>,
}

/// The copies that take one argument into its buffer.
pub struct Transfer {
    /// The place of each run of bytes in the argument and in the buffer, and its length.
    runs: Vec<[usize; 3]>,
    /// The bytes that the buffer needs.
    pub end: usize,
}

impl Packing {
    /// The end of the least that a shader can be given, which has one element.
    pub fn least_end(&self) -> usize {
        self.offset + self.size + self.open_array().map_or(0, |elements| elements.stride)
    }

    /// Its runtime-sized array, whose length the buffer decides.
    pub fn open_array(&self) -> Option<&Elements> {
        self.elements
            .as_ref()
            .filter(|elements| elements.count.is_none())
    }

    /// The transfer of `len` bytes of elements, or of raw bytes if there is no layout. The error
    /// counts what was given, if that does not fit.
    pub fn transfer(
        &self,
        param: &Param,
        layout: Option<&Layout>,
        len: usize,
    ) -> Result<Transfer, String> {
        let keeps_offsets = layout.is_some_and(|layout| param.has_offsets_of(layout));
        let Some(layout) = layout.filter(|_| !(keeps_offsets && self.fields.is_empty())) else {
            return self.transfer_whole(param, layout, len);
        };
        let offsets = if keeps_offsets {
            Vec::from_iter(param.fields.iter().map(|field| field.offset))
        } else {
            Vec::from_iter(layout.leaves.iter().map(|leaf| leaf.offset))
        };
        let scalars = len / layout.size * offsets.len();
        let count = self.elements.as_ref().map_or(0, |elements| {
            elements
                .count
                .unwrap_or(scalars.saturating_sub(self.fields.len()) / elements.fields.len())
        });
        let mut places: Vec<(usize, &KernelField)> =
            self.fields.iter().map(|field| (0, field)).collect();
        let mut end = self.offset + self.size;
        if let Some(elements) = &self.elements {
            places.extend((0..count).flat_map(|nth| {
                elements
                    .fields
                    .iter()
                    .map(move |field| (elements.start + nth * elements.stride, field))
            }));
            end = self.offset + elements.start + count * elements.stride;
        }
        if places.len() != scalars {
            return Err(format!("{scalars} scalars"));
        }
        let run = |(nth, (start, field)): (usize, (usize, &KernelField))| {
            [
                nth / offsets.len() * layout.size + offsets[nth % offsets.len()],
                self.offset + start + field.offset,
                field.scalar.size(),
            ]
        };
        Ok(Transfer {
            runs: places.into_iter().enumerate().map(run).collect(),
            end,
        })
    }

    /// As [`Self::transfer`], in one copy, for bytes that already lie as the shader has them.
    fn transfer_whole(
        &self,
        param: &Param,
        layout: Option<&Layout>,
        len: usize,
    ) -> Result<Transfer, String> {
        // The bytes of a vector of three have a fourth lane, where WGSL may keep the next member.
        let is_padded = matches!(param.ty, Type::Builtin(_, 3))
            && self.elements.is_none()
            && 3 * len == 4 * self.size;
        let len = if is_padded { self.size } else { len };
        let fits = self.open_array().map_or(len == self.size, |elements| {
            len >= self.size && (len - self.size).is_multiple_of(elements.stride)
        });
        if !fits {
            return Err(match layout {
                Some(layout) => format!("{} elements", len / layout.size),
                None => format!("{len} bytes"),
            });
        }
        Ok(Transfer {
            runs: vec![[0, self.offset, len]],
            end: self.offset + len,
        })
    }
}

impl Transfer {
    pub fn pack(&self, argument: &[u8], buffer: &mut [u8]) {
        for &[from, to, len] in &self.runs {
            buffer[to..to + len].copy_from_slice(&argument[from..from + len]);
        }
    }

    pub fn unpack(&self, buffer: &[u8], argument: &mut [u8]) {
        for &[to, from, len] in &self.runs {
            argument[to..to + len].copy_from_slice(&buffer[from..from + len]);
        }
    }
}
