//! Reports no side of an image as longer than `FERRULE_LAYER_IMAGE_SIDE`. The CTS draws its sizes from these limits.

use std::ffi::c_void;
use std::sync::LazyLock;

use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::*;

use crate::next;

const SIDES: [cl_device_info; 7] = [
    CL_DEVICE_IMAGE2D_MAX_WIDTH,
    CL_DEVICE_IMAGE2D_MAX_HEIGHT,
    CL_DEVICE_IMAGE3D_MAX_WIDTH,
    CL_DEVICE_IMAGE3D_MAX_HEIGHT,
    CL_DEVICE_IMAGE3D_MAX_DEPTH,
    CL_DEVICE_IMAGE_MAX_ARRAY_SIZE,
    CL_DEVICE_IMAGE_MAX_BUFFER_SIZE,
];

static LONGEST: LazyLock<Option<usize>> = LazyLock::new(|| {
    Some(std::env::var("FERRULE_LAYER_IMAGE_SIDE").ok()?.parse().expect("FERRULE_LAYER_IMAGE_SIDE is a number"))
});

pub fn install(table: &mut cl_icd_dispatch) {
    if LONGEST.is_some() {
        table.clGetDeviceInfo = Some(device_info);
    }
}

unsafe extern "C" fn device_info(
    device: cl_device_id,
    name: cl_device_info,
    size: usize,
    value: *mut c_void,
    needed: *mut usize,
) -> cl_int {
    // SAFETY: the arguments are the program's.
    let status = unsafe { next!(clGetDeviceInfo)(device, name, size, value, needed) };
    if let Some(longest) = LONGEST.filter(|_| status == CL_SUCCESS && SIDES.contains(&name) && !value.is_null()) {
        let side = value.cast::<usize>();
        // SAFETY: the driver has just written a size there.
        unsafe { side.write_unaligned(side.read_unaligned().min(longest)) };
    }
    status
}
