//! The command that runs a kernel.

use std::cell::Cell;
use std::mem::take;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use ferrule_format::observed::Run;
use ferrule_format::variant::Role;
use ferrule_format::{abi, printf};
use smallvec::SmallVec;

use super::buffer::Buffer;
use super::check::{self, Watch};
use super::command::Submission;
use super::compiled::Executable;
use super::image::textures;
use super::ndrange::NdRange;
use super::queue::Queue;
use super::resources;
use super::storage::Access;
use super::timeline::Held;
use super::variants::{Pick, Sight};
use crate::device::{Allocation, Hints, MemoryKind, Op, Place, Side, Ticket};
use crate::error::Result;

pub struct Launch {
    executable: Executable,
    range: NdRange,
    pub(super) local_size: [u32; 3],
    block: Vec<u8>,
    pub(super) buffers: Vec<Operand>,
    pub(super) locals: Vec<Local>,
    /// Anything else that the kernel uses.
    pub(super) held: Vec<Held>,
}

/// The index, size and alignment of a `local` argument.
type Local = (usize, usize, usize);

type Lists = (Vec<u8>, Vec<Operand>, Vec<Local>, Vec<Held>);

thread_local! {
    /// The emptied lists of the thread's last launch, so that its next one allocates nothing.
    static SPARE: Cell<Lists> = Cell::default();
}

/// A buffer that a kernel uses.
#[derive(Clone)]
pub(super) struct Operand {
    pub buffer: Arc<Buffer>,
    /// The argument that points into it, and at what offset.
    pub argument: Option<(usize, usize)>,
    pub written: bool,
}

impl Launch {
    pub(super) fn new(executable: Executable, range: NdRange, local_size: [u32; 3], block: &[u8]) -> Self {
        let (mut bytes, buffers, locals, held) = SPARE.try_with(Cell::take).unwrap_or_default();
        bytes.extend_from_slice(block);
        Self { executable, range, local_size, block: bytes, buffers, locals, held }
    }

    pub(super) fn name(&self) -> &str {
        &self.executable.info().name
    }

    pub(super) fn would_block(&self, queue: &Queue, has_event: bool) -> bool {
        let is_awaited = |code| check::can_fault(code) && (has_event || queue.unseen.is_full());
        self.executable.ready_code().is_none_or(|code| code.printf.is_some() || is_awaited(code))
            || self.buffers.iter().any(|Operand { buffer, .. }| buffer.resident(queue.slot, 0..buffer.size).is_none())
    }

    /// As [`Command::submit`](super::command::Command::submit).
    pub(super) fn submit(
        mut self,
        submission: &mut Submission<'_>,
        start: impl FnOnce(&mut Submission<'_>) -> Result<()>,
    ) -> Result<Ticket> {
        let Self { ref executable, ref range, local_size, ref mut block, ref mut buffers, ref locals, ref mut held } =
            self;
        let queue = submission.queue;
        let (code, function, offsets) = (executable.code()?, executable.function()?, &executable.layout().offsets);
        let mut addresses = SmallVec::<[_; 32]>::new();
        for Operand { buffer, argument, written } in buffers.iter() {
            // Other devices keep their copies of what the kernel only reads.
            let role = argument.and_then(|(index, _)| Some(code.leeway.as_ref()?.roles[index]));
            let access = if *written && role != Some(Role::Input) { Access::Write } else { Access::Read };
            let base = buffer.acquire(queue.slot, 0..buffer.size, access)?;
            if let &Some((index, offset)) = argument {
                block[offsets[index]..][..8].copy_from_slice(&(base + offset).to_ne_bytes());
                addresses.push((index, base..base + buffer.size));
            }
        }
        for &(index, sampling) in &code.textures {
            let address = bytemuck::pod_read_unaligned(&block[offsets[index]..][..8]);
            let texture = textures::prepare(submission, buffers, index, address, sampling)?;
            block[sampling.offset(executable.layout(), index)..][..8].copy_from_slice(&texture.to_ne_bytes());
        }
        // Puts `local` arguments after the bytes that the code reserves, and returns their end.
        let place = |block: &mut [u8], reserved: u32, locals: &[Local]| {
            locals.iter().fold(reserved as usize, |end, &(index, size, align)| {
                let offset = end.next_multiple_of(align);
                block[offsets[index]..][..4].copy_from_slice(&(offset as u32).to_ne_bytes());
                offset + size
            })
        };
        let local_end = place(block, code.local_reserved, locals);
        let (name, room) = (&executable.info().name, function.limits().max_launch_local as usize);
        ensure!(local_end <= room, CL_OUT_OF_RESOURCES, "{name}'s local arguments need {local_end} bytes, of {room}");
        let output = code.printf.as_ref().map(|formats| Output::new(submission, formats)).transpose()?;
        let (printf, variables) = (output.as_ref().map_or(0, Output::address) as u64, executable.variables()? as u64);
        let watch = (code.checks.as_ref())
            .map(|checks| Watch::new(submission, (executable, checks), (buffers, locals), block))
            .transpose()?;

        start(submission)?;
        let (mut ticket, mut can_fault) = (Ticket::default(), false);
        let device = queue.device().properties();
        let launched = range.each_grid(local_size, device.max_groups, |grid, launch| {
            let sight = Sight { grid, launch: &launch, block, buffers: &addresses, locals };
            let pick = code.leeway.as_ref().and_then(|leeway| executable.variants().pick(executable, leeway, &sight));
            let Pick { variant, trial } = pick.unwrap_or_default();
            let special = variant.as_ref().and_then(|variant| Some((variant, variant.grid(&sight, device)?)));
            let special = special.and_then(|(variant, grid)| {
                let locals = if variant.mapping.owns_locals { &[] } else { &locals[..] };
                let local_end = place(block, variant.local_reserved, locals);
                let fits = local_end <= variant.function.limits().max_launch_local as usize;
                fits.then_some((&variant.function, grid, local_end))
            });
            // Trials all run forwards, so that none gains from the cache by what ran before it.
            let backwards = special.is_some() && trial.is_none() && !queue.ran_backwards.load(Ordering::Relaxed);
            if launch.group_base == [0; 3] {
                queue.ran_backwards.store(backwards, Ordering::Relaxed);
            }
            let launch = abi::Launch { printf, variables, backwards: backwards.into(), ..launch };
            block[..size_of::<abi::Launch>()].copy_from_slice(bytemuck::bytes_of(&launch));
            let variant = special.and(variant.as_ref());
            can_fault |= variant.map_or(check::can_fault(code), |variant| variant.can_fault);
            let (function, grid, local_end) =
                special.unwrap_or_else(|| (function, grid, place(block, code.local_reserved, locals)));
            if submission.enqueued.is_some() && launch.group_base == [0; 3] {
                let private = variant.map_or(code.private_size, |variant| variant.private_size);
                submission.run = Run {
                    global_size: launch.global_size,
                    local_size,
                    variant: variant.is_some(),
                    registers: device.gpu.is_some().then(|| resources::registers(&**function, private)),
                    local_memory: resources::fixed_local_memory(&**function, device) + local_end as u32,
                };
            }
            let op = Op::Launch { function, grid, block, local_size: local_end as u32 };
            // SAFETY: the buffers and the code, with its variants, are held below, before this returns. Keeping to
            // them, and to the shared memory that it was given, is the kernel's duty.
            let mut run =
                |submission: &mut Submission<'_>| unsafe { submission.add_unheld(op) }.inspect(|last| ticket = *last);
            match trial {
                Some(trial) => trial.time(submission, run),
                None => run(submission),
            }
            .map(drop)
        });
        let buffers = buffers.drain(..).map(|operand| operand.buffer as Held);
        let own = [
            Some(executable.compiled.clone() as Held),
            output.as_ref().map(|output| output.buffer.clone() as Held),
            watch.as_ref().map(|watch| watch.records.clone() as Held),
        ];
        queue.timeline.hold(ticket, buffers.chain(held.drain(..)).chain(own.into_iter().flatten()));
        launched?;
        output.map_or(Ok(()), |output| output.print(submission))?;
        watch
            .filter(|_| can_fault)
            .map_or(Ok(()), |watch| watch.finish(submission, ticket, range.dimensions as usize))?;
        Ok(ticket)
    }
}

impl Clone for Launch {
    fn clone(&self) -> Self {
        let mut copy = Self::new(self.executable.clone(), self.range, self.local_size, &self.block);
        copy.buffers.extend_from_slice(&self.buffers);
        copy.locals.extend_from_slice(&self.locals);
        copy.held.extend_from_slice(&self.held);
        copy
    }
}

impl Drop for Launch {
    fn drop(&mut self) {
        self.block.clear();
        self.buffers.clear();
        self.locals.clear();
        self.held.clear();
        let lists = (take(&mut self.block), take(&mut self.buffers), take(&mut self.locals), take(&mut self.held));
        // It fails only on a thread that is already ending.
        let _ = SPARE.try_with(|spare| spare.set(lists));
    }
}

/// Where one launch's `printf` calls write.
struct Output<'a> {
    formats: &'a printf::Formats,
    buffer: Arc<Box<dyn Allocation>>,
}

impl<'a> Output<'a> {
    fn new(submission: &mut Submission<'_>, formats: &'a printf::Formats) -> Result<Self> {
        let buffer = Arc::new(submission.queue.device().backend.allocate(MemoryKind::Device, printf::BUFFER_SIZE)?);
        let clear = Op::Fill { address: buffer.address(), size: printf::HEADER_SIZE, pattern: &[0] };
        // SAFETY: the buffer is held, and is larger than its header.
        unsafe { submission.add(clear, [buffer.clone() as Held]) }?;
        Ok(Self { formats, buffer })
    }

    fn address(&self) -> usize {
        self.buffer.address()
    }

    /// Waits for the kernel, and writes what it printed.
    fn print(self, submission: &mut Submission<'_>) -> Result<()> {
        submission.hints = Hints::BLOCKING;
        submission.complete()?;
        let read = |offset: usize, size: usize| {
            let mut bytes = vec![0_u8; size];
            let (from, to) = (Place::linear(Side::Device, self.address() + offset), bytes.as_mut_ptr() as usize);
            // SAFETY: `printf::used` keeps within the buffer, and `bytes` has the size.
            unsafe { submission.queue.device().copy(from, Place::linear(Side::Host, to), size) }.map(|()| bytes)
        };
        let header = read(0, printf::HEADER_SIZE)?;
        if printf::overflowed(&header) {
            log::warn!("a kernel printed more than its buffer holds, and the rest is lost");
        }
        let used = printf::used(&header);
        if used != 0 {
            let text = self.formats.render(&read(printf::HEADER_SIZE, used)?);
            unsafe extern "C" {
                static stdout: *mut libc::FILE;
            }
            // SAFETY: `text` has that length. C's stream keeps the text in order with what the application prints.
            unsafe {
                libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout);
                libc::fflush(stdout);
            }
        }
        Ok(())
    }
}
