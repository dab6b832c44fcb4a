//! A variant that cannot be compiled changes nothing for the application.

use std::ffi::{c_char, c_void};
use std::fs::{self, File};
use std::ptr::null;

use ferrule_client::Queue;

use crate::support::{Rig, child, make, platform};

/// A generator that is worth a variant for the number of its steps.
const SOURCE: &str = "kernel void step(global uint *state, uint steps) {
    uint x = state[get_global_id(0)];
    for (uint i = 0; i < steps; i++) x = x * 69069 + (x >> 7) + 1;
    state[get_global_id(0)] = x;
}";
const ITEMS: usize = 1 << 20;
const STEPS: u32 = 40;

unsafe extern "C" fn must_not_hear(_: *const c_char, _: *const c_void, _: usize, _: *mut c_void) {
    std::process::abort();
}

#[test]
fn launches_go_on_with_the_generic_code_when_the_compiler_dies_on_a_variant() {
    let mut run = child(|| {
        let device = platform().default_device().unwrap();
        let context = make!(Context: clCreateContext(null(), 1, &device.raw(), Some(must_not_hear), null::<u8>() as _));
        let context = context.unwrap();
        let d = Rig { device, queue: Queue::new(&context, device, 0).unwrap(), context };
        let (kernel, state) = (d.build(SOURCE, "").kernel("step").unwrap(), d.zeroed::<u32>(ITEMS));
        kernel.set_args(&[&state, &STEPS]).unwrap();
        let log = std::env::var_os("FERRULE_TEST_LOG");
        let is_over = || log.as_ref().is_none_or(|log| fs::read_to_string(log).unwrap().contains("was not made"));
        let (mut launches, mut afterwards) = (0, 0);
        while afterwards < 10 {
            d.queue.launch_event(&kernel, ITEMS, &[]).unwrap().wait().unwrap();
            (launches, afterwards) = (launches + 1, afterwards + u32::from(is_over()));
            assert!(launches < 1_000_000, "no variant was tried");
        }
        let step = |x: u32, _| x.wrapping_mul(69069).wrapping_add(x >> 7).wrapping_add(1);
        assert!(d.read::<u32>(&state) == vec![(0..launches * STEPS).fold(0, step); ITEMS]);
    });
    // The first run leaves the generic code in the cache, and after it no compiler has the memory to work.
    run.env("FERRULE_VARIANTS", "off").run();
    let log = tempfile::NamedTempFile::new().unwrap();
    run.env("FERRULE_COMPILER_MEMORY", "1M").env("FERRULE_LOG", "info").env("FERRULE_TEST_LOG", log.path());
    for mode in ["on", "force"] {
        run.env("FERRULE_VARIANTS", mode).command().stderr(File::create(&log).unwrap());
        assert!(run.try_run().status.success(), "{mode}: {}", fs::read_to_string(&log).unwrap());
    }
}
