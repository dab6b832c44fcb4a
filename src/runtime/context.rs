//! Contexts.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Weak};

use opencl_sys::cl_context_properties;
use parking_lot::Mutex;

use super::buffer::Buffer;
use super::landing::Landing;
use super::object::{Destructors, Header, object};
use super::platform::Device;
use super::queue::Queue;
use super::svm::Pointers;
use crate::device::{Allocation, MemoryKind};
use crate::error::Result;

/// The most devices in a context: a set of them, and the host, fits a word.
pub(super) const MAX_DEVICES: usize = 63;

pub type Listener = Box<dyn Fn(&str) + Send + Sync>;

#[repr(C)]
pub struct Context {
    header: Header,
    pub devices: Vec<Arc<Device>>,
    /// As the application gave them.
    pub properties: Vec<cl_context_properties>,
    pub destructors: Destructors<Self>,
    pub pointers: Pointers,
    /// Whether a buffer with destructor callbacks has ever been released while commands needed it.
    pub(super) awaits_destructors: AtomicBool,
    pub(super) landing: Landing,
    listener: Option<Listener>,
    queues: Registry<Queue>,
    /// The buffers that kernels can reach by address.
    pub(super) addressable: Registry<Buffer>,
}

object!(
    Context,
    b"FeCo",
    CL_INVALID_CONTEXT,
    fn context(&self) -> Option<&Context> {
        Some(self)
    }
);

impl Context {
    pub fn new(
        listed: Vec<Arc<Device>>,
        properties: Vec<cl_context_properties>,
        listener: Option<Listener>,
    ) -> Result<Arc<Self>> {
        let mut devices = Vec::<Arc<Device>>::new();
        for device in listed {
            if !devices.iter().any(|other| Arc::ptr_eq(other, &device)) {
                devices.push(device);
            }
        }
        ensure!(devices.len() <= MAX_DEVICES, CL_OUT_OF_RESOURCES, "a context has at most {MAX_DEVICES} devices");
        devices.iter().for_each(|device| device.open());
        Ok(Arc::new(Self {
            header: Header::new::<Self>(),
            devices,
            properties,
            destructors: Destructors::new(),
            pointers: Pointers::default(),
            awaits_destructors: false.into(),
            landing: Landing::default(),
            listener,
            queues: Registry::default(),
            addressable: Registry::default(),
        }))
    }

    /// The device's place in [`Context::devices`].
    pub fn slot(&self, device: &Arc<Device>) -> Result<usize> {
        let slot = self.devices.iter().position(|other| Arc::ptr_eq(other, device));
        slot.ok_or_else(|| error!(CL_INVALID_DEVICE, "the device is not in the context"))
    }

    /// Checks that `what`, which belongs to `other`, belongs to this context.
    pub fn owns(&self, other: &Context, what: &str) -> Result<()> {
        ensure!(std::ptr::eq(self, other), CL_INVALID_CONTEXT, "the {what} belongs to another context");
        Ok(())
    }

    /// Logs an error, and tells the application's callback.
    pub fn report(context: Option<&Self>, message: &str) {
        log::warn!("{message}");
        if let Some(listener) = context.and_then(|context| context.listener.as_ref()) {
            listener(message);
        }
    }

    /// The largest allocation that some device takes.
    pub fn max_allocation(&self) -> u64 {
        self.devices.iter().map(|device| device.max_allocation()).max().unwrap_or(0)
    }

    /// The device that allocates memory for all of them. The CPU reaches a GPU's host and shared memory, but a GPU
    /// does not reach the CPU's.
    pub(super) fn allocator(&self) -> &Arc<Device> {
        self.devices.iter().find(|device| !device.properties().unified_memory).unwrap_or(&self.devices[0])
    }

    /// Allocates, if need be after waiting for the commands that keep released memory alive. That runs destructor
    /// callbacks, so the caller must hold no lock.
    pub(super) fn allocate(&self, device: &Device, kind: MemoryKind, size: usize) -> Result<Box<dyn Allocation>> {
        device.backend.allocate(kind, size).or_else(|_| {
            self.queues().iter().try_for_each(|queue| queue.timeline.settle())?;
            device.backend.allocate(kind, size)
        })
    }

    pub(super) fn add_queue(&self, queue: &Arc<Queue>) {
        self.queues.add(queue);
    }

    /// It may count queues that have gone.
    pub(super) fn has_several_queues(&self) -> bool {
        self.queues.0.lock().len() > 1
    }

    pub(super) fn queues(&self) -> Vec<Arc<Queue>> {
        self.queues.live()
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        self.destructors.run(self);
        (self.pointers, self.landing) = Default::default();
        self.devices.iter().for_each(|device| device.close());
    }
}

/// Objects that a context knows of, and does not keep alive.
pub(super) struct Registry<T>(Mutex<Vec<Weak<T>>>);

impl<T> Default for Registry<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Registry<T> {
    pub fn add(&self, object: &Arc<T>) {
        let mut objects = self.0.lock();
        if objects.len() == objects.capacity() {
            objects.retain(|object| object.strong_count() > 0);
        }
        objects.push(Arc::downgrade(object));
    }

    pub fn live(&self) -> Vec<Arc<T>> {
        self.0.lock().iter().filter_map(Weak::upgrade).collect()
    }
}
