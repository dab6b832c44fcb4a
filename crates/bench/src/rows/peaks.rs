//! Two rows that are never reported, and that find the device's peaks for the [bounds](crate::bound) of the others.

use std::rc::Rc;

use super::kernels::Launches;
use super::{Row, Set};
use crate::case::Case;

const SOURCE: &str = include_str!("../../kernels/peaks.cl");
const GROUP: usize = 256;
const READS: usize = 32;
const TURNS: usize = 2048;

/// That for memory, and then that for arithmetic.
pub fn rows(reduced: bool) -> Vec<Row> {
    let row = |name: &'static str, items: usize, case: fn(usize) -> Case| {
        let row = Row::new(format!("peak/{name}"), move |session| {
            let kernel = session.program(SOURCE, &format!("-DREADS={READS} -DTURNS={TURNS}"), None)?.kernel(name)?;
            Launches::new(kernel, Rc::new(case(items).stage(session)?))
        });
        Row { set: Set::Peaks, ..row }
    };
    let [reading, computing] = if reduced { [1 << 17, 1 << 13] } else { [1 << 20; 2] };
    vec![row("memory", reading, memory), row("compute", computing, compute)]
}

fn memory(items: usize) -> Case {
    let sum =
        |i: usize| (0..READS).map(|read| 4 * ((i / GROUP * READS + read) * GROUP + i % GROUP)).sum::<usize>() as u32;
    Case::covering([items], [GROUP]).output(items, sum).input(items * READS, |i| [i as u32; 4]).cost(READS)
}

fn compute(items: usize) -> Case {
    Case::covering([items], [GROUP])
        .output(items, |i| (28 + 8 * (TURNS + i % 2)) as f32)
        .value(1f32)
        .operations(8 * TURNS * items)
}
