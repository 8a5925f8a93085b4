//! A built kernel, and the arguments that the driver holds for it.

use super::argument::{Argument, Misfit};
use super::device::OpenDevice;
use super::image::create_sampler;
use super::memory::Memory;
use super::refused::refused;
use crate::data::{Number, Sampler};
use crate::failure::{Error, Failure, Kind, Result};
use crate::geometry::Grid;
use crate::signature::{Param, Signature, Type};
use crate::source::{
    ExpandedSource, ImageCall, KernelText, NarrowProducts, ProgramSpec, Usage, casts_to_vectors,
    constants,
};
use opencl3::error_codes::{CL_INVALID_WORK_GROUP_SIZE, CL_OUT_OF_RESOURCES, ClError};
use opencl3::event::Event;
use opencl3::kernel::{Kernel as RawKernel, set_kernel_arg};
use opencl3::memory::{Buffer, ClMem};
use std::cell::{Cell, OnceCell, RefCell};
use std::ffi::c_void;
use std::ops::Range;
use std::ptr;
use std::rc::{Rc, Weak};

/// What a kernel was built from.
pub struct ProgramSource {
    pub program_spec: ProgramSpec,
    pub expanded: ExpandedSource,
}

/// An argument, as far as it decides whether the driver must be told again.
enum Setting {
    Bytes(Vec<u8>),
    /// Drivers reuse handles, but no other memory gets this address while the `Weak` lives.
    Memory(Weak<Memory>, Option<Range<usize>>),
    /// A size in bytes.
    Local(usize),
    Sampler(Sampler),
    Null,
}

impl PartialEq for Setting {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Bytes(a), Self::Bytes(b)) => a == b,
            (Self::Memory(a, a_view), Self::Memory(b, b_view)) => a.ptr_eq(b) && a_view == b_view,
            (Self::Local(a), Self::Local(b)) => a == b,
            (Self::Sampler(a), Self::Sampler(b)) => a == b,
            (Self::Null, Self::Null) => true,
            _ => false,
        }
    }
}

/// What the driver holds for one parameter. An object that was made for the argument must live as
/// long as that is set.
#[derive(Default)]
struct Slot {
    setting: Option<Setting>,
    view: Option<Buffer<u8>>,
    sampler: Option<opencl3::memory::Sampler>,
}

pub struct BuiltKernel {
    pub signature: Signature,
    pub origin: Rc<ProgramSource>,
    /// What it may do through each parameter.
    pub usage: Vec<Usage>,
    /// Whether each work-item of a 1-D launch touches only its own element of each parameter.
    pub(super) keeps_to_own_element: Vec<bool>,
    /// Whether it may use local memory.
    pub(super) may_share_memory: bool,
    /// Whether its program names `mul24` or `mad24`.
    pub(super) has_narrow_products: bool,
    pub(super) casts_to_vectors: bool,
    /// Whether the driver has left most of its compilation to the first launch.
    pub(super) awaits_compilation: Cell<bool>,
    pub(super) image_calls: OnceCell<Vec<ImageCall>>,
    constants: OnceCell<Vec<Number>>,
    slots: RefCell<Vec<Slot>>,
    raw: RawKernel,
}

impl BuiltKernel {
    pub(super) fn new(raw: RawKernel, signature: Signature, origin: Rc<ProgramSource>) -> Self {
        let slots = signature.params.iter().map(|_| Slot::default()).collect();
        let text = KernelText::find(&origin.expanded, &signature.name);
        let mut usage = Vec::new();
        let mut keeps_to_own_element = Vec::new();
        for param in &signature.params {
            usage.push(
                match text
                    .as_ref()
                    .map_or(Usage::Any, |text| text.usage(&param.name))
                {
                    Usage::Any if param.write_only => Usage::Stores,
                    other => other,
                },
            );
            keeps_to_own_element.push(
                param.is_pointer()
                    && text
                        .as_ref()
                        .is_some_and(|text| text.keeps_to_own_element(&param.name)),
            );
        }
        let may_share_memory = text.is_none_or(|text| text.may_share_memory());
        Self {
            casts_to_vectors: casts_to_vectors(&origin.expanded.text),
            has_narrow_products: NarrowProducts::applies_to(&origin.expanded.text),
            signature,
            origin,
            usage,
            keeps_to_own_element,
            may_share_memory,
            awaits_compilation: Cell::new(false),
            image_calls: OnceCell::new(),
            constants: OnceCell::new(),
            slots: RefCell::new(slots),
            raw,
        }
    }

    /// The numbers in its text, those likeliest to matter first.
    pub fn constants(&self) -> &[Number] {
        self.constants.get_or_init(|| {
            constants(
                &self.origin.expanded,
                &self.origin.program_spec,
                &self.signature.name,
            )
        })
    }

    /// The local memory that each group of a launch needs.
    pub(super) fn local_bytes(&self, arguments: &[Argument]) -> usize {
        let mut needed = self.signature.local_bytes;
        for argument in arguments {
            if let Argument::Local(layout, len) = argument.inner() {
                needed = needed.saturating_add(len.saturating_mul(layout.size));
            }
        }
        needed
    }

    /// The `kernel` line of a report.
    pub fn describe(&self, grid: Option<Grid>) -> String {
        let mut text = format!(
            "{} ({})",
            self.signature.name,
            self.origin.program_spec.name()
        );
        if let Some(grid) = grid {
            text += &format!(", global {}", grid.global);
            if let Some(local) = grid.local {
                text += &format!(", local {local}");
            }
        }
        text
    }

    /// Checks one argument, and gives the bytes to pass if it is a value.
    pub fn value_bytes(
        &self,
        index: usize,
        argument: &Argument,
    ) -> Result<Option<Vec<u8>>, Failure> {
        let param = &self.signature.params[index];
        argument
            .fit(param)
            .map_err(|misfit| self.explain_misfit(misfit, argument, param))
    }

    /// Checks one argument, and gives it to the driver unless that already holds it.
    pub(super) fn set(&self, queue: &OpenDevice, index: usize, argument: &Argument) -> Result {
        let param = &self.signature.params[index];
        let bytes = self.value_bytes(index, argument)?;
        let setting = match (bytes, argument.inner()) {
            (Some(bytes), _) => Setting::Bytes(bytes),
            (_, Argument::Memory(memory, view)) => {
                Setting::Memory(Rc::downgrade(memory), view.clone())
            }
            // An empty one gets this far only in a launch of no work-items.
            (_, Argument::Local(layout, len)) => Setting::Local((len * layout.size).max(1)),
            (_, Argument::Sampler(sampler)) => Setting::Sampler(*sampler),
            _ => Setting::Null,
        };
        let slot = &mut self.slots.borrow_mut()[index];
        if slot.setting.as_ref() == Some(&setting) {
            return Ok(());
        }
        *slot = Slot::default();
        let handle = match argument.inner() {
            Argument::Memory(memory, None) => memory.handle(),
            Argument::Memory(memory, Some(view)) => slot
                .view
                .insert(memory.view(view, queue.info.alignment)?)
                .get(),
            Argument::Sampler(sampler) => {
                slot.sampler.insert(create_sampler(queue, *sampler)?).get()
            }
            _ => ptr::null_mut(),
        };
        let (size, value): (usize, *const c_void) = match &setting {
            Setting::Bytes(bytes) => (bytes.len(), bytes.as_ptr().cast()),
            Setting::Local(size) => (*size, ptr::null()),
            _ => (size_of_val(&handle), (&raw const handle).cast()),
        };
        // SAFETY: `value` is null for local memory and otherwise points to `size` bytes, which the
        // driver copies.
        if let Err(code) = unsafe { set_kernel_arg(self.raw.get(), index as u32, size, value) } {
            let action = format!("take {size} bytes for argument {index} (`{param}`)");
            return Err(refused(Kind::Signature, &action)(ClError(code)));
        }
        slot.setting = Some(setting);
        Ok(())
    }

    fn explain_misfit(&self, misfit: Misfit, argument: &Argument, param: &Param) -> Failure {
        let signature = &self.signature;
        match misfit {
            Misfit::Range(value) => {
                signature.misfit(format!("{value} does not fit in the kernel's `{param}`"))
            }
            Misfit::StructSize { ours, theirs } => signature
                .misfit(format!(
                    "`{}` is {} bytes in Rust, and `{}` is {theirs} bytes on the device \
                     (parameter `{}`)",
                    ours.rust_name,
                    ours.size,
                    param.type_name.trim_end_matches('*'),
                    param.name
                ))
                .hint("check the fields' order and padding; a 3-vector takes the room of four"),
            Misfit::Type => {
                let mut taken = format!("`{param}`");
                match param.ty {
                    Type::Builtin(..)
                        if Type::named(param.type_name.trim_end_matches('*')) == param.ty => {}
                    Type::Builtin(scalar, width) => {
                        taken += &format!(" (that is, `{}`)", Type::builtin_name(scalar, width))
                    }
                    Type::Struct(size) => taken += &format!(" (that is, a struct of {size} bytes)"),
                    _ => {}
                }
                let given = argument.describe();
                let mut failure = signature.misfit(format!(
                    "the kernel takes {taken}, and the test gives {given}"
                ));
                if let Some(ty) = param.rust_type() {
                    failure = failure.hint(format!("declare it as `{ty}`"));
                }
                if param.is_pointer()
                    && matches!(argument, Argument::Memory(memory, _) if !memory.is_image())
                {
                    failure = failure.hint(
                        "to pass its bytes as they are, mark it `#[unchecked]`, or wrap it in \
                         `Unchecked(..)`",
                    );
                }
                failure
            }
        }
    }

    /// Starts the kernel with the arguments that are set.
    ///
    /// # Safety
    /// Every argument is set, and stays alive until the event has completed.
    pub(super) unsafe fn enqueue(&self, queue: &OpenDevice, grid: &Grid) -> Result<Event> {
        let local = grid
            .local
            .as_ref()
            .map_or(ptr::null(), |local| local.sizes.as_ptr());
        let offset = if grid.offset == [0; 3] {
            ptr::null()
        } else {
            grid.offset.as_ptr()
        };
        let rank = grid.global.rank as u32;
        let global = grid.global.sizes.as_ptr();
        // SAFETY: the caller vouches for the arguments, and each array of sizes has three entries.
        // What the kernel then does is under test, which is why this is a process of its own.
        unsafe {
            queue
                .raw
                .enqueue_nd_range_kernel(self.raw.get(), rank, offset, global, local, &[])
        }
        .map_err(|code| self.explain_refusal(code, queue, grid))
    }

    fn explain_refusal(&self, code: ClError, queue: &OpenDevice, grid: &Grid) -> Error {
        let about_groups = [CL_INVALID_WORK_GROUP_SIZE, CL_OUT_OF_RESOURCES].contains(&code.0);
        let error = refused(Kind::Launch, "launch the kernel")(code);
        let Some(local) = grid.local.filter(|_| about_groups) else {
            return error;
        };
        if let Some(required) = self.signature.required_group
            && required != local.sizes
        {
            let hint = format!("the kernel requires the local size {required:?}");
            return error.amend(|failure| failure.hint(hint).in_test());
        }
        if (0..3).any(|axis| !grid.global.sizes[axis].is_multiple_of(local.sizes[axis])) {
            let hint =
                "with `exact_global`, this device needs `global` to be a multiple of `local`";
            return error.amend(|failure| failure.hint(hint));
        }
        // NVIDIA runs larger groups than it reports for a kernel, so this is asked only now.
        let limit = self
            .raw
            .get_work_group_size(queue.id)
            .unwrap_or(usize::MAX)
            .min(queue.info.max_group);
        if local.count() > limit {
            return Error::unsupported(format!(
                "local size {local} is above this kernel's limit of {limit} on the device"
            ));
        }
        error
    }
}
