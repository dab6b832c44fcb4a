//! What events need of the rest of the library: threads, a clock, and a stream that a test moves on.

pub mod background {
    pub fn spawn(task: impl FnOnce() + Send + 'static) {
        loom::thread::spawn(task);
    }

    /// Runs a task at once, which is the hardest time for it: any lock that its caller holds is still held.
    pub struct Line;

    impl Line {
        pub const fn new(_width: fn() -> usize) -> Self {
            Self
        }

        pub fn push(&self, task: impl FnOnce()) {
            task();
        }
    }
}

pub mod clock {
    pub fn now() -> u64 {
        0
    }
}

pub mod device {
    use std::sync::Arc;

    use crate::error::Result;
    use crate::locks::Watched;

    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
    pub struct Ticket(pub u64);

    pub trait Timestamp: Send + Sync {
        fn nanoseconds(&self) -> Result<u64>;
    }

    pub trait Stream: Send + Sync {
        fn completed(&self) -> Ticket;
        fn poll(&self, ticket: Ticket) -> Result<bool>;
        fn wait(&self, ticket: Ticket) -> Result<()>;
    }

    /// A device's one stream: its latest complete ticket, and whether it has failed.
    #[derive(Clone, Default)]
    pub struct Backend(Arc<Watched<(Ticket, bool)>>);

    impl Backend {
        pub fn stream(&self) -> Result<Box<dyn Stream>> {
            Ok(Box::new(self.clone()))
        }

        pub fn complete(&self, ticket: u64) {
            self.0.change(|(completed, _)| *completed = Ticket(ticket));
        }

        pub fn fail(&self) {
            self.0.change(|(_, failed)| *failed = true);
        }
    }

    fn outcome(ticket: Ticket, (completed, failed): (Ticket, bool)) -> Result<bool> {
        ensure!(completed >= ticket || !failed, CL_OUT_OF_RESOURCES, "the device has failed");
        Ok(completed >= ticket)
    }

    impl Stream for Backend {
        fn completed(&self) -> Ticket {
            self.0.get().0
        }

        fn poll(&self, ticket: Ticket) -> Result<bool> {
            outcome(ticket, self.0.get())
        }

        fn wait(&self, ticket: Ticket) -> Result<()> {
            outcome(ticket, self.0.until(|&(completed, failed)| completed >= ticket || failed)).map(drop)
        }
    }
}
