//! Requests to the compiler, and its replies.

use std::ffi::OsString;

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::variant::Variant;
use crate::{Digest, KernelCode, Module, Target};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Request {
    /// Answered with [`Reply::Built`].
    Build(Build),
    /// Answered with [`Reply::Generated`] or [`Reply::NeedModule`].
    Generate(Generate),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Reply {
    Built {
        result: Result<Built, Failure>,
        observed: Observed,
    },
    Generated(Result<KernelCode, Failure>),
    /// The worker does not hold the module: send the request again with it.
    NeedModule,
}

/// A run of the front end.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Build {
    pub action: Action,
    pub input: Input,
    /// As the application gave them.
    pub options: ByteBuf,
    pub target: Target,
    /// The application's working directory, against which relative paths are resolved.
    pub directory: OsString,
}

/// The entry point that a [`Build`] serves, which decides the valid options and the kind of module made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Action {
    /// `clBuildProgram`: an executable.
    Build,
    /// `clCompileProgram`: an object.
    Compile,
    /// `clLinkProgram`: an executable, or with `-create-library` a library.
    Link,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Input {
    /// OpenCL C, with the embedded headers of `clCompileProgram`.
    Source { text: ByteBuf, headers: Vec<Header> },
    /// A SPIR-V module, with values for specialisation constants, by id, as zero-extended bits.
    Spirv { module: ByteBuf, constants: Vec<(u32, u64)> },
    /// The bitcode of earlier [`Module`]s, of any kind and from any release.
    Modules(Vec<ByteBuf>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    pub name: ByteBuf,
    pub text: ByteBuf,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Built {
    pub module: Module,
    /// Warnings. Empty after a clean build.
    pub log: String,
}

/// What a build depended on beside its request. Its result holds for as long as all of this does.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Observed {
    /// Every file that was read or looked for, as a path that may be relative to the working directory, with the
    /// digest of its contents or `None` if there was no such file. A directory has the default digest.
    pub files: Vec<(OsString, Option<Digest>)>,
    /// Whether it read the clock, as `__TIME__` does.
    pub clock: bool,
}

/// A run of the back end, for one kernel of an executable module.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Generate {
    pub module: Digest,
    /// The module's bitcode. Workers keep the modules that they used last, so that a program's size is not paid again
    /// for each of its kernels.
    pub bitcode: Option<ByteBuf>,
    pub kernel: String,
    pub target: Target,
    /// The [forms](crate::image) of the kernel's arguments, or none for the usual ones.
    pub forms: Vec<u64>,
    /// `None` for the generic code.
    pub variant: Option<Variant>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{log}")]
pub struct Failure {
    pub cause: Cause,
    pub log: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cause {
    Options,
    Program,
    /// The compiler is missing, crashed, or is of another version.
    Compiler,
}
