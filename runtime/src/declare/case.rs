//! Evaluating a test's parameters, top to bottom, for one case.

use super::PythonReference;
use super::inputs::{BufferParam, BufferSpec, Contents, Inputs, TypedBuffer, ValueParam};
use super::plan::Plan;
use super::scope::Body;
use crate::api::{Device, Local};
use crate::data::{
    Array, Dims, Domain, Element, Layout, Number, Shape, Span, Strides, Whole, layout_of,
};
use crate::device::{DeviceInfo, check_buffer_size};
use crate::diagnose::Poison;
use crate::failure::{Error, Failure, Result, Stop, bail};
use crate::generate::{
    Aspect, CaseId, Draw, LayoutChooser, Pattern, Rng, SizeRange, mix, random_array,
};
use crate::session::Argument;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// What a [`Case`] asks of the code that runs it.
pub trait CaseHandler {
    /// Whether to go on. This is asked once the sizes are known, before any data is made for them.
    fn wants(&mut self, ranges: &[SizeRange], sizes: &[u64]) -> bool;
    /// This is called before a buffer with this many elements is made, and may refuse it.
    fn afford(&mut self, elements: usize) -> Result;
    /// The contents of a data file, as `formats::read_file` gives them.
    fn file(
        &mut self,
        path: &Path,
        parameter: &str,
        layouts: &[&'static Layout],
    ) -> Result<Rc<Array>>;

    /// What a Python function makes for a buffer, given the parameters before it and the seed of
    /// its `rng`.
    fn python(
        &mut self,
        maker: &PythonReference,
        earlier: &Inputs,
        seed: u64,
        parameter: &str,
        layout: &'static Layout,
    ) -> Result<Array>;

    /// The device that a test with a `source` runs on.
    fn device(&self) -> Device;

    /// Checks the case, once all its parameters have values.
    fn run(&mut self, inputs: &Inputs, plan: &Plan, body: &mut Body) -> Result;
}

/// One case while its parameters are evaluated. Generated code calls a method for each.
pub struct Case<'a> {
    /// The test's position in each list of values.
    pub picks: &'a [usize],
    pub seeds: Seeds,
    pub(crate) id: &'a CaseId,
    /// Whether `any` means `finite`, because of the build options.
    pub(crate) finite_only: bool,
    /// Whether a size may lie above its range, as one that is only timed can.
    pub(crate) may_exceed_ranges: bool,
    pub(crate) device: Option<&'a DeviceInfo>,
    pub(crate) runner: &'a mut dyn CaseHandler,
    /// The range and the value of each size so far.
    pub(crate) ranges: Vec<SizeRange>,
    pub(crate) sizes: Vec<u64>,
    /// The parameters so far.
    pub(crate) inputs: Inputs,
}

/// The source of a case's random data.
#[derive(Clone, Copy)]
pub struct Seeds(u64);

impl Seeds {
    /// The sizes play no part in the seeds, so that a smaller case has the first elements of a
    /// larger one.
    pub(crate) fn new(id: &CaseId) -> Self {
        let stream = id.stream.unwrap_or_default();
        Self(mix(
            stream ^ mix((id.pattern as u64) << 32 | u64::from(id.round))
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
    /// The value of a `#[sizes]` parameter.
    pub fn size<N: Whole>(&mut self, name: &'static str, span: Span, step: i128) -> Result<N> {
        let size = self.next_size(name, span, step)?;
        let typed = N::from_number(size);
        if typed.to_number() != size {
            bail!(
                "`{name}` cannot hold the size {}; give it a wider type",
                size.to_i128()
            );
        }
        Ok(typed)
    }

    fn next_size(&mut self, name: &'static str, span: Span, step: i128) -> Result<Number> {
        let range = SizeRange::new(span, step)
            .map_err(|problem| Failure::setup(format!("`#[sizes]` on `{name}` {problem}")))?;
        let Some(range) = range else {
            // A range that names an earlier size may be empty for some of its values.
            if self.sizes.is_empty() {
                bail!("the `#[sizes]` range of `{name}` is empty");
            }
            return self.discard();
        };
        let wanted = self.id.sizes[self.sizes.len()];
        let size = if self.may_exceed_ranges {
            wanted.max(range.fit(wanted))
        } else {
            range.fit(wanted)
        };

        self.ranges.push(range);
        self.sizes.push(size);
        if self.sizes.len() == self.id.sizes.len() && !self.runner.wants(&self.ranges, &self.sizes)
        {
            return Err(Error(Stop::Unwanted));
        }
        Ok(Number::Int(size.into()))
    }

    /// The `&Device` of a test that has a `source`. `decides` names the parameters whose values
    /// depend on it.
    pub fn device(&mut self, decides: &'static [&'static str]) -> Device {
        self.inputs.decided_by_device = decides;
        self.runner.device()
    }

    /// Ends the case, because `assume` rejects it.
    pub fn discard<T>(&self) -> Result<T> {
        Err(Error(Stop::Discarded))
    }

    /// Registers a parameter that is not a buffer.
    pub fn value(&mut self, name: &'static str, argument: Option<Argument>, unchecked: bool) {
        let argument = argument.map(|argument| argument.unchecked_if(unchecked));
        self.inputs.values.push(ValueParam { name, argument });
    }

    /// The value of a `#[local]` parameter.
    pub fn local<T>(&self, name: &str, len: &dyn Dims) -> Result<Local<T>> {
        Ok(Local::new(Shape::new(name, &len.dims())?.count()))
    }

    fn generate(
        &mut self,
        id: &CaseId,
        name: &str,
        layout: &'static Layout,
        shape: Shape,
        domain: Domain,
    ) -> Result<Array> {
        let draw = Draw {
            layout,
            domain,
            finite_only: self.finite_only,
            len: shape.count(),
        };
        self.inputs.draws.push(draw);
        random_array(&draw, shape, id, self.seeds.stream(name))
            .map_err(|problem| Failure::setup(format!("`#[random]` on `{name}`: {problem}")).into())
    }

    /// The value of a `#[random]` parameter that is not a buffer.
    pub fn random_scalar<T: Element>(&mut self, name: &str, domain: Domain) -> Result<T> {
        // Under `Equal`, the case's constants are these lone values, for the buffers to draw. So
        // the lone values themselves are drawn without the constants.
        let id = match self.id.pattern {
            Pattern::Equal => &self.id.with_pattern(Pattern::Equal),
            _ => self.id,
        };
        Ok(self
            .generate(id, name, layout_of::<T>(), Shape::line(1), domain)?
            .as_slice()[0])
    }

    /// The checked shape of a buffer. Without `dims`, a result has the shape of the file that holds
    /// its expected values.
    fn declared_shape(
        &mut self,
        spec: &BufferSpec,
        layout: &'static Layout,
        dims: Option<&dyn Dims>,
    ) -> Result<Shape> {
        let shape = match (dims, &spec.expected_file) {
            (Some(dims), _) => Shape::new(spec.name, &dims.dims())?,
            (None, Some(path)) => self.file_contents(spec, layout, path, None)?.shape,
            (None, None) => unreachable!("validation refuses a buffer without a size"),
        };
        self.check_shape(spec, layout, shape)?;
        Ok(shape)
    }

    fn check_shape(&mut self, spec: &BufferSpec, layout: &Layout, shape: Shape) -> Result {
        let name = spec.name;
        if let Some((rank, _)) = spec.image.filter(|image| image.0 != shape.rank) {
            bail!("`{name}` is an image of {rank} dimensions, and its shape is {shape}");
        }
        if let Some(wide) = spec
            .wide
            .filter(|wide| wide.leaves.len() != layout.leaves.len())
        {
            bail!(
                "`{name}` holds `{}`, which cannot be `stored_as = {}`",
                wide.rust_name,
                layout.rust_name
            );
        }
        self.runner.afford(shape.count())?;
        check_buffer_size(name, layout, shape, self.device)
    }

    /// The contents of a file, which may hold the element type of the body, or `stored`. They are
    /// given `shape`, if there is one.
    fn file_contents(
        &mut self,
        spec: &BufferSpec,
        stored: &'static Layout,
        path: &Path,
        shape: Option<Shape>,
    ) -> Result<Rc<Array>> {
        let mut contents =
            self.runner
                .file(path, spec.name, &[spec.wide.unwrap_or(stored), stored])?;
        if let Some(shape) = shape.filter(|&shape| shape != contents.shape) {
            if !contents.shape.can_become(shape) {
                bail!(
                    "`{}` has the shape {:?}, and `{}` has {:?}",
                    path.display(),
                    contents.shape.as_slice(),
                    spec.name,
                    shape.as_slice()
                );
            }
            Rc::make_mut(&mut contents).shape = shape;
        }
        Ok(contents)
    }

    /// Adds a buffer to the inputs, once this case's layout, absence and aliasing are chosen for
    /// it.
    fn add_buffer<T: Element>(
        &mut self,
        spec: BufferSpec,
        mut initial: Rc<Array>,
        mut poisoned: bool,
    ) -> Result<TypedBuffer<T>> {
        let mut strides = self.choose_strides(&spec, &initial)?;
        let is_absent = spec.is_optional
            && self
                .chooser(spec.name, "absence", initial.layout)
                .decide(Aspect::Absence);
        let overwrites = self.choose_aliasing(&spec, &initial)?;
        if let Some(input) = overwrites.map(|position| &self.inputs.buffers[position]) {
            let mut contents = Array::clone(&input.initial);
            contents.shape = initial.shape;
            (initial, strides, poisoned) = (Rc::new(contents), input.strides, false);
        }
        let mut expected = None;
        if let Some(path) = &spec.expected_file {
            let contents = self.file_contents(&spec, initial.layout, path, Some(initial.shape))?;
            expected = Some(converted_to(contents, spec.wide.unwrap_or(initial.layout)));
        }
        self.inputs.buffers.push(BufferParam {
            spec,
            initial: initial.clone(),
            poisoned,
            strides,
            is_absent,
            overwrites,
            expected,
        });
        Ok(TypedBuffer {
            slot: self.inputs.buffers.len() - 1,
            is_present: !is_absent,
            contents: Contents::Elements(initial, Array::as_slice),
            strides,
        })
    }

    /// What makes the choices for the buffer `name`. Each `purpose` has a random stream of its own.
    fn chooser(&mut self, name: &'static str, purpose: &str, layout: &Layout) -> LayoutChooser<'_> {
        LayoutChooser {
            case: self.id,
            tensor: name,
            ordinal: self
                .inputs
                .buffers
                .iter()
                .filter(|buffer| buffer.strides.is_some())
                .count(),
            element_size: layout.size,
            // No parameter has this name, so the choice says nothing about any data.
            rng: self.seeds.rng(&format!("{name} {purpose}")),
            choices: &mut self.inputs.layout_choices,
        }
    }

    /// The position of the input that a result overwrites in this case, if any.
    fn choose_aliasing(&mut self, spec: &BufferSpec, result: &Array) -> Result<Option<usize>> {
        let (name, Some(wanted)) = (spec.name, spec.may_alias) else {
            return Ok(None);
        };
        let is_wanted = self
            .chooser(name, "aliasing", result.layout)
            .decide(Aspect::Aliasing(wanted));
        let buffers = &self.inputs.buffers;
        let Some(position) = buffers.iter().position(|buffer| buffer.spec.name == wanted) else {
            bail!("`{name}` has `may_alias = {wanted}`, which is no buffer that a kernel can take");
        };
        let input = &buffers[position];
        let describe = |array: &Array| {
            format!(
                "{:?} of `{}`",
                array.shape.as_slice(),
                array.layout.rust_name
            )
        };
        let has_same_shape = if spec.tensor.is_some() {
            input.initial.shape == result.shape
        } else {
            input.initial.len() == result.len()
        };
        if !has_same_shape || !std::ptr::eq(input.initial.layout, result.layout) {
            bail!(
                "`{name}` cannot take the place of `{wanted}`: it holds {}, and that holds {}",
                describe(result),
                describe(&input.initial)
            );
        }
        let is_free = !input.is_absent
            && buffers
                .iter()
                .all(|buffer| buffer.overwrites != Some(position));
        Ok((is_wanted && is_free).then_some(position))
    }

    fn choose_strides(&mut self, spec: &BufferSpec, array: &Array) -> Result<Option<Strides>> {
        let Some(layout_options) = &spec.tensor else {
            return Ok(None);
        };
        let name = spec.name;
        let strides = self
            .chooser(name, "layout", array.layout)
            .strides(array.shape, layout_options)
            .map_err(|problem| Failure::setup(format!("`#[layout]` on `{name}`: {problem}")))?;
        check_buffer_size(name, array.layout, Shape::line(strides.len), self.device)?;
        Ok(Some(strides))
    }

    /// A `#[random]` buffer.
    pub fn random<T: Element>(
        &mut self,
        spec: BufferSpec,
        dims: Option<&dyn Dims>,
        domain: Domain,
    ) -> Result<TypedBuffer<T>> {
        let shape = self.declared_shape(&spec, layout_of::<T>(), dims)?;
        let array = self.generate(self.id, spec.name, layout_of::<T>(), shape, domain)?;
        self.add_buffer(spec, Rc::new(array), false)
    }

    /// A `#[result]` or a `#[scratch]` that has no contents, and so starts as poison.
    pub fn output<T: Element>(
        &mut self,
        spec: BufferSpec,
        dims: Option<&dyn Dims>,
    ) -> Result<TypedBuffer<T>> {
        let shape = self.declared_shape(&spec, layout_of::<T>(), dims)?;
        self.add_buffer(
            spec,
            Rc::new(Poison::First.array(layout_of::<T>(), shape)),
            true,
        )
    }

    /// A buffer whose elements the test gives. `T` is their type on the device, and `Given` that in
    /// the body.
    pub fn given<T: Element, Given: Element>(
        &mut self,
        spec: BufferSpec,
        dims: Option<&dyn Dims>,
        items: &[Given],
    ) -> Result<TypedBuffer<T>> {
        let shape = self.declared_shape(&spec, layout_of::<T>(), dims.or(Some(&items.len())))?;
        if shape.count() != items.len() {
            bail!(
                "`{}` is given {} elements, and its shape is {shape}",
                spec.name,
                items.len()
            );
        }
        let mut array = Array::from_slice(items);
        array.shape = shape;
        if spec.wide.is_some() {
            array = array.converted(layout_of::<T>());
        }
        self.add_buffer(spec, Rc::new(array), false)
    }

    /// A `#[file]` buffer.
    pub fn file<T: Element>(
        &mut self,
        spec: BufferSpec,
        dims: Option<&dyn Dims>,
        path: PathBuf,
    ) -> Result<TypedBuffer<T>> {
        let layout = layout_of::<T>();
        let shape = given_shape(spec.name, dims)?;
        let contents = self.file_contents(&spec, layout, &path, shape)?;
        self.check_shape(&spec, layout, contents.shape)?;
        self.add_buffer(spec, converted_to(contents, layout), false)
    }

    /// An `#[init(python(..))]` buffer.
    pub fn made_in_python<T: Element>(
        &mut self,
        spec: BufferSpec,
        dims: Option<&dyn Dims>,
        maker: PythonReference,
    ) -> Result<TypedBuffer<T>> {
        let (name, layout) = (spec.name, layout_of::<T>());
        let mut contents =
            self.runner
                .python(&maker, &self.inputs, self.seeds.stream(name), name, layout)?;
        if let Some(shape) = given_shape(name, dims)? {
            if !contents.shape.can_become(shape) {
                bail!(
                    "{} returned the shape {:?} for `{name}`, which has the shape {:?}",
                    maker.function,
                    contents.shape.as_slice(),
                    shape.as_slice()
                );
            }
            contents.shape = shape;
        }
        self.check_shape(&spec, layout, contents.shape)?;
        self.add_buffer(spec, Rc::new(contents), false)
    }

    /// Hands the evaluated case over to be checked.
    pub fn run(&mut self, plan: &Plan, body: &mut Body) -> Result {
        self.runner.run(&self.inputs, plan, body)
    }
}

/// The shape that `len` or `shape` gives the buffer `name`, if it has either.
fn given_shape(name: &str, dims: Option<&dyn Dims>) -> Result<Option<Shape>> {
    dims.map(|dims| Shape::new(name, &dims.dims())).transpose()
}

/// The same values with elements of the type `layout`.
fn converted_to(array: Rc<Array>, layout: &'static Layout) -> Rc<Array> {
    if std::ptr::eq(array.layout, layout) {
        return array;
    }
    Rc::new(array.converted(layout))
}
