//! The simulator's buffers and images, and its findings in the terms of the boundary.

use crate::backend::{Finding, ImageKind, RawMemory};
use crate::data::Array;
use crate::failure::{Access, Error, Kind, Result};
use kernel_test_simulator as engine;
use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

/// The engine's name for each kind of finding, and ours.
pub const KINDS: [(engine::Kind, Kind); 5] = [
    (engine::Kind::OutOfBounds, Kind::OutOfBounds),
    (engine::Kind::Race, Kind::Race),
    (engine::Kind::Divergence, Kind::Divergence),
    (engine::Kind::Uninitialised, Kind::Uninitialised),
    (engine::Kind::Undefined, Kind::Sanitizer),
];

pub fn translate(finding: engine::Finding) -> Finding {
    let (mut places, mut context) = (Vec::new(), Vec::new());
    for engine::Place { line, label } in finding.places {
        match line {
            Some((file, line)) => places.push((file, line, label)),
            None => context.push(label),
        }
    }
    Finding {
        kind: KINDS
            .iter()
            .find(|(theirs, _)| *theirs == finding.kind)
            .expect("every kind is listed")
            .1,
        title: finding.title,
        access: finding.access.map(|access| match access {
            engine::Access::Read => Access::Read,
            engine::Access::Write => Access::Write,
        }),
        buffer: finding.buffer,
        places,
        context,
        advice: finding.advice,
        count: finding.count,
    }
}

pub struct SimulatedMemory {
    pub buffer: Rc<RefCell<engine::Buffer>>,
    /// The bytes of the buffer that it covers, which are all unless it is a view.
    pub bytes: Range<usize>,
    /// How many bytes before those a kernel's pointer lies.
    lead: usize,
    image: Option<engine::ImageFormat>,
}

impl SimulatedMemory {
    pub fn new(len: usize) -> Self {
        Self {
            buffer: Rc::new(RefCell::new(engine::Buffer::new(len))),
            bytes: 0..len,
            lead: 0,
            image: None,
        }
    }

    pub fn image(pixels: &Array, kind: ImageKind) -> Result<Self> {
        let Some((scalar, channels @ (1 | 2 | 4))) = pixels
            .layout
            .builtin
            .filter(|(scalar, _)| scalar.size() <= 4)
        else {
            return Err(Error::unsupported(format!(
                "needs images of `{}`",
                pixels.layout.rust_name
            )));
        };
        let class = match scalar {
            _ if scalar.is_float() => engine::Class::Float,
            _ if scalar.is_signed() => engine::Class::Signed,
            _ => engine::Class::Unsigned,
        };
        let [width, height, depth, ..] = pixels.shape.reversed().sizes;
        let format = engine::ImageFormat {
            // OpenCL has no empty images, so one pixel stands in.
            size: if pixels.len() == 0 {
                [1; 3]
            } else {
                [width, height, depth]
            },
            channel: engine::Scalar {
                class,
                width: 8 * scalar.size() as u8,
            },
            channels,
            is_normalized: kind == ImageKind::Normalized,
        };
        let image = Self {
            image: Some(format),
            ..Self::new(pixels.bytes().len().max(pixels.layout.size))
        };
        image.write(0, pixels.bytes())?;
        Ok(image)
    }

    pub fn argument(&self) -> engine::Argument {
        match self.image {
            Some(format) => engine::Argument::Image(self.buffer.clone(), format),
            None => engine::Argument::Buffer(self.buffer.clone(), self.bytes.clone(), self.lead),
        }
    }
}

impl RawMemory for SimulatedMemory {
    fn read(&self, offset: usize, into: &mut [u8]) -> Result {
        into.copy_from_slice(
            &self.buffer.borrow().contents()[self.bytes.start + offset..][..into.len()],
        );
        Ok(())
    }

    fn write(&self, offset: usize, bytes: &[u8]) -> Result {
        self.buffer
            .borrow_mut()
            .write(self.bytes.start + offset, bytes);
        Ok(())
    }

    fn view(&self, bytes: Range<usize>) -> Result<Rc<dyn RawMemory>> {
        Ok(Rc::new(Self {
            buffer: self.buffer.clone(),
            bytes,
            lead: 0,
            image: None,
        }))
    }

    fn behind(&self, lead: usize) -> Rc<dyn RawMemory> {
        Rc::new(Self {
            buffer: self.buffer.clone(),
            bytes: self.bytes.clone(),
            lead,
            image: None,
        })
    }

    fn first_undefined(&self, matters: &dyn Fn(usize) -> bool) -> Option<(usize, Finding)> {
        let (at, finding) = self.buffer.borrow().first_undefined(matters)?;
        Some((at, translate(finding)))
    }
}
