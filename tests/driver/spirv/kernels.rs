//! What the host can ask of a kernel that came from SPIR-V.

use ferrule_client::Kernel;
use ferrule_client::sys::*;

use super::Module;
use crate::support::{Producer, each_device, raw, spirv};

fn argument_info(kernel: &Kernel, index: u32, name: cl_kernel_arg_info) -> Vec<u8> {
    let (mut value, mut size) = (vec![0u8; 256], 0);
    assert_eq!(raw!(clGetKernelArgInfo(kernel.raw(), index, name, 256, value.as_mut_ptr().cast(), &mut size)), 0);
    value[..size].to_vec()
}

/// Each argument's address space, type and name.
fn arguments(kernel: &Kernel) -> Vec<(u32, String, String)> {
    let text = |index, name| String::from_utf8(argument_info(kernel, index, name)).unwrap().replace('\0', "");
    let space = |index| bytemuck::pod_read_unaligned(&argument_info(kernel, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER));
    let argument = |index| (space(index), text(index, CL_KERNEL_ARG_TYPE_NAME), text(index, CL_KERNEL_ARG_NAME));
    (0..kernel.info(CL_KERNEL_NUM_ARGS).unwrap()).map(argument).collect()
}

#[test]
fn arguments_are_described_as_far_as_the_module_remembers() {
    const SOURCE: &str = "typedef struct Pair { int a, b; } Pair;
        kernel void k(global uint *out, constant float4 *in, local short *scratch, Pair pair, uchar byte) {}";
    let spaces = [
        CL_KERNEL_ARG_ADDRESS_GLOBAL,
        CL_KERNEL_ARG_ADDRESS_CONSTANT,
        CL_KERNEL_ARG_ADDRESS_LOCAL,
        CL_KERNEL_ARG_ADDRESS_PRIVATE,
        CL_KERNEL_ARG_ADDRESS_PRIVATE,
    ];
    let types = ["int*", "float4*", "short*", "struct Pair", "uchar"];
    let rows = spaces.into_iter().zip(types).zip(["out", "in", "scratch", "pair", "byte"]);
    let expected: Vec<_> = rows.map(|((space, ty), name)| (space, ty.to_owned(), name.to_owned())).collect();
    let il = spirv(Producer::Translator15O0, SOURCE, "-cl-kernel-arg-info");
    each_device(|d| assert_eq!(arguments(&d.build_il(&il, "").kernel("k").unwrap()), expected));
}

#[test]
fn the_translators_strings_give_an_argument_its_type_in_the_source() {
    let annotations = r#"%types = OpString "kernel_arg_type.k.Map<uint,int>*,""#;
    let il = Module { annotations, ..Module::default() }.assemble();
    each_device(|d| assert_eq!(arguments(&d.build_il(&il, "").kernel("k").unwrap())[0].1, "Map<uint,int>*"));
}

#[test]
fn each_entry_point_of_a_function_is_a_kernel_with_its_attributes() {
    let il = Module {
        annotations: "OpEntryPoint Kernel %k \"other name\"
            OpExecutionMode %k LocalSize 3 1 1 OpExecutionMode %k LocalSizeHint 4 2 1 OpExecutionMode %k VecTypeHint 0x40005",
        body: "%old = OpAtomicIIncrement %i32 %out %n1 %n0",
        ..Module::default()
    }
    .assemble();
    each_device(|d| {
        let (program, out) = (d.build_il(&il, ""), d.zeroed::<i32>(1));
        for name in ["k", "other name"] {
            let required = program.kernel(name).unwrap().work_group_info(d.device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE);
            assert_eq!(required.ok(), Some([3usize, 1, 1]));
            d.run(&program, name, 3, &[&out]);
        }
        assert_eq!(d.read::<i32>(&out), [6]);
    });
}

#[test]
fn a_structure_can_be_an_argument_without_a_pointer() {
    let il = Module {
        annotations: "OpEntryPoint Kernel %take \"take\"",
        declarations: "%pair = OpTypeStruct %i8 %i64 %takes = OpTypeFunction %void %i64_ptr %pair
            %take = OpFunction %void None %takes %to = OpFunctionParameter %i64_ptr %given = OpFunctionParameter %pair
            %start = OpLabel %second = OpCompositeExtract %i64 %given 1 OpStore %to %second OpReturn OpFunctionEnd",
        ..Module::default()
    }
    .assemble();
    each_device(|d| {
        let out = d.zeroed::<u64>(1);
        d.run(&d.build_il(&il, ""), "take", 1, &[&out, &[1u64, 77]]);
        assert_eq!(d.read::<u64>(&out), [77]);
    });
}
