//! A kernel's parameters, as plain data.

use crate::data::{Layout, Scalar};
use crate::device::LanguageKind;
use crate::failure::{Failure, Kind};
use crate::text::counted;
use serde::{Deserialize, Serialize};
use std::fmt;

/// Where a kernel parameter's memory lies.
///
/// ```no_run
/// use kernel_test::{AddressSpace, Kernel};
///
/// fn takes_local_memory(kernel: &Kernel) -> bool {
///     kernel.params().iter().any(|param| param.address_space() == AddressSpace::Local)
/// }
/// ```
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
    /// A struct of this many bytes.
    Struct(usize),
    Void,
    /// An image of this many dimensions.
    Image(usize),
    Sampler,
    /// A name that needs a probe, or that no probe could resolve.
    Unknown,
}

impl Type {
    /// The numbers of lanes that OpenCL C's types have, with 1 for a scalar.
    pub const WIDTHS: [usize; 6] = [1, 2, 3, 4, 8, 16];

    /// The type that OpenCL C itself gives this name.
    pub fn named(name: &str) -> Self {
        match name {
            "void" => return Self::Void,
            "image1d_buffer_t" => return Self::Image(1),
            "image2d_t" => return Self::Image(2),
            "image3d_t" => return Self::Image(3),
            "sampler_t" => return Self::Sampler,
            _ => {}
        }
        for scalar in Scalar::ALL {
            match name
                .strip_prefix(scalar.opencl_name())
                .map(|width| (width, width.parse()))
            {
                Some(("", _)) => return Self::Builtin(scalar, 1),
                Some((_, Ok(width @ (2 | 3 | 4 | 8 | 16)))) => return Self::Builtin(scalar, width),
                _ => {}
            }
        }
        Self::Unknown
    }

    /// `float`, or `float4`.
    pub fn builtin_name(scalar: Scalar, width: usize) -> String {
        match width {
            1 => scalar.opencl_name().to_owned(),
            _ => format!("{}{width}", scalar.opencl_name()),
        }
    }
}

/// One parameter of a kernel. A program without argument information gives empty names.
///
/// ```no_run
/// use kernel_test::Kernel;
///
/// fn print_signature(kernel: &Kernel) {
///     for param in kernel.params() {
///         println!("{} {}", param.type_name(), param.name());
///     }
/// }
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Param {
    pub(crate) name: String,
    pub(crate) type_name: String,
    /// The address space, which is absent if the program has no argument information.
    pub(crate) space: Option<AddressSpace>,
    pub(crate) read_only: bool,
    /// Whether it is an image that the kernel cannot read.
    pub(crate) write_only: bool,
    pub(crate) ty: Type,
    /// Whether it comes from SPIR-V, whose integers have no sign.
    pub(crate) signless: bool,
    /// The scalars of its struct, or of the one that it points to, if the compiler tells them.
    pub(crate) fields: Vec<KernelField>,
    /// Whether the compiler says that the kernel does nothing with it.
    pub(crate) is_unused: bool,
    /// For a member of a WGSL variable, the position of that variable. A launch binds either the
    /// whole variable or its members.
    pub(crate) member_of: Option<usize>,
    pub(crate) language: LanguageKind,
}

/// One scalar of a kernel's struct.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KernelField {
    /// The way to it, such as `.position.x` or `.weights[2]`.
    pub path: String,
    pub offset: usize,
    pub scalar: Scalar,
    /// Whether either sign will do, as for an enumeration.
    pub signless: bool,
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

    /// Whether an element of this layout has every one of its scalars where the kernel has it, and
    /// has the same size.
    pub(crate) fn has_offsets_of(&self, layout: &Layout) -> bool {
        let size = match self.ty {
            Type::Builtin(scalar, lanes) => scalar.size() * lanes.next_power_of_two(),
            Type::Struct(size) => size,
            _ => return false,
        };
        let has = |field: &KernelField| {
            layout
                .leaves
                .binary_search_by_key(&field.offset, |leaf| leaf.offset)
                .is_ok_and(|at| layout.leaves[at].scalar == field.scalar)
        };
        size == layout.size && self.fields.iter().all(has)
    }

    /// The Rust type of one element of this parameter, if it is built in.
    pub(crate) fn rust_element(&self) -> Option<String> {
        match self.ty {
            Type::Builtin(scalar, 1) => Some(scalar.rust_name().to_owned()),
            Type::Builtin(scalar, width) => {
                let (initial, rest) = scalar.opencl_name().split_at(1);
                Some(format!("{}{rest}{width}", initial.to_uppercase()))
            }
            _ => None,
        }
    }

    /// The type that a test would give this parameter, if its elements are built in.
    pub(crate) fn rust_type(&self) -> Option<String> {
        let element = self.rust_element()?;
        Some(match self.address_space() {
            AddressSpace::Private => element,
            AddressSpace::Local => format!("Local<{element}>"),
            _ if self.read_only => format!("&[{element}]"),
            _ => format!("&mut [{element}]"),
        })
    }
}

impl fmt::Display for Param {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.type_name.is_empty() {
            return f.write_str("?");
        }
        if self.language == LanguageKind::Wgsl {
            return write!(f, "{}: {}", self.name, self.type_name);
        }
        let space = match self.address_space() {
            _ if !self.is_pointer() => "",
            _ if self.language == LanguageKind::Cuda => {
                if self.read_only {
                    "const "
                } else {
                    ""
                }
            }
            AddressSpace::Global if self.read_only => "__global const ",
            AddressSpace::Constant => "__constant ",
            AddressSpace::Local => "__local ",
            _ => "__global ",
        };
        write!(f, "{space}{} {}", self.type_name, self.name)
    }
}

/// What a kernel takes, and what it asks of a launch.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Signature {
    /// The kernel's name, as it is written.
    pub name: String,
    pub params: Vec<Param>,
    /// The work-group size that the kernel fixes, as `reqd_work_group_size` does.
    pub required_group: Option<[usize; 3]>,
    /// The local memory that the kernel itself declares.
    pub local_bytes: usize,
    pub language: LanguageKind,
}

impl Signature {
    /// A `signature` failure that shows this signature.
    pub fn misfit(&self, headline: String) -> Failure {
        let params: Vec<String> = self.params.iter().map(Param::to_string).collect();
        let start = match self.language {
            LanguageKind::Wgsl => "the variables and members of",
            LanguageKind::Cuda => "__global__ void",
            LanguageKind::OpenCl => "__kernel void",
        };
        Failure::new(Kind::Signature, headline).detail(format!(
            "{start} {}({})",
            self.name,
            params.join(", ")
        ))
    }

    pub fn names(&self) -> Vec<&str> {
        self.params.iter().map(Param::name).collect()
    }

    /// The position of the parameter that an argument with this name is for, if there is one.
    pub fn find(&self, name: &str) -> Option<usize> {
        find_name(name, &self.names())
    }

    /// As [`Self::find`], for a name that must be there.
    pub fn position(&self, name: &str) -> Result<usize, Failure> {
        self.require_names()?;
        self.find(name).ok_or_else(|| {
            self.misfit(format!("`{}` has no parameter `{name}`", self.name))
                .suggest(name, self.names())
        })
    }

    /// Whether the parameter at `position` can do without an argument, given which have one.
    ///
    /// Only WGSL has such parameters. A variable can be left out if it is bound member by member. A
    /// member can be left out if its variable is not bound so, or if its name marks it as padding.
    pub fn can_be_left_out(&self, position: usize, has_argument: &[bool]) -> bool {
        let by_members = |variable: usize| {
            !has_argument[variable]
                && self
                    .params
                    .iter()
                    .zip(has_argument)
                    .any(|(param, &has)| has && param.member_of == Some(variable))
        };
        let param = &self.params[position];
        match param.member_of {
            Some(variable) => {
                !by_members(variable)
                    || param.name.starts_with('_')
                    || param.name.starts_with("pad")
            }
            None => by_members(position),
        }
    }

    /// Fails if the parameters have no names to bind arguments by.
    pub fn require_names(&self) -> Result<(), Failure> {
        // A driver reports the names of all parameters or of none.
        if self
            .params
            .first()
            .is_some_and(|param| param.name.is_empty())
        {
            return Err(self
                .misfit(format!(
                    "the driver reports no parameter names for `{}`",
                    self.name
                ))
                .hint("bind the arguments by position, as in `args(x, y, n)`"));
        }
        Ok(())
    }

    /// Fails unless as many arguments are given by position as are wanted.
    pub fn require_count(&self, given: usize, wanted: usize) -> Result<(), Failure> {
        if given == wanted {
            return Ok(());
        }
        let wanted = counted(wanted, "argument");
        Err(self.misfit(format!(
            "`{}` needs {wanted} by position, and was given {given}",
            self.name
        )))
    }
}

/// The position of `name`, ignoring letter case where that leaves only one.
pub fn find_name(name: &str, names: &[&str]) -> Option<usize> {
    if let Some(exact) = names.iter().position(|known| *known == name) {
        return Some(exact);
    }
    let is_alike = |known: &&str| known.eq_ignore_ascii_case(name);
    let first = names.iter().position(is_alike)?;
    (names.iter().rposition(is_alike) == Some(first)).then_some(first)
}
