//! The plain set at three sizes from source, and at the large size from each producer's SPIR-V.

use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use ferrule_client::Kernel;
use ferrule_producers::Producer;

use super::{Row, Set, WARM_UP, Workload, timed_repeats};
use crate::case::Staged;
use crate::plain::{CATEGORIES, Class, Entry, Size, UNSEEN};
use crate::session::Session;

pub fn rows(reduced: bool) -> Vec<Row> {
    let mut rows = Vec::new();
    for category in CATEGORIES {
        for (index, &entry) in category.kernels.iter().enumerate() {
            let row =
                |label: &str, class, producer| row(category.source, entry, label, Size { class, reduced }, producer);
            rows.push(row("small", Class::Small, None));
            rows.push(row("awkward", Class::Awkward, None));
            rows.push(row("large", Class::Large, None).quick_if(index == 0));
            rows.extend(Producer::ALL.map(|producer| row(&producer.to_string(), Class::Large, Some(producer))));
        }
    }
    for &entry in UNSEEN.kernels {
        for (label, class) in [("small", Class::Small), ("awkward", Class::Awkward), ("large", Class::Large)] {
            let row = row(UNSEEN.source, entry, label, Size { class, reduced }, None);
            rows.push(Row { set: Set::Unseen, group: Some(format!("kernels/unseen/{label}")), ..row });
        }
    }
    rows
}

fn row(source: &'static str, (name, case): Entry, label: &str, size: Size, producer: Option<Producer>) -> Row {
    let row = Row::new(format!("kernels/{name}/{label}"), move |session| {
        let kernel = session.program(source, "", producer)?.kernel(name)?;
        Launches::new(kernel, session.staged(format!("{name} {size:?}"), || case(size))?)
    });
    // Waiting for every row's variants would make a run several times as long.
    let warm_up = if size.class == Class::Large && producer.is_none() { WARM_UP } else { Duration::ZERO };
    Row {
        group: Some(format!("kernels/{label}")),
        warm_up: Some(warm_up),
        needs_spirv: producer.is_some(),
        has_bound: true,
        ..row
    }
}

/// Launches of one case, back to back.
pub struct Launches {
    kernel: Kernel,
    staged: Rc<Staged>,
}

impl Launches {
    pub fn new(kernel: Kernel, staged: Rc<Staged>) -> Result<Self> {
        staged.bind(&kernel)?;
        Ok(Self { kernel, staged })
    }
}

impl Workload for Launches {
    fn run(&mut self, session: &Session, repeats: u32) -> Result<f64> {
        timed_repeats(session, repeats, || Ok(session.queue.launch(&self.kernel, self.staged.range())?))
    }

    fn check(&mut self, session: &Session) -> Result<()> {
        self.staged.reset(session)?;
        self.run(session, 1)?;
        self.staged.verify(session)
    }

    fn traffic(&self) -> Option<usize> {
        Some(self.staged.traffic())
    }

    fn operations(&self) -> usize {
        self.staged.operations()
    }
}
