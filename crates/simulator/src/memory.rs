//! Allocations, copies and fills.

use std::alloc::{self, Layout};
use std::collections::BTreeMap;
use std::sync::Mutex;

use crate::stream::Stream;
use crate::{OUT_OF_MEMORY, SUCCESS, Status, in_context};

pub const CAPACITY: usize = 1 << 30;

/// The size of each allocation, and whether it counts against the GPU's memory, by its address.
static BLOCKS: Mutex<BTreeMap<usize, (usize, bool)>> = Mutex::new(BTreeMap::new());

fn layout(size: usize) -> Layout {
    Layout::from_size_align(size, 256).expect("sizes are below the capacity")
}

fn free_bytes() -> usize {
    CAPACITY - BLOCKS.lock().unwrap().values().filter(|(_, counts)| *counts).map(|(size, _)| size).sum::<usize>()
}

/// Whether the GPU can reach these bytes.
pub fn is_reachable(address: usize, size: usize) -> bool {
    BLOCKS.lock().unwrap().range(..=address).next_back().is_some_and(|(start, block)| address + size <= start + block.0)
}

fn allocate(out: &mut usize, size: usize, counts: bool) -> Status {
    if size > if counts { free_bytes() } else { CAPACITY } {
        return OUT_OF_MEMORY;
    }
    in_context(|| {
        // SAFETY: the driver is never asked for nothing.
        *out = unsafe { alloc::alloc(layout(size)) } as usize;
        BLOCKS.lock().unwrap().insert(*out, (size, counts));
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemAlloc_v2(out: &mut usize, size: usize) -> Status {
    allocate(out, size, true)
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemAllocManaged(out: &mut usize, size: usize) -> Status {
    allocate(out, size, true)
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemHostAlloc(out: &mut usize, size: usize) -> Status {
    allocate(out, size, false)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuMemFree_v2(address: usize) -> Status {
    in_context(|| {
        let (size, _) = BLOCKS.lock().unwrap().remove(&address).expect("only allocations are freed");
        // SAFETY: it was allocated with this layout.
        unsafe { alloc::dealloc(address as *mut u8, layout(size)) };
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuMemFreeHost(address: usize) -> Status {
    // SAFETY: the contract is the same.
    unsafe { cuMemFree_v2(address) }
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemGetInfo_v2(free: &mut usize, total: &mut usize) -> Status {
    in_context(|| (*free, *total) = (free_bytes(), CAPACITY))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuPointerGetAttribute(_out: usize, _attribute: i32, address: usize) -> Status {
    const INVALID_VALUE: Status = 1;
    if is_reachable(address, 1) { SUCCESS } else { INVALID_VALUE }
}

/// As in the real driver, a source in ordinary memory is read at once, and any other when the copy's turn comes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuMemcpyAsync(to: usize, from: usize, size: usize, stream: &Stream) -> Status {
    assert!(is_reachable(to, size), "a copy to ordinary memory would hold the thread");
    // SAFETY: the caller's source has this size.
    let taken =
        (!is_reachable(from, size)).then(|| unsafe { std::slice::from_raw_parts(from as *const u8, size) }.to_vec());
    stream.push(move || {
        let from = taken.as_ref().map_or(from as *const u8, |taken| taken.as_ptr());
        // SAFETY: the caller keeps both ends valid until the copy has run.
        unsafe { (to as *mut u8).copy_from_nonoverlapping(from, size) };
    })
}

/// One end of `CUDA_MEMCPY3D`.
#[repr(C)]
struct End {
    before: [usize; 6],
    address: usize,
    after: [usize; 2],
    pitch: usize,
    height: usize,
}

#[repr(C)]
pub struct Copy3d([End; 2], [usize; 3]);

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuMemcpy3DAsync_v2(Copy3d(ends, [width, rows, slices]): &Copy3d, stream: &Stream) -> Status {
    let copy = |line: usize| {
        let [from, to] = ends.each_ref().map(|end| end.address + (line / rows * end.height + line % rows) * end.pitch);
        // SAFETY: the row is within both of the caller's boxes.
        unsafe { cuMemcpyAsync(to, from, *width, stream) }
    };
    (0..rows * slices).map(copy).max().unwrap_or(SUCCESS)
}

macro_rules! fills {
    ($($name:ident: $type:ty),*) => {$(
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name(to: usize, value: $type, count: usize, stream: &Stream) -> Status {
            // SAFETY: the caller keeps the range valid until the fill has run.
            stream.push(move || unsafe { std::slice::from_raw_parts_mut(to as *mut $type, count) }.fill(value))
        }
    )*};
}

fills!(cuMemsetD8Async: u8, cuMemsetD16Async: u16, cuMemsetD32Async: u32);

#[unsafe(no_mangle)]
pub extern "C" fn cuMemPrefetchAsync(_address: usize, _size: usize, _device: i32, stream: &Stream) -> Status {
    stream.push(|| ())
}
