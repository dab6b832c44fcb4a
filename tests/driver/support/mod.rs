//! What the tests share. Helpers panic on failure, naming the call and giving any build log.

mod child;
mod environment;
mod form;
mod raw;
mod rig;
mod threads;

pub use child::{Child, child};
pub use environment::{library, platform, products, ptxas, python};
pub use ferrule_producers::Producer;
pub use form::{Form, child_per_form};
pub use raw::{Coded, code, coded, enqueued, made};
pub(crate) use raw::{enqueue, make, raw};
pub use rig::{Rig, each_device};
pub use threads::wakings;

/// The start of a source with Intel's functions, which the producers declare only in their long header.
pub const INTEL: &str = "#ifdef __SPIRV__\n#include <opencl-c.h>\n#endif\n";
pub const WITH_INTEL: &str = "-cl-std=CL3.0 --spirv-ext=+SPV_KHR_subgroup_rotate,+SPV_INTEL_subgroups";

/// SPIR-V for OpenCL C. Call it outside any test for a GPU, so that a machine without one stores it for the bundle.
#[track_caller]
pub fn spirv(producer: Producer, source: &str, options: &str) -> Vec<u8> {
    producer.compile(source, options).unwrap()
}

/// SPIR-V for assembly text, in an environment such as `spv1.2`.
#[track_caller]
pub fn assemble(text: &str, environment: &str) -> Vec<u8> {
    ferrule_producers::assemble(text, environment).unwrap()
}

/// Runs a program, which must succeed, and gives what it printed.
#[track_caller]
pub fn stdout_of(command: &mut std::process::Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "{command:?} failed ({}):\n{stdout}\n{stderr}", output.status);
    stdout.into_owned()
}
