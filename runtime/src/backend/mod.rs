//! The boundary between the checks, which are written once, and the APIs that run kernels.
//!
//! A back end finds devices, builds, allocates and launches, and judges nothing. Guards, poison,
//! diagnosis, shrinking, timing and reports all lie above it, so a new one inherits them.

#[cfg(all(feature = "simulator", not(doc)))]
mod binary;
#[cfg(all(feature = "cuda", not(doc)))]
mod cuda;
pub mod groups;
pub mod opencl;
#[cfg_attr(any(not(feature = "simulator"), doc), path = "no_simulator.rs")]
mod simulator;
mod tool;
#[cfg(feature = "wgsl")]
mod webgpu;

use crate::data::Layout;
use crate::data::{Array, Extents, Sampler};
use crate::device::LanguageKind;
use crate::device::{BackendKind, DeviceInfo, Variables};
use crate::failure::{Access, Failure, Kind, Result};
use crate::geometry::Grid;
use crate::progress::{Progress, Step};
use crate::signature::Signature;
use crate::signature::Type;
use crate::source::{Code, ExpandedSource, Pass};
use serde::{Deserialize, Serialize};
use std::any::Any;
use std::ffi::OsString;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

pub const BACKENDS: &[&dyn Backend] = &[
    &opencl::OpenCl,
    &simulator::Simulator,
    #[cfg(all(feature = "cuda", not(doc)))]
    &cuda::Cuda,
    #[cfg(feature = "wgsl")]
    &webgpu::WebGpu,
];

pub fn backend_of(device: &DeviceInfo) -> &'static dyn Backend {
    *BACKENDS
        .iter()
        .find(|backend| backend.kind() == device.backend)
        .expect("a back end has listed the device")
}

/// One API. The runner calls only `search`, `default_variables`, `ways_to_open` and `kind`, which
/// load no driver.
pub trait Backend: Sync {
    /// Finds the back end's devices. A driver can crash or hang even here, so that is left to
    /// `list`.
    fn search(&self, options: &SearchOptions, list: &ListInWorker) -> Result<Discovery>;

    /// The variables that every worker gets.
    fn default_variables(&self, _worker: &WorkerSpec) -> Vec<(&'static str, OsString)> {
        Vec::new()
    }

    /// The variables under which a worker may find `device`, in the order in which to try them.
    fn ways_to_open(&self, _device: &DeviceInfo) -> Vec<Variables> {
        vec![Variables::new()]
    }

    /// Lists the devices that this process can load. A back end without a driver lists none here.
    fn discover(&self) -> Discovery {
        Discovery::default()
    }

    /// Opens devices of one platform, so that they can share programs and buffers.
    fn open(&self, devices: &[DeviceInfo], mode: WorkerMode) -> Result<Vec<Box<dyn RawDevice>>>;

    fn kind(&self) -> BackendKind;
}

/// What the user's flags say about finding devices.
pub struct SearchOptions {
    /// The languages that devices are wanted for.
    pub languages: Vec<LanguageKind>,
    /// The compiler that `--nvcc` names, and the Python whose packages may hold one.
    #[cfg_attr(not(feature = "cuda"), allow(dead_code))]
    pub nvcc: (Option<PathBuf>, Option<PathBuf>),
    /// Whether to look for Oclgrind even if no loader lists it.
    pub sanitize: bool,
    /// The library that `--oclgrind` names.
    pub oclgrind: Option<PathBuf>,
    /// The compiler that `--clang` names.
    pub clang: Option<PathBuf>,
    /// The terms of `--device` that ask for devices.
    pub named: Vec<String>,
}

/// Calls [`Backend::discover`] in a new worker, which has these variables.
pub type ListInWorker<'a> = dyn Fn(Variables) -> Result<Discovery, Failure> + Sync + 'a;

#[derive(Default, Serialize, Deserialize)]
pub struct Discovery {
    /// Every device once, still without its label.
    pub devices: Vec<DeviceInfo>,
    /// What might explain a missing device.
    pub notes: Vec<String>,
    pub broken: Vec<BrokenDriver>,
}

/// A driver that could not be listed.
#[derive(Serialize, Deserialize)]
pub struct BrokenDriver {
    pub name: String,
    pub language: LanguageKind,
    pub failure: Failure,
}

impl Discovery {
    /// What a worker with no further variables lists. If it fails, `driver` is recorded as broken.
    #[cfg(any(feature = "cuda", feature = "wgsl"))]
    fn of_driver(driver: &str, language: LanguageKind, list: &ListInWorker) -> Self {
        list(Variables::new()).unwrap_or_else(|failure| Self {
            broken: vec![BrokenDriver {
                name: driver.to_owned(),
                language,
                failure,
            }],
            ..Self::default()
        })
    }

    /// Adds what was found apart from the rest. Its devices stand on further platforms.
    pub fn merge(&mut self, other: Self) {
        let platforms = self
            .devices
            .iter()
            .map(|device| device.position.platform + 1)
            .max()
            .unwrap_or(0);
        let mut devices = other.devices;
        devices.retain(|device| !self.devices.iter().any(|known| known.is_same(device)));
        for mut device in devices {
            device.position.platform += platforms;
            self.devices.push(device);
        }
        self.notes.extend(other.notes);
        self.broken.extend(other.broken);
    }
}

/// What a process opens its devices for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum WorkerMode {
    #[default]
    Checking,
    /// Buffers have no guards, and kernels are compiled as in the user's application.
    Timing,
    /// As `Checking`, in the process that the user started, where a debugger may be attached.
    Debugging,
}

/// A process that is about to run tests.
pub struct WorkerSpec<'a> {
    pub mode: WorkerMode,
    /// Whether any test drives a device with host code of its own.
    pub has_host_code: bool,
    /// A path for a temporary file, which the runner removes after the worker.
    pub scratch_file: &'a Path,
}

/// One open device, with a queue that runs its commands in order.
pub trait RawDevice: Any {
    /// How stray accesses can be seen here.
    fn guarding(&self) -> Guarding;

    /// The edits that work round this device's compiler.
    fn passes(&self) -> &'static [&'static dyn Pass] {
        &[]
    }

    /// The user's options for `source`, with those that the back end adds.
    fn build_options(&self, source: &ExpandedSource) -> String {
        source.options.clone()
    }

    /// Builds a program for this device and for `others`, which were opened with it.
    fn build(
        &self,
        code: Code,
        options: &str,
        others: &[&dyn RawDevice],
    ) -> Result<Box<dyn RawProgram>, Rejection>;

    /// A buffer of `len` bytes, which is more than zero, whose contents are not defined.
    fn allocate(&self, len: usize) -> Result<Rc<dyn RawMemory>>;

    /// A buffer that holds `contents`, which is not empty.
    fn allocate_with(&self, contents: &[u8]) -> Result<Rc<dyn RawMemory>> {
        let buffer = self.allocate(contents.len())?;
        buffer.write(0, contents)?;
        Ok(buffer)
    }

    /// A buffer that lies in the host's own memory. Only [`Guarding::Pages`] needs this.
    ///
    /// # Safety
    /// `memory` stays valid until the buffer is dropped, and is not borrowed while a kernel runs.
    unsafe fn borrow_host_memory(&self, _memory: *mut [u8]) -> Result<Rc<dyn RawMemory>> {
        unreachable!("this device has no guard pages")
    }

    /// A buffer of `len` bytes whose start, or else whose end, touches an unmapped page. Only
    /// [`Guarding::DevicePages`] needs this.
    fn allocate_at_edge(&self, _len: usize, _at_start: bool) -> Result<Rc<dyn RawMemory>> {
        unreachable!("this device has no pages of its own")
    }

    /// An image that holds `pixels`. `is_input` says that no kernel need write it. Only a device
    /// with [`DeviceInfo::images`] is asked.
    fn image(
        &self,
        _pixels: &Array,
        _kind: ImageKind,
        _is_input: bool,
    ) -> Result<Rc<dyn RawMemory>> {
        unreachable!("this device has no images")
    }

    /// Writes `parts`, one after another, to the start of `buffer`. The write may still be in the
    /// queue when this returns.
    fn upload(&self, buffer: &dyn RawMemory, parts: &[&[u8]]) -> Result {
        buffer.write(0, &parts.concat())
    }

    /// The first bytes of several small buffers. `wanted` has each with the number of bytes.
    fn download(&self, wanted: &[(&dyn RawMemory, usize)]) -> Result<Vec<Vec<u8>>> {
        wanted
            .iter()
            .map(|&(buffer, len)| buffer.read_to_vec(0..len))
            .collect()
    }

    /// The group size for a launch that gives none, unless the driver chooses well by itself.
    fn default_group(&self, _global: Extents) -> Option<Extents> {
        None
    }

    /// Runs a kernel to its end. Under [`WorkerMode::Timing`], it gives the device's time in
    /// seconds.
    fn launch(&self, launch: &RawLaunch) -> Result<Option<f64>>;

    /// Whether a kernel's fault has left the device of no more use to this process.
    fn is_lost(&self) -> bool {
        false
    }

    /// Waits for everything that has been enqueued, by us or by a test's own host code.
    fn finish(&self) -> Result;

    /// What the device has found wrong by itself since it was last asked. A finding names a buffer
    /// by its position in `buffers`.
    fn take_findings(&self, _buffers: &[Rc<dyn RawMemory>]) -> Vec<Finding> {
        Vec::new()
    }

    /// What the last launch has done, on a device that can tell.
    fn take_activity(&self) -> Activity {
        Activity::default()
    }

    /// Fails if the device may have lost a finding.
    fn confirm_findings(&self) -> Result {
        Ok(())
    }

    /// From now on, announces the builds of tests' own host code through `send`.
    fn announce_own_builds(&self, _send: fn(Step)) {}
}

/// The means by which a stray access shows on a device.
#[derive(Clone, Copy, PartialEq)]
pub enum Guarding {
    /// The device works in host memory, so a buffer can lie against a guard page, which sees reads
    /// too.
    Pages,
    /// The device has virtual memory, so one end of a buffer can touch an unmapped page. A stray
    /// access there aborts the kernel.
    #[cfg_attr(not(feature = "cuda"), allow(dead_code))]
    DevicePages,
    /// A buffer lies between two zones of known bytes.
    Zones {
        /// Whether the driver lets a stray write reach them. It may confine a kernel instead.
        are_reached: bool,
    },
    /// Buffers are exact and bare. Either they are being timed, or the device checks every access
    /// itself, which it does only against a whole buffer.
    None,
}

/// Why a build has failed.
pub struct Rejection {
    /// The error of the driver or the compiler, in a few words.
    pub error: String,
    pub blames: Blame,
    pub log: String,
}

impl Rejection {
    /// A rejection without a log.
    fn new(blames: Blame, error: impl Into<String>) -> Self {
        Self {
            error: error.into(),
            blames,
            log: String::new(),
        }
    }
}

/// What is at fault when a build fails.
#[derive(Clone, Copy, PartialEq)]
#[cfg_attr(not(feature = "simulator"), allow(dead_code))]
pub enum Blame {
    Program,
    Options,
    /// The simulator may lack something, so the failure says nothing about the program.
    Simulator,
}

/// A program that a device has built.
pub trait RawProgram {
    /// What the compiler said.
    fn log(&self) -> String;

    /// The signature of each kernel. A type that is not built in may be left unknown.
    fn signatures(&self) -> Vec<Signature>;

    /// The names of the kernels, as they are written.
    fn kernel_names(&self) -> Vec<String>;

    /// The kernel with one of those names. `source` is what the program was built from.
    fn kernel(&self, name: &str, source: &ExpandedSource) -> Result<Box<dyn RawKernel>>;

    /// The driver's binary for each device that the program is built for.
    fn binaries(&self) -> Result<Vec<Vec<u8>>>;

    /// Whether loading its binary in a later run saves more than making it costs now.
    fn is_worth_caching(&self) -> bool;

    /// The answer to the language's query of a call's type, if the compiler tells it without
    /// running anything.
    fn returned_type(&self) -> Option<Type> {
        None
    }

    /// How often its lines and branches have run since the last call, on a device that counts them.
    fn take_counts(&self) -> Vec<FileCounts> {
        Vec::new()
    }

    /// How far its branches have been explored, on a device that counts them.
    fn take_frontier(&self) -> Frontier {
        Frontier::default()
    }
}

/// The counts of one file, under the name and the numbers that the compiler has for it.
pub struct FileCounts {
    pub name: String,
    /// Each line that has code, and how often that has run.
    pub lines: Vec<(usize, u64)>,
    /// The line of each branch, and how often it has gone each way.
    pub branches: Vec<(usize, [u64; 2])>,
}

/// Where the cases so far have left off in a program.
#[derive(Default)]
pub struct Frontier {
    /// How many ways its branches have gone in all.
    pub ways: usize,
    /// The number of each branch that has gone only one way. If it has run since the frontier was
    /// last taken, the operands of its comparison when they were nearest follow.
    pub open: Vec<(usize, Option<[f64; 2]>)>,
}

/// A kernel of a program, which only the device that built it can launch.
pub trait RawKernel: Any {}

impl dyn RawKernel {
    /// The kernel as the type of the back end that made it.
    fn concrete<T: RawKernel>(&self) -> &T {
        (self as &dyn Any)
            .downcast_ref()
            .expect("a device is given kernels of its own back end")
    }
}

/// One launch, with arguments that have been checked against the kernel's parameters.
#[cfg_attr(not(feature = "simulator"), allow(dead_code))]
pub struct RawLaunch<'a> {
    pub kernel: &'a dyn RawKernel,
    pub signature: &'a Signature,
    /// What the kernel was built from.
    pub source: &'a ExpandedSource,
    /// If it has no work-items, the arguments are checked and nothing runs.
    pub grid: &'a Grid,
    /// An argument for each of the kernel's parameters.
    pub args: &'a [RawArg<Rc<dyn RawMemory>>],
    /// The type and the number of the elements in each argument that has them as the test made
    /// them.
    #[cfg_attr(not(feature = "wgsl"), allow(dead_code))]
    pub elements: &'a [Option<(&'static Layout, usize)>],
    /// Whether each argument is to be passed as its bytes, whatever the parameter's layout.
    #[cfg_attr(not(feature = "wgsl"), allow(dead_code))]
    pub is_unchecked: &'a [bool],
    /// Where to say that the driver is compiling, which does not count against the case.
    pub progress: &'a Progress,
    pub simulation: Simulation<'a>,
}

/// How the simulator is to run a launch. Hardware has no choice.
#[derive(Default)]
#[cfg_attr(not(feature = "simulator"), allow(dead_code))]
pub struct Simulation<'a> {
    pub latitude: Latitude,
    /// The size of sub-group that the test declares.
    pub sub_group_size: Option<usize>,
    /// Whether arithmetic is to be inexact where the specification allows it.
    pub is_inexact: bool,
    /// The findings that the test allows.
    pub allowed: &'a [Kind],
}

/// The size of the simulator's sub-groups, unless something asks for another.
pub const USUAL_SUB_GROUP: usize = 32;

/// One departure from the simulator's usual choices, among those that a language leaves open.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Latitude {
    /// Work-items run in descending order and in sub-groups of 32, products are fused, and `mul24`
    /// is narrow.
    #[default]
    Usual,
    Ascending,
    SubGroupsOf(usize),
    Unfused,
    WideMul24,
}

/// What the simulator has seen launches do.
#[derive(Clone, Copy, Debug, Default)]
pub struct Activity {
    pub instructions: u64,
    /// Whether a kernel has used sub-groups, of a size that nothing fixes.
    pub has_free_sub_groups: bool,
    pub may_fuse: bool,
    pub has_truncated_mul24: bool,
}

impl Activity {
    pub fn and(self, later: Self) -> Self {
        Self {
            instructions: self.instructions + later.instructions,
            has_free_sub_groups: self.has_free_sub_groups || later.has_free_sub_groups,
            may_fuse: self.may_fuse || later.may_fuse,
            has_truncated_mul24: self.has_truncated_mul24 || later.has_truncated_mul24,
        }
    }
}

/// A buffer or an image. An image is read and written only as a whole.
pub trait RawMemory: Any {
    fn read(&self, offset: usize, into: &mut [u8]) -> Result;

    /// Returns once the bytes have arrived.
    fn write(&self, offset: usize, bytes: &[u8]) -> Result;

    /// A buffer over these bytes of this one, which is not itself a view.
    fn view(&self, bytes: Range<usize>) -> Result<Rc<dyn RawMemory>>;

    /// The same memory, for a kernel whose pointer lies this many bytes before it. Only the
    /// simulator is asked.
    fn behind(&self, _bytes: usize) -> Rc<dyn RawMemory> {
        unreachable!("this device has no addresses without memory")
    }

    /// The first byte that holds an uninitialised value, among those that `matter`, on a device
    /// that can tell.
    fn first_undefined(&self, _matters: &dyn Fn(usize) -> bool) -> Option<(usize, Finding)> {
        None
    }

    fn read_to_vec(&self, bytes: Range<usize>) -> Result<Vec<u8>> {
        let mut contents = vec![0; bytes.len()];
        self.read(bytes.start, &mut contents)?;
        Ok(contents)
    }
}

impl dyn RawMemory {
    /// The memory as the type of the back end that made it.
    fn concrete<T: RawMemory>(&self) -> &T {
        (self as &dyn Any)
            .downcast_ref()
            .expect("a device is given memory of its own back end")
    }
}

/// How an image's integer channels are read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ImageKind {
    Plain,
    /// As floats from 0, or from -1, to 1.
    Normalized,
}

/// An argument that has been checked against its parameter. `M` stands for a buffer or an image.
#[derive(Clone, PartialEq)]
pub enum RawArg<M> {
    Bytes(Vec<u8>),
    Memory(M),
    /// This many bytes of local memory.
    Local(usize),
    Sampler(Sampler),
    Null,
}

impl<M> RawArg<M> {
    /// Its buffer or image, if it is one.
    #[cfg(any(feature = "simulator", feature = "wgsl"))]
    fn memory(&self) -> Option<&M> {
        match self {
            Self::Memory(memory) => Some(memory),
            _ => None,
        }
    }

    /// The same argument, with something else standing for its memory.
    pub fn map<N>(&self, convert: impl FnOnce(&M) -> N) -> RawArg<N> {
        match self {
            Self::Bytes(bytes) => RawArg::Bytes(bytes.clone()),
            Self::Memory(memory) => RawArg::Memory(convert(memory)),
            Self::Local(bytes) => RawArg::Local(*bytes),
            Self::Sampler(sampler) => RawArg::Sampler(*sampler),
            Self::Null => RawArg::Null,
        }
    }
}

/// One mistake in the source that a device has found, however many work-items made it.
#[derive(Debug, PartialEq)]
pub struct Finding {
    pub kind: Kind,
    pub title: String,
    /// The access, if the finding is an invalid one.
    pub access: Option<Access>,
    /// The position of the buffer that is involved, and the offset in bytes of each access to it.
    pub buffer: Option<(usize, Vec<i64>)>,
    /// The file and the line of each access involved, with what happened there if that is known.
    pub places: Vec<(String, usize, String)>,
    /// What else is known of the first time.
    pub context: Vec<String>,
    /// What would mend it.
    pub advice: Option<String>,
    /// How often it was reported.
    pub count: usize,
}
