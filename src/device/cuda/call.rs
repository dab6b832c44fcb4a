//! One launch, as the driver takes it.

use std::any::Any;
use std::sync::Arc;

use super::channel::Channel;
use super::driver::{Failed, KernelNode, LaunchAttribute, LaunchConfig};
use super::function::Loaded;
use super::session::Current;
use crate::device::{Function, Grid};

#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub function: &'a Arc<dyn Function>,
    pub grid: Grid,
    pub local_size: u32,
    pub block: &'a [u8],
}

impl Call<'_> {
    pub fn loaded(&self) -> &Loaded {
        (&**self.function as &dyn Any).downcast_ref::<Loaded>().expect("a device runs only its own functions")
    }

    /// # Safety
    ///
    /// As for [`Stream::submit`](crate::device::Stream::submit).
    pub unsafe fn launch(&self, channel: &Channel, _: &Current) -> Result<(), Failed> {
        let (loaded, block) = (self.loaded(), &self.block.as_ptr());
        let config = LaunchConfig {
            groups: self.grid.groups,
            local_size: self.grid.local_size,
            shared_bytes: self.local_size,
            stream: channel.stream,
            attributes: &LaunchAttribute::OVERLAP,
            attribute_count: loaded.overlaps.into(),
        };
        // SAFETY: the kernel's one parameter is the block, which the driver copies. The caller vouches for the rest.
        channel.session.with_room(|| unsafe { cu!(cuLaunchKernelEx(&config, loaded.handle, block, std::ptr::null())) })
    }

    pub fn as_node<R>(&self, with: impl FnOnce(&KernelNode) -> R) -> R {
        with(&KernelNode {
            function: self.loaded().handle,
            groups: self.grid.groups,
            local_size: self.grid.local_size,
            shared_bytes: self.local_size,
            parameters: &self.block.as_ptr(),
            extra_kernel_and_context: [0; 3],
        })
    }
}

/// A [`Call`] that owns its parts, and so keeps its function loaded.
pub struct Kept {
    function: Arc<dyn Function>,
    grid: Grid,
    local_size: u32,
    block: Vec<u8>,
}

impl Kept {
    pub fn new(Call { function, grid, local_size, block }: Call<'_>) -> Self {
        Self { function: function.clone(), grid, local_size, block: block.to_vec() }
    }

    pub fn call(&self) -> Call<'_> {
        Call { function: &self.function, grid: self.grid, local_size: self.local_size, block: &self.block }
    }

    pub fn is(&self, call: Call<'_>) -> bool {
        Arc::ptr_eq(&self.function, call.function)
            && (self.grid, self.local_size, &*self.block) == (call.grid, call.local_size, call.block)
    }

    pub fn set(&mut self, call: Call<'_>) {
        if !Arc::ptr_eq(&self.function, call.function) {
            self.function = call.function.clone();
        }
        (self.grid, self.local_size) = (call.grid, call.local_size);
        call.block.clone_into(&mut self.block);
    }
}
