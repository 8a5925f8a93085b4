//! The device, or the platform, that a test is running on.

use super::{Buffer, ProgramBuilder};
use crate::data::{Array, Dims, Element, Extents, layout_of};
use crate::device::{DeviceInfo, DeviceKind};
use crate::failure::{Result, refuse};
use crate::opencl::{Context, ImageKind, Memory, Purpose};
use crate::source::{OneOrMany, Source};
use opencl3::command_queue::CommandQueue;
use std::fmt;
use std::marker::PhantomData;
use std::rc::Rc;

/// One OpenCL device with a live context. A test that takes `&Device` runs once on each.
#[derive(Clone)]
pub struct Device {
    pub(super) context: &'static Context,
    pub(super) index: usize,
}

impl Device {
    fn info(&self) -> &'static DeviceInfo {
        &self.context.queues[self.index].info
    }

    /// The label that test names end with, such as `pocl-cpu0`.
    pub fn label(&self) -> &str {
        &self.info().label
    }

    /// The name that the driver gives.
    pub fn name(&self) -> &str {
        &self.info().name
    }

    /// Whether `--device gpu` selects it.
    pub fn is_gpu(&self) -> bool {
        self.info().kind == DeviceKind::Gpu
    }

    /// Whether `--device cpu` selects it.
    pub fn is_cpu(&self) -> bool {
        self.info().kind == DeviceKind::Cpu
    }

    /// Whether it reports this extension.
    pub fn has_extension(&self, extension: &str) -> bool {
        self.info().has_extension(extension)
    }

    /// The bytes that the start of a [`Buffer::view`] must be a multiple of.
    pub fn alignment(&self) -> usize {
        self.info().alignment
    }

    /// The driver's handle, for your own host code.
    pub fn id(&self) -> opencl3::types::cl_device_id {
        self.context.queues[self.index].id
    }

    /// The context, for your own host code.
    pub fn context(&self) -> &opencl3::context::Context {
        &self.context.raw
    }

    /// The in-order queue that this device's launches use.
    pub fn queue(&self) -> &CommandQueue {
        &self.context.queues[self.index].raw
    }

    /// Starts a program from a file, a [`Source`], or a list of those.
    pub fn program(&self, source: impl OneOrMany<Source>) -> ProgramBuilder {
        ProgramBuilder::new(vec![self.clone()], &source)
    }

    /// A buffer that kernels must leave unchanged.
    pub fn input<T: Element>(&self, contents: &[T]) -> Result<Buffer<T>> {
        self.allocate(Some(contents), &contents.len(), Purpose::Input, None)
    }

    /// A buffer that kernels may change.
    pub fn in_out<T: Element>(&self, contents: &[T]) -> Result<Buffer<T>> {
        self.allocate(Some(contents), &contents.len(), Purpose::Writable, None)
    }

    /// A poisoned buffer of `len` elements, or of a shape.
    pub fn output<T: Element>(&self, len: impl Dims) -> Result<Buffer<T>> {
        self.allocate(None, &len, Purpose::Writable, None)
    }

    /// An image to read, of shape `width`, `[height, width]` or `[depth, height, width]`.
    pub fn input_image<T: Element>(&self, pixels: &[T], shape: impl Dims) -> Result<Buffer<T>> {
        self.allocate(Some(pixels), &shape, Purpose::Input, Some(ImageKind::Plain))
    }

    /// A poisoned image to write, shaped as for [`Self::input_image`].
    pub fn output_image<T: Element>(&self, shape: impl Dims) -> Result<Buffer<T>> {
        self.allocate(None, &shape, Purpose::Writable, Some(ImageKind::Plain))
    }

    fn allocate<T: Element>(
        &self,
        contents: Option<&[T]>,
        shape: &dyn Dims,
        purpose: Purpose,
        image: Option<ImageKind>,
    ) -> Result<Buffer<T>> {
        let (context, layout, shape) = (
            self.context,
            layout_of::<T>(),
            Extents::new("the buffer", &shape.dims())?,
        );
        Memory::admit("the buffer", layout, shape, Some(self.info()))?;
        let mut array = match contents {
            Some(contents) if contents.len() != shape.count() => {
                refuse!("{} elements do not have the shape {shape}", contents.len())
            }
            Some(contents) => Array::from_slice(contents),
            None => context.conditions.get().poison.array(layout, shape),
        };
        array.shape = shape;
        let memory = Memory::new(context, self.index, "", &Rc::new(array), purpose, image)?;
        // The test may use the buffer on another queue.
        context.queues[self.index].await_transfers()?;
        Ok(Buffer {
            context,
            memory,
            is_output: contents.is_none(),
            element: PhantomData,
        })
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        self.id() == other.id()
    }
}

impl Eq for Device {}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.label())
    }
}

/// One context over the selected devices of a platform. A test that takes `&Platform` runs once on each.
#[derive(Clone, Debug)]
pub struct Platform {
    devices: Vec<Device>,
}

impl Platform {
    pub(crate) fn of(context: &'static Context) -> Self {
        Self {
            devices: (0..context.queues.len())
                .map(|index| Device { context, index })
                .collect(),
        }
    }

    fn info(&self) -> &DeviceInfo {
        self.devices[0].info()
    }

    /// The label that test names end with, such as `pocl`.
    pub fn label(&self) -> &str {
        self.info().platform.as_str()
    }

    /// The name that the driver gives.
    pub fn name(&self) -> &str {
        self.info().platform_name.as_str()
    }

    /// The devices, which share the context.
    pub fn devices(&self) -> &[Device] {
        &self.devices
    }

    /// The context, for your own host code.
    pub fn context(&self) -> &opencl3::context::Context {
        self.devices[0].context()
    }

    /// Starts a program that is built for every device.
    pub fn program(&self, source: impl OneOrMany<Source>) -> ProgramBuilder {
        ProgramBuilder::new(self.devices.clone(), &source)
    }
}
