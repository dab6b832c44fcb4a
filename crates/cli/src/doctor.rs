//! `ferrule doctor`: each thing that the driver needs, in the order in which it needs them.

use std::ffi::{OsStr, c_int, c_uint};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use ferrule_cache::Config;
use ferrule_client::{Buffer, Context, Device, Platform, Program, Queue, sys};
use ferrule_format::protocol::{Action, Input};

use crate::run::{LOADER_VARIABLES, library};
use crate::toolchain::{ANY_CPU, Toolchain};
use crate::{cache, files};

const KERNEL: &str =
    "kernel void square(global int *numbers) { numbers[get_global_id(0)] *= numbers[get_global_id(0)]; }";

/// What is wrong, and how serious it is.
#[derive(Clone, Copy, PartialEq)]
enum Level {
    /// Ferrule works, though not as well as it could.
    Note,
    Fault,
}

#[derive(Default)]
struct Findings {
    faults: usize,
}

impl Findings {
    fn add(&mut self, subject: &str, finding: Result<String>, level: Level, mend: &str) -> Result<()> {
        self.faults += usize::from(finding.is_err() && level == Level::Fault);
        files::print(match finding {
            Ok(text) => format!("ok     {subject:<12}{text}\n"),
            Err(error) => {
                let label = if level == Level::Fault { "FAULT" } else { "note" };
                format!("{label:<7}{subject:<12}{}\n{:19}{mend}\n", format!("{error:#}").trim_end(), "")
            }
        })
    }
}

pub fn run() -> Result<()> {
    let (mut findings, library) = (Findings::default(), library()?);
    let registered = registration(&library);
    // SAFETY: the process has one thread, and has not loaded the loader.
    LOADER_VARIABLES.iter().for_each(|name| unsafe { env::set_var(name, &library) });

    let mend = "Use `ferrule run -- PROGRAM`, or install for the whole system: see docs/installing.md.";
    findings.add("vendor file", registered, Level::Note, mend)?;
    let mend = "Without NVIDIA's driver and a GPU, kernels run on the CPU. In a container, pass the GPU in.";
    findings.add("NVIDIA", nvidia(), Level::Note, mend)?;
    let config = Toolchain::new()?.config;
    let mend = "Install Ferrule again. The compiler must be beside the library, and of the same build.";
    findings.add("compiler", compiler(&config), Level::Fault, mend)?;
    let mend = "Every run will compile anew. Set FERRULE_CACHE_DIR to a directory that only you can write.";
    findings.add("cache", cache_works(&config), Level::Note, mend)?;

    let platform = platform();
    let version = platform.as_ref().map_err(|error| anyhow!("{error:#}"));
    let version = version.and_then(|platform| Ok(platform.info_string(sys::CL_PLATFORM_VERSION)?));
    findings.add("loader", version, Level::Fault, "Install a loader: on Debian, the package ocl-icd-libopencl1.")?;
    if let Ok(platform) = platform {
        let (devices, mend) =
            (platform.devices(sys::CL_DEVICE_TYPE_ALL)?, "FERRULE_LOG=warn ferrule doctor gives the cause.");
        if devices.is_empty() {
            findings.add("device", Err(anyhow!("there is none")), Level::Fault, mend)?;
        }
        for device in devices {
            let name = device.name()?;
            let ran = run_kernel(device).map(|()| format!("{name} ran a kernel")).context(name);
            findings.add("device", ran, Level::Fault, mend)?;
        }
    }
    ensure!(findings.faults == 0, "{} of the checks failed", findings.faults);
    Ok(())
}

/// Whether a loader finds this library with the environment as it is.
fn registration(library: &Path) -> Result<String> {
    let [vendors, listed] = LOADER_VARIABLES.map(|name| env::var_os(name).unwrap_or_default());
    let is_ours = |path: &Path| path.canonicalize().ok() == library.canonicalize().ok();
    if is_ours(vendors.as_ref()) || env::split_paths(&listed).any(|path| is_ours(&path)) {
        return Ok("the environment names the library".to_owned());
    }
    let directory = PathBuf::from(if vendors.is_empty() { "/etc/OpenCL/vendors".into() } else { vendors });
    for file in fs::read_dir(&directory).into_iter().flatten().flatten().map(|entry| entry.path()) {
        let contents = fs::read(&file).unwrap_or_default();
        let named = Path::new(OsStr::from_bytes(contents.trim_ascii()));
        if file.extension() == Some("icd".as_ref()) && named.file_name() == library.file_name() {
            // A bare name is for the dynamic linker to find.
            ensure!(
                is_ours(named) || named.is_relative(),
                "{} names {}, not this installation",
                file.display(),
                named.display()
            );
            return Ok(file.display().to_string());
        }
    }
    bail!("no file in {} names Ferrule", directory.display())
}

fn nvidia() -> Result<String> {
    // SAFETY: the library is NVIDIA's driver, whose functions have these types.
    let (code, version, count) = unsafe {
        let cuda = libloading::Library::new("libcuda.so.1").map_err(|_| anyhow!("libcuda.so.1 is not installed"))?;
        // It starts threads, and so must stay loaded.
        let cuda = Box::leak(Box::new(cuda));
        let ask = |name: &str| {
            let mut answer = 0;
            cuda.get::<unsafe extern "C" fn(*mut c_int) -> c_int>(name)
                .map(|function| (function(&mut answer), answer).1)
        };
        let code = cuda.get::<unsafe extern "C" fn(c_uint) -> c_int>("cuInit")?(0);
        (code, ask("cuDriverGetVersion")?, ask("cuDeviceGetCount")?)
    };
    let driver = format!("the driver for CUDA {}.{}", version / 1000, version % 1000 / 10);
    ensure!(code == 0, "{driver} does not start: cuInit gives {code}");
    Ok(format!("{driver}, GPUs: {count}"))
}

fn build_with(config: Config) -> Result<()> {
    let input = Input::Source { text: KERNEL.as_bytes().to_vec().into(), headers: Vec::new() };
    Toolchain::with(config).front_end(Action::Build, input, "", ANY_CPU).map(drop)
}

fn compiler(config: &Config) -> Result<String> {
    build_with(Config { directory: None, ..config.clone() })?;
    Ok(config.compiler.display().to_string())
}

fn cache_works(config: &Config) -> Result<String> {
    let directory = config.directory.as_ref().context("it is turned off, or there is no home directory")?;
    // The driver makes the directory when it first has something to keep.
    let _ = build_with(config.clone());
    tempfile::tempfile_in(directory).with_context(|| format!("{} cannot be written", directory.display()))?;
    cache::summary(config)
}

fn platform() -> Result<Platform> {
    Platform::all()?.first().copied().context("it does not take the library")
}

fn run_kernel(device: Device) -> Result<()> {
    let context = Context::new(&[device])?;
    let (queue, program) = (Queue::new(&context, device, 0)?, Program::from_source(&context, KERNEL)?);
    program.build("")?;
    let (kernel, numbers) =
        (program.kernel("square")?, Buffer::from_slice(&context, sys::CL_MEM_READ_WRITE, &[2, -3])?);
    kernel.set_args(&[&numbers])?;
    queue.launch(&kernel, 2)?;
    let squares = queue.read_vec::<i32>(&numbers)?;
    ensure!(squares == [4, 9], "the squares of 2 and -3 came out as {squares:?}");
    Ok(())
}
