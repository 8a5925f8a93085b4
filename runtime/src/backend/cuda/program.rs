//! A cubin that the driver has loaded, and its kernels.

use std::ffi::CString;
use std::path::Path;
use std::ptr;
use std::rc::Rc;

use cudarc::driver::sys;
use serde::{Deserialize, Serialize};

use super::nvcc::Build;
use super::{check, signatures};
use crate::backend::{Blame, RawKernel, RawProgram, Rejection, binary};
use crate::failure::{Kind, Result};
use crate::signature::Signature;
use crate::source::{Code, ExpandedSource};

/// A binary starts with this.
const MAGIC: &[u8] = b"kernel-test cubin 1\n";

/// What a binary holds. A cubin alone does not name its kernels' parameters.
#[derive(Serialize, Deserialize)]
struct Compiled {
    #[serde(with = "serde_bytes")]
    cubin: Vec<u8>,
    /// Each kernel, with its mangled name.
    kernels: Vec<(Signature, String)>,
}

struct Module(sys::CUmodule);

impl Drop for Module {
    fn drop(&mut self) {
        // SAFETY: the module was loaded, and none of its kernels is left.
        unsafe { sys::cuModuleUnload(self.0) };
    }
}

pub struct CudaProgram {
    compiled: Compiled,
    module: Rc<Module>,
    log: String,
}

pub struct CudaKernel {
    pub function: sys::CUfunction,
    _module: Rc<Module>,
}

impl RawKernel for CudaKernel {}

impl CudaProgram {
    pub fn build(
        nvcc: &Path,
        architecture: &str,
        code: Code,
        options: &str,
    ) -> Result<Self, Rejection> {
        let rejected = |error: &str| Rejection::new(Blame::Program, error);
        let (compiled, log) = match code {
            Code::Text(text) => {
                let (cubin, ptx, log) = Build::new(nvcc, text, options)?.cubin(architecture)?;
                (
                    Compiled {
                        cubin,
                        kernels: signatures::of(&ptx),
                    },
                    log,
                )
            }
            Code::Binary(bytes) | Code::Spirv(bytes) => {
                let compiled = binary::decode(MAGIC, bytes).ok_or_else(|| {
                    rejected("it is not a binary that kernel-test has made for this device")
                })?;
                (compiled, String::new())
            }
        };
        let mut module = ptr::null_mut();
        // SAFETY: the bytes are a whole cubin, which holds its own length.
        let status = unsafe { sys::cuModuleLoadData(&mut module, compiled.cubin.as_ptr().cast()) };
        status
            .result()
            .map_err(|error| rejected(&format!("the driver cannot load it: {:?}", error.0)))?;
        Ok(Self {
            compiled,
            module: Rc::new(Module(module)),
            log,
        })
    }
}

impl RawProgram for CudaProgram {
    fn log(&self) -> String {
        self.log.clone()
    }

    fn signatures(&self) -> Vec<Signature> {
        self.compiled
            .kernels
            .iter()
            .map(|(signature, _)| signature.clone())
            .collect()
    }

    fn kernel_names(&self) -> Vec<String> {
        self.compiled
            .kernels
            .iter()
            .map(|(signature, _)| signature.name.clone())
            .collect()
    }

    fn kernel(&self, name: &str, _: &ExpandedSource) -> Result<Box<dyn RawKernel>> {
        let (_, symbol) = self
            .compiled
            .kernels
            .iter()
            .find(|(signature, _)| signature.name == name)
            .expect("the name is one of the program's");
        let (symbol, mut function) = (CString::new(symbol.as_str())?, ptr::null_mut());
        // SAFETY: the module is loaded, and the name ends in a zero.
        let status =
            unsafe { sys::cuModuleGetFunction(&mut function, self.module.0, symbol.as_ptr()) };
        check(status, Kind::Build, "give the kernel")?;
        Ok(Box::new(CudaKernel {
            function,
            _module: self.module.clone(),
        }))
    }

    fn binaries(&self) -> Result<Vec<Vec<u8>>> {
        Ok(vec![binary::encode(MAGIC, &self.compiled)])
    }

    fn is_worth_caching(&self) -> bool {
        true
    }
}
