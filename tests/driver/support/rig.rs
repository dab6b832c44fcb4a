//! A device with a context and a queue, and short ways to use them.

use std::fmt::Display;
use std::iter;

use bytemuck::Pod;
use ferrule_client::{Arg, Buffer, Context, Device, Program, Queue, Range, sys};

use super::{Form, Producer, platform};

/// Runs `test` on every device present, each in a new context.
pub fn each_device(mut test: impl FnMut(&Rig)) {
    let devices = platform().devices(sys::CL_DEVICE_TYPE_ALL).unwrap();
    assert!(!devices.is_empty(), "the platform has no device");
    for device in devices {
        noting(format_args!("on {}", device.name().unwrap()), || test(&Rig::new(device)));
    }
}

/// Runs `body`, and adds `note` to the output if it panics.
fn noting(note: impl Display, body: impl FnOnce()) {
    struct Note<T: Display>(T);
    impl<T: Display> Drop for Note<T> {
        fn drop(&mut self) {
            if std::thread::panicking() {
                eprintln!("  {}", self.0);
            }
        }
    }
    let _note = Note(note);
    body();
}

pub struct Rig {
    pub device: Device,
    pub context: Context,
    /// In order, without profiling.
    pub queue: Queue,
}

impl Rig {
    pub fn new(device: Device) -> Self {
        let context = Context::new(&[device]).unwrap();
        let queue = Queue::new(&context, device, 0).unwrap();
        Self { device, context, queue }
    }

    pub fn is_gpu(&self) -> bool {
        self.device.is_gpu().unwrap()
    }

    #[track_caller]
    pub fn buffer<T: Pod>(&self, data: &[T]) -> Buffer {
        Buffer::from_slice(&self.context, sys::CL_MEM_READ_WRITE, data).unwrap()
    }

    /// A buffer of `count` zeros.
    #[track_caller]
    pub fn zeroed<T: Pod>(&self, count: usize) -> Buffer {
        self.buffer(&vec![T::zeroed(); count])
    }

    #[track_caller]
    pub fn read<T: Pod>(&self, buffer: &Buffer) -> Vec<T> {
        self.queue.read_vec(buffer).unwrap()
    }

    #[track_caller]
    pub fn build(&self, source: &str, options: &str) -> Program {
        let program = Program::from_source(&self.context, source).unwrap();
        program.build(options).unwrap();
        program
    }

    #[track_caller]
    pub fn build_il(&self, il: &[u8], options: &str) -> Program {
        let program = Program::from_il(&self.context, il).unwrap();
        program.build(options).unwrap();
        program
    }

    /// Launches a kernel and waits for it.
    #[track_caller]
    pub fn run(&self, program: &Program, name: &str, range: impl Into<Range>, arguments: &[&dyn Arg]) {
        let kernel = program.kernel(name).unwrap();
        kernel.set_args(arguments).unwrap();
        self.queue.launch(&kernel, range).unwrap();
        self.queue.finish().unwrap();
    }

    /// Runs `test` on the program built from source, and from the SPIR-V of every producer.
    pub fn each_form(&self, source: &str, options: &str, test: impl FnMut(&Program)) {
        self.forms(&Producer::ALL, source, options, test);
    }

    /// Runs `test` on the program built from source, and from the SPIR-V of the given producers.
    pub fn forms(&self, producers: &[Producer], source: &str, options: &str, mut test: impl FnMut(&Program)) {
        for form in iter::once(Form::Source).chain(producers.iter().copied().map(Form::Spirv)) {
            noting(form, || test(&form.build(self, source, options)));
        }
    }
}
