//! The commands that run the driver's own kernels, whose source and pack are in `src/kernels`.

use std::sync::Arc;

use bytemuck::bytes_of;
use ferrule_format::binary::Products;
use ferrule_format::pack::Pack;
use ferrule_format::protocol::Built;

use super::built_in;
use super::compiled::{Compiled, Executable, Retried};
use super::launch::Launch;
use super::ndrange::NdRange;
use super::queue::Queue;
use super::timeline::Held;
use crate::device::Place;
use crate::error::Result;

const PACK: &[u8] = include_bytes!("../kernels/kernels.pack");
const GROUP_SIZE: usize = 256;

/// A device's copy of them, unpacked on first use.
#[derive(Default)]
pub struct DriverKernels(Retried<Arc<Compiled>>);

/// Fills with a pattern of 8 to 128 bytes.
pub fn fill(queue: &Queue, address: usize, size: usize, pattern: &[u8], held: Option<Held>) -> Result<Launch> {
    let (words, pattern) = (size / 8, pattern.repeat(128 / pattern.len()));
    launch(queue, "fill", words, &[bytes_of(&address), bytes_of(&words), &pattern], held)
}

/// Copies a box within the device, in the widest elements that its alignment allows.
pub fn copy(
    queue: &Queue,
    from: Place,
    to: Place,
    extent: [usize; 3],
    held: impl IntoIterator<Item = Held>,
) -> Result<Launch> {
    let (pitches, (name, element)) = ([from.pitches, to.pitches].concat(), copier(from, to, extent));
    let width = extent[0] / element;
    let count = width * extent[1] * extent[2];
    let shape =
        Vec::from_iter([width, extent[1], count].into_iter().chain(pitches.iter().map(|pitch| pitch / element)));
    launch(queue, name, count, &[bytes_of(&from.address), bytes_of(&to.address), bytemuck::cast_slice(&shape)], held)
}

/// The kernel for a copy, and the size of its elements.
fn copier(from: Place, to: Place, extent: [usize; 3]) -> (&'static str, usize) {
    let bits =
        from.pitches.iter().chain(&to.pitches).fold(from.address | to.address | extent[0], |bits, pitch| bits | pitch);
    match bits.trailing_zeros() {
        0..2 => ("copy_uchar", 1),
        2..4 => ("copy_uint", 4),
        _ => ("copy_uint4", 16),
    }
}

/// Whether [`fill`] would wait for no compile.
pub fn can_fill(queue: &Queue) -> bool {
    is_ready(queue, "fill")
}

/// Whether [`copy`] would wait for no compile.
pub fn can_copy(queue: &Queue, from: Place, to: Place, extent: [usize; 3]) -> bool {
    is_ready(queue, copier(from, to, extent).0)
}

fn is_ready(queue: &Queue, name: &str) -> bool {
    let kernel = queue.device().driver_kernels.0.get().and_then(|compiled| compiled.kernel(name));
    kernel.is_some_and(|kernel| kernel.ready_code().is_some())
}

fn launch(
    queue: &Queue,
    name: &str,
    items: usize,
    arguments: &[&[u8]],
    held: impl IntoIterator<Item = Held>,
) -> Result<Launch> {
    let executable = kernel(queue, name)?;
    let block = block(&executable, arguments);
    let range = NdRange::linear(items.next_multiple_of(GROUP_SIZE), GROUP_SIZE);
    let mut launch = Launch::new(executable, range, [GROUP_SIZE as u32, 1, 1], &block);
    launch.held.extend(held);
    Ok(launch)
}

pub fn kernel(queue: &Queue, name: &str) -> Result<Executable> {
    let device = queue.device();
    let compiled = device.driver_kernels.0.get_or_make(|| {
        let products = built_in::unpack(&Pack::read(PACK).expect("the library's pack is whole"), device);
        products.map(|Products { module, code }| {
            Compiled::new(device.clone(), Arc::new(Built { module, log: String::new() }), code)
        })
    })?;
    Ok(compiled.kernel(name).expect("the driver's source has this kernel"))
}

/// The argument block, from the first bytes of each argument.
pub fn block(executable: &Executable, arguments: &[&[u8]]) -> Vec<u8> {
    let mut block = vec![0; executable.layout().size];
    for (&offset, bytes) in executable.layout().offsets.iter().zip(arguments) {
        block[offset..][..bytes.len()].copy_from_slice(bytes);
    }
    block
}
