//! Launching a kernel from host code.

use super::arg::{Arg, Args};
use super::device::Device;
use crate::data::Dims;
use crate::failure::Result;
use crate::geometry::Geometry;
use crate::progress::Stage;
use crate::session::{self, Argument};
use crate::signature::Param;
use std::fmt;
use std::rc::Rc;

/// A kernel and the settings of its launch.
///
/// Each setter returns a changed copy, so one kernel can be the start of many launches. They are
/// the keys of `#[kernel_test]` of the same name.
///
/// ```no_run
/// use kernel_test::{Buffer, Kernel, Result};
///
/// fn sort_passes(pass: &Kernel, keys: &Buffer<u32>) -> Result {
///     let pass = pass.global(keys.len()).local(64).arg("keys", keys);
///     for shift in [0u32, 8, 16, 24] {
///         pass.arg("shift", shift).run(())?;
///     }
///     Ok(())
/// }
/// ```
#[derive(Clone)]
#[must_use = "a setter returns a changed copy; call `run` on that"]
pub struct Kernel {
    device: Device,
    built: Rc<session::BuiltKernel>,
    geometry: Geometry,
    /// The arguments that [`Self::arg`] has bound.
    named: Vec<(String, Argument)>,
}

impl Kernel {
    pub(super) fn new(device: Device, built: Rc<session::BuiltKernel>) -> Self {
        Self {
            device,
            built,
            geometry: Geometry::default(),
            named: Vec::new(),
        }
    }

    fn with(&self, change: impl FnOnce(&mut Self)) -> Self {
        let mut changed = self.clone();
        change(&mut changed);
        changed
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.built.signature.name
    }

    /// Its parameters, as the driver reports them.
    pub fn params(&self) -> &[Param] {
        &self.built.signature.params
    }

    /// The work-items, as `n` or `[w, h]`. They are rounded up to a multiple of `local`.
    pub fn global(&self, size: impl Dims) -> Self {
        self.with(|kernel| {
            (kernel.geometry.global, kernel.geometry.counts_groups) = (Some(size.dims()), false)
        })
    }

    /// The size of a work-group.
    pub fn local(&self, size: impl Dims) -> Self {
        self.with(|kernel| kernel.geometry.local = Some(size.dims()))
    }

    /// The number of groups, in place of [`Self::global`]. It needs [`Self::block`].
    pub fn grid(&self, groups: impl Dims) -> Self {
        self.with(|kernel| {
            (kernel.geometry.global, kernel.geometry.counts_groups) = (Some(groups.dims()), true)
        })
    }

    /// [`Self::local`], under CUDA's name.
    pub fn block(&self, size: impl Dims) -> Self {
        self.local(size)
    }

    /// The bytes of CUDA's dynamic shared memory.
    pub fn shared(&self, bytes: usize) -> Self {
        self.with(|kernel| kernel.geometry.shared = bytes as i128)
    }

    /// The first global id.
    pub fn offset(&self, offset: impl Dims) -> Self {
        self.with(|kernel| kernel.geometry.offset = Some(offset.dims()))
    }

    /// Leaves `global` unrounded.
    pub fn exact_global(&self) -> Self {
        self.with(|kernel| kernel.geometry.exact_global = true)
    }

    /// Runs on another device of a program that a [`Platform`](super::Platform) built.
    pub fn on(&self, device: &Device) -> Self {
        self.with(|kernel| kernel.device = device.clone())
    }

    /// Binds one parameter by name.
    pub fn arg(&self, name: &str, value: impl Arg) -> Self {
        self.with(|kernel| {
            kernel.named.retain(|(bound, _)| bound != name);
            kernel.named.push((name.to_owned(), value.argument()));
        })
    }

    /// Launches, waits, and checks every guard and input. `args` fill, in order, the parameters
    /// that [`Self::arg`] has not bound; pass `()` if there are none.
    pub fn run(&self, args: impl Args) -> Result {
        self.launch(args.arguments())
    }

    fn launch(&self, positional: Vec<Argument>) -> Result {
        let signature = &self.built.signature;
        let mut bound = vec![None; signature.params.len()];
        for (name, argument) in &self.named {
            bound[signature.position(name)?] = Some(argument.clone());
        }
        let is_named: Vec<bool> = bound.iter().map(Option::is_some).collect();
        for position in (0..bound.len()).filter(|&position| {
            !is_named[position] && signature.can_be_left_out(position, &is_named)
        }) {
            bound[position] = Some(Argument::Null);
        }
        signature.require_count(
            positional.len(),
            bound.iter().filter(|slot| slot.is_none()).count(),
        )?;
        let mut positional = positional.into_iter();
        let mut arguments = Vec::with_capacity(bound.len());
        for slot in bound {
            arguments.extend(slot.or_else(|| positional.next()));
        }
        let session = &self.device.attempt.session;

        let launched = session.launch(
            &self.device.open,
            &self.built,
            &self.geometry,
            &arguments,
            self.device.attempt.conditions,
        );
        session.progress.enter(Stage::Rust);
        launched.map(drop)
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Kernel({})", self.built.describe(None))
    }
}
