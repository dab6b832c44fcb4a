//! A command buffer of `cl_khr_command_buffer`, as far as a chain of launches needs one.

use std::ptr::{null, null_mut};

use anyhow::{Context, Result};
use ferrule_client::{Kernel, Platform, Queue, check, create, sys};

pub struct Recording {
    raw: sys::cl_command_buffer_khr,
    enqueue: sys::clEnqueueCommandBufferKHR_t,
    release: sys::clReleaseCommandBufferKHR_t,
}

// SAFETY: any thread may use a command buffer.
unsafe impl Send for Recording {}

impl Recording {
    /// Records `count` launches of `items` work-items in groups of `group`.
    pub fn of_launches(
        platform: Platform,
        queue: &Queue,
        kernel: &Kernel,
        [items, group]: [usize; 2],
        count: u32,
    ) -> Result<Self> {
        const ABSENT: &str = "the platform has no command buffers";
        // SAFETY: each function is looked up with its own type and is given live handles, and the range has one
        // dimension.
        unsafe {
            let new: sys::clCreateCommandBufferKHR_t = platform.extension_function(c"clCreateCommandBufferKHR");
            let launch: sys::clCommandNDRangeKernelKHR_t = platform.extension_function(c"clCommandNDRangeKernelKHR");
            let finalize: sys::clFinalizeCommandBufferKHR_t =
                platform.extension_function(c"clFinalizeCommandBufferKHR");
            let ((new, launch), finalize) = new.zip(launch).zip(finalize).context(ABSENT)?;
            let recording = Self {
                raw: create("clCreateCommandBufferKHR", |code| new(1, &queue.raw(), null(), code))?,
                enqueue: platform.extension_function(c"clEnqueueCommandBufferKHR"),
                release: platform.extension_function(c"clReleaseCommandBufferKHR"),
            };
            for _ in 0..count {
                let code = launch(
                    recording.raw,
                    null_mut(),
                    null(),
                    kernel.raw(),
                    1,
                    null(),
                    &items,
                    &group,
                    0,
                    null(),
                    null_mut(),
                    null_mut(),
                );
                check("clCommandNDRangeKernelKHR", code)?;
            }
            check("clFinalizeCommandBufferKHR", finalize(recording.raw))?;
            Ok(recording)
        }
    }

    /// Enqueues it on the queue that it was recorded for.
    pub fn enqueue(&self) -> Result<()> {
        let enqueue = self.enqueue.context("the platform cannot enqueue its command buffers")?;
        // SAFETY: the command buffer is live, and every list is empty.
        Ok(check("clEnqueueCommandBufferKHR", unsafe { enqueue(0, null_mut(), self.raw, 0, null(), null_mut()) })?)
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        if let Some(release) = self.release {
            // SAFETY: this reference is ours.
            unsafe { release(self.raw) };
        }
    }
}
