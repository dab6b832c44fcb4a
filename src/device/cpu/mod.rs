//! The CPU device: kernels run on a pool of threads, in the process's own memory.

mod host;
mod image;
mod launch;
mod mapping;
mod memory;
mod scratch;
mod stream;
mod support;
mod transfer;

use std::sync::Arc;

use ferrule_format::KernelCode;

use self::launch::Kernel;
use self::memory::Heap;
use self::stream::CpuStream;
use super::{Allocation, Device, Function, MemoryKind, Properties, Stream};
use crate::error::Result;

/// Makes a CPU device, unless the processor is older than any that the compiler targets.
pub fn device() -> Option<Box<dyn Device>> {
    let properties = host::properties()?;
    let heap = Arc::new(Heap::new(properties.global_memory as usize));
    Some(Box::new(Cpu { properties, heap }))
}

struct Cpu {
    properties: Properties,
    heap: Arc<Heap>,
}

impl Device for Cpu {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn close(&self) {
        self.heap.trim();
    }

    fn allocate(&self, _: MemoryKind, size: usize) -> Result<Box<dyn Allocation>> {
        Ok(Box::new(self.heap.allocate(size)?))
    }

    fn load(&self, code: &KernelCode) -> Result<Arc<dyn Function>> {
        Ok(Arc::new(Kernel::load(code, self.properties.target)?))
    }

    fn stream(&self) -> Result<Box<dyn Stream>> {
        Ok(Box::new(CpuStream::new()))
    }
}
