//! Other compilers and other users of the GPU, in the same process.

use std::ffi::{CStr, c_char, c_void};
use std::process::Command;
use std::thread;

use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_NOW};

use super::life::{ignore, live};
use crate::support::{child, each_device, library, python, stdout_of};

/// Loads an LLVM of another version where every library sees its symbols, and gives a use of it.
fn start_llvm() -> impl Fn() {
    // SAFETY: LLVM's initialisers have no preconditions.
    let llvm = unsafe { Library::open(Some("libLLVM-15.so.1"), RTLD_NOW | RTLD_GLOBAL) }.unwrap();
    // SAFETY: the types are those of LLVM's C API, and the module and its text are never freed.
    move || unsafe {
        let create = llvm.get::<unsafe extern "C" fn(*const c_char) -> *mut c_void>("LLVMModuleCreateWithName");
        let print = llvm.get::<unsafe extern "C" fn(*mut c_void) -> *const c_char>("LLVMPrintModuleToString");
        let text = CStr::from_ptr(print.unwrap()(create.unwrap()(c"neighbour".as_ptr())));
        assert!(text.to_string_lossy().contains("neighbour"));
    }
}

#[test]
fn another_libllvm_works_in_the_process_whichever_starts_first() {
    let mut run = child(|| {
        let early = std::env::var_os("FERRULE_TEST_EARLY").map(|_| start_llvm()).inspect(|use_llvm| use_llvm());
        each_device(|d| drop(live(d.device, ignore)));
        early.unwrap_or_else(start_llvm)();
        each_device(|d| drop(d.build("kernel void another() {}", "")));
    });
    // With no cache, each process compiles.
    run.env("FERRULE_CACHE_SIZE", "0").run();
    run.env("FERRULE_TEST_EARLY", "1").run();
}

#[test]
#[ignore = "it needs a GPU, NVIDIA's OpenCL, and a Python with PyTorch, CuPy and numba"]
fn pytorch_cupy_numba_and_nvidias_opencl_work_in_the_process_whichever_starts_first() {
    let vendors = tempfile::tempdir().unwrap();
    let libraries = [library().display().to_string(), "libnvidia-opencl.so.1".into()];
    for (name, library) in ["ferrule.icd", "nvidia.icd"].iter().zip(&libraries) {
        std::fs::write(vendors.path().join(name), library).unwrap();
    }
    let run = |order: [&str; 5]| {
        let mut script = Command::new(python());
        script.args(["-c", include_str!("neighbours.py")]).args(order).env("FERRULE_DEVICES", "cuda");
        script.env("OCL_ICD_VENDORS", vendors.path().join("")).env_remove("OCL_ICD_FILENAMES");
        assert_eq!(stdout_of(&mut script), "all are right\n");
    };
    thread::scope(|scope| {
        scope.spawn(|| run(["Ferrule", "NVIDIA CUDA", "numba", "cupy", "torch"]));
        scope.spawn(|| run(["torch", "cupy", "numba", "NVIDIA CUDA", "Ferrule"]));
    });
}
