//! Ferrule's own CUDA context on a GPU, and what is pooled in it.

use std::ffi::{c_int, c_uint};
use std::marker::PhantomData;

use super::channel::{Channel, Channels};
use super::driver::{CuContext, Failed, Status};
use super::function::Unloader;
use super::memory::{Pools, Words};
use super::timer::Timer;
use super::{lifetime, staging};
use crate::device::Properties;
use crate::error::Result;

/// `CU_CTX_SCHED_SPIN`, since the driver is only ever asked to wait for microseconds; `CU_CTX_MAP_HOST`; and
/// `CU_CTX_LMEM_RESIZE_TO_MAX`, since shrinking private memory after a launch waits for the GPU.
const CONTEXT_FLAGS: c_uint = 0x1 | 0x8 | 0x10;
const CAPTURE_MODE_RELAXED: c_uint = 2;

pub struct Session {
    context: CuContext,
    pub device: c_int,
    pub properties: Properties,
    pub pools: Pools,
    pub channels: Channels,
    pub timer: Timer,
    pub words: Words,
    pub unloader: Unloader,
    pub staging: staging::History,
}

/// Proof that the session's context is current on this thread. The application's is put back when it goes.
pub struct Current {
    /// The context to restore, if it was another.
    outer: Option<CuContext>,
    /// The capture mode to restore.
    capture_mode: Option<c_uint>,
    _permit: lifetime::Permit,
    _on_this_thread: PhantomData<*const ()>,
}

impl Session {
    pub fn new(device: c_int, properties: &Properties) -> Result<Self> {
        let _permit = lifetime::DRIVER.enter()?;
        // SAFETY: the device is one that the driver gave. Creating a context pushes it on the thread's stack.
        let context = unsafe {
            let _: CuContext = cu!(cuCtxCreate_v2(out, CONTEXT_FLAGS, device))?;
            cu!(cuCtxPopCurrent_v2(out))?
        };
        Ok(Self {
            context,
            device,
            properties: properties.clone(),
            pools: Pools::new(properties.global_memory as usize),
            channels: Channels::default(),
            timer: Timer::default(),
            words: Words::default(),
            unloader: Unloader::default(),
            staging: staging::History::default(),
        })
    }

    /// Makes what the first queue and the first read will need.
    pub fn warm_up(&'static self) -> Result<()> {
        Channel::take(self)?;
        staging::warm_up(self)
    }

    pub fn enter(&self) -> Result<Current> {
        let mut current = Current {
            outer: None,
            capture_mode: None,
            _permit: lifetime::DRIVER.enter()?,
            _on_this_thread: PhantomData,
        };
        // SAFETY: these calls change only this thread's state, which `current` restores.
        unsafe {
            let outer = cu!(cuCtxGetCurrent(out))?;
            if outer != self.context {
                cu!(cuCtxSetCurrent(self.context))?;
                current.outer = Some(outer);
                // Our calls would otherwise break a graph that the application is capturing on any thread.
                let mut mode = CAPTURE_MODE_RELAXED;
                cu!(cuThreadExchangeStreamCaptureMode(&raw mut mode))?;
                current.capture_mode = Some(mode);
            }
        }
        Ok(current)
    }

    /// Makes a call that needs memory, and again with the pools empty if there was too little.
    pub fn with_room<T>(&self, call: impl Fn() -> Result<T, Failed>) -> Result<T, Failed> {
        call().or_else(|failed| match failed.status {
            Status::OUT_OF_MEMORY => {
                self.trim();
                call()
            }
            _ => Err(failed),
        })
    }

    /// Gives back what is pooled. That waits for every running kernel.
    pub fn trim(&self) {
        if let Ok(current) = self.enter() {
            self.pools.trim(&current);
            self.staging.forget();
            self.unloader.unload(&current);
        }
    }
}

impl Drop for Current {
    fn drop(&mut self) {
        // SAFETY: both values are what the driver had on this thread. The calls fail only while it is shutting down.
        unsafe {
            let _ = self.capture_mode.map(|mut mode| cu!(cuThreadExchangeStreamCaptureMode(&raw mut mode)));
            let _ = self.outer.map(|outer| cu!(cuCtxSetCurrent(outer)));
        }
    }
}
