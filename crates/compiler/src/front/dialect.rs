//! OpenCL C as programs write it: the standard language, and the liberties that NVIDIA's compiler allows.

use ferrule_format::protocol::{Cause, Failure};
use ferrule_format::{Family, features};
use inkwell::context::Context;
use inkwell::module::Module;

use super::clang;
use super::files::{EXTENSIONS_HEADER, Files, LANGUAGE_HEADER, SOURCE};
use super::options::Options;
use crate::error::Result;
use crate::gpu::keep_null;
use crate::ir::{self, Linkage, Place};
use crate::machine::DIALECT_TRIPLE;
use crate::passes::{guard_casts, guard_divisors, reproducible};

/// `__OPENCL_VERSION__`.
pub const OPENCL_VERSION: u32 = features::OPENCL_VERSION[0] * 100 + features::OPENCL_VERSION[1] * 10;

/// The version of the language where the options name none.
const DEFAULT_LANGUAGE: u32 = 120;

const ALWAYS: &[&str] = &[
    "-xcl",
    "-fdeclare-opencl-builtins",
    "-cl-kernel-arg-info",
    "-nostdsysteminc",
    "-nobuiltininc",
    "-ferror-limit",
    "50",
    "-discard-value-names",
    "-fno-ident",
    // Only so that clang emits lifetimes and loop hints: it runs no pass.
    "-O2",
    // Real kernels pun types, and pass variables that they have not set.
    "-relaxed-aliasing",
    "-no-enable-noundef-analysis",
    // Else a constant that is cast out of range would be poison before `guard_casts` saw it.
    "-fno-strict-float-cast-overflow",
    // `asm` and `typeof`; and `inline` functions that are also defined for calls that are not inlined.
    "-fgnu-keywords",
    "-fgnu89-inline",
    "-Wno-null-character",
    "-Wno-invalid-source-encoding",
    "-Wno-backslash-newline-escape",
    "-U__CUDA_ARCH__",
];

/// Errors in C99 that older compilers only warn of.
const LENIENCE: &[&str] =
    &["-Wno-error=implicit-int", "-Wno-error=int-conversion", "-Wno-error=incompatible-pointer-types"];

/// What lets OpenCL C 1.x take an unqualified pointer as generic, and an unqualified variable as global.
const LOOSE_FEATURES: &[&str] = &["__opencl_c_generic_address_space", "__opencl_c_program_scope_global_variables"];

pub fn parse<'c>(
    context: &'c Context,
    files: &mut Files,
    options: &Options,
    family: Family,
    log: &mut String,
) -> Result<Module<'c>> {
    let language = options.language.unwrap_or(DEFAULT_LANGUAGE);
    let mut attempt = |loose: bool, declared: bool| {
        let mut names: Vec<_> = features::extensions(family).map(|(name, _)| name).collect();
        if language >= 200 || loose {
            names.extend(features::FEATURES);
        }
        if loose {
            names.extend(LOOSE_FEATURES);
        }
        let mut arguments = arguments(options, family, language, loose, &names, files.has_headers);
        if declared {
            arguments.extend(["-include", EXTENSIONS_HEADER].map(Vec::from));
        }
        clang::parse(context, files, &arguments, &names)
    };
    let mut parsed = attempt(false, false);
    // Few programs need the header, and others may have their own functions of its names, such as `bit_reverse`.
    let declared = parsed.0.is_none() && parsed.1.contains("undeclared identifier");
    if declared {
        parsed = attempt(false, true);
    }
    // Valid 1.x code can fail with generic pointers, so they come last.
    if parsed.0.is_none() && language < 200 && parsed.1.contains("address space") {
        parsed = attempt(true, declared);
    }
    *log = parsed.1;
    let module = parsed.0.ok_or_else(|| Failure { cause: Cause::Program, log: log.clone() })?;
    share_inline_functions(ir::Module::of(&module));
    guard_divisors::mend_folded(ir::Module::of(&module));
    guard_casts::mark(ir::Module::of(&module));
    keep_null::unify(ir::Module::of(&module));
    Ok(module)
}

fn arguments(
    options: &Options,
    family: Family,
    language: u32,
    loose: bool,
    names: &[&str],
    headers: bool,
) -> Vec<Vec<u8>> {
    let mut list: Vec<Vec<u8>> = Vec::new();
    let mut add = |words: &[&str]| list.extend(words.iter().map(|word| word.as_bytes().to_vec()));
    add(ALWAYS);
    add(&["-triple", DIALECT_TRIPLE, "-include", LANGUAGE_HEADER, SOURCE]);
    add(&[&format!("-cl-ext=-all,+{}", names.join(",+")), &format!("-D__OPENCL_VERSION__={OPENCL_VERSION}")]);

    let parsed_as = if loose { 300 } else { language.min(300) };
    add(&[&format!("-cl-std=CL{}.{}", parsed_as / 100, parsed_as / 10 % 10)]);
    if parsed_as != language {
        add(&["-U__OPENCL_C_VERSION__", &format!("-D__OPENCL_C_VERSION__={language}")]);
    }
    match family {
        // NVIDIA's compiler fuses across statements, and kernels are tuned to that.
        Family::Cuda => add(&["-ffp-contract=fast-honor-pragmas", "-D__NV_CL_C_VERSION=120"]),
        Family::Cpu => add(&["-ffp-contract=on", "-U__NVPTX__", "-U__PTX__"]),
    }
    for (wanted, words) in [
        (OPENCL_VERSION >= 310, &["-DCL_VERSION_3_1=310"][..]),
        (features::has_feature("__opencl_c_images"), &["-D__IMAGE_SUPPORT__"]),
        (options.relaxed_math, &["-D__FAST_RELAXED_MATH__"]),
        (options.reproducible, reproducible::CLANG_ARGUMENTS),
        (options.lines, &["-debug-info-kind=line-directives-only", "-main-file-name", SOURCE]),
        (options.single_precision_constants, &["-cl-single-precision-constant"]),
        (language < 200, &["-cl-uniform-work-group-size"]),
        (!options.warnings.iter().any(|option| option == "-Werror"), LENIENCE),
        (headers, &["-I."]),
    ] {
        if wanted {
            add(words);
        }
    }
    options.warnings.iter().for_each(|option| add(&[option]));
    list.extend_from_slice(&options.preprocessor);
    list
}

/// Lets every unit of a program define the `inline` functions of a header that they share.
fn share_inline_functions(module: ir::Module) {
    for function in module.definitions() {
        let visible =
            matches!(function.linkage(), Linkage::LLVMExternalLinkage | Linkage::LLVMAvailableExternallyLinkage);
        let inline = ["inlinehint", "alwaysinline"].iter().any(|hint| function.has_attribute(Place::Function, hint));
        if visible && inline {
            function.set_linkage(Linkage::LLVMWeakODRLinkage);
        }
    }
}
