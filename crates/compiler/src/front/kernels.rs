//! Describes kernels, from their parameters and from the metadata that clang gives them.

use std::collections::HashMap;

use ferrule_format::abi::MAX_ALIGN;
use ferrule_format::image::{ImageAccess, ImageType};
use ferrule_format::{Argument, ArgumentKind, KernelInfo, Qualifiers};

use super::reach;
use crate::error::{Result, rejected};
use crate::ir::{Module, Place, Type, TypeKind, Value, space};
use crate::passes::lower_local_variables;

/// LLVM's `ptx_kernel`.
pub const KERNEL_CONVENTION: u32 = 71;
pub const UNIFORM_GROUPS: &str = "uniform-work-group-size";

pub fn is_kernel(value: Value) -> bool {
    value.is_function() && value.convention() == KERNEL_CONVENTION && !value.is_declaration()
}

pub fn all(module: Module) -> Vec<Value> {
    module.functions().into_iter().filter(|&function| is_kernel(function)).collect()
}

pub fn describe_all(module: Module) -> Result<Vec<KernelInfo>> {
    let mut locals = HashMap::<_, Vec<_>>::new();
    for variable in lower_local_variables::all(module) {
        reach::kernels(variable).into_iter().for_each(|kernel| locals.entry(kernel).or_default().push(variable));
    }
    all(module).into_iter().map(|kernel| describe(kernel, locals.remove(&kernel).unwrap_or_default())).collect()
}

pub fn describe<'c>(kernel: Value<'c>, locals: Vec<Value<'c>>) -> Result<KernelInfo> {
    let list = |name| kernel.metadata(name).map(Value::node_operands).unwrap_or_default();
    let numbers = |name| list(name).iter().filter_map(|value| value.as_u64()).map(|n| n as u32).collect::<Vec<_>>();
    let [names, types, qualifiers] = ["kernel_arg_name", "kernel_arg_type", "kernel_arg_type_qual"].map(list);
    let [base_types, accesses] = ["kernel_arg_base_type", "kernel_arg_access_qual"].map(list);
    let argument = |index: u32| {
        let text = |list: &[Value]| list.get(index as usize).map(|value| value.string()).unwrap_or_default();
        let (qualifiers, type_name) = (text(&qualifiers), text(&types));
        let [constant, restrict, volatile] = ["const", "restrict", "volatile"].map(|word| qualifiers.contains(word));
        let kind = kind(kernel, index, &text(&base_types), &text(&accesses))?;
        Ok(Argument { kind, name: text(&names), type_name, qualifiers: Qualifiers { constant, restrict, volatile } })
    };

    let mut attributes = Vec::new();
    if let [ty, signed] = list("vec_type_hint")[..] {
        attributes.push(format!("vec_type_hint({})", type_name(ty.ty(), !signed.is_zero())));
    }
    for name in ["work_group_size_hint", "reqd_work_group_size", "intel_reqd_sub_group_size"] {
        let values: Vec<_> = numbers(name).iter().map(u32::to_string).collect();
        attributes.extend((!values.is_empty()).then(|| format!("{name}({})", values.join(","))));
    }
    Ok(KernelInfo {
        name: kernel.name(),
        arguments: (0..kernel.parameter_count()).map(argument).collect::<Result<_>>()?,
        attributes: attributes.join(" "),
        required_group_size: numbers("reqd_work_group_size").try_into().ok(),
        required_sub_group_size: numbers("intel_reqd_sub_group_size").first().copied(),
        uniform_groups: kernel.property(UNIFORM_GROUPS).is_some_and(|value| value == "true"),
        local_variables: lower_local_variables::place(locals).1.try_into().unwrap_or(u32::MAX),
    })
}

fn kind(kernel: Value, index: u32, base_type: &str, access: &str) -> Result<ArgumentKind> {
    let (module, ty, place) = (kernel.module(), kernel.parameter(index).ty(), Place::Parameter(index));
    let declared_align = kernel.attribute(place, "align").map(|align| align.number().min(MAX_ALIGN as u64) as u32);
    let value = |ty| ArgumentKind::Value {
        size: module.size_of(ty).try_into().unwrap_or(u32::MAX),
        align: module.align_of(ty).max(declared_align.unwrap_or(1)).min(MAX_ALIGN as u32),
    };
    if let Some(structure) = kernel.attribute(place, "byval") {
        return Ok(value(structure.ty()));
    }
    if let (Some(space::GLOBAL), Some(ty)) = (ty.space(), ImageType::named(base_type)) {
        let access = match access {
            "write_only" => ImageAccess::WriteOnly,
            "read_write" => ImageAccess::ReadWrite,
            _ => ImageAccess::ReadOnly,
        };
        return Ok(ArgumentKind::Image { ty, access });
    }
    match ty.space() {
        Some(space::CONSTANT) if base_type == "sampler_t" => Ok(ArgumentKind::Sampler),
        None if ty.is_sized() => Ok(value(ty)),
        Some(space::GLOBAL) => Ok(ArgumentKind::Global),
        Some(space::CONSTANT) => Ok(ArgumentKind::Constant),
        // Kernels cast `local char *` and `local float *` to vectors, and other drivers' placement lets them.
        Some(space::LOCAL) => {
            Ok(ArgumentKind::Local { align: declared_align.filter(|&a| a > 1).unwrap_or(MAX_ALIGN as u32).max(16) })
        }
        _ => Err(rejected!(
            "argument {index} of kernel '{}' is neither a value nor a pointer to a named address space",
            kernel.name()
        )),
    }
}

fn type_name(ty: Type, signed: bool) -> String {
    let scalar = match ty.scalar().kind() {
        TypeKind::LLVMHalfTypeKind => "half",
        TypeKind::LLVMFloatTypeKind => "float",
        TypeKind::LLVMDoubleTypeKind => "double",
        _ => match ty.scalar().is_int().then(|| ty.scalar().bits()) {
            Some(8) => "char",
            Some(16) => "short",
            Some(32) => "int",
            _ => "long",
        },
    };
    let sign = if signed || ty.scalar().is_float() { "" } else { "u" };
    format!("{sign}{scalar}{}", ty.lanes().map(|lanes| lanes.to_string()).unwrap_or_default())
}
