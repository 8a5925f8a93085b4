//! Evaluating a test's parameters, top to bottom, for one case.

use super::{Body, Plan};
use crate::api::Local;
use crate::data::{Array, Dims, Element, Extents, Layout, Number, Numeric, Whole, layout_of};
use crate::device::DeviceInfo;
use crate::failure::{Error, Failure, Result, Stop, refuse};
use crate::generate::{CaseId, Domain, Poison, Rng, SizeRange, Span, mix, random_array};
use crate::opencl::{Argument, ImageKind, Memory};
use std::rc::Rc;
use xxhash_rust::xxh3::xxh3_64_with_seed;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Input,
    /// Computed by the reference too, and compared.
    Result,
    /// Handed to the body as the device wrote it.
    Asserted,
    Scratch,
}

/// What the syntax of a buffer parameter says.
pub struct BufferSpec {
    pub name: &'static str,
    pub role: Role,
    /// The number of dimensions and how the channels are read.
    pub image: Option<(usize, ImageKind)>,
    pub unchecked: bool,
    /// The element type in the body, if it is not the one on the device.
    pub wide: Option<&'static Layout>,
}

/// A buffer parameter in one case.
pub struct BufferParam {
    pub spec: BufferSpec,
    /// As the device stores it. For an output, this is the first poison.
    pub initial: Rc<Array>,
    pub poisoned: bool,
}

impl BufferParam {
    pub fn is_result(&self) -> bool {
        matches!(self.spec.role, Role::Result | Role::Asserted)
    }

    pub fn body_layout(&self) -> &'static Layout {
        self.spec.wide.unwrap_or(self.initial.layout)
    }
}

/// The typed side of a buffer parameter, which later attributes see as a slice.
pub struct TypedBuffer<T> {
    pub slot: usize,
    pub(super) contents: Contents<T>,
}

pub(super) enum Contents<T> {
    Elements(Rc<Array>, fn(&Array) -> &[T]),
    /// Items that no device can hold: a fixture.
    Plain(Vec<T>),
}

impl<T> TypedBuffer<T> {
    pub fn get(&self) -> &[T] {
        match &self.contents {
            Contents::Elements(array, cast) => cast(array),
            Contents::Plain(items) => items,
        }
    }
}

/// The parameters of one case.
#[derive(Default)]
pub struct Inputs {
    /// Everything but buffers. Those that no kernel could take have no argument.
    pub values: Vec<(&'static str, Option<Argument>)>,
    pub slots: Vec<BufferParam>,
}

impl Inputs {
    /// Enough to tell whether [`Self::describe`] would say something new, at a fraction of its cost.
    pub fn value_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        for (_, argument) in &self.values {
            if let Some(Argument::Value(value)) = argument.as_ref().map(Argument::inner) {
                bytes.extend_from_slice(value.bytes());
            }
        }
        bytes
    }

    /// `n = 65, a = 2.5`.
    pub fn describe(&self) -> String {
        let shown =
            self.values
                .iter()
                .filter_map(|(name, argument)| match argument.as_ref()?.inner() {
                    Argument::Value(value) if value.layout.leaves.len() <= 16 => {
                        Some(format!("{name} = {}", value.show(0)))
                    }
                    _ => None,
                });
        shown.collect::<Vec<_>>().join(", ")
    }
}

/// What takes an evaluated case further.
pub trait Runner {
    /// Asked once the sizes are known, before the data that depends on them is made.
    fn wants(&mut self, ranges: &[SizeRange], sizes: &[u64]) -> bool;
    /// Asked before a buffer with this many elements is made.
    fn affords(&mut self, elements: usize) -> Result;
    fn run(&mut self, inputs: &Inputs, plan: &Plan, body: &mut Body) -> Result;
}

pub struct Case<'a> {
    pub picks: &'a [usize],
    pub(crate) point: &'a CaseId,
    pub seeds: Seeds,
    pub(crate) finite_only: bool,
    pub(crate) device: Option<&'a DeviceInfo>,
    pub(crate) runner: &'a mut dyn Runner,
    pub(crate) ranges: Vec<SizeRange>,
    pub(crate) sizes: Vec<u64>,
    pub(crate) inputs: Inputs,
}

/// The source of a case's random data.
#[derive(Clone, Copy)]
pub struct Seeds(u64);

impl Seeds {
    /// `test` depends on the seed and the test, but not on its device. Sizes play no part, so that a
    /// smaller case has the first elements of a larger one.
    pub(crate) fn new(test: u64, point: &CaseId) -> Self {
        Self(mix(
            test ^ mix((point.pattern as u64) << 32 | u64::from(point.round))
        ))
    }

    fn stream(self, parameter: &str) -> u64 {
        xxh3_64_with_seed(parameter.as_bytes(), self.0)
    }

    pub fn rng(self, parameter: &str) -> Rng {
        Rng::new(self.stream(parameter))
    }
}

impl Case<'_> {
    pub fn size<N: Whole>(&mut self, name: &str, span: Span, step: i128) -> Result<N> {
        let size = self.next_size(name, span, step)?;
        let typed = N::from_number(size);
        if typed.to_number() != size {
            refuse!(
                "`{name}` cannot hold the size {}; give it a wider type",
                size.to_i128()
            );
        }
        Ok(typed)
    }

    fn next_size(&mut self, name: &str, span: Span, step: i128) -> Result<Number> {
        let range = SizeRange::new(span, step)
            .map_err(|problem| Failure::setup(format!("`#[sizes]` on `{name}` {problem}")))?;
        let Some(range) = range else {
            // A range that names an earlier size may be empty for some of its values.
            return if self.sizes.is_empty() {
                Err(Failure::setup(format!("the `#[sizes]` range of `{name}` is empty")).into())
            } else {
                self.discard()
            };
        };
        let size = range.fit(self.point.sizes[self.sizes.len()]);
        self.ranges.push(range);
        self.sizes.push(size);
        if self.sizes.len() == self.point.sizes.len()
            && !self.runner.wants(&self.ranges, &self.sizes)
        {
            return Err(Error(Stop::Unwanted));
        }
        Ok(Number::Int(size.into()))
    }

    pub fn discard<T>(&self) -> Result<T> {
        Err(Error(Stop::Discarded))
    }

    /// Registers a parameter that is not a buffer.
    pub fn value(&mut self, name: &'static str, argument: Option<Argument>, unchecked: bool) {
        let argument = if unchecked {
            argument.map(|inner| Argument::Unchecked(Box::new(inner)))
        } else {
            argument
        };
        self.inputs.values.push((name, argument));
    }

    pub fn local<T>(&self, name: &str, len: &dyn Dims) -> Result<Local<T>> {
        Ok(Local::new(Extents::new(name, &len.dims())?.count()))
    }

    fn generate(
        &self,
        name: &str,
        layout: &'static Layout,
        shape: Extents,
        domain: Domain,
    ) -> Result<Array> {
        let domain = if domain == Domain::Any && self.finite_only {
            Domain::Finite
        } else {
            domain
        };
        random_array(
            layout,
            shape,
            domain,
            (self.point.pattern, self.point.round),
            self.seeds.stream(name),
        )
        .map_err(|problem| Failure::setup(format!("`#[random]` on `{name}`: {problem}")).into())
    }

    pub fn random_scalar<T: Element>(&self, name: &str, domain: Domain) -> Result<T> {
        Ok(self
            .generate(name, layout_of::<T>(), Extents::line(1), domain)?
            .as_slice()[0])
    }

    fn shape(&mut self, spec: &BufferSpec, layout: &Layout, dims: &dyn Dims) -> Result<Extents> {
        let (name, shape) = (spec.name, Extents::new(spec.name, &dims.dims())?);
        if let Some((rank, _)) = spec.image.filter(|image| image.0 != shape.rank) {
            refuse!("`{name}` is an image of {rank} dimensions, and its shape is {shape}");
        }
        if let Some(wide) = spec
            .wide
            .filter(|wide| wide.leaves.len() != layout.leaves.len())
        {
            refuse!(
                "`{name}` holds `{}`, which cannot be `stored_as = {}`",
                wide.rust_name,
                layout.rust_name
            );
        }
        Memory::admit(name, layout, shape, self.device)?;
        self.runner.affords(shape.count())?;
        Ok(shape)
    }

    fn hold<T: Element>(
        &mut self,
        spec: BufferSpec,
        array: Array,
        poisoned: bool,
    ) -> TypedBuffer<T> {
        let initial = Rc::new(array);
        self.inputs.slots.push(BufferParam {
            spec,
            initial: initial.clone(),
            poisoned,
        });
        TypedBuffer {
            slot: self.inputs.slots.len() - 1,
            contents: Contents::Elements(initial, Array::as_slice),
        }
    }

    pub fn random<T: Element>(
        &mut self,
        spec: BufferSpec,
        dims: &dyn Dims,
        domain: Domain,
    ) -> Result<TypedBuffer<T>> {
        let shape = self.shape(&spec, layout_of::<T>(), dims)?;
        let array = self.generate(spec.name, layout_of::<T>(), shape, domain)?;
        Ok(self.hold(spec, array, false))
    }

    pub fn output<T: Element>(
        &mut self,
        spec: BufferSpec,
        dims: &dyn Dims,
    ) -> Result<TypedBuffer<T>> {
        let shape = self.shape(&spec, layout_of::<T>(), dims)?;
        Ok(self.hold(spec, Poison::First.array(layout_of::<T>(), shape), true))
    }

    /// `T` is the type on the device, and `Given` that of the body.
    pub fn given<T: Element, Given: Element>(
        &mut self,
        spec: BufferSpec,
        dims: Option<&dyn Dims>,
        items: &[Given],
    ) -> Result<TypedBuffer<T>> {
        let shape = self.shape(&spec, layout_of::<T>(), dims.unwrap_or(&items.len()))?;
        if shape.count() != items.len() {
            refuse!(
                "`{}` is given {} elements, and its shape is {shape}",
                spec.name,
                items.len()
            );
        }
        let mut array = Array::from_slice(items);
        array.shape = shape;
        let array = if spec.wide.is_some() {
            array.converted(layout_of::<T>())
        } else {
            array
        };
        Ok(self.hold(spec, array, false))
    }

    pub fn run(&mut self, plan: &Plan, body: &mut Body) -> Result {
        self.runner.run(&self.inputs, plan, body)
    }
}

pub fn seconds(timeout: impl Numeric) -> Result<f64> {
    match timeout.to_number().to_f64() {
        seconds if seconds > 0.0 => Ok(seconds),
        seconds => refuse!("`timeout = {seconds}` is not a positive number of seconds"),
    }
}
