//! Buffers on a GPU, each in pages of its own between pages that are not mapped.

use std::cell::RefCell;
use std::mem;
use std::ops::Range;
use std::rc::Rc;

use cudarc::driver::sys;

use super::check;
use crate::backend::RawMemory;
use crate::failure::{Kind, Result};

/// This many bytes of addresses stay unmapped on each side of a mapping.
const GAP_BYTES: usize = 64 << 20;

/// How many free mappings a device keeps.
const POOLED_MAPPINGS: usize = 32;

/// Larger mappings are freed instead of pooled.
const POOLED_BYTES: usize = 4 << 20;

/// Whole pages in the middle of a reserved range of addresses.
struct Mapping {
    reserved: sys::CUdeviceptr,
    len: usize,
}

impl Mapping {
    fn start(&self) -> sys::CUdeviceptr {
        self.reserved + GAP_BYTES as u64
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the range is ours, and no buffer lies in it any longer. Unmapping what was never
        // mapped only fails.
        unsafe {
            sys::cuMemUnmap(self.start(), self.len);
            sys::cuMemAddressFree(self.reserved, self.len + 2 * GAP_BYTES);
        }
    }
}

/// The source of one device's buffers. Making a mapping costs more than a small launch, so free
/// ones are kept.
pub struct Allocator {
    properties: sys::CUmemAllocationProp,
    page_bytes: usize,
    free: RefCell<Vec<Mapping>>,
}

impl Allocator {
    pub fn new(ordinal: i32) -> Result<Rc<Self>> {
        // SAFETY: the struct is plain data, in which zero stands for every default.
        let mut properties: sys::CUmemAllocationProp = unsafe { mem::zeroed() };
        properties.type_ = sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED;
        properties.location.type_ = sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE;
        properties.location.id = ordinal;
        let mut page_bytes = 0;
        let least = sys::CUmemAllocationGranularity_flags::CU_MEM_ALLOC_GRANULARITY_MINIMUM;
        // SAFETY: both pointers are to values of the right types.
        let status =
            unsafe { sys::cuMemGetAllocationGranularity(&mut page_bytes, &properties, least) };
        check(status, Kind::Setup, "give its page size")?;
        Ok(Rc::new(Self {
            properties,
            page_bytes,
            free: RefCell::default(),
        }))
    }

    /// A buffer at the start of its pages, or else at their end.
    pub fn allocate(self: &Rc<Self>, len: usize, at_start: bool) -> Result<Rc<dyn RawMemory>> {
        let mapped = len.max(1).next_multiple_of(self.page_bytes);
        let free = self
            .free
            .borrow()
            .iter()
            .rposition(|mapping| mapping.len == mapped);
        let mapping = free.map_or_else(
            || self.map(mapped),
            |position| Ok(self.free.borrow_mut().remove(position)),
        )?;
        let address = mapping.start() + if at_start { 0 } else { (mapped - len) as u64 };
        Ok(Rc::new(CudaMemory {
            address,
            _lease: Rc::new(Lease {
                mapping: Some(mapping),
                allocator: self.clone(),
            }),
        }))
    }

    fn map(&self, len: usize) -> Result<Mapping> {
        let check = |status| check(status, Kind::Setup, &format!("allocate {len} bytes"));
        let (mut reserved, mut handle) = (0, 0);
        let access = sys::CUmemAccessDesc {
            location: self.properties.location,
            flags: sys::CUmemAccess_flags::CU_MEM_ACCESS_FLAGS_PROT_READWRITE,
        };
        // SAFETY: each pointer is to a value of the right type, and the mapping lies within the
        // range that is reserved for it.
        unsafe {
            check(sys::cuMemAddressReserve(
                &mut reserved,
                len + 2 * GAP_BYTES,
                0,
                0,
                0,
            ))?;
            let mapping = Mapping { reserved, len };
            check(sys::cuMemCreate(&mut handle, len, &self.properties, 0))?;
            let status = sys::cuMemMap(mapping.start(), len, 0, handle, 0);
            // The mapping keeps the memory alive.
            sys::cuMemRelease(handle);
            check(status)?;
            check(sys::cuMemSetAccess(mapping.start(), len, &access, 1))?;
            Ok(mapping)
        }
    }
}

/// A mapping that a buffer and its views are using.
struct Lease {
    mapping: Option<Mapping>,
    allocator: Rc<Allocator>,
}

impl Drop for Lease {
    fn drop(&mut self) {
        let mut free = self.allocator.free.borrow_mut();
        let has_room = free.len() < POOLED_MAPPINGS;
        free.extend(
            self.mapping
                .take()
                .filter(|mapping| has_room && mapping.len <= POOLED_BYTES),
        );
    }
}

pub struct CudaMemory {
    pub address: sys::CUdeviceptr,
    _lease: Rc<Lease>,
}

impl RawMemory for CudaMemory {
    fn read(&self, offset: usize, into: &mut [u8]) -> Result {
        // SAFETY: the slice has the length that is given, and the driver checks the device's side.
        check(
            unsafe {
                sys::cuMemcpyDtoH_v2(
                    into.as_mut_ptr().cast(),
                    self.address + offset as u64,
                    into.len(),
                )
            },
            Kind::Crash,
            "read a buffer",
        )
    }

    fn write(&self, offset: usize, bytes: &[u8]) -> Result {
        // SAFETY: as for `read`.
        check(
            unsafe {
                sys::cuMemcpyHtoD_v2(
                    self.address + offset as u64,
                    bytes.as_ptr().cast(),
                    bytes.len(),
                )
            },
            Kind::Crash,
            "write a buffer",
        )
    }

    fn view(&self, bytes: Range<usize>) -> Result<Rc<dyn RawMemory>> {
        Ok(Rc::new(Self {
            address: self.address + bytes.start as u64,
            _lease: self._lease.clone(),
        }))
    }
}
