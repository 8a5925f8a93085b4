//! The values of a test's parameters in one case.

use crate::backend::ImageKind;
use crate::data::{Array, Layout, Shape, Strides};
use crate::failure::InputValues;
use crate::generate::{Choice, Draw, LayoutOptions};
use crate::session::Argument;
use std::path::PathBuf;
use std::rc::Rc;

/// What a buffer parameter is for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// Kernels only read it.
    Input,
    /// The reference computes it too, and the two are compared.
    Result,
    /// The body is given what the device wrote, and asserts on that.
    Asserted,
    /// Kernels may write it, and nothing compares it.
    Scratch,
}

/// What the syntax of a buffer parameter says.
pub struct BufferSpec {
    pub name: &'static str,
    pub role: Role,
    /// The number of dimensions and how the channels are read, if it is an image.
    pub image: Option<(usize, ImageKind)>,
    /// Whether it is passed without a check of its type.
    pub unchecked: bool,
    /// Whether kernels may leave elements unwritten, provided that any reference does too.
    pub may_be_partial: bool,
    /// Whether it is an input that some cases leave out.
    pub is_optional: bool,
    /// The input whose buffer it shares in some cases.
    pub may_alias: Option<&'static str>,
    /// Whether the body mentions it.
    pub is_used_by_body: bool,
    /// The element type in the body, if it is not the one on the device.
    pub wide: Option<&'static Layout>,
    /// The layouts that it may have, if it is a tensor.
    pub tensor: Option<LayoutOptions>,
    /// The file of `#[result(file = ..)]`.
    pub expected_file: Option<PathBuf>,
}

/// A buffer parameter in one case.
pub struct BufferParam {
    pub spec: BufferSpec,
    /// Its contents before any launch, as the device stores them.
    pub initial: Rc<Array>,
    /// Whether the test gives it no contents, so that `initial` is the first poison.
    pub poisoned: bool,
    /// Where its elements lie on the device, if it is a tensor. `initial` is always dense.
    pub strides: Option<Strides>,
    /// Whether this case leaves it out, so that kernels get a null pointer.
    pub is_absent: bool,
    /// The position of the input that it overwrites in this case. It starts with that one's
    /// contents, and stands for it in launches.
    pub overwrites: Option<usize>,
    /// What `spec.expected_file` holds, in the element type of the body.
    pub expected: Option<Rc<Array>>,
}

impl BufferParam {
    pub fn is_result(&self) -> bool {
        matches!(self.spec.role, Role::Result | Role::Asserted)
    }
}

/// A parameter that is not a buffer.
pub struct ValueParam {
    pub name: &'static str,
    /// The value as a kernel takes it. A fixture has none, because no kernel could take it.
    pub argument: Option<Argument>,
}

/// The typed side of a buffer parameter, which later attributes see as a slice.
pub struct TypedBuffer<T> {
    /// The position among the case's buffer parameters.
    pub slot: usize,
    /// Whether it is given in this case, which only an optional one may not be.
    pub is_present: bool,
    pub(super) contents: Contents<T>,
    pub(super) strides: Option<Strides>,
}

pub(super) enum Contents<T> {
    /// An array, and the function that sees it as `T`s.
    Elements(Rc<Array>, fn(&Array) -> &[T]),
    /// Items that no device can hold: a fixture.
    Plain(Vec<T>),
}

impl<T> TypedBuffer<T> {
    pub(super) fn shape(&self) -> Shape {
        match &self.contents {
            Contents::Elements(array, _) => array.shape,
            Contents::Plain(items) => Shape::line(items.len()),
        }
    }

    pub fn get(&self) -> &[T] {
        match &self.contents {
            Contents::Elements(array, cast) => cast(array),
            Contents::Plain(items) => items,
        }
    }
}

/// The parameters of one case, each list in the order of the test's signature.
#[derive(Default)]
pub struct Inputs {
    pub values: Vec<ValueParam>,
    pub buffers: Vec<BufferParam>,
    /// What those that are `#[random]` were drawn from.
    pub draws: Vec<Draw>,
    /// What was chosen for the layouts of those that are tensors.
    pub layout_choices: Vec<Choice>,
    /// The names of those that may differ from one device to the next.
    pub decided_by_device: &'static [&'static str],
}

impl Inputs {
    pub fn names(&self) -> Vec<&'static str> {
        let mut names: Vec<_> = self.values.iter().map(|value| value.name).collect();
        names.extend(self.buffers.iter().map(|buffer| buffer.spec.name));
        names
    }

    /// The name and value of each parameter that is one element.
    pub fn scalars(&self) -> impl Iterator<Item = (&'static str, &Array)> {
        self.values
            .iter()
            .filter_map(|value| match value.argument.as_ref()?.inner() {
                Argument::Value(element) => Some((value.name, &**element)),
                _ => None,
            })
    }

    /// The name and contents of each buffer that does not start as poison.
    pub fn given_buffers(&self) -> impl Iterator<Item = (&'static str, &Rc<Array>)> {
        let given = self
            .buffers
            .iter()
            .filter(|buffer| !buffer.poisoned && !buffer.is_absent);
        given.map(|buffer| (buffer.spec.name, &buffer.initial))
    }

    /// The inputs that a failure shows. `wrong` is the shape of the wrong result and the index of a
    /// wrong element. A small buffer is shown whole, and a large one of that shape at that index.
    pub fn show(&self, wrong: Option<(Shape, usize)>) -> Vec<InputValues> {
        const MOST_ELEMENTS: usize = 16;
        const MOST_SCALARS: usize = 64;
        let mut shown = Vec::new();
        for (name, contents) in self.given_buffers() {
            let leaves = contents.layout.leaves.len();
            let mut input = InputValues {
                name: name.to_owned(),
                at: None,
                rows: Vec::new(),
            };
            if contents.len() <= MOST_ELEMENTS && contents.len() * leaves <= MOST_SCALARS {
                let elements: Vec<String> = (0..contents.len())
                    .map(|index| contents.show(index))
                    .collect();
                let width = contents.shape.reversed().sizes[0].max(1);
                input.rows.extend(elements.chunks(width).map(<[_]>::to_vec));
            } else if let Some((shape, index)) = wrong
                && leaves <= MOST_SCALARS
                && shape.can_become(contents.shape)
            {
                input.at = Some(contents.shape.locate(index).as_slice().to_vec());
                input.rows.push(vec![contents.show(index)]);
            } else {
                continue;
            }
            shown.push(input);
        }
        shown
    }

    /// A line for each buffer that is absent, shared, or a tensor that is not simply dense.
    pub fn describe_layouts(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for buffer in &self.buffers {
            let is_chosen = self
                .layout_choices
                .iter()
                .any(|choice| choice.tensor == buffer.spec.name);
            let is_reordered = buffer
                .spec
                .tensor
                .as_ref()
                .is_some_and(|layout_options| layout_options.order.is_some());
            if let Some(input) = buffer.overwrites {
                lines.push(format!(
                    "{}: in place, in the buffer of {}",
                    buffer.spec.name, self.buffers[input].spec.name
                ));
            } else if buffer.is_absent {
                lines.push(format!("{}: absent", buffer.spec.name));
            } else if let Some(strides) = buffer.strides.filter(|_| is_chosen || is_reordered) {
                lines.push(format!("{}: {strides}", buffer.spec.name));
            }
        }
        lines
    }

    /// The bytes of the scalars. They tell whether [`Self::describe`] would say something new, at a
    /// fraction of its cost.
    pub fn value_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        for (_, value) in self.scalars() {
            bytes.extend_from_slice(value.bytes());
        }
        bytes
    }

    /// The scalars in words, such as `n = 65, a = 2.5`. Large structs are left out.
    pub fn describe(&self) -> String {
        const MOST_LEAVES: usize = 16;
        let mut shown = Vec::new();
        for (name, value) in self.scalars() {
            if value.layout.leaves.len() <= MOST_LEAVES {
                shown.push(format!("{name} = {}", value.show(0)));
            }
        }
        shown.join(", ")
    }
}
