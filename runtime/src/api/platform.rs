//! The platform that a test is running on.

use super::attempt::Attempt;
use super::device::Device;
use crate::device::DeviceInfo;
use std::rc::Rc;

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
