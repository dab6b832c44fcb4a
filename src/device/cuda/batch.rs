//! Launches that wait to go to the driver together, as [graphs](super::graph).

use super::call::{Call, Kept};
use super::channel::Channel;
use super::driver::Failed;
use super::graph::Graphs;
use super::session::Current;

/// Loops of 1, 2, 3, 4, 6, 8 or 12 launches fill every batch alike, and so need one graph and no updates.
pub const BATCH: usize = 24;
/// For launches that are known to be followed by more, where the gaps between graphs matter and no event does.
pub const LONG_BATCH: usize = 4 * BATCH;
/// The lengths of the graphs that a batch is made up of. The shortest is a profiled launch between its timestamps.
const LENGTHS: [usize; 5] = [LONG_BATCH, BATCH, 12, 6, 3];

/// It must be dropped with its context current.
#[derive(Default)]
pub struct Batch {
    /// Those past `filled` are kept for their memory.
    calls: Vec<Kept>,
    /// The launches not yet issued.
    pub filled: usize,
    graphs: Graphs,
}

impl Batch {
    pub fn push(&mut self, call: Call<'_>) {
        match self.calls.get_mut(self.filled) {
            Some(kept) => kept.set(call),
            None => self.calls.push(Kept::new(call)),
        }
        self.filled += 1;
    }

    /// Gives the driver the launches so far. They are counted even if that fails, because their tickets have been given
    /// out.
    ///
    /// # Safety
    ///
    /// As for [`Stream::submit`](crate::device::Stream::submit), for each launch.
    pub unsafe fn issue(&mut self, channel: &Channel, current: &Current) -> Result<(), Failed> {
        let filled = std::mem::take(&mut self.filled);
        // SAFETY: as the caller promises.
        let singly = |calls: &[Kept]| calls.iter().try_for_each(|kept| unsafe { kept.call().launch(channel, current) });
        let mut rest = &self.calls[..filled];
        let issued = std::iter::from_fn(|| LENGTHS.iter().find_map(|&length| rest.split_off(..length)))
            .try_for_each(|calls| match self.graphs.of(calls, current) {
                // SAFETY: as the caller promises.
                Some(graph) => channel.session.with_room(|| unsafe { cu!(cuGraphLaunch(graph, channel.stream)) }),
                None => singly(calls),
            })
            .and_then(|()| singly(rest));
        channel.count(filled);
        issued
    }
}
