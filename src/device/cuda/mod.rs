//! The CUDA device.

#[macro_use]
mod driver;

mod batch;
mod call;
mod channel;
mod cuts;
mod fault;
mod function;
mod graph;
mod lifetime;
mod memory;
mod overlap;
mod pace;
mod promises;
mod properties;
mod session;
mod staging;
mod stream;
mod texture;
mod timer;

use std::ffi::c_int;
use std::sync::{Arc, LazyLock, OnceLock};

use ferrule_format::KernelCode;

use self::driver::{Failed, Status};
use self::promises::Promises;
use self::session::Session;
use super::texture::{Texture, View};
use super::{Allocation, Device, Function, MemoryKind, Place, Promise, Properties, Stream};
use crate::background;
use crate::error::Result;

/// A GPU lasts as long as the process, and is one session however often it is listed.
struct Gpu {
    handle: c_int,
    properties: Properties,
    session: OnceLock<Result<Session>>,
    promises: Promises,
}

static GPUS: LazyLock<Result<Vec<Gpu>>> = LazyLock::new(find);

/// The GPUs that Ferrule can use. A machine with no driver or no GPU has none, and a driver that fails is an error.
pub fn devices() -> Result<Vec<Box<dyn Device>>> {
    Ok(GPUS.as_ref().map_err(Clone::clone)?.iter().map(|gpu| Box::new(gpu) as _).collect())
}

fn find() -> Result<Vec<Gpu>> {
    if !driver::load()? {
        return Ok(Vec::new());
    }
    // SAFETY: this is how the driver is started.
    match unsafe { cu!(cuInit(0)) } {
        Err(Failed { status: Status::NO_DEVICE | Status::STUB_LIBRARY, .. }) => return Ok(Vec::new()),
        started => started?,
    }
    lifetime::watch_process();
    let mut gpus = Vec::new();
    // SAFETY: the driver is started.
    for ordinal in 0..unsafe { cu!(cuDeviceGetCount(out)) }? {
        // SAFETY: the ordinal is below the count.
        let handle = unsafe { cu!(cuDeviceGet(out, ordinal)) }?;
        let properties = properties::of(handle)?;
        gpus.extend(properties.map(|properties| Gpu {
            handle,
            properties,
            session: OnceLock::new(),
            promises: Promises::default(),
        }));
    }
    Ok(gpus)
}

impl Gpu {
    fn session(&'static self) -> Result<&'static Session> {
        lifetime::DRIVER.check()?;
        self.session.get_or_init(|| Session::new(self.handle, &self.properties)).as_ref().map_err(Clone::clone)
    }

    fn keep_promises(&'static self) -> Result<&'static Session> {
        let session = self.session();
        self.promises.keep(&session);
        session
    }
}

impl Device for &'static Gpu {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    /// A CUDA context takes over 100 ms to make, which the application can spend on its own work.
    fn open(&self) {
        if self.session.get().is_none() {
            let gpu = *self;
            background::spawn(move || _ = gpu.keep_promises().and_then(Session::warm_up));
        }
        // Else the process could exit while a background thread loads the assembler, unnoticed until that is torn down.
        if !lifetime::watch_main_thread()
            && let Ok(session) = self.session()
        {
            function::load_assembler(session);
        }
    }

    fn close(&self) {
        if let Some(Ok(session)) = self.session.get() {
            session.trim();
        }
    }

    fn loads_freely(&self) -> bool {
        let channels = channel::all().clone();
        channels.iter().all(|channel| channel.completed() >= channel.issued())
    }

    fn promise(&self, size: usize) -> Option<Promise> {
        self.session.get().is_none().then(|| self.promises.make(size))?
    }

    fn takes_at_once(&self, from: Place, extent: [usize; 3]) -> bool {
        stream::takes_at_once(from, extent, self.session.get().is_none())
    }

    fn allocate(&self, kind: MemoryKind, size: usize) -> Result<Box<dyn Allocation>> {
        Ok(Box::new(memory::allocate(self.keep_promises()?, kind, size)?))
    }

    fn assemble(&self, ptx: Vec<u8>) -> Result<Vec<u8>> {
        function::assemble(self.session()?, ptx)
    }

    fn load(&self, code: &KernelCode) -> Result<Arc<dyn Function>> {
        Ok(Arc::new(function::Loaded::new(self.session()?, code)?))
    }

    fn texture(&self, view: &View) -> Result<Box<dyn Texture>> {
        Ok(Box::new(texture::Object::new(self.session()?, view)?))
    }

    fn stream(&self) -> Result<Box<dyn Stream>> {
        Ok(Box::new(stream::CudaStream::new(self.session()?)?))
    }
}
