//! Specialisation constants.

use ferrule_client::Program;

use super::{Module, run, store};
use crate::support::each_device;

fn spec_ids(names: &[&str]) -> String {
    names.iter().enumerate().map(|(id, name)| format!("OpDecorate %{name} SpecId {id}\n")).collect()
}

#[test]
fn constants_of_every_type_have_their_defaults_until_they_are_set() {
    let il = Module {
        annotations: &spec_ids(&["flag", "byte", "short", "int", "long", "half", "float", "double"]),
        declarations: "%flag = OpSpecConstantTrue %bool
            %byte = OpSpecConstant %i8 1 %short = OpSpecConstant %i16 2
            %int = OpSpecConstant %i32 3 %long = OpSpecConstant %i64 0x400000000
            %half = OpSpecConstant %f16 1 %float = OpSpecConstant %f32 6 %double = OpSpecConstant %f64 7",
        body: &format!(
            "%v0 = OpSelect %i32 %flag %n1 %n0 %h = OpBitcast %i16 %half %f = OpBitcast %i32 %float
            %w0 = OpUConvert %i64 %v0 %w1 = OpUConvert %i64 %byte %w2 = OpUConvert %i64 %short
            %w3 = OpUConvert %i64 %int %w5 = OpUConvert %i64 %h %w6 = OpUConvert %i64 %f
            %w7 = OpBitcast %i64 %double {}",
            store(&["w0", "w1", "w2", "w3", "long", "w5", "w6", "w7"].map(|id| ("i64", id)))
        ),
        ..Module::default()
    }
    .assemble();
    each_device(|d| {
        let program = d.build_il(&il, "");
        assert_eq!(run(d, &program, &[0u64; 8]), [1, 1, 2, 3, 4 << 32, 0x3c00, 6f32.to_bits().into(), 7f64.to_bits()]);

        let signalling_nan = 0x7f80_0001u32;
        program.specialize(0, 0u8).unwrap();
        program.specialize(1, -1i8).unwrap();
        program.specialize(2, -2i16).unwrap();
        program.specialize(3, -3i32).unwrap();
        program.specialize(4, -4i64).unwrap();
        program.specialize(5, 0xc500u16).unwrap();
        program.specialize(6, signalling_nan).unwrap();
        program.specialize(7, -0.1f64).unwrap();
        program.build("").unwrap();
        let expected = [0, 0xff, 0xfffe, 0xffff_fffd, !3, 0xc500, signalling_nan.into(), (-0.1f64).to_bits()];
        assert_eq!(run(d, &program, &[0u64; 8]), expected);
    });
}

#[test]
fn operations_and_composites_follow_the_constants_that_they_are_made_of() {
    let il = Module {
        annotations: &spec_ids(&["x"]),
        declarations: "%x = OpSpecConstant %i32 5
            %pair = OpSpecConstantComposite %i32x2 %x %n2
            %squares = OpSpecConstantOp %i32x2 IMul %pair %pair
            %swapped = OpSpecConstantOp %i32x2 VectorShuffle %squares %pair 2 0
            %square = OpSpecConstantOp %i32 CompositeExtract %swapped 1
            %negated = OpSpecConstantOp %i32 SNegate %x
            %modulo = OpSpecConstantOp %i32 SMod %negated %n3
            %large = OpSpecConstantOp %bool UGreaterThan %x %n6
            %chosen = OpSpecConstantOp %i32 Select %large %n8 %n9
            %real = OpSpecConstantOp %f32 ConvertSToF %x
            %two = OpConstant %f32 2
            %halved = OpSpecConstantOp %f32 FDiv %real %two
            %bits = OpSpecConstantOp %i32 Bitcast %halved",
        body: &store(&["square", "modulo", "chosen", "bits"].map(|id| ("i32", id))),
        ..Module::default()
    }
    .assemble();
    each_device(|d| {
        let program = d.build_il(&il, "");
        assert_eq!(run(d, &program, &[0u32; 4]), [25, 1, 9, 2.5f32.to_bits()]);
        program.specialize(0, 7).unwrap();
        program.build("").unwrap();
        assert_eq!(run(d, &program, &[0u32; 4]), [49, 2, 8, 3.5f32.to_bits()]);
    });
}

#[test]
fn a_constant_sets_an_arrays_length_and_the_size_of_a_work_group() {
    let il = Module {
        annotations: &format!("OpExecutionModeId %k LocalSizeId %x %n1 %n1 {}", spec_ids(&["x"])),
        declarations: "%x = OpSpecConstant %i32 4
            %length = OpSpecConstantOp %i32 IMul %x %n2
            %array = OpTypeArray %i32 %length %array_ptr = OpTypePointer Workgroup %array
            %shared = OpVariable %array_ptr Workgroup",
        body: "%size = OpSizeOf %i32 %shared %old = OpAtomicIAdd %i32 %out %n1 %n0 %size",
        ..Module::default()
    }
    .assemble();
    each_device(|d| {
        let program = Program::from_il(&d.context, &il).unwrap();
        program.specialize(0, 48).unwrap();
        program.build("").unwrap();
        let (kernel, out) = (program.kernel("k").unwrap(), d.zeroed::<u32>(1));
        let required = kernel.work_group_info(d.device, ferrule_client::sys::CL_KERNEL_COMPILE_WORK_GROUP_SIZE);
        assert_eq!(required.ok(), Some([48usize, 1, 1]));
        d.run(&program, "k", ferrule_client::Range::new([48]).local([48]), &[&out]);
        assert_eq!(d.read::<u32>(&out), [48 * (48 * 2 * 4)]);
    });
}

#[test]
fn a_module_can_have_thousands_of_constants() {
    const COUNT: u32 = 5000;
    let annotations: String = (1..=COUNT).map(|id| format!("OpDecorate %c{id} SpecId {id}\n")).collect();
    let sums = (1..=COUNT).map(|id| {
        format!("%c{id} = OpSpecConstant %i32 1 %sum{id} = OpSpecConstantOp %i32 IAdd %sum{} %c{id}\n", id - 1)
    });
    let declarations = "%sum0 = OpConstantNull %i32\n".to_owned() + &sums.collect::<String>();
    let body = format!("OpStore %out %sum{COUNT}");
    let il = Module { annotations: &annotations, declarations: &declarations, body: &body, needs: "" }.assemble();
    each_device(|d| {
        let program = Program::from_il(&d.context, &il).unwrap();
        (1..=COUNT).for_each(|id| program.specialize(id, id).unwrap());
        program.build("").unwrap();
        assert_eq!(run(d, &program, &[0u32]), [COUNT * (COUNT + 1) / 2]);
    });
}
