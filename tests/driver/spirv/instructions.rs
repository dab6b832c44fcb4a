//! Instructions that the packaged producers seldom or never emit.

use bytemuck::Pod;

use super::{Module, element, store};
use crate::support::{Rig, each_device};

/// Loads `%a`, `%b` and `%c`, of type `operand`, and gives the `%r`, of type `result`, that `code` makes of them.
fn evaluate<A: Pod, R: Pod>(d: &Rig, module: Module, (operand, result): (&str, &str), values: &[A]) -> R {
    let load = |(index, name)| {
        format!("{} %{name} = OpLoad %{operand} %from{index}\n", element(operand, index, &format!("from{index}")))
    };
    let loads: String = ["a", "b", "c"].into_iter().enumerate().map(load).collect();
    let body = format!("{loads} {} {}", module.body, store(&[(result, "r")]));
    let mut data = bytemuck::cast_slice::<A, u8>(values).to_vec();
    data.resize(256, 0);
    bytemuck::pod_read_unaligned(&Module { body: &body, ..module }.run(d, &data)[..size_of::<R>()])
}

fn code(body: &str) -> Module<'_> {
    Module { body, ..Module::default() }
}

#[test]
fn a_modulo_has_the_sign_of_its_divisor_and_a_remainder_that_of_its_dividend() {
    each_device(|d| {
        let ints = |body| evaluate::<_, [i32; 4]>(d, code(body), ("i32x4", "i32x4"), &[[7, -7, 7, -6], [3, 3, -3, 3]]);
        assert_eq!(ints("%r = OpSMod %i32x4 %a %b"), [1, 2, -2, 0]);
        assert_eq!(ints("%r = OpSRem %i32x4 %a %b"), [1, -1, 1, 0]);

        let operands = [[7.5f32, -7.5, 7.5, 1e20], [2.0, 2.0, -2.0, 3.0]];
        let floats = |body| evaluate::<_, [f32; 4]>(d, code(body), ("f32x4", "f32x4"), &operands);
        assert_eq!(floats("%r = OpFMod %f32x4 %a %b"), [1.5, 0.5, -0.5, 1e20 % 3.0]);
        assert_eq!(floats("%r = OpFRem %f32x4 %a %b"), [1.5, -1.5, 1.5, 1e20 % 3.0]);
    });
}

#[test]
fn extended_arithmetic_gives_both_halves() {
    each_device(|d| {
        for (op, operands, expected) in [
            ("IAddCarry", [u32::MAX, 2], [1, 1]),
            ("IAddCarry", [1, 2], [3, 0]),
            ("ISubBorrow", [1, 2], [u32::MAX, 1]),
            ("UMulExtended", [u32::MAX, 4], [u32::MAX - 3, 3]),
            ("SMulExtended", [u32::MAX, 4], [u32::MAX - 3, u32::MAX]),
        ] {
            let body = format!(
                "%both = Op{op} %pair %a %b
                %low = OpCompositeExtract %i32 %both 0 %high = OpCompositeExtract %i32 %both 1
                %r = OpCompositeConstruct %i32x2 %low %high"
            );
            let module = Module { declarations: "%pair = OpTypeStruct %i32 %i32", ..code(&body) };
            assert_eq!(evaluate::<_, [u32; 2]>(d, module, ("i32", "i32x2"), &operands), expected, "{op}");
        }
    });
}

#[test]
fn shifts_and_masks_that_stand_for_32_bit_arithmetic_keep_their_meaning() {
    let declarations = "%by30 = OpConstant %i64 30 %by32 = OpConstant %i64 32 %by33 = OpConstant %i64 33
        %low = OpConstant %i64 0xffffffff %high = OpConstant %i64 0x300000000 %odd = OpConstant %i64 0x300000001";
    let shifted = "%x = OpShiftLeftLogical %i64 %a %by32";
    type Model = fn(i64) -> i64;
    let cases: [(&str, Model); 7] = [
        ("%r = OpBitwiseAnd %i64 %a %low", |a| a & 0xffff_ffff),
        ("%r = OpShiftRightArithmetic %i64 %x %by32", |a| a << 32 >> 32),
        ("%r = OpShiftRightArithmetic %i64 %x %by33", |a| a << 32 >> 33),
        ("%r = OpShiftRightLogical %i64 %x %by30", |a| ((a as u64) << 32 >> 30) as i64),
        ("%y = OpIAdd %i64 %x %high %r = OpShiftRightArithmetic %i64 %y %by30", |a| {
            (a << 32).wrapping_add(3 << 32) >> 30
        }),
        ("%y = OpISub %i64 %x %odd %r = OpShiftRightArithmetic %i64 %y %by32", |a| {
            (a << 32).wrapping_sub((3 << 32) + 1) >> 32
        }),
        ("%y = OpIMul %i64 %a %high %r = OpShiftRightArithmetic %i64 %y %by32", |a| a.wrapping_mul(3 << 32) >> 32),
    ];
    each_device(|d| {
        for (body, expected) in cases {
            let body = format!("{shifted} {body}");
            for a in [5, 0x1234_7fff_fffe, -0x7_0000_0009] {
                let result: i64 = evaluate(d, Module { declarations, ..code(&body) }, ("i64", "i64"), &[a]);
                assert_eq!(result, expected(a), "{body} of {a}");
            }
        }
    });
}

#[test]
fn bit_instructions_move_the_right_bits() {
    each_device(|d| {
        let needs = "OpCapability BitInstructions OpExtension \"SPV_KHR_bit_instructions\"";
        let bits = |body| evaluate::<_, u16>(d, Module { needs, ..code(body) }, ("i16", "i16"), &[0x12a4u16, 0x0f0f]);
        assert_eq!(bits("%r = OpBitFieldInsert %i16 %a %b %n4 %n8"), 0x10f4);
        assert_eq!(bits("%r = OpBitFieldSExtract %i16 %a %n4 %n4"), 0xfffa);
        assert_eq!(bits("%r = OpBitFieldUExtract %i16 %a %n4 %n4"), 0x000a);
        assert_eq!(bits("%r = OpBitReverse %i16 %a"), 0x12a4u16.reverse_bits());
        assert_eq!(bits("%r = OpBitCount %i16 %b"), 8);
    });
}

#[test]
fn integer_dot_products_extend_by_sign_and_saturate() {
    let needs = "OpCapability DotProduct OpCapability DotProductInputAll OpCapability DotProductInput4x8BitPacked";
    each_device(|d| {
        let operands = [[-1i8, 2, -3, 4], [-5, 6, 7, 8], (i32::MAX - 10).to_le_bytes().map(u8::cast_signed)];
        let dot = |ty, body| evaluate::<_, i32>(d, Module { needs, ..code(body) }, (ty, "i32"), &operands);
        assert_eq!(dot("i8x4", "%r = OpSDot %i32 %a %b"), 5 + 12 - 21 + 32);
        assert_eq!(dot("i8x4", "%r = OpUDot %i32 %a %b"), 255 * 251 + 12 + 253 * 7 + 32);
        assert_eq!(dot("i32", "%r = OpSUDot %i32 %a %b PackedVectorFormat4x8Bit"), -251 + 12 - 21 + 32);
        assert_eq!(dot("i32", "%r = OpSDotAccSat %i32 %a %b %c PackedVectorFormat4x8Bit"), i32::MAX);
        assert_eq!(dot("i16x2", "%r = OpSDot %i32 %a %b"), 0x02ff * 0x06fb + 0x04fd * 0x0807);
    });
}

#[test]
fn conversions_round_and_saturate_as_decorated() {
    each_device(|d| {
        for (mode, expected) in [("RTE", [2, -2]), ("RTZ", [2, -1]), ("RTP", [3, -1]), ("RTN", [2, -2])] {
            let annotations = &format!("OpDecorate %r FPRoundingMode {mode}");
            let module = Module { annotations, ..code("%r = OpConvertFToS %i32x2 %a") };
            assert_eq!(evaluate::<_, [i32; 2]>(d, module, ("f32x2", "i32x2"), &[2.5f32, -1.5]), expected, "{mode}");
        }
        let narrow = |module| evaluate::<_, [u8; 2]>(d, module, ("i32x2", "i8x2"), &[-300, 300]);
        let annotations = "OpDecorate %r SaturatedConversion";
        assert_eq!(narrow(Module { annotations, ..code("%r = OpSConvert %i8x2 %a") }), [0x80, 0x7f]);
        assert_eq!(narrow(Module { annotations, ..code("%r = OpUConvert %i8x2 %a") }), [0xff, 0xff]);
        assert_eq!(narrow(code("%r = OpSatConvertSToU %i8x2 %a")), [0, 0xff]);
        assert_eq!(narrow(code("%r = OpSatConvertUToS %i8x2 %a")), [0x7f, 0x7f]);
    });
}

#[test]
fn a_product_and_a_sum_stay_apart_where_contraction_is_forbidden() {
    let (a, c) = (1.0 + f32::EPSILON, -1.0 - 2.0 * f32::EPSILON);
    assert_ne!(a.mul_add(a, c), a * a + c);
    each_device(|d| {
        for annotations in ["OpExecutionMode %k ContractionOff", "OpDecorate %product NoContraction"] {
            let module = Module { annotations, ..code("%product = OpFMul %f32 %a %b %r = OpFAdd %f32 %product %c") };
            assert_eq!(evaluate::<_, f32>(d, module, ("f32", "f32"), &[a, a, c]), a * a + c, "{annotations}");
        }
    });
}

#[test]
fn vectors_of_different_lengths_shuffle_and_join() {
    each_device(|d| {
        let lanes = |body| evaluate::<_, [i32; 4]>(d, code(body), ("i32x4", "i32x4"), &[[1, 2, 3, 4], [5, 6, 7, 8]]);
        let short = "%short = OpVectorShuffle %i32x2 %a %b 7 0";
        let (shuffled, joined) = (
            format!("{short} %r = OpVectorShuffle %i32x4 %short %b 1 2 5 0"),
            format!("{short} %r = OpCompositeConstruct %i32x4 %n9 %short %n0"),
        );
        assert_eq!(lanes(&shuffled), [1, 5, 8, 8]);
        assert_eq!(lanes(&joined), [9, 8, 1, 0]);
        let long = [[1f32, 2., 3., 4., 5., 6., 7., 8.], [1., 1., 1., 1., 2., 2., 2., 2.]];
        assert_eq!(evaluate::<_, f32>(d, code("%r = OpDot %f32 %a %b"), ("f32x8", "f32"), &long), 62.0);
    });
}

#[test]
fn a_packed_structure_is_accessed_without_alignment() {
    let module = Module {
        annotations: "OpDecorate %packed CPacked",
        declarations: "%packed = OpTypeStruct %i8 %i32x4 %packed_ptr = OpTypePointer CrossWorkgroup %packed
            %lanes = OpConstantComposite %i32x4 %n1 %n2 %n3 %n4",
        body: "%all = OpBitcast %packed_ptr %out
            %member = OpPtrAccessChain %i32x4_ptr %all %n1 %n1
            OpStore %member %lanes
            %size = OpSizeOf %i32 %all
            OpStore %out %size",
        ..Module::default()
    };
    each_device(|d| {
        let bytes = module.run(d, &[0u8; 34]);
        assert_eq!((bytes[0], &bytes[18..]), (17, bytemuck::cast_slice(&[1, 2, 3, 4])));
    });
}

#[test]
fn a_wide_switch_reaches_phis_whatever_the_order_of_the_blocks() {
    let body = "OpSwitch %a %other 1 %end 0x100000001 %first 2 %end
        %second = OpLabel %sum = OpIAdd %i32 %half %half OpBranch %end
        %first = OpLabel %half = OpIAdd %i32 %n1 %n2 OpBranch %second
        %dead = OpLabel OpBranch %end
        %other = OpLabel OpBranch %end
        %end = OpLabel %r = OpPhi %i32 %n1 %entry %sum %second %n9 %other %n0 %dead";
    each_device(|d| {
        let chosen = [1u64, 2, 0x1_0000_0001, 3].map(|a| evaluate::<_, i32>(d, code(body), ("i64", "i32"), &[a]));
        assert_eq!(chosen, [1, 1, 6, 9]);
    });
}

#[test]
fn a_built_in_variable_can_be_read_through_its_address() {
    let il = Module {
        needs: "OpCapability GenericPointer",
        annotations: "OpDecorate %sizes BuiltIn GlobalSize",
        declarations: "%input = OpTypePointer Input %i64x3 %sizes = OpVariable %input Input
            %any_three = OpTypePointer Generic %i64x3 %any_one = OpTypePointer Generic %i64
            %cast = OpSpecConstantOp %any_three PtrCastToGeneric %sizes",
        body: &format!("%y = OpAccessChain %any_one %cast %n1 %r = OpLoad %i64 %y {}", store(&[("i64", "r")])),
    }
    .assemble();
    each_device(|d| {
        let out = d.zeroed::<u64>(1);
        d.run(&d.build_il(&il, ""), "k", [2, 5], &[&out]);
        assert_eq!(d.read::<u64>(&out), [5]);
    });
}

#[test]
fn atomics_take_their_scope_and_order_at_run_time() {
    let il = Module {
        needs: "OpCapability AtomicFloat32AddEXT OpCapability AtomicFloat32MinMaxEXT",
        declarations: "%one = OpConstant %f32 1",
        body: &format!(
            "{} {} {} {} {}
            %scope = OpLoad %i32 %p0 %semantics = OpLoad %i32 %p1
            %old = OpAtomicIIncrement %i32 %p2 %scope %semantics
            %sum = OpAtomicFAddEXT %f32 %p3 %scope %semantics %one
            %most = OpAtomicFMaxEXT %f32 %p4 %scope %semantics %sum",
            element("i32", 0, "p0"),
            element("i32", 1, "p1"),
            element("i32", 2, "p2"),
            element("f32", 3, "p3"),
            element("f32", 4, "p4"),
        ),
        ..Module::default()
    }
    .assemble();
    each_device(|d| {
        let (device_scope, acquire_release) = (1, 0x208);
        let out = d.buffer(&[device_scope, acquire_release, 0, 0, 0]);
        d.run(&d.build_il(&il, ""), "k", 4096, &[&out]);
        assert_eq!(d.read::<u32>(&out)[2..], [4096, 4096f32.to_bits(), 4095f32.to_bits()]);
    });
}

#[test]
fn hints_clocks_and_non_semantic_instructions_change_no_result() {
    let module = Module {
        needs: "OpCapability ExpectAssumeKHR OpCapability ShaderClockKHR OpExtension \"SPV_KHR_non_semantic_info\"
            %notes = OpExtInstImport \"NonSemantic.Notes\"",
        annotations: "%file = OpString \"file.cl\"",
        declarations: "%global_note = OpExtInst %void %notes 7 %file",
        body: "OpLine %file 1 2 %note = OpExtInst %void %notes 8 %a OpNoLine
            %positive = OpSGreaterThan %bool %a %n0 OpAssumeTrueKHR %positive
            %likely = OpExpectKHR %i32 %a %n0
            %before = OpReadClockKHR %i64 %n3 %after = OpReadClockKHR %i64 %n3
            %ordered = OpULessThanEqual %bool %before %after
            %r = OpSelect %i32 %ordered %likely %n0",
    };
    each_device(|d| assert_eq!(evaluate::<_, i32>(d, module, ("i32", "i32"), &[42]), 42));
}

#[test]
fn hints_about_aliasing_are_skipped_with_their_operands() {
    let module = Module {
        needs: "OpCapability MemoryAccessAliasingINTEL OpExtension \"SPV_INTEL_memory_access_aliasing\"",
        declarations: "%domain = OpAliasDomainDeclINTEL %scope = OpAliasScopeDeclINTEL %domain
            %list = OpAliasScopeListDeclINTEL %scope",
        body: "%second = OpPtrAccessChain %i32_ptr %out %n1
            OpCopyMemory %out %second Aligned|AliasScopeINTELMask|NoAliasINTELMask 4 %list %list Aligned 4",
        ..Module::default()
    };
    each_device(|d| assert_eq!(module.run(d, &[1, 2]), [2, 2]));
}

#[test]
fn a_constant_shift_or_conversion_out_of_range_spoils_nothing_else() {
    let module = Module {
        declarations: "%width = OpConstant %i32 32 %large = OpConstant %f32 1e10",
        body: "%shifted = OpShiftRightLogical %i32 %a %width %low = OpBitwiseAnd %i32 %shifted %n1
            %one = OpBitwiseOr %i32 %low %n1
            %most = OpConvertFToS %i32 %large %less = OpISub %i32 %most %a %r = OpIAdd %i32 %less %one",
        ..Module::default()
    };
    each_device(|d| assert_eq!(evaluate::<_, i32>(d, module, ("i32", "i32"), &[42]), i32::MAX - 41));
}

#[test]
fn a_constant_divided_by_zero_spoils_nothing_else() {
    let module = Module {
        declarations: "%none = OpConstant %i32 0 %ones = OpConstant %i32 4294967295
            %early = OpSpecConstantOp %i32 SDiv %ones %none",
        body: "%late = OpUDiv %i32 %ones %none %first = OpBitwiseOr %i32 %early %ones
            %second = OpBitwiseOr %i32 %late %ones %sum = OpIAdd %i32 %first %second %r = OpIAdd %i32 %sum %a",
        ..Module::default()
    };
    each_device(|d| assert_eq!(evaluate::<_, i32>(d, module, ("i32", "i32"), &[42]), 40));
}
