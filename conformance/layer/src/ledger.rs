//! Sums up nanoseconds in the file `FERRULE_LAYER_LEDGER`: those in calls that build, and those in calls that may wait
//! for a device or for a build that the driver has put off.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{LazyLock, Mutex};
use std::time::Instant;

use opencl_sys::cl_icd::cl_icd_dispatch;

use crate::wrap::{Around, wrap};
use crate::{kernels, shared};

/// The words of the file, in order.
const BUILDING: usize = 0;
const WAITING: usize = 1;
pub const KERNELS: usize = 2;

pub static LEDGER: LazyLock<Option<&shared::Words>> = LazyLock::new(|| shared::words("FERRULE_LAYER_LEDGER"));

/// For each account, since when how many threads have been in its calls. Time in which several are counts once.
static INSIDE: [Mutex<Option<(Instant, usize)>>; 2] = [const { Mutex::new(None) }; 2];

struct Timed<const ACCOUNT: usize>;

impl<const ACCOUNT: usize> Around for Timed<ACCOUNT> {
    fn around<R>(call: impl FnOnce() -> R) -> R {
        let inside = || INSIDE[ACCOUNT].lock().expect("nothing panics under the lock");
        inside().get_or_insert_with(|| (Instant::now(), 0)).1 += 1;
        let result = call();
        let last = inside().take_if(|(_, threads)| {
            *threads -= 1;
            *threads == 0
        });
        if let Some(((since, _), ledger)) = last.zip(*LEDGER) {
            ledger[ACCOUNT].fetch_add(since.elapsed().as_nanos() as u64, Relaxed);
        }
        kernels::collect();
        result
    }
}

pub fn install(table: &mut cl_icd_dispatch) {
    if LEDGER.is_some() {
        wrap! { table, Timed<BUILDING>:
            clCreateProgramWithSource clCreateProgramWithBinary clCreateProgramWithIL clBuildProgram clCompileProgram
            clLinkProgram clGetProgramInfo clCreateKernel clCreateKernelsInProgram clGetKernelWorkGroupInfo
        }
        wrap!(table, Timed<WAITING>: ..commands);
    }
}
