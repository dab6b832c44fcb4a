//! The host's side of `-cl-ferrule-check`: the bounds that a launch is given, and the report of its faults.

use std::collections::{BTreeSet, VecDeque};
use std::fmt::Write;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use ferrule_format::abi::{Bounds, Fault};
use ferrule_format::observed::Record;
use ferrule_format::{ArgumentKind, Checks, Digest, KernelCode, Line, Object, Operation, Site};
use parking_lot::Mutex;

use super::command::Submission;
use super::compiled::Executable;
use super::launch::Operand;
use super::timeline::Held;
use crate::device::{Allocation, Hints, MemoryKind, Stream, Ticket};
use crate::error::{Error, Result};
use crate::observer;

/// The most faults that a process prints. Each place in each kernel is printed once.
const MOST_PRINTED: usize = 100;
const MOST_UNSEEN: usize = 96;

/// Whether the code has any test left.
pub(super) fn can_fault(code: &KernelCode) -> bool {
    code.checks.as_ref().is_some_and(|checks| !checks.sites.is_empty())
}

/// One launch of a checked kernel.
pub(super) struct Watch {
    kernel: Executable,
    bounds: Vec<(usize, Bounds)>,
    /// The launch's [`Fault`]s. In the host's memory they cost a sound kernel no transfer.
    pub records: Arc<Box<dyn Allocation>>,
}

impl Watch {
    /// Completes `block`, whose pointers must be in place.
    pub fn new(
        submission: &Submission<'_>,
        (kernel, checks): (&Executable, &Checks),
        (buffers, locals): (&[Operand], &[(usize, usize, usize)]),
        block: &mut Vec<u8>,
    ) -> Result<Self> {
        let (queue, layout) = (submission.queue, kernel.layout());
        let bounds_of = |index: usize| {
            let buffer = buffers.iter().find_map(|Operand { buffer, argument, .. }| {
                argument.filter(|&(own, _)| own == index).map(|(_, offset)| (offset, buffer.size))
            });
            let local = locals.iter().find(|local| local.0 == index).map(|&(_, size, _)| (0, size));
            let known =
                buffer.or(local).or_else(|| match bytemuck::pod_read_unaligned(&block[layout.offsets[index]..][..8]) {
                    0 => Some((0, 0)),
                    address => queue.context.pointers.find(address).map(|own| (address - own.address(), own.size)),
                });
            known.map_or(Bounds::UNKNOWN, |(offset, size)| Bounds { offset: offset as u64, size: size as u64 })
        };
        let bounds: Vec<_> = checks.arguments().map(|index| (index, bounds_of(index))).collect();

        let records = queue.device().backend.allocate(MemoryKind::Host, Fault::RECORDS * size_of::<Fault>())?;
        // SAFETY: the allocation is the host's and holds that many, and nothing else has it yet.
        unsafe { (records.address() as *mut Fault).write_bytes(0, Fault::RECORDS) };
        block.resize(layout.faults(), 0);
        block.extend_from_slice(&records.address().to_ne_bytes());
        bounds.iter().for_each(|(_, bounds)| block.extend_from_slice(bytemuck::bytes_of(bounds)));
        Ok(Self { kernel: kernel.clone(), bounds, records: Arc::new(records) })
    }

    /// An event must not be seen complete and then fail, so a launch with one is waited for, and fails here if it has
    /// skipped an access. Any other is left to the queue's [`Unseen`].
    pub fn finish(self, submission: &mut Submission<'_>, ticket: Ticket, dimensions: usize) -> Result<()> {
        let queue = submission.queue;
        if submission.has_event || queue.unseen.is_full() {
            submission.hints = Hints::BLOCKING;
            submission.complete()?;
            queue.unseen.review(ticket);
            return self.verdict(dimensions);
        }
        let reminder = Reminder(queue.unseen.clone(), queue.timeline.stream()?.clone());
        queue.unseen.is_used.store(true, Relaxed);
        queue.unseen.state.lock().launches.push_back((ticket, self, dimensions));
        queue.timeline.hold(ticket, [Arc::new(reminder) as Held]);
        Ok(())
    }

    /// The kernel must be complete.
    fn verdict(&self, dimensions: usize) -> Result<()> {
        // SAFETY: the allocation holds that many, and the kernel that wrote to them is complete.
        let records = unsafe { std::slice::from_raw_parts(self.records.address() as *const Fault, Fault::RECORDS) };
        let faults = records.iter().filter(|fault| fault.taken != 0);
        let reports: Vec<_> = faults.filter_map(|fault| self.report(fault, dimensions)).collect();
        if !reports.is_empty() {
            observer::send(Record::Fault);
            bail!(CL_OUT_OF_RESOURCES, "{}", reports.join("\n"));
        }
        Ok(())
    }

    /// Describes a fault, and prints that if it is new.
    fn report(&self, fault: &Fault, dimensions: usize) -> Option<String> {
        static PRINTED: Mutex<BTreeSet<[u8; 32]>> = Mutex::new(BTreeSet::new());
        let (Checks { sites, objects }, code) =
            (self.kernel.ready_code()?.checks.as_ref()?, fault.code.checked_sub(1)? as usize);
        let (Site { operation, bytes, line }, name) = (sites.get(code / objects.len())?, &self.kernel.info().name);
        let verb = match operation {
            Operation::Read => "reads",
            Operation::Write => "writes",
            Operation::Atomic => "atomically accesses",
        };
        let amount = bytes.map_or("memory".into(), count);
        let (offset, object) = (fault.offset, self.describe(&objects[code % objects.len()]));
        let id: Vec<_> = fault.global_id[..dimensions].iter().map(u64::to_string).collect();
        let mut text = format!("kernel {name} {verb} {amount} at offset {offset} of {object}\n");
        let _ = write!(text, "    in work-item ({}), {}", id.join(", "), self.locate(line.as_ref()));

        let mut printed = PRINTED.lock();
        if printed.len() < MOST_PRINTED
            && printed.insert(Digest::of(&(self.kernel.compiled.module().digest, name, code)).0)
        {
            ferrule_settings::print("out of bounds", &text);
        }
        Some(text)
    }

    fn describe(&self, object: &Object) -> String {
        match *object {
            Object::Null => "a null pointer".into(),
            Object::Variable { ref space, ref name, size } if name.is_empty() => {
                format!("a {space} variable, which has {}", count(size))
            }
            Object::Variable { ref space, ref name, size } => {
                format!("the {space} variable {name}, which has {}", count(size))
            }
            Object::Argument(index) => {
                let argument = &self.kernel.info().arguments[index];
                let name = if argument.name.is_empty() { String::new() } else { format!(" ({})", argument.name) };
                match self.bounds.iter().find(|(own, _)| *own == index).map_or(0, |(_, bounds)| bounds.size) {
                    0 if !matches!(argument.kind, ArgumentKind::Local { .. }) => {
                        format!("argument {index}{name}, which is null")
                    }
                    size => format!("argument {index}{name}, which has {}", count(size)),
                }
            }
        }
    }

    fn locate(&self, line: Option<&Line>) -> String {
        let Some(Line { file, number, column }) = line else {
            return "at an unknown line: the program's binary or SPIR-V has none".into();
        };
        // After `#line`, numbers no longer count the lines of the source.
        let source = self.kernel.compiled.source().filter(|source| file == Line::SOURCE && !source.contains("#line"));
        let quoted = source.and_then(|source| source.lines().nth(*number as usize - 1));
        let quoted = quoted.map(|text| format!(": {}", String::from_iter(text.trim().chars().take(200))));
        format!("at {file}:{number}:{column}{}", quoted.unwrap_or_default())
    }
}

/// A queue's launches whose records have not been read yet.
#[derive(Default)]
pub(super) struct Unseen {
    /// So that a queue with no checked kernel takes no lock.
    is_used: AtomicBool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Each with its ticket and its dimensions.
    launches: VecDeque<(Ticket, Watch, usize)>,
    failure: Option<Error>,
}

impl Unseen {
    /// Whether the next launch has to wait for them all, which bounds their pinned memory.
    pub fn is_full(&self) -> bool {
        self.state.lock().launches.len() >= MOST_UNSEEN
    }

    fn review(&self, complete: Ticket) {
        let mut state = self.state.lock();
        let seen = Vec::from_iter(std::iter::from_fn(|| state.launches.pop_front_if(|launch| launch.0 <= complete)));
        for (_, watch, dimensions) in &seen {
            if let Err(error) = watch.verdict(*dimensions) {
                state.failure.get_or_insert(error);
            }
        }
        // Before the kernels go, which can take long.
        drop(state);
    }

    /// Fails, once, if a complete launch has skipped an access.
    pub fn outcome(&self, stream: &dyn Stream) -> Result<()> {
        if !self.is_used.load(Relaxed) {
            return Ok(());
        }
        self.review(stream.completed());
        self.state.lock().failure.take().map_or(Ok(()), Err)
    }
}

/// Has a launch's faults reported as soon as anything sees it complete.
struct Reminder(Arc<Unseen>, Arc<dyn Stream>);

impl Drop for Reminder {
    fn drop(&mut self) {
        self.0.review(self.1.completed());
    }
}

fn count(bytes: u64) -> String {
    format!("{bytes} byte{}", if bytes == 1 { "" } else { "s" })
}
