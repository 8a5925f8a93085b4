//! Building a program, and asking it about itself.

use super::device::{Device, Platform};
use super::kernel::Kernel;
use crate::failure::{Error, Result, Stop, abandon_case};
use crate::progress::Stage;
use crate::session;
use crate::source::{Define, OneOrMany, ProgramSpec, Source};
use std::fmt;
use std::path::PathBuf;
use std::rc::Rc;

/// A program that is not built yet. Its methods are the keys of `#[kernel_test]` of the same name.
///
/// ```no_run
/// use kernel_test::{Device, ProgramBuilder};
///
/// fn tiled(device: &Device, tile: u32) -> ProgramBuilder {
///     device
///         .program("kernels/gemm.cl")
///         .define("TILE", tile)
///         .include("kernels/headers")
///         .options("-cl-mad-enable")
/// }
/// ```
#[derive(Clone, Debug)]
#[must_use = "call `build`"]
pub struct ProgramBuilder {
    devices: Vec<Device>,
    program_spec: ProgramSpec,
}

impl Device {
    /// Starts a program from a file, a [`Source`], or a list of those.
    pub fn program(&self, source: impl OneOrMany<Source>) -> ProgramBuilder {
        ProgramBuilder::new(vec![self.clone()], &source)
    }
}

impl Platform {
    /// Starts a program that is built for every device.
    pub fn program(&self, source: impl OneOrMany<Source>) -> ProgramBuilder {
        ProgramBuilder::new(self.devices().to_vec(), &source)
    }
}

impl ProgramBuilder {
    fn new(devices: Vec<Device>, source: &dyn OneOrMany<Source>) -> Self {
        let mut program_spec = ProgramSpec::default();
        source.append_to(&mut program_spec.sources);
        Self {
            devices,
            program_spec,
        }
    }

    /// Defines a macro, spelled in the language of the device.
    pub fn define(mut self, name: &str, value: impl Define) -> Self {
        let text = value.spell(self.devices[0].open.info.language);
        self.program_spec.defines.push((name.to_owned(), text));
        self
    }

    /// Adds build options: a string, or a list of them.
    pub fn options(mut self, options: impl OneOrMany<String>) -> Self {
        options.append_to(&mut self.program_spec.options);
        self
    }

    /// Adds a folder, or a list of them, for `#include` to search.
    pub fn include(mut self, folders: impl OneOrMany<PathBuf>) -> Self {
        folders.append_to(&mut self.program_spec.include);
        self
    }

    /// Builds it, or takes it from the cache.
    pub fn build(self) -> Result<Program> {
        let session = &self.devices[0].attempt.session;
        let open: Vec<_> = self
            .devices
            .iter()
            .map(|device| device.open.clone())
            .collect();
        let built = session.build(&self.program_spec, &open);
        session.progress.enter(Stage::Rust);
        // The body may expect this build to fail, and would misread any other error.
        if let Err(Error(Stop::Unsupported(reason))) = &built
            && open[0].info.capabilities.is_abstract
        {
            abandon_case(reason.clone());
        }
        Ok(Program {
            built: built?,
            devices: self.devices,
        })
    }
}

/// A built program.
///
/// ```no_run
/// use kernel_test::prelude::*;
///
/// #[kernel_test]
/// fn has_its_kernel(device: &Device) -> Result {
///     let program = device.program("kernels/saxpy.cl").build()?;
///     assert_eq!(program.kernel_names(), ["saxpy"]);
///     Ok(())
/// }
/// ```
#[derive(Clone)]
pub struct Program {
    built: Rc<session::BuiltProgram>,
    devices: Vec<Device>,
}

impl Program {
    /// The kernel with this name, on the program's first device.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let device = &self.devices[0];
        Ok(Kernel::new(
            device.clone(),
            device.attempt.session.kernel(&self.built, name)?,
        ))
    }

    /// The names of its kernels.
    pub fn kernel_names(&self) -> Vec<&str> {
        self.built
            .signatures
            .iter()
            .map(|signature| signature.name.as_str())
            .collect()
    }

    /// Its sources, one after another, without defines or included files. Empty for SPIR-V and
    /// binaries.
    pub fn source(&self) -> &str {
        &self.built.source.expanded.original
    }

    /// The devices that it was built for.
    pub fn devices(&self) -> &[Device] {
        &self.devices
    }

    /// The context that it belongs to.
    pub fn context(&self) -> &opencl3::context::Context {
        self.devices[0].context()
    }

    /// What the compiler said, with places given in your files.
    pub fn build_log(&self) -> &str {
        &self.built.log.text
    }

    /// The driver's binary for each device, as [`Source::binary`] reads it.
    pub fn binaries(&self) -> Result<Vec<Vec<u8>>> {
        self.built.raw.binaries()
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Program({})", self.built.source.spec.name())
    }
}
