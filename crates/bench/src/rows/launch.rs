//! What a launch costs: in chains, in round trips, and in CPU time while the host waits.

use std::time::Duration;

use anyhow::{Result, ensure};
use ferrule_client::{Buffer, Event, Kernel, Queue, Range, sys};

use super::{Row, Tier, Unit, Workload, timed};
use crate::data::{Rigour, verify};
use crate::recording::Recording;
use crate::session::{Role, Session};

pub const SOURCE: &str = include_str!("../../kernels/launch.cl");

/// What a kernel makes of an element, its argument and its index.
type Step = fn(u32, u32, u32) -> u32;

const STEPS: [(&str, Step); 3] = [
    ("step_add", |state, value, _| state.wrapping_mul(3).wrapping_add(value)),
    ("step_xor", |state, value, _| state.wrapping_mul(5) ^ value),
    ("step_index", |state, value, index| state.wrapping_mul(7).wrapping_add(value * index)),
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Style {
    /// One kernel, size and set of arguments.
    Same,
    /// `Same` as a command buffer, on a subject that has them. The baseline launches as usual.
    Recorded,
    /// The kernel, the size and the arguments change with each launch.
    Varied,
    /// An event for each launch.
    Events,
    /// An event for each launch, whose times are read.
    Profiled,
    /// A wait after each launch.
    Waited,
    /// A blocking write of 1 KiB before each launch, and a blocking read after it.
    RoundTrip,
}

pub fn rows(reduced: bool) -> Vec<Row> {
    let chains = [
        ("chain/same", Style::Same, 1000, 4.0),
        ("chain/command-buffer", Style::Recorded, 1000, 8.0),
        ("chain/varied", Style::Varied, 1000, 2.0),
        ("chain/events", Style::Events, 1000, 3.0),
        ("chain/profiled", Style::Profiled, 1000, 2.0),
        ("and-wait", Style::Waited, 100, 1.25),
        ("write-run-read", Style::RoundTrip, 100, 1.6),
    ];
    let mut rows = Vec::from(chains.map(|(name, style, batch, target)| {
        let row = Row::new(format!("launch/{name}"), move |session| Chain::new(session, style, batch));
        Row { batch, ..row.target(target).tier(Tier::Quick) }
    }));
    if !reduced {
        let row = Row::new("launch/chain/four-threads".into(), Threads::new);
        rows.push(Row { group: None, batch: 4 * Threads::LENGTH, ..row });
        let row = Row::new("launch/cpu-in-long-wait".into(), LongWait::new);
        rows.push(Row { group: None, unit: Unit::Cores, ..row.target(20.0) });
    }
    rows
}

struct Chain {
    style: Style,
    length: u32,
    queue: Queue,
    kernels: Vec<Kernel>,
    state: Buffer,
    recording: Option<Recording>,
    /// What a round trip writes and reads.
    host: Vec<u32>,
    events: Vec<Event>,
    /// When each launch of a profiled chain started and ended.
    times: Vec<[u64; 2]>,
}

impl Chain {
    const ELEMENTS: usize = 1024;
    const USUAL_ITEMS: usize = 256;
    const GROUP: usize = 64;

    fn new(session: &Session, style: Style, length: u32) -> Result<Self> {
        let program = session.program(SOURCE, "", None)?;
        let properties = if style == Style::Profiled { sys::CL_QUEUE_PROFILING_ENABLE } else { 0 };
        let state = Buffer::from_slice(&session.context, sys::CL_MEM_READ_WRITE, &[0u32; Self::ELEMENTS])?;
        let kernels = STEPS.iter().map(|step| program.kernel(step.0)).collect::<Result<Vec<_>, _>>()?;
        kernels.iter().try_for_each(|kernel| kernel.set_args(&[&state, &1u32]))?;
        let queue = Queue::new(&session.context, session.device, properties)?;
        let is_recorded = style == Style::Recorded
            && session.role == Role::Subject
            && session.device.has_extension("cl_khr_command_buffer")?;
        let record =
            || Recording::of_launches(session.platform, &queue, &kernels[0], [Self::USUAL_ITEMS, Self::GROUP], length);
        let recording = is_recorded.then(record).transpose()?;
        let host = vec![0; Self::USUAL_ITEMS];
        Ok(Self { style, length, queue, kernels, state, recording, host, events: Vec::new(), times: Vec::new() })
    }

    /// The kernel, the number of work-items and the argument of a link of the chain.
    fn link(&self, index: u32) -> (usize, usize, u32) {
        match self.style {
            Style::Varied => (index as usize % STEPS.len(), 64 << (index % 5), index),
            _ => (0, Self::USUAL_ITEMS, 1),
        }
    }

    fn run_once(&mut self) -> Result<()> {
        if let Some(recording) = &self.recording {
            recording.enqueue()?;
            return Ok(self.queue.finish()?);
        }
        for index in 0..self.length {
            let (kernel, items, value) = self.link(index);
            let (kernel, range) = (&self.kernels[kernel], Range::new([items]).local([Self::GROUP]));
            match self.style {
                Style::Same | Style::Recorded => self.queue.launch(kernel, range)?,
                Style::Varied => {
                    kernel.set_args(&[&self.state, &value])?;
                    self.queue.launch(kernel, range)?;
                }
                Style::Events | Style::Profiled => self.events.push(self.queue.launch_event(kernel, range, &[])?),
                Style::Waited => {
                    self.queue.launch(kernel, range)?;
                    self.queue.finish()?;
                }
                Style::RoundTrip => {
                    self.host[index as usize] += 1;
                    self.queue.write(&self.state, 0, &self.host)?;
                    self.queue.launch(kernel, range)?;
                    self.queue.read(&self.state, 0, &mut self.host)?;
                }
            }
        }
        self.queue.finish()?;
        self.times.clear();
        for event in self.events.drain(..) {
            if self.style == Style::Profiled {
                self.times
                    .push([event.time(sys::CL_PROFILING_COMMAND_START)?, event.time(sys::CL_PROFILING_COMMAND_END)?]);
            }
        }
        Ok(())
    }

    fn reset(&mut self) -> Result<()> {
        self.host.fill(0);
        Ok(self.queue.fill(&self.state, 0u32, 0, 4 * Self::ELEMENTS)?)
    }

    /// Checks the one run since a reset, which took so long.
    fn verify(&self, seconds: f64) -> Result<()> {
        let expected: Vec<_> = (0..Self::ELEMENTS).map(|element| self.model(element)).collect();
        verify(&self.queue.read_vec::<u32>(&self.state)?, Rigour::default(), |element| expected[element])?;
        if let [first, .., last] = self.times.as_flattened() {
            ensure!(self.times.as_flattened().is_sorted(), "the profiling times of a chain are out of order");
            let span = Duration::from_nanos(last - first).as_secs_f64();
            ensure!(
                span > 0.0 && span < 1.1 * seconds,
                "a chain of {seconds} s has profiling times that span {span} s"
            );
        }
        Ok(())
    }

    /// The state after one chain that starts from zeros.
    fn model(&self, element: usize) -> u32 {
        (0..self.length).fold(0, |state, index| {
            let (kernel, items, value) = self.link(index);
            let state = state + u32::from(self.style == Style::RoundTrip && index as usize == element);
            if element < items { STEPS[kernel].1(state, value, element as u32) } else { state }
        })
    }
}

impl Workload for Chain {
    fn run(&mut self, _: &Session, repeats: u32) -> Result<f64> {
        timed(|| (0..repeats).try_for_each(|_| self.run_once()))
    }

    fn check(&mut self, session: &Session) -> Result<()> {
        self.reset()?;
        let seconds = self.run(session, 1)?;
        self.verify(seconds)
    }
}

/// Chains on queues of their own, each fed by a thread.
struct Threads([Chain; 4]);

impl Threads {
    const LENGTH: u32 = 4000;

    fn new(session: &Session) -> Result<Self> {
        let chain = || Chain::new(session, Style::Same, Self::LENGTH);
        Ok(Self([chain()?, chain()?, chain()?, chain()?]))
    }
}

impl Workload for Threads {
    fn run(&mut self, _: &Session, repeats: u32) -> Result<f64> {
        timed(|| {
            std::thread::scope(|scope| {
                let feed = |chain: &mut Chain| (0..repeats).try_for_each(|_| chain.run_once());
                let threads = self.0.each_mut().map(|chain| scope.spawn(move || feed(chain)));
                threads.into_iter().try_for_each(|thread| thread.join().expect("a chain does not panic"))
            })
        })
    }

    fn check(&mut self, session: &Session) -> Result<()> {
        self.0.iter_mut().try_for_each(Chain::reset)?;
        let seconds = self.run(session, 1)?;
        self.0.iter().try_for_each(|chain| chain.verify(seconds))
    }
}

/// A wait for a kernel that takes a little over 100 ms.
struct LongWait {
    kernel: Kernel,
    state: Buffer,
    steps: u32,
}

impl LongWait {
    fn new(session: &Session) -> Result<Self> {
        let kernel = session.program(SOURCE, "", None)?.kernel("dawdle")?;
        let state = Buffer::new(&session.context, sys::CL_MEM_READ_WRITE, 4)?;
        Ok(Self { kernel, state, steps: 1 << 20 })
    }
}

impl Workload for LongWait {
    fn run(&mut self, session: &Session, repeats: u32) -> Result<f64> {
        let mut total = 0.0;
        for _ in 0..repeats {
            total += loop {
                self.kernel.set_args(&[&self.state, &self.steps])?;
                let before = process_time();
                let seconds = super::timed_repeats(session, 1, || Ok(session.queue.launch(&self.kernel, 1)?))?;
                if seconds >= 0.1 {
                    // Some kernels count CPU time in ticks, and a ratio to zero says nothing.
                    break ((process_time() - before) / seconds).max(0.001);
                }
                ensure!(self.steps < u32::MAX, "the long kernel ends too soon");
                self.steps = (f64::from(self.steps) * 0.11 / seconds) as u32;
            };
        }
        Ok(total)
    }

    fn check(&mut self, session: &Session) -> Result<()> {
        session.queue.write(&self.state, 0, &[0u32])?;
        self.run(session, 1)?;
        let last = dawdled(self.steps);
        verify(&session.queue.read_vec::<u32>(&self.state)?, Rigour::default(), |_| last)
    }
}

/// What the kernel `dawdle` computes.
pub fn dawdled(steps: u32) -> u32 {
    (0..steps).fold(1, |x: u32, _| x.wrapping_mul(1_664_525).wrapping_add((x >> 7) + 1))
}

/// The seconds of CPU time that all threads of this process have used.
fn process_time() -> f64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the clock exists on Linux, and `time` is there to be written.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    time.tv_sec as f64 + time.tv_nsec as f64 * 1e-9
}
