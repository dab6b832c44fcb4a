//! `fork`, `exit`, `dlclose`, signals, and callbacks that call back.

use std::ffi::{CString, c_char, c_int, c_void};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::ptr::{null, null_mut};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;
use std::{fs, mem, thread};

use ferrule_client::sys::cl_function_types as types;
use ferrule_client::sys::*;
use ferrule_client::{Buffer, Context, Device, Kernel, Program, Queue, Result};

use crate::support::{Rig, child, each_device, library, make, platform, raw};

/// A program that no cache has.
fn new_source(value: u32) -> String {
    format!("kernel void set(global uint *out) {{ out[get_global_id(0)] = {value}; }} // {}", fastrand::u64(..))
}

static CALLBACKS: AtomicUsize = AtomicUsize::new(0);

extern "C" fn count_build(_: cl_program, _: *mut c_void) {
    CALLBACKS.fetch_add(1, SeqCst);
}

extern "C" fn count_event(_: cl_event, _: cl_int, _: *mut c_void) {
    CALLBACKS.fetch_add(1, SeqCst);
}

/// Blocks until the callbacks number `count`. The process's alarm ends a wait that is in vain.
fn await_callbacks(count: usize) {
    while CALLBACKS.load(SeqCst) < count {
        thread::sleep(Duration::from_millis(1));
    }
}

fn set_alarm() {
    // SAFETY: the signal's default action ends the process, which is what a test that hangs needs.
    unsafe { libc::alarm(100) };
}

/// Leaves a build, a kernel's compile, a launch and two callbacks to the driver's threads.
fn start_work(d: &Rig, out: &Buffer) -> (Program, Kernel) {
    let kernel = d.build(&new_source(1), "").kernel("set").unwrap();
    kernel.set_arg(0, out).unwrap();
    let event = d.queue.launch_event(&kernel, out.size().unwrap() / 4, &[]).unwrap();
    assert_eq!(raw!(clSetEventCallback(event.raw(), CL_COMPLETE, Some(count_event), null_mut())), CL_SUCCESS);
    let program = Program::from_source(&d.context, new_source(2)).unwrap();
    assert_eq!(raw!(clBuildProgram(program.raw(), 0, null(), null(), Some(count_build), null_mut())), CL_SUCCESS);
    (program, kernel)
}

/// From a new context to a result and a callback.
fn work_afresh(device: Device, value: u32) -> Result<u32> {
    let context = Context::new(&[device])?;
    let (queue, out) = (Queue::new(&context, device, 0)?, Buffer::from_slice(&context, 0, &[0_u32])?);
    let program = Program::from_source(&context, new_source(value))?;
    program.build("")?;
    let (kernel, heard) = (program.kernel("set")?, CALLBACKS.load(SeqCst));
    kernel.set_arg(0, &out)?;
    let event = queue.launch_event(&kernel, 1, &[])?;
    if raw!(clSetEventCallback(event.raw(), CL_COMPLETE, Some(count_event), null_mut())) == CL_SUCCESS {
        await_callbacks(heard + 1);
    }
    Ok(queue.read_vec(&out)?[0])
}

/// Tells whether `body` returned true in a forked child.
fn in_fork(body: impl FnOnce() -> bool) -> bool {
    // SAFETY: the child uses the driver, which is what is being tested, and never returns to the test runner.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            set_alarm();
            libc::_exit(if body() { 0 } else { 1 });
        }
        let mut status = -1;
        libc::waitpid(child, &mut status, 0);
        status == 0
    }
}

#[test]
fn a_child_forked_amid_the_drivers_work_gets_results_or_errors_and_the_parent_carries_on() {
    child(|| {
        each_device(|d| {
            let out = d.zeroed::<u32>(1);
            for _ in 0..3 {
                let heard = CALLBACKS.load(SeqCst);
                let (program, kernel) = start_work(d, &out);
                assert!(in_fork(|| {
                    let _ = (d.queue.finish(), program.kernel("set"));
                    let _ = kernel.work_group_info::<usize>(d.device, CL_KERNEL_WORK_GROUP_SIZE);
                    matches!(work_afresh(d.device, 5), Ok(5) | Err(_))
                }));
                assert_eq!(d.read::<u32>(&out), [1]);
                await_callbacks(heard + 2);
            }
        });
    })
    .run();
}

#[test]
fn a_child_forked_amid_another_threads_calls_gets_results_or_errors() {
    child(|| {
        let d = &*Box::leak(Box::new(Rig::new(platform().default_device().unwrap())));
        let out = &*Box::leak(Box::new(d.zeroed::<u32>(1)));
        let write_and_read = || d.queue.write(out, 0, &[7_u32]).and_then(|()| d.queue.read_vec::<u32>(out));
        write_and_read().unwrap();
        thread::spawn(move || while write_and_read().unwrap() == [7] {});
        for _ in 0..40 {
            thread::sleep(Duration::from_millis(1));
            assert!(in_fork(|| write_and_read().ok().is_none_or(|values| values == [7])));
        }
        assert_eq!(write_and_read().unwrap(), [7]);
    })
    .run();
}

#[test]
fn a_child_forked_during_a_callback_gets_errors() {
    extern "C" fn linger(_: cl_program, _: *mut c_void) {
        CALLBACKS.fetch_add(1, SeqCst);
        await_callbacks(2);
    }
    child(|| {
        let d = Rig::new(platform().default_device().unwrap());
        let program = Program::from_source(&d.context, new_source(1)).unwrap();
        assert_eq!(raw!(clBuildProgram(program.raw(), 0, null(), null(), Some(linger), null_mut())), CL_SUCCESS);
        await_callbacks(1);
        assert!(in_fork(|| Context::new(&[d.device]).is_err_and(|error| error.code == CL_OUT_OF_RESOURCES)));
        CALLBACKS.fetch_add(1, SeqCst);
        assert_eq!(work_afresh(d.device, 3).unwrap(), 3);
    })
    .run();
}

#[test]
fn a_child_forked_when_the_driver_is_idle_compiles_and_runs_on_the_cpu() {
    child(|| {
        let device = platform().default_device().unwrap();
        assert_eq!(work_afresh(device, 4).unwrap(), 4);
        assert!(in_fork(|| work_afresh(device, 5).is_ok_and(|value| value == 5)));
    })
    .env("FERRULE_DEVICES", "cpu")
    .run();
}

#[test]
fn an_exit_handler_can_fork() {
    extern "C" fn fork_and_tell() {
        print!("{}", in_fork(|| true));
        io::stdout().flush().unwrap();
    }
    let mut run = child(|| {
        platform().default_device().unwrap();
        // SAFETY: the handler is a function of this program, so it is still there at exit.
        unsafe { libc::atexit(fork_and_tell) };
        // What a first fork leaves with this thread is destroyed before the handlers run.
        fork_and_tell();
    });
    assert_eq!(run.run().stdout, "truetrue");
}

#[test]
fn a_contexts_callback_can_finish_the_queue_whose_command_failed() {
    unsafe extern "C" fn finish(_: *const c_char, _: *const c_void, _: usize, queue: *mut c_void) {
        // SAFETY: the callback is registered with a cell that is never freed.
        unsafe { &*queue.cast::<OnceLock<Queue>>() }.get().unwrap().finish().unwrap();
        CALLBACKS.fetch_add(1, SeqCst);
    }
    child(|| {
        set_alarm();
        let (device, queue) = (platform().default_device().unwrap(), &*Box::leak(Box::new(OnceLock::new())));
        let data = std::ptr::from_ref(queue).cast_mut().cast();
        let context = make!(Context: clCreateContext(null(), 1, &device.raw(), Some(finish), data)).unwrap();
        let queue = queue.get_or_init(|| Queue::new(&context, device, 0).unwrap());
        let gate = make!(Event: clCreateUserEvent(context.raw())).unwrap();
        queue.marker(std::slice::from_ref(&gate)).unwrap();
        assert_eq!(raw!(clSetUserEventStatus(gate.raw(), -1)), CL_SUCCESS);
        await_callbacks(1);
    })
    .run();
}

#[test]
fn exit_with_work_in_flight_is_clean() {
    let mut run = child(|| {
        set_alarm();
        each_device(|d| {
            let out = d.zeroed::<u32>(1 << 22);
            let (_, kernel) = start_work(d, &out);
            if std::env::var_os("FERRULE_TEST_RUNNING").is_some() {
                d.queue.finish().unwrap();
            }
            (0..100).for_each(|_| d.queue.launch(&kernel, 1 << 22).unwrap());
            mem::forget((d.queue.clone(), start_work(d, &out)));
        });
    });
    // Once while the launches wait for their code, and once while they run.
    for output in [run.run(), run.env("FERRULE_TEST_RUNNING", "1").run()] {
        assert_eq!(output.stderr, "");
    }
}

#[test]
fn a_build_in_the_background_survives_dlclose() {
    child(|| {
        set_alarm();
        let [path, source] =
            [library().as_os_str().as_bytes(), new_source(1).as_bytes()].map(|text| CString::new(text).unwrap());
        // SAFETY: each function has the type that the headers give it, and gets what the specification asks for.
        unsafe {
            let library = libc::dlopen(path.as_ptr(), libc::RTLD_NOW);
            macro_rules! function {
                ($name:literal, $type:ident) => {
                    mem::transmute::<*mut c_void, types::$type>(libc::dlsym(library, $name.as_ptr())).unwrap()
                };
            }
            let new_context = function!(c"clCreateContextFromType", clCreateContextFromType_t);
            let context = new_context(null(), CL_DEVICE_TYPE_DEFAULT, None, null_mut(), null_mut());
            let new_program = function!(c"clCreateProgramWithSource", clCreateProgramWithSource_t);
            let program = new_program(context, 1, [source.as_ptr()].as_mut_ptr(), null(), null_mut());
            let build = function!(c"clBuildProgram", clBuildProgram_t);
            assert_eq!(
                [build(program, 0, null(), null(), Some(count_build), null_mut()), libc::dlclose(library)],
                [0; 2]
            );
        }
        await_callbacks(1);
    })
    .run();
}

/// The signals that have a handler, as bits.
fn caught_signals() -> u64 {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let bits = u64::from_str_radix(status.lines().find_map(|line| line.strip_prefix("SigCgt:")).unwrap().trim(), 16);
    // Past the standard signals come those that the C library keeps for its threads.
    bits.unwrap() & ((1 << 31) - 1)
}

#[test]
fn a_storm_of_signals_fails_no_call_and_the_handlers_stay_the_applications() {
    static SIGNALS: AtomicUsize = AtomicUsize::new(0);
    extern "C" fn count_signal(_: c_int) {
        SIGNALS.fetch_add(1, SeqCst);
    }
    child(|| {
        // SAFETY: the handler only counts. Without `SA_RESTART`, it interrupts every system call that it meets.
        let caller = unsafe {
            let action = libc::sigaction { sa_sigaction: count_signal as *const () as usize, ..mem::zeroed() };
            libc::sigaction(libc::SIGUSR1, &action, null_mut());
            libc::pthread_self()
        };
        // The storm starts once the devices have, since NVIDIA's driver is not what is being tested.
        let before = caught_signals();
        each_device(|d| d.queue.finish().unwrap());
        thread::spawn(move || {
            // SAFETY: the calling thread lasts until the process exits.
            while unsafe { libc::pthread_kill(caller, libc::SIGUSR1) } == 0 {
                thread::sleep(Duration::from_micros(200));
            }
        });
        each_device(|d| assert_eq!([6, 7].map(|value| work_afresh(d.device, value).unwrap()), [6, 7]));
        assert!(SIGNALS.load(SeqCst) > 0 && caught_signals() == before);
    })
    .run();
}
