//! Transfers, maps, fills and copies, and the life of a buffer.

use std::ptr::{null, null_mut};

use anyhow::Result;
use ferrule_client::{Buffer, Kernel, Mapping, check, sys};

use super::{Row, Tier, Workload, launch, timed_repeats};
use crate::data::{Noise, Rigour, generate, verify};
use crate::session::Session;

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Work {
    Write,
    Read,
    /// To and from a mapped `CL_MEM_ALLOC_HOST_PTR` buffer.
    WritePinned,
    ReadPinned,
    /// Map, copy the data in, unmap, and run a kernel on it.
    MapWrite,
    /// Change a word on the device, map, copy the data out, and unmap.
    MapRead,
    /// The left half of each of the buffer's rows.
    WriteRect,
    ReadRect,
    Fill,
    Copy,
    /// Create with `CL_MEM_COPY_HOST_PTR`, run a kernel on it, wait, and release.
    CreateFromHost,
    /// Create, fill a little of it, run a kernel on it, wait, and release.
    CreateUseFree,
}

pub fn rows(reduced: bool) -> Vec<Row> {
    const TRANSFERS: &[usize] = &[4 * KIB, 64 * KIB, MIB, 16 * MIB, 512 * MIB];
    const OTHERS: &[usize] = &[64 * KIB, 16 * MIB];
    const LIVES: &[usize] = &[16 * MIB, 512 * MIB];
    const BETWEEN: &[usize] = &[16 * KIB, 256 * KIB, 4 * MIB, 64 * MIB];
    let works = [
        ("write", Work::Write, TRANSFERS),
        ("read", Work::Read, TRANSFERS),
        ("write-pinned", Work::WritePinned, OTHERS),
        ("read-pinned", Work::ReadPinned, OTHERS),
        ("map-write", Work::MapWrite, OTHERS),
        ("map-read", Work::MapRead, OTHERS),
        ("write-rect", Work::WriteRect, OTHERS),
        ("read-rect", Work::ReadRect, OTHERS),
        ("fill", Work::Fill, OTHERS),
        ("copy", Work::Copy, OTHERS),
        ("create-from-host", Work::CreateFromHost, LIVES),
        ("create-use-free", Work::CreateUseFree, LIVES),
    ];
    let mut rows = Vec::new();
    for (name, work, usual) in works {
        let mut sizes = [usual, BETWEEN].concat();
        sizes.sort_unstable();
        for size in sizes.into_iter().filter(|&size| !reduced || size <= 16 * MIB) {
            let label = if size < MIB { format!("{}KiB", size / KIB) } else { format!("{}MiB", size / MIB) };
            let row = Row::new(format!("memory/{name}/{label}"), move |session| Transfer::new(session, work, size));
            let tier = if usual.contains(&size) { Tier::Default } else { Tier::Full };
            rows.push(row.target(target(work, size)).tier(tier).quick_if(size == 16 * MIB));
        }
    }
    rows
}

fn target(work: Work, size: usize) -> f64 {
    match work {
        Work::Write | Work::Read if size >= 512 * MIB => 3.0,
        Work::Write | Work::Read if size >= 16 * MIB => 2.0,
        Work::CreateFromHost | Work::CreateUseFree if size >= 16 * MIB => 4.0,
        _ => 1.0,
    }
}

enum Host {
    Ordinary(Vec<u32>),
    Pinned(Mapping),
}

impl Host {
    fn words(&mut self) -> &mut [u32] {
        match self {
            Self::Ordinary(words) => words,
            Self::Pinned(mapping) => bytemuck::cast_slice_mut(mapping),
        }
    }
}

/// A kernel that reads a few words from all over a buffer, so that no driver can put off moving it to the device.
struct Sampler {
    kernel: Kernel,
    samples: Buffer,
}

impl Sampler {
    const COUNT: usize = 256;

    fn new(session: &Session) -> Result<Self> {
        let kernel = session.program(launch::SOURCE, "", None)?.kernel("sample")?;
        Ok(Self { kernel, samples: Buffer::new(&session.context, sys::CL_MEM_READ_WRITE, 4 * Self::COUNT)? })
    }

    /// The words from one sample to the next.
    fn stride(size: usize) -> usize {
        size / 4 / Self::COUNT
    }

    fn run(&self, session: &Session, data: &Buffer, size: usize) -> Result<()> {
        self.kernel.set_args(&[&self.samples, data, &(Self::stride(size) as u32)])?;
        session.queue.launch(&self.kernel, Self::COUNT)?;
        Ok(session.queue.finish()?)
    }
}

struct Transfer {
    work: Work,
    size: usize,
    host: Host,
    /// It has twice `size` bytes for rectangles and copies.
    buffer: Buffer,
    sampler: Sampler,
}

impl Transfer {
    const PATTERN: u32 = 0x600d_f00d;
    /// The words in a row of a rectangle.
    const WIDTH: usize = 512;

    fn new(session: &Session, work: Work, size: usize) -> Result<Self> {
        let mut host = match work {
            Work::WritePinned | Work::ReadPinned => {
                let pinned = Buffer::new(&session.context, sys::CL_MEM_READ_WRITE | sys::CL_MEM_ALLOC_HOST_PTR, size)?;
                // SAFETY: nothing else uses that buffer.
                Host::Pinned(unsafe { session.queue.map(&pinned, sys::CL_MAP_READ | sys::CL_MAP_WRITE, 0, size) }?)
            }
            Work::Fill | Work::CreateUseFree => Host::Ordinary(Vec::new()),
            _ => Host::Ordinary(vec![0; size / 4]),
        };
        generate(host.words(), |index| Noise(1).bits(index));
        let buffer_size = match work {
            Work::WriteRect | Work::ReadRect | Work::Copy => 2 * size,
            Work::CreateFromHost | Work::CreateUseFree => 4,
            _ => size,
        };
        let buffer = Buffer::new(&session.context, sys::CL_MEM_READ_WRITE, buffer_size)?;
        session.queue.fill(&buffer, 0u32, 0, buffer_size)?;
        Ok(Self { work, size, host, buffer, sampler: Sampler::new(session)? })
    }

    fn run_once(&mut self, session: &Session) -> Result<()> {
        let (queue, buffer, size, host) = (&session.queue, &self.buffer, self.size, self.host.words());
        match self.work {
            Work::Write | Work::WritePinned => {
                queue.write(buffer, 0, host)?;
                // A blocking write may return before its data is on the device.
                queue.finish()?;
            }
            Work::Read | Work::ReadPinned => queue.read(buffer, 0, host)?,
            Work::MapWrite => {
                // SAFETY: nothing else uses the buffer, and it is mapped for writing.
                unsafe { queue.map(buffer, sys::CL_MAP_WRITE_INVALIDATE_REGION, 0, size) }?
                    .copy_from_slice(bytemuck::cast_slice(host));
                self.sampler.run(session, buffer, size)?;
            }
            Work::MapRead => {
                // A driver may keep the host's copy for as long as the device has changed nothing.
                queue.fill(buffer, Noise(2).bits(0), 0, 4)?;
                // SAFETY: nothing else uses the buffer, and the mapping is only read.
                bytemuck::cast_slice_mut(host)
                    .copy_from_slice(&unsafe { queue.map(buffer, sys::CL_MAP_READ, 0, size) }?);
            }
            Work::WriteRect | Work::ReadRect => self.move_rectangle(session)?,
            Work::Fill => queue.fill(buffer, Self::PATTERN, 0, size)?,
            Work::Copy => queue.copy((buffer, 0), (buffer, size), size)?,
            Work::CreateFromHost => {
                let created = Buffer::from_slice(&session.context, sys::CL_MEM_READ_WRITE, host)?;
                self.sampler.run(session, &created, size)?;
            }
            Work::CreateUseFree => {
                let created = Buffer::new(&session.context, sys::CL_MEM_READ_WRITE, size)?;
                queue.fill(&created, Self::PATTERN, 0, 4 * KIB)?;
                self.sampler.run(session, &created, 4 * KIB)?;
            }
        }
        Ok(())
    }

    fn move_rectangle(&mut self, session: &Session) -> Result<()> {
        let (queue, buffer, host) = (session.queue.raw(), self.buffer.raw(), self.host.words().as_mut_ptr().cast());
        let (width, origin) = (4 * Self::WIDTH, [0; 3]);
        let region = [width, self.size / width, 1];
        let (origin, region, pitch) = (origin.as_ptr(), region.as_ptr(), 2 * width);
        let (wait, no_list, no_event) = (sys::CL_TRUE, null(), null_mut());
        // SAFETY: the handles are live, the host has the region's `size` bytes, and the calls block.
        check("a rectangular transfer", unsafe {
            if self.work == Work::WriteRect {
                sys::clEnqueueWriteBufferRect(
                    queue, buffer, wait, origin, origin, region, pitch, 0, 0, 0, host, 0, no_list, no_event,
                )
            } else {
                sys::clEnqueueReadBufferRect(
                    queue, buffer, wait, origin, origin, region, pitch, 0, 0, 0, host, 0, no_list, no_event,
                )
            }
        })?;
        Ok(session.queue.finish()?)
    }
}

impl Workload for Transfer {
    fn run(&mut self, session: &Session, repeats: u32) -> Result<f64> {
        timed_repeats(session, repeats, || self.run_once(session))
    }

    fn check(&mut self, session: &Session) -> Result<()> {
        let (on_host, on_device) = (|index| Noise(1).bits(index), |index| Noise(2).bits(index));
        let (words, stride, width) = (self.size / 4, Sampler::stride(self.size), Self::WIDTH);
        session.with_scratch(self.buffer.size()?, |bytes| {
            let scratch: &mut [u32] = bytemuck::cast_slice_mut(bytes);
            generate(scratch, on_device);
            session.queue.write(&self.buffer, 0, scratch)?;
            generate(self.host.words(), on_host);
            session.queue.fill(&self.sampler.samples, 0u32, 0, 4 * Sampler::COUNT)?;
            self.run_once(session)?;

            let rigour = Rigour::default();
            let samples = || session.queue.read_vec::<u32>(&self.sampler.samples);
            let mut device = |expected: &(dyn Fn(usize) -> u32 + Sync)| {
                session.queue.read(&self.buffer, 0, scratch)?;
                verify(scratch, rigour, expected)
            };
            match self.work {
                Work::Write | Work::WritePinned | Work::MapWrite => device(&on_host),
                Work::Read | Work::ReadPinned | Work::MapRead => verify(self.host.words(), rigour, on_device),
                Work::WriteRect => device(&|i| {
                    if i / width % 2 == 0 { on_host(i / width / 2 * width + i % width) } else { on_device(i) }
                }),
                Work::ReadRect => verify(self.host.words(), rigour, |i| on_device(i / width * 2 * width + i % width)),
                Work::Fill => device(&|_| Self::PATTERN),
                Work::Copy => device(&|i| on_device(i % words)),
                Work::CreateFromHost => verify(&samples()?, rigour, |i| on_host(i * stride)),
                Work::CreateUseFree => verify(&samples()?, rigour, |_| Self::PATTERN),
            }
        })
    }

    fn traffic(&self) -> Option<usize> {
        (self.work != Work::CreateUseFree).then_some(self.size)
    }
}
