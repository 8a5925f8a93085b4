//! The device or platform that a test is running on, and the buffers that it makes.

use super::attempt::Attempt;
use super::buffer::Buffer;
use crate::backend::ImageKind;
use crate::backend::opencl::{ClDevice, Queue};
use crate::data::{Array, Dims, Element, Shape, layout_of};
use crate::device::{DeviceInfo, DeviceKind, check_buffer_size};
use crate::failure::{Result, bail};
use crate::session::{Memory, MemorySpec, OpenDevice, Permission};
use opencl3::command_queue::CommandQueue;
use std::fmt;
use std::marker::PhantomData;
use std::rc::Rc;

/// One device with a live context. A test that takes `&Device` runs once on each.
///
/// ```no_run
/// use kernel_test::prelude::*;
///
/// #[kernel_test]
/// fn doubles(device: &Device) -> Result {
///     let kernel = device.program("kernels/twice.cl").build()?.kernel("twice")?;
///     let x = device.input(&[1.0f32, 2.0])?;
///     let y = device.output::<f32>(2)?;
///     kernel.global(2).run((&x, &y))?;
///     assert_results_eq!(y.read()?, [2.0, 4.0]);
///     Ok(())
/// }
/// ```
#[derive(Clone)]
pub struct Device {
    pub(super) attempt: Rc<Attempt>,
    pub(super) open: Rc<OpenDevice>,
    pub(super) makes_sliceable_buffers: bool,
}

impl Device {
    fn handles(&self) -> &Queue {
        &ClDevice::of(&*self.open.raw)
            .unwrap_or_else(|| super::lacks_handles())
            .queue
    }

    fn info(&self) -> &DeviceInfo {
        &self.open.info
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

    /// The most work-items that one of its work-groups can have.
    pub fn max_group_size(&self) -> usize {
        self.info().max_group
    }

    /// The build option for the newest OpenCL C that it compiles, such as `-cl-std=CL3.0`.
    pub fn cl_std(&self) -> String {
        let (major, minor) = self.info().languages.iter().max().unwrap_or(&(1, 2));
        format!("-cl-std=CL{major}.{minor}")
    }

    /// The bytes that the start of a [`Buffer::view`] must be a multiple of.
    pub fn alignment(&self) -> usize {
        self.info().alignment
    }

    /// The driver's handle, for your own host code.
    pub fn id(&self) -> opencl3::types::cl_device_id {
        self.handles().id
    }

    /// The context, for your own host code.
    pub fn context(&self) -> &opencl3::context::Context {
        &self.handles().context
    }

    /// The in-order queue that this device's launches use.
    pub fn queue(&self) -> &CommandQueue {
        &self.handles().raw
    }

    /// The same device, whose buffers your host code can make sub-buffers of.
    ///
    /// On a GPU, a buffer's [`handle`](Buffer::handle) is otherwise a sub-buffer between two guard
    /// zones, and OpenCL cannot slice that again. A sliceable one has only the zone after its end,
    /// which counts towards the size that the driver reports.
    #[must_use]
    pub fn sliceable(&self) -> Self {
        Self {
            makes_sliceable_buffers: true,
            ..self.clone()
        }
    }

    /// A buffer that kernels must leave unchanged.
    pub fn input<T: Element>(&self, contents: &[T]) -> Result<Buffer<T>> {
        self.allocate(Some(contents), &contents.len(), Permission::ReadOnly, None)
    }

    /// A buffer that kernels may change.
    pub fn in_out<T: Element>(&self, contents: &[T]) -> Result<Buffer<T>> {
        self.allocate(Some(contents), &contents.len(), Permission::Writable, None)
    }

    /// A poisoned buffer of `len` elements, or of a shape.
    pub fn output<T: Element>(&self, len: impl Dims) -> Result<Buffer<T>> {
        self.allocate(None, &len, Permission::Writable, None)
    }

    /// An image to read, of shape `width`, `[height, width]` or `[depth, height, width]`.
    pub fn input_image<T: Element>(&self, pixels: &[T], shape: impl Dims) -> Result<Buffer<T>> {
        self.allocate(
            Some(pixels),
            &shape,
            Permission::ReadOnly,
            Some(ImageKind::Plain),
        )
    }

    /// A poisoned image to write, shaped as for [`Self::input_image`].
    pub fn output_image<T: Element>(&self, shape: impl Dims) -> Result<Buffer<T>> {
        self.allocate(None, &shape, Permission::Writable, Some(ImageKind::Plain))
    }

    fn allocate<T: Element>(
        &self,
        contents: Option<&[T]>,
        shape: &dyn Dims,
        permission: Permission,
        image: Option<ImageKind>,
    ) -> Result<Buffer<T>> {
        let layout = layout_of::<T>();
        let shape = Shape::new("the buffer", &shape.dims())?;
        if image.is_some() && shape.rank > 3 {
            bail!("an image has one to three dimensions, and {shape} has more");
        }
        check_buffer_size("the buffer", layout, shape, Some(self.info()))?;
        let mut array = match contents {
            Some(contents) if contents.len() != shape.count() => {
                bail!("{} elements do not have the shape {shape}", contents.len())
            }
            Some(contents) => Array::from_slice(contents),
            None => self.attempt.poison().array(layout, shape),
        };
        array.shape = shape;
        let spec = MemorySpec {
            name: "",
            permission,
            image,
            placement: self.attempt.conditions.placement,
            strided: None,
            is_sliceable: self.makes_sliceable_buffers,
        };
        let memory = Memory::new(&self.open, &Rc::new(array), spec)?;
        // The test may use the buffer on another queue.
        self.open.await_transfers()?;
        Ok(Buffer {
            attempt: self.attempt.clone(),
            open: self.open.clone(),
            memory,
            is_output: contents.is_none(),
            element: PhantomData,
        })
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.open, &other.open)
    }
}

impl Eq for Device {}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.label())
    }
}

/// One context over the selected devices of a platform. A test that takes `&Platform` runs once on
/// each.
///
/// ```no_run
/// use kernel_test::prelude::*;
///
/// #[kernel_test]
/// fn counts_on_each_device(platform: &Platform) -> Result {
///     let kernel = platform.program("kernels/count.cl").build()?.kernel("count")?;
///     for device in platform.devices() {
///         let y = device.output::<u32>(3)?;
///         kernel.on(device).global(3).run(&y)?;
///         assert_eq!(y.read()?, [0, 1, 2]);
///     }
///     Ok(())
/// }
/// ```
#[derive(Clone, Debug)]
pub struct Platform {
    devices: Vec<Device>,
}

impl Platform {
    pub(crate) fn of(attempt: &Rc<Attempt>) -> Self {
        let mut devices = Vec::new();
        for open in &attempt.session.context.devices {
            devices.push(Device {
                attempt: attempt.clone(),
                open: open.clone(),
                makes_sliceable_buffers: false,
            });
        }
        Self { devices }
    }

    fn info(&self) -> &DeviceInfo {
        &self.devices[0].open.info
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
}
