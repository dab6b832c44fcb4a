//! The library's files, and stand-ins for their neighbours.

#[path = "../../../../../src/runtime/event.rs"]
mod event;
#[path = "../../../../../src/runtime/object.rs"]
mod object;
#[path = "../../../../../src/runtime/timeline.rs"]
mod timeline;

mod tests;

mod context {
    use crate::error::Result;
    use crate::locks::Watched;

    #[derive(Default)]
    pub struct Context {
        pub reports: Watched<usize>,
    }

    impl Context {
        pub fn owns(&self, _other: &Self, _what: &str) -> Result<()> {
            Ok(())
        }

        pub fn report(context: Option<&Self>, _message: &str) {
            context.unwrap().reports.change(|count| *count += 1);
        }
    }
}

mod platform {
    pub struct Device {
        pub backend: crate::device::Backend,
    }
}

mod queue {
    use std::sync::Arc;

    use super::context::Context;
    use super::event::Event;
    use super::timeline::Timeline;

    pub struct Queue {
        pub context: Arc<Context>,
        pub timeline: Arc<Timeline>,
    }

    impl Queue {
        /// A test sends its commands itself, as the real queue does when another thread is at its backlog.
        pub fn dispatch(&self, _until: Option<&Arc<Event>>) {}
    }
}
