//! The GPU's code: that NVIDIA's assembler takes it, and that it has the instructions which its speed depends on.

use std::fs;

use ferrule_producers::Producer;

use super::*;

const ARCHITECTURES: [u32; 3] = [70, 90, 120];

/// The PTX of the kernel `k`, which is assembled for every architecture.
fn ptx(text: &str, options: &str) -> String {
    let module = build(text, options, GPU).unwrap_or_else(|failure| panic!("{text}\n{failure}")).module;
    let images = ARCHITECTURES.map(|arch| {
        let image = generate(generation(&module, "k", gpu(arch))).image;
        assemble(&image, arch);
        image
    });
    String::from_utf8(images[1].clone()).unwrap()
}

#[track_caller]
fn check(text: &str, options: &str, present: &[&str], absent: &[&str]) {
    let ptx = ptx(text, options);
    present.iter().for_each(|word| assert!(ptx.contains(word), "no {word} in\n{ptx}"));
    absent.iter().for_each(|word| assert!(!ptx.contains(word), "{word} in\n{ptx}"));
}

#[test]
fn the_liberties_of_nvidias_compiler_are_allowed() {
    for (declarations, body) in [
        ("", r#"asm("mov.u32 %0, %%warpid;" : "=r"(*p));"#),
        ("", r#"__asm("dp4a.u32.u32 %0, %1, %1, 0;" : "=r"(*p) : "r"(as_uchar4(p[1])));"#),
        ("", r#"asm volatile("red.global.add.f32 [%0], %1;" :: "l"(p), "f"(2.0f));"#),
        ("void set(int *to) { *to = 7; }", "set(p); ((int *)p)[1] = 8;"),
        ("void set(global float *to) { *to = 7; }", "set(p); set(*(global ulong *)p);"),
        ("const int squares[] = {0, 1, 4};", "*p = squares[*p];"),
        ("int clamp(int x) { return x & 7; }", "const y = clamp(*p); *p = y;"),
        ("inline __attribute__((noinline)) int next(int x) { return x + 1; }", "*p = next(*p);"),
        ("#define PAIR(both...) (int2)(both)\n", "*p = (PAIR(1, 2)).y + (long long)*p / p[1] + sqrt((double)*p);"),
        (
            "int odd(int); int even(int n) { return n ? 2 * odd(n - 1) : get_global_id(0); }
          int odd(int n) { return n ? even(n - 1) + even(n / 2) : 0; }",
            "*p = even(*p);",
        ),
    ] {
        check(&format!("{declarations} kernel void k(global int *p) {{ {body} }}"), "", &[".global"], &[]);
    }
}

#[test]
fn only_a_load_that_can_pass_a_store_is_marked_read_only() {
    let kernel =
        |input| format!("kernel void k(global int *o, {input} i) {{ o[*i] = 1; o[1] = i[get_global_id(0)]; }}");
    check("kernel void k(global int *o, constant int *i) { *o = *i; }", "", &["ld.global"], &[".nc"]);
    check(&kernel("global const int *restrict"), "", &["ld.global.nc"], &[]);
    check(&kernel("constant int *"), "", &["ld.global.nc"], &["ld.const"]);
    check(&kernel("global const int *"), "", &["ld.global"], &[".nc"]);
}

#[test]
fn restrict_does_not_carry_a_value_across_a_barrier() {
    let text = "int f(local int *restrict l) { int a = *l; barrier(CLK_LOCAL_MEM_FENCE); return a - *l; }
        kernel void k(global int *restrict o, local int *restrict l) { l[get_local_id(0)] = *o; *o = f(l); }";
    assert_eq!(ptx(text, "").matches("ld.shared").count(), 2);
}

#[test]
fn neighbours_of_an_int_id_share_one_address() {
    let text = "kernel void k(global int *o, global int *a) { int i = get_global_id(0); o[i] = a[i] + a[i + 1]; }";
    check(text, "", &["+4]", "mad.lo.s32"], &["shr.s64"]);
}

#[test]
fn a_chain_of_integer_multiply_adds_stays_one() {
    let text =
        "kernel void k(global int *p, int x, int y) { x = y * x + y; y = x * y + x; x = y * x + y; *p = x * y + x; }";
    check(text, "", &["mad.lo.s32"], &["add.s32", "mul.lo"]);
}

#[test]
fn products_fuse_unless_the_program_forbids_it() {
    let text = "kernel void k(global float *p) { float product = p[0] * p[1]; p[0] = p[2] - product; }";
    check(text, "", &["fma.rn.f32"], &["mul"]);
    check(
        &format!("#pragma OPENCL FP_CONTRACT OFF\n{text}"),
        "-cl-fast-relaxed-math",
        &["mul.rn.f32", "sub.rn.f32"],
        &["fma"],
    );
}

#[test]
fn division_is_as_exact_as_the_options_ask() {
    let text = "kernel void k(global float2 *p) { p[0] = sqrt(p[1]) / p[2]; }";
    check(text, "", &["rcp.approx.ftz.f32"], &["div.rn", "sqrt.rn"]);
    check(text, "-cl-fast-relaxed-math", &["div.approx"], &["rcp.approx"]);
    check(text, "-cl-fp32-correctly-rounded-divide-sqrt", &["div.rn.f32", "sqrt.rn.f32"], &["approx"]);
}

#[test]
fn a_short_loop_over_a_polynomial_in_double_precision_is_unrolled() {
    let products = |count| {
        let text = format!(
            "kernel void k(global double *p, int n) {{ double x = *p; for (int i = 0; i < {count}; i++) x = exp(x); *p = x; }}"
        );
        ptx(&text, "").matches("fma.rn.f64").count()
    };
    assert!(products("n") >= 4 * products("1"));
}

#[test]
fn structures_are_read_in_place_and_large_blocks_are_spilled() {
    let kernel = |count, change| {
        format!(
            "typedef struct {{ int a[{count}]; }} S; kernel void k(global int *p, S s) {{ {change} *p = s.a[*p]; }}"
        )
    };
    check(&kernel(100, ""), "", &["_param_0[568]"], &[".local"]);
    check(&kernel(2000, ""), "", &[".param .u64"], &[".local"]);
    check(&kernel(100, "s.a[p[1]] = 0;"), "", &["st.local"], &["st.param", "local.b8"]);
}

#[test]
fn local_variables_past_48_kib_are_dynamic() {
    for (count, reserved) in [(1000, 0), (20000, 80000)] {
        let text = format!(
            "kernel void k(global int *p, local int *l) {{ local int a[{count}]; a[*p] = 1; *p = a[3] + *l; }}"
        );
        check(&text, "", &[".extern .shared"], &[]);
        assert_eq!(generate(generation(&build(text, "", GPU).unwrap().module, "k", GPU)).local_reserved, reserved);
    }
}

#[test]
fn atomics_keep_their_order_and_stay_within_the_device() {
    let text = "kernel void k(global int *p) { p[1] = __sync_fetch_and_add(p, 1) + atomic_cmpxchg(p + 2, 0, 1); }";
    check(text, "", &["fence.sc.gpu", "fence.acq_rel.gpu"], &[".sys"]);
}

#[test]
fn required_sizes_and_register_limits_reach_the_assembler() {
    let text =
        "__attribute__((reqd_work_group_size(32, 2, 1))) kernel void k(global int *p) { *p = get_local_size(1); }";
    check(text, "-cl-nv-maxrregcount=40", &[".reqntid 32, 2, 1", ".maxnreg 40"], &["%ntid"]);
    check(text, "-cl-std=CL2.0", &[".maxntid 32, 2, 1", "%ntid.y"], &[]);
}

#[test]
fn odd_widths_are_legalised() {
    let text = "kernel void k(global char3 *a, global short16 *b, global long3 *c, char3 x, double16 y) {
        a[0] = a[1] / x; b[0] = b[1] % b[2]; c[0] = c[1] * (long)y[a[2].x]; b[3].s0 = (_BitInt(37))c[2].x / (_BitInt(37))c[2].y; }";
    check(text, "", &["st.global"], &[]);
}

#[test]
fn the_benchmarks_kernels_assemble_from_source_and_spirv() {
    let files = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../bench/kernels")).unwrap();
    // The unseen set is kept out of the compiler's development.
    let paths = files.map(|file| file.unwrap().path()).filter(|path| !path.ends_with("unseen.cl"));
    let texts = paths.map(|path| fs::read_to_string(path).unwrap());
    let mut count = 0;
    for text in texts.map(|text| format!("#define REAL float\n#define READS 4\n#define TURNS 64\n{text}")) {
        let module = Producer::Clang22O2.compile(&text, "").unwrap().into();
        for input in [source(&text), Input::Spirv { module, constants: Vec::new() }] {
            let module = front(Action::Build, input, "", GPU).unwrap().module;
            for (kernel, arch) in module.kernels.iter().flat_map(|kernel| ARCHITECTURES.map(|arch| (kernel, arch))) {
                let report = assemble(&generate(generation(&module, &kernel.name, gpu(arch))).image, arch);
                assert!(report.contains(" 0 bytes spill stores"), "{report}");
                count += 1;
            }
        }
    }
    assert!(count > 24 * 6);
}

fn ptx_through(producer: Producer, text: &str) -> String {
    let input = Input::Spirv { module: producer.compile(text, "").unwrap().into(), constants: Vec::new() };
    let module = front(Action::Build, input, "", GPU).unwrap().module;
    String::from_utf8(generate(generation(&module, "k", GPU)).image).unwrap()
}

#[test]
fn a_widened_counter_is_narrowed_only_where_it_fits() {
    let compares_64_bits = |ty: &str| {
        let text = format!("kernel void k(global float *p, {ty} n) {{ for ({ty} i = 0; i < n; i++) p[i] *= 3; }}");
        ptx_through(Producer::Clang22O2, &text).lines().any(|line| line.contains("setp") && line.contains("64 "))
    };
    assert!(!compares_64_bits("int") && compares_64_bits("long"));
}

#[test]
fn a_long_loop_has_the_form_that_the_assembler_unrolls() {
    let text = "kernel void k(global float4 *p, int n) {
        float4 sum = 0;
        for (int i = 0; i < n; i++) sum += (p[i] - sum) * (p[i] + sum) * p[i].wzyx * p[i].yxwz;
        *p = sum;
    }";
    for producer in [Producer::Clang22O2, Producer::Translator15O2] {
        let ptx = ptx_through(producer, text);
        assert!(ptx.contains("setp.ne.s32") && !ptx.contains("setp.eq"), "{ptx}");
    }
}

#[test]
fn subnormal_numbers_are_flushed_in_the_programs_arithmetic_and_not_in_the_librarys() {
    let text = "kernel void k(global float *p) { p[0] = rsqrt(p[1] * p[2] + p[3]) - log(p[4]); }";
    let flushing = ["fma.rn.ftz.f32", "sub.rn.ftz.f32", "rsqrt.approx.ftz.f32"];
    check(text, "-cl-denorms-are-zero", &[&flushing[..], &["fma.rn.f32"]].concat(), &[]);
    check(text, "", &[], &flushing);
}

#[test]
fn a_strided_loop_is_unrolled_where_its_loads_can_overlap() {
    let loads = |statement| {
        let text = format!(
            "kernel void k(global int *o, global int *a, int n) {{
                int sum = 0;
                for (int i = get_global_id(0); i < n; i += get_global_size(0)) {statement};
                *o = sum;
            }}"
        );
        ptx(&text, "").matches("ld.global").count()
    };
    assert_eq!([loads("sum += a[i]"), loads("o[i] = a[i]")], [5, 1]);
}

#[test]
fn a_load_starts_before_the_branch_of_a_sine() {
    let ptx = ptx("kernel void k(global float *p, float x) { float s = sin(x); p[0] = s * p[1]; }", "");
    let entry = &ptx[ptx.find(".entry").unwrap()..];
    assert!(entry.find("ld.global").unwrap() < entry.find("bra").unwrap(), "{ptx}");
}

#[test]
fn only_a_kernel_that_knows_nothing_of_groups_may_be_regrouped() {
    let ignores_groups = |statement| {
        let text = format!("kernel void k(global ulong *p, uint d) {{ local int l; {statement}; }}");
        let module = build(text, "-cl-std=CL2.0", GPU).unwrap().module;
        generate(generation(&module, "k", GPU)).leeway.unwrap().ignores_groups
    };
    assert!(ignores_groups("p[get_global_linear_id()] = get_global_size(d) + get_global_offset(1) + get_work_dim()"));
    for statement in [
        "*p = get_num_groups(d)",
        "*p = get_enqueued_local_size(2)",
        "*p = get_local_linear_id()",
        "*p = get_sub_group_local_id()",
        "*p = atomic_inc(&l)",
        "barrier(CLK_GLOBAL_MEM_FENCE)",
    ] {
        assert!(!ignores_groups(statement), "{statement}");
    }
}

#[test]
fn the_assembler_may_not_unroll_a_loop_that_ends_by_wrapping_round() {
    let is_kept = |head| {
        let text =
            format!("kernel void k(global uint *p, uint n) {{ uint h = 0; for ({head}) h = h * 3 + p[i]; *p = h; }}");
        ptx(&text, "").contains("nounroll")
    };
    assert!(is_kept("uint i = n; i < 1000; i--") && is_kept("uint i = n; i > 1000; i += 3"));
    assert!(
        is_kept("uint i = 0; n - 4 * i < 0x80000010u; i++")
            && is_kept("uint i = 0; n - i != -1 && n - i != -2; i += 2")
    );
    assert!(!is_kept("uint i = 0; i < n; i++") && !is_kept("int i = n; i > 3; i -= 2"));
}

#[test]
fn no_store_is_narrower_than_a_floats_register() {
    for (body, store, truncation) in [
        ("*(global uint *)q = as_ulong(*(global double *)p + 1);", "st.global.b32", "cvt.u32.u64"),
        ("*(global ushort *)q = as_uint(*(global float *)p + 1);", "st.global.b16", "cvt.u16.u32"),
        ("*q = as_ushort(*(global half *)p + (half)1);", "st.global.b8", "cvt.u8.u16"),
    ] {
        let text = format!(
            "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\nkernel void k(global uchar *p, global uchar *q) {{ {body} }}"
        );
        check(&text, "", &[store, truncation], &[]);
    }
}

#[test]
fn a_few_sines_make_no_call_and_many_share_one_rare_path() {
    let calls = |count| {
        let text =
            format!("kernel void k(global float *p) {{ float x = *p; {} *p = x; }}", "x = sin(x * 9);".repeat(count));
        ptx(&text, "").matches("call.uni").count()
    };
    assert_eq!([calls(4), calls(40)], [0, 40 + 1]);
}

#[test]
fn before_hopper_a_kernel_that_tests_for_null_has_nothing_at_local_address_zero() {
    let text = "kernel void tests(global int *p, local int *q) { local int *table[8] = {0}; table[p[1]] = q; *p = !table[*p]; }
        kernel void other(global int *p, local int *q) { *p = *q; }";
    let module = build(text, "", GPU).unwrap().module;
    let reserved = |name, arch| generate(generation(&module, name, gpu(arch))).local_reserved;
    assert_eq!([reserved("tests", 80), reserved("other", 80), reserved("tests", 90)], [128, 0, 0]);
}

#[test]
fn a_pointer_that_spirv_decorates_as_volatile_is_so_in_all_its_parts() {
    let text = "OpCapability Addresses OpCapability Kernel OpMemoryModel Physical64 OpenCL
        OpEntryPoint Kernel %k \"k\" OpDecorate %p Volatile
        %void = OpTypeVoid %int = OpTypeInt 32 0 %pointer = OpTypePointer CrossWorkgroup %int
        %type = OpTypeFunction %void %pointer %one = OpConstant %int 1
        %bool = OpTypeBool %yes = OpConstantTrue %bool
        %k = OpFunction %void None %type %p = OpFunctionParameter %pointer %entry = OpLabel
        %chosen = OpSelect %pointer %yes %p %p OpBranch %last %last = OpLabel %joined = OpPhi %pointer %chosen %entry
        %next = OpPtrAccessChain %pointer %joined %one %first = OpLoad %int %next %second = OpLoad %int %next
        OpReturn OpFunctionEnd";
    let input =
        Input::Spirv { module: ferrule_producers::assemble(text, "spv1.2").unwrap().into(), constants: Vec::new() };
    let code = generate(generation(&front(Action::Build, input, "", GPU).unwrap().module, "k", GPU));
    assert_eq!(String::from_utf8(code.image).unwrap().matches("ld.volatile.global").count(), 2);
}

#[test]
fn a_product_fuses_with_a_sum_that_a_builtin_takes() {
    let fused = |argument| {
        let text = format!("kernel void k(global double *p, double s) {{ *p = log({argument}); }}");
        ptx(&text, "").matches("fma.").count()
    };
    assert_eq!(fused("p[1] * s + 1"), fused("p[1]") + 1);
}
