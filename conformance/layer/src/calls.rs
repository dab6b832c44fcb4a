//! Times the calls that build, and those that may wait for a device or for a build that the driver has put off.

use std::mem::offset_of;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use opencl_sys::cl_icd::cl_icd_dispatch;

use crate::ledger::{BUILDING, LEDGER, WAITING};
use crate::{NEXT, kernels};

/// For each account, since when how many threads have been in its calls. Time in which several are counts once.
static INSIDE: [Mutex<Option<(Instant, usize)>>; 2] = [const { Mutex::new(None) }; 2];

fn timed<R>(account: usize, call: impl FnOnce() -> R) -> R {
    let inside = || INSIDE[account].lock().expect("nothing panics under the lock");
    inside().get_or_insert_with(|| (Instant::now(), 0)).1 += 1;
    let result = call();
    let last = inside().take_if(|(_, threads)| {
        *threads -= 1;
        *threads == 0
    });
    if let Some(((since, _), ledger)) = last.zip(*LEDGER) {
        ledger[account].fetch_add(since.elapsed().as_nanos() as u64, Relaxed);
    }
    kernels::collect();
    result
}

/// The type of a function in the dispatch table.
trait Entry {
    /// Times the next layer's function, which is of this type and `OFFSET` bytes into its table.
    fn timed<const OFFSET: usize, const ACCOUNT: usize>() -> Self;
}

macro_rules! entries {
    () => {};
    ($first:ident $($rest:ident)*) => {
        entries!(@ $first $($rest)*);
        entries!($($rest)*);
    };
    (@ $($A:ident)*) => {
        impl<R, $($A),*> Entry for Option<unsafe extern "C" fn($($A),*) -> R> {
            fn timed<const OFFSET: usize, const ACCOUNT: usize>() -> Self {
                #[allow(non_snake_case)]
                unsafe extern "C" fn entry<const OFFSET: usize, const ACCOUNT: usize, R, $($A),*>($($A: $A),*) -> R {
                    let table = &raw const NEXT.get().expect("the layer is initialised").0;
                    // SAFETY: the table has a function of this type there, and the arguments are the program's.
                    timed(ACCOUNT, || unsafe { table.byte_add(OFFSET).cast::<unsafe extern "C" fn($($A),*) -> R>().read()($($A),*) })
                }
                Some(entry::<OFFSET, ACCOUNT, R, $($A),*>)
            }
        }
    };
}
entries!(A B C D E F G H I J K L M N);

pub fn install(table: &mut cl_icd_dispatch) {
    macro_rules! time {
        ($account:ident: $($name:ident)*) => {
            $(table.$name = Entry::timed::<{ offset_of!(cl_icd_dispatch, $name) }, $account>();)*
        };
    }
    if LEDGER.is_some() {
        time! { BUILDING:
            clCreateProgramWithSource clCreateProgramWithBinary clCreateProgramWithIL clBuildProgram clCompileProgram
            clLinkProgram clGetProgramInfo clCreateKernel clCreateKernelsInProgram clGetKernelWorkGroupInfo
        }
        time! { WAITING:
            clEnqueueNDRangeKernel clFinish clWaitForEvents clEnqueueReadBuffer clEnqueueWriteBuffer clEnqueueMapBuffer
            clEnqueueReadBufferRect clEnqueueWriteBufferRect clEnqueueReadImage clEnqueueWriteImage clEnqueueMapImage
        }
    }
}
