//! Calls that should not have to wait, made while another queue runs a long kernel.

use anyhow::Result;
use ferrule_client::{Buffer, Kernel, Queue, sys};

use super::launch::{SOURCE, dawdled};
use super::{Row, Workload, timed};
use crate::data::{Rigour, verify};
use crate::session::{Code, Session};

/// Some tens of milliseconds on a GPU.
const STEPS: u32 = 1 << 22;

#[derive(Clone, Copy)]
enum Call {
    /// The first launch of a kernel that has been built, until it has run.
    FirstLaunch,
    /// Releasing a buffer of 16 MiB that has been used.
    Free,
    /// A blocking write of 16 MiB.
    Write,
}

pub fn rows(reduced: bool) -> Vec<Row> {
    let row = |(name, call)| Row {
        group: None,
        ..Row::new(format!("launch/beside-long-kernel/{name}"), move |session| Beside::new(session, call))
    };
    let calls = [("first-launch", Call::FirstLaunch), ("free", Call::Free), ("write", Call::Write)];
    if reduced { Vec::new() } else { calls.map(row).into() }
}

struct Beside {
    call: Call,
    other_queue: Queue,
    long_kernel: Kernel,
    long_result: Buffer,
    /// What the call's own command has written, and what that should be.
    mark: Buffer,
    serial: u32,
}

impl Beside {
    fn new(session: &Session, call: Call) -> Result<Self> {
        let word = || Buffer::from_slice(&session.context, sys::CL_MEM_READ_WRITE, &[0u32]);
        let (long_kernel, long_result) = (session.program(SOURCE, "", None)?.kernel("dawdle")?, word()?);
        long_kernel.set_args(&[&long_result, &STEPS])?;
        let other_queue = Queue::new(&session.context, session.device, 0)?;
        Ok(Self { call, other_queue, long_kernel, long_result, mark: word()?, serial: 0 })
    }

    fn once(&mut self, session: &Session) -> Result<f64> {
        self.serial = session.serial() + 1;
        match self.call {
            Call::FirstLaunch => {
                let source = format!("kernel void mark(global uint *out) {{ *out = {}; }}", self.serial);
                let kernel = session.build(&Code::Source(source.into()), "")?.kernel("mark")?;
                kernel.set_args(&[&self.mark])?;
                // A driver that puts off compiling has to finish now.
                kernel.work_group_info::<usize>(session.device, sys::CL_KERNEL_WORK_GROUP_SIZE)?;
                self.during_long_kernel(|| {
                    session.queue.launch(&kernel, 1)?;
                    Ok(session.queue.finish()?)
                })
            }
            Call::Free => {
                let buffer = Buffer::new(&session.context, sys::CL_MEM_READ_WRITE, 16 << 20)?;
                session.queue.fill(&buffer, self.serial, 0, 16 << 20)?;
                session.queue.copy((&buffer, 0), (&self.mark, 0), 4)?;
                session.queue.finish()?;
                self.during_long_kernel(|| {
                    drop(buffer);
                    Ok(())
                })
            }
            Call::Write => {
                let buffer = Buffer::new(&session.context, sys::CL_MEM_READ_WRITE, 16 << 20)?;
                let data = vec![self.serial; 4 << 20];
                session.queue.fill(&buffer, 0u32, 0, 16 << 20)?;
                session.queue.finish()?;
                let seconds = self.during_long_kernel(|| Ok(session.queue.write(&buffer, 0, &data)?));
                session.queue.copy((&buffer, (16 << 20) - 4), (&self.mark, 0), 4)?;
                session.queue.finish()?;
                seconds
            }
        }
    }

    fn during_long_kernel(&self, work: impl FnOnce() -> Result<()>) -> Result<f64> {
        self.other_queue.launch(&self.long_kernel, 1)?;
        self.other_queue.flush()?;
        std::thread::sleep(std::time::Duration::from_millis(1));
        let seconds = timed(work);
        self.other_queue.finish()?;
        seconds
    }
}

impl Workload for Beside {
    fn run(&mut self, session: &Session, repeats: u32) -> Result<f64> {
        (0..repeats).map(|_| self.once(session)).sum()
    }

    fn check(&mut self, session: &Session) -> Result<()> {
        self.other_queue.write(&self.long_result, 0, &[0u32])?;
        self.once(session)?;
        let results = [session.queue.read_vec::<u32>(&self.mark)?[0], self.other_queue.read_vec(&self.long_result)?[0]];
        let expected = [self.serial, dawdled(STEPS)];
        verify(&results, Rigour::default(), |index| expected[index])
    }
}
