//! The OpenCL layer that `ferrule-conformance` puts between a program and any driver, by naming it in `OPENCL_LAYERS`.
//! Each of its parts does nothing without its own environment variable. Where two want a call, the later one gets it.

mod kernels;
mod ledger;
mod limits;
mod shared;
mod turns;
mod wrap;

use std::ffi::c_void;
use std::sync::OnceLock;

use opencl_sys::cl_layer::*;
use opencl_sys::*;

struct Table(cl_icd_dispatch);

// SAFETY: a table holds only the addresses of functions, and is never changed.
unsafe impl Send for Table {}
// SAFETY: as above.
unsafe impl Sync for Table {}

static NEXT: OnceLock<Table> = OnceLock::new();

/// The function of this name in the next layer, or in the loader.
macro_rules! next {
    ($name:ident) => {
        $crate::NEXT.get().and_then(|table| table.0.$name).expect("the loader fills every entry")
    };
}
use next;

/// # Safety
///
/// The pointers are null, or valid as `cl_loader_layers` says.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetLayerInfo(name: cl_uint, size: usize, value: *mut c_void, needed: *mut usize) -> cl_int {
    let length = size_of::<cl_layer_api_version>();
    if name != CL_LAYER_API_VERSION || (!value.is_null() && size < length) {
        return CL_INVALID_VALUE;
    }
    // SAFETY: each is null or has room.
    let (value, needed) = unsafe { (value.cast::<cl_layer_api_version>().as_mut(), needed.as_mut()) };
    value.into_iter().for_each(|value| *value = CL_LAYER_API_VERSION_100);
    needed.into_iter().for_each(|needed| *needed = length);
    CL_SUCCESS
}

/// # Safety
///
/// `target` has `entries` entries, and the other two can be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clInitLayer(
    entries: cl_uint,
    target: *const cl_icd_dispatch,
    own_entries: *mut cl_uint,
    own: *mut *const cl_icd_dispatch,
) -> cl_int {
    // Loaders of other ages have tables of other lengths.
    let entries = (entries as usize).min(size_of::<cl_icd_dispatch>() / size_of::<usize>());
    // SAFETY: every entry may be null, and both tables have as many as are copied.
    let mut table = unsafe {
        let mut table: cl_icd_dispatch = std::mem::zeroed();
        target.cast::<usize>().copy_to_nonoverlapping((&raw mut table).cast(), entries);
        table
    };
    // A process with two loaders initialises a layer twice. Both then pass calls on to the first.
    NEXT.get_or_init(|| Table(table));
    limits::install(&mut table);
    turns::install(&mut table);
    ledger::install(&mut table);
    kernels::install(&mut table);
    // SAFETY: as the caller promises.
    unsafe { (*own_entries, *own) = (entries as cl_uint, Box::leak(Box::new(table))) };
    CL_SUCCESS
}

/// What current Khronos loaders call instead.
///
/// # Safety
///
/// As for [`clInitLayer`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clInitLayerWithProperties(
    entries: cl_uint,
    target: *const cl_icd_dispatch,
    own_entries: *mut cl_uint,
    own: *mut *const cl_icd_dispatch,
    _: *const cl_layer_properties,
) -> cl_int {
    // SAFETY: as the caller promises.
    unsafe { clInitLayer(entries, target, own_entries, own) }
}
