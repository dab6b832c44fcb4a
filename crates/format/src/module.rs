//! What the compiler produces: a module from the front end, and each kernel's code from the back end.

use serde::{Deserialize, Serialize};

use crate::image::{ImageAccess, ImageType, Sampling};
use crate::variant::{Leeway, Mapping};
use crate::{Digest, printf};

/// How far a module has been linked: OpenCL's program binary type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ModuleKind {
    Object,
    Library,
    Executable,
}

/// A program after the front end.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Module {
    pub kind: ModuleKind,
    /// LLVM bitcode from before builtins and lowering. It is self-contained: the options that matter to later
    /// stages are recorded in it, and linking it alone gives every other field again.
    #[serde(with = "serde_bytes")]
    pub bitcode: Vec<u8>,
    /// The digest of `bitcode`.
    pub digest: Digest,
    /// In source order. Empty unless the module is executable.
    pub kernels: Vec<KernelInfo>,
    pub variables: Variables,
    /// Whether it has inline PTX, whose errors only the driver's assembler finds.
    pub has_assembly: bool,
}

/// The program-scope variables in the global address space, as one block that the runtime owns and all kernels share.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Variables {
    /// Zero if the program has none.
    pub size: u64,
    /// The first bytes of the block. The rest start as zeros.
    #[serde(with = "serde_bytes")]
    pub initial: Vec<u8>,
    /// Where `initial` has a 64-bit offset into the block, to which the block's address must be added.
    pub relocations: Vec<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct KernelInfo {
    pub name: String,
    pub arguments: Vec<Argument>,
    /// The answer to `CL_KERNEL_ATTRIBUTES`.
    pub attributes: String,
    pub required_group_size: Option<[u32; 3]>,
    pub required_sub_group_size: Option<u32>,
    /// Whether the local size must divide the global size, as in OpenCL C 1.x.
    pub uniform_groups: bool,
    /// The bytes of `local` variables, without `local` arguments.
    pub local_variables: u32,
}

impl KernelInfo {
    /// Whether it takes images or samplers, for whose [forms](crate::image) it is compiled.
    pub fn has_forms(&self) -> bool {
        self.arguments
            .iter()
            .any(|argument| matches!(argument.kind, ArgumentKind::Image { .. } | ArgumentKind::Sampler))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Argument {
    pub kind: ArgumentKind,
    /// Empty where a SPIR-V module gives none.
    pub name: String,
    /// The answer to `CL_KERNEL_ARG_TYPE_NAME`.
    pub type_name: String,
    pub qualifiers: Qualifiers,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ArgumentKind {
    /// A scalar, vector or structure.
    Value {
        size: u32,
        align: u32,
    },
    Global,
    Constant,
    /// A pointer to local memory, which the runtime places at a multiple of `align`.
    Local {
        align: u32,
    },
    Image {
        ty: ImageType,
        access: ImageAccess,
    },
    Sampler,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Qualifiers {
    pub constant: bool,
    pub restrict: bool,
    pub volatile: bool,
}

/// One kernel after the back end.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct KernelCode {
    /// For a GPU, PTX with no final NUL, or the machine code that its driver made of that. For the CPU, an ELF object.
    #[serde(with = "serde_bytes")]
    pub image: Vec<u8>,
    /// The entry point's name in `image`.
    pub symbol: String,
    /// The bytes at the start of the launch's local memory that the kernel's own variables take. `local` arguments
    /// follow them.
    pub local_reserved: u32,
    /// The bytes of private memory for each work-item. A GPU's assembler adds the registers that it spills.
    pub private_size: u32,
    pub sub_group_size: u32,
    /// Present if the kernel can call `printf`.
    pub printf: Option<printf::Formats>,
    /// Present if the kernel checks its accesses to memory.
    pub checks: Option<Checks>,
    /// The textures that the kernel reads, each with the index of its image argument.
    pub textures: Vec<(usize, Sampling)>,
    /// Present in generic code that can have variants.
    pub leeway: Option<Leeway>,
    /// Present in a variant.
    pub mapping: Option<Mapping>,
}

/// What a kernel that was built with `-cl-ferrule-check` can report in a [`Fault`](crate::abi::Fault).
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Checks {
    pub sites: Vec<Site>,
    pub objects: Vec<Object>,
}

impl Checks {
    /// The arguments whose [`Bounds`](crate::abi::Bounds) the kernel takes, in that order.
    pub fn arguments(&self) -> impl Iterator<Item = usize> {
        self.objects.iter().filter_map(|object| if let Object::Argument(index) = object { Some(*index) } else { None })
    }
}

/// An access in a program.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Site {
    pub operation: Operation,
    /// Unless only the running kernel knows.
    pub bytes: Option<u64>,
    pub line: Option<Line>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Operation {
    Read,
    Write,
    Atomic,
}

/// A place in a program's source.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Line {
    pub file: String,
    pub number: u32,
    /// Zero if it is not known.
    pub column: u32,
}

impl Line {
    /// The name of the file that is the program's own source.
    pub const SOURCE: &str = "<kernel>";
}

/// What a pointer can point into.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Object {
    /// The buffer, shared allocation or local memory of the argument with this index.
    Argument(usize),
    Variable {
        /// As OpenCL C calls it.
        space: String,
        /// Empty if it is not known.
        name: String,
        size: u64,
    },
    Null,
}
