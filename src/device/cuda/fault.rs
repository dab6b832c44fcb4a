//! Says which kernels may have stopped the GPU, since the driver does not.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

use super::batch::LONG_BATCH;
use super::channel;
use crate::device::Ticket;

/// The most names in a message.
const NAMED: usize = 8;

/// A channel's launches that have not been seen to complete, in runs of one kernel.
#[derive(Default)]
pub struct Running(Mutex<VecDeque<Run>>);

struct Run {
    kernel: Arc<str>,
    first: Ticket,
    last: Ticket,
}

impl Running {
    pub fn note(&self, kernel: &Arc<str>, ticket: Ticket, completed: Ticket) {
        let mut runs = self.0.lock();
        match runs.back_mut() {
            Some(run) if Arc::ptr_eq(&run.kernel, kernel) => run.last = ticket,
            _ => runs.push_back(Run { kernel: kernel.clone(), first: ticket, last: ticket }),
        }
        while runs.pop_front_if(|run| run.last <= completed).is_some() {}
    }
}

/// What to tell the application of a fault, after the driver's own words.
pub fn explanation() -> String {
    let mut names = Vec::new();
    for channel in channel::all().iter() {
        let (completed, runs) = (channel.reported(), channel.running.0.lock());
        // Progress is reported within every two of the longest batches, so nothing later than that has started.
        let horizon = Ticket(completed.0 + 2 * LONG_BATCH as u64).min(channel.issued());
        for Run { kernel, .. } in runs.iter().filter(|run| run.last > completed && run.first <= horizon) {
            if !names.contains(kernel) {
                names.push(kernel.clone());
            }
        }
    }
    let running = match names.len() {
        0 => "None of Ferrule's kernels was running".into(),
        1 => format!("The kernel {} was running", names[0]),
        2..=NAMED => format!("These kernels may have been running: {}", names.join(", ")),
        all => format!("These kernels may have been running: {} and {} more", names[..NAMED].join(", "), all - NAMED),
    };
    format!("{running}. `ferrule run --check -- PROGRAM` finds the line of a bad access.")
}
