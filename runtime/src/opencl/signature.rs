//! A kernel's parameters, as the driver reports them.

use crate::data::Scalar;
use crate::failure::{Failure, Kind};
use opencl3::kernel as cl;
use serde::{Deserialize, Serialize};

/// PoCL renames the built-ins with macros, which also catch a parameter or a kernel called `step`.
pub fn as_written(name: &str) -> &str {
    name.strip_prefix("_cl_").unwrap_or(name)
}

/// Where a kernel parameter's memory lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum AddressSpace {
    /// `__global`: a buffer or an image.
    Global,
    /// `__constant`.
    Constant,
    /// `__local`.
    Local,
    /// Passed by value.
    Private,
}

/// A parameter's type, or what it points to, with typedefs resolved.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Type {
    /// A scalar type and a vector width.
    Builtin(Scalar, usize),
    /// With its size in bytes.
    Struct(usize),
    Void,
    /// With its number of dimensions.
    Image(usize),
    Sampler,
    /// A name that needs a probe, or that no probe could resolve.
    Unknown,
}

impl Type {
    pub const WIDTHS: [usize; 6] = [1, 2, 3, 4, 8, 16];

    fn named(name: &str) -> Self {
        let scalar = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let width = if scalar == name {
            Some(1)
        } else {
            name[scalar.len()..]
                .parse()
                .ok()
                .filter(|width| Self::WIDTHS[1..].contains(width))
        };
        match (
            name,
            Scalar::ALL
                .into_iter()
                .find(|known| known.opencl_name() == scalar),
            width,
        ) {
            (_, Some(scalar), Some(width)) => Self::Builtin(scalar, width),
            ("void", ..) => Self::Void,
            ("image1d_buffer_t", ..) => Self::Image(1),
            ("image2d_t", ..) => Self::Image(2),
            ("image3d_t", ..) => Self::Image(3),
            ("sampler_t", ..) => Self::Sampler,
            _ => Self::Unknown,
        }
    }
}

/// One parameter of a kernel. A program without argument information gives empty names.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Param {
    pub(crate) name: String,
    pub(crate) type_name: String,
    pub(crate) space: Option<AddressSpace>,
    pub(crate) read_only: bool,
    pub(crate) ty: Type,
    /// It comes from SPIR-V, whose integers have no sign.
    pub(crate) signless: bool,
}

impl Param {
    /// The name in the kernel's source.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The type as the driver spells it: `float*`, `uint`, or a typedef's own name.
    pub fn type_name(&self) -> &str {
        &self.type_name
    }

    /// The address space; `Private` where the program does not say.
    pub fn address_space(&self) -> AddressSpace {
        self.space.unwrap_or(AddressSpace::Private)
    }

    /// Whether the kernel promises not to write through it.
    pub fn is_read_only(&self) -> bool {
        self.read_only
    }

    pub(crate) fn is_pointer(&self) -> bool {
        self.address_space() != AddressSpace::Private && !matches!(self.ty, Type::Image(_))
    }

    fn query(kernel: &cl::Kernel, index: u32) -> Self {
        let type_name = kernel.get_arg_type_name(index).unwrap_or_default();
        let space = kernel
            .get_arg_address_qualifier(index)
            .ok()
            .map(|qualifier| match qualifier {
                cl::CL_KERNEL_ARG_ADDRESS_GLOBAL => AddressSpace::Global,
                cl::CL_KERNEL_ARG_ADDRESS_CONSTANT => AddressSpace::Constant,
                cl::CL_KERNEL_ARG_ADDRESS_LOCAL => AddressSpace::Local,
                _ => AddressSpace::Private,
            });
        let is_const = kernel
            .get_arg_type_qualifier(index)
            .is_ok_and(|bits| bits & u64::from(cl::CL_KERNEL_ARG_TYPE_CONST) != 0);
        Self {
            name: as_written(&kernel.get_arg_name(index).unwrap_or_default()).to_owned(),
            ty: Type::named(type_name.trim_end_matches(['*', ' '])),
            read_only: is_const
                || space == Some(AddressSpace::Constant)
                || kernel.get_arg_access_qualifier(index) == Ok(cl::CL_KERNEL_ARG_ACCESS_READ_ONLY),
            signless: false,
            type_name,
            space,
        }
    }
}

impl std::fmt::Display for Param {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let space = match self.address_space() {
            _ if !self.is_pointer() => "",
            AddressSpace::Global if self.read_only => "__global const ",
            AddressSpace::Constant => "__constant ",
            AddressSpace::Local => "__local ",
            _ => "__global ",
        };
        if self.type_name.is_empty() {
            f.write_str("?")
        } else {
            write!(f, "{space}{} {}", self.type_name, self.name)
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Signature {
    pub name: String,
    pub params: Vec<Param>,
    /// From `reqd_work_group_size`.
    pub required_group: Option<[usize; 3]>,
}

impl Signature {
    pub(super) fn query(
        name: &str,
        kernel: &cl::Kernel,
        device: opencl3::types::cl_device_id,
    ) -> Self {
        let required = kernel
            .get_compile_work_group_size(device)
            .ok()
            .and_then(|sizes| <[usize; 3]>::try_from(sizes).ok());
        Self {
            name: as_written(name).to_owned(),
            params: (0..kernel.num_args().unwrap_or(0))
                .map(|index| Param::query(kernel, index))
                .collect(),
            required_group: required.filter(|sizes| !sizes.contains(&0)),
        }
    }

    /// A `signature` failure that shows this signature.
    pub fn misfit(&self, headline: String) -> Failure {
        let params: Vec<_> = self.params.iter().map(Param::to_string).collect();
        Failure::new(Kind::Signature, headline).detail(format!(
            "__kernel void {}({})",
            self.name,
            params.join(", ")
        ))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> + Clone {
        self.params.iter().map(Param::name)
    }

    /// The parameter that an argument with this name is for.
    pub fn position(&self, name: &str) -> Result<usize, Failure> {
        self.require_names()?;
        Self::find(name, self.names()).ok_or_else(|| {
            self.misfit(format!("`{}` has no parameter `{name}`", self.name))
                .suggest(name, self.names())
        })
    }

    pub fn require_names(&self) -> Result<(), Failure> {
        match self.names().any(str::is_empty) {
            true => Err(self
                .misfit(format!(
                    "the driver reports no parameter names for `{}`",
                    self.name
                ))
                .hint("bind the arguments by position, as in `args(x, y, n)`")),
            false => Ok(()),
        }
    }

    /// The position of `name`, ignoring letter case where that leaves only one.
    pub fn find<'a>(name: &str, names: impl Iterator<Item = &'a str> + Clone) -> Option<usize> {
        names.clone().position(|known| known == name).or_else(|| {
            let mut alike = names
                .enumerate()
                .filter(|(_, known)| known.eq_ignore_ascii_case(name));
            alike
                .next()
                .filter(|_| alike.next().is_none())
                .map(|(position, _)| position)
        })
    }

    pub fn require_count(&self, given: usize, wanted: usize) -> Result<(), Failure> {
        let (name, wanted_text) = (&self.name, crate::failure::counted(wanted, "argument"));
        if given == wanted {
            Ok(())
        } else {
            Err(self.misfit(format!(
                "`{name}` needs {wanted_text} by position, and was given {given}"
            )))
        }
    }
}
