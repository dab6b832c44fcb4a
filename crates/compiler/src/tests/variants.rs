//! The GPU's variants: that each assembles, and that the gains which they exist for are in their code. The driver's
//! tests compare their results.

use super::*;
use crate::by_hand::parse_variant;

/// The summary and the PTX of each variant of `k`, for a launch written as `GLOBAL:LOCAL:VALUES`.
fn variants(text: &str, launch: &str) -> Vec<(String, String)> {
    let module = build(text, "", GPU).unwrap().module;
    let (mut made, mut choices) = (Vec::new(), 1);
    while made.len() < choices {
        let variant = parse_variant(&format!("{}:{launch}", made.len()), &module.kernels[0]);
        let codes = [70, 120, 90].map(|arch| {
            let code = generate(Generate { variant: variant.clone(), ..generation(&module, "k", gpu(arch)) });
            assemble(&code.image, arch);
            code
        });
        let [.., KernelCode { image, mapping: Some(mapping), .. }] = codes else { panic!("it is no variant") };
        choices = mapping.choices as usize;
        made.push((mapping.summary, String::from_utf8(image).unwrap()));
    }
    made
}

/// The PTX of the variant whose summary starts so.
#[track_caller]
fn chosen(variants: &[(String, String)], start: &str) -> String {
    let summaries: Vec<_> = variants.iter().map(|(summary, _)| summary).collect();
    let found = variants.iter().find(|(summary, _)| summary.starts_with(start));
    found.unwrap_or_else(|| panic!("no {start} in {summaries:#?}")).1.clone()
}

#[test]
fn sixteen_work_items_on_bytes_share_one_load_and_one_store() {
    let text = "kernel void k(global uchar *o, global uchar *a, int n) { int i = get_global_id(0); if (i < n) o[i] = a[i] / 3; }";
    let ptx = chosen(&variants(text, "1048576:256:_,_,1048576"), "16x1x1 work-items");
    assert_eq!(
        ["ld.global", "ld.global.v4", "st.global", "st.global.v4"].map(|word| ptx.matches(word).count()),
        [1; 4],
        "{ptx}"
    );
}

#[test]
fn a_loop_over_the_grid_stays_in_step() {
    let text = "kernel void k(global float *o, global float *a, long n) {
        for (long i = get_global_id(0); i < n; i += get_global_size(0)) o[i] = 2 * a[i];
    }";
    let ptx = chosen(&variants(text, "131072:128:"), "4x1x1 work-items");
    assert!(ptx.contains("ld.global.nc.v4") && ptx.contains("st.global.v4"), "{ptx}");
}

#[test]
fn a_sum_into_a_distinct_buffer_stays_in_registers_and_lanes_share_its_operands() {
    let text = "kernel void k(global float *c, global float *a, global float *b, int n) {
        int x = get_global_id(0), y = get_global_id(1);
        for (int j = 0; j < n; j++) c[y * n + x] += a[y * n + j] * b[j * n + x];
    }";
    let ptx = chosen(&variants(text, "1024,1024:16,16:_,_,_,1024"), "4x4x1 work-items");
    let [products, loads, stores] = ["fma.", "ld.global", "st.global"].map(|word| ptx.matches(word).count());
    assert!(products == 8 * (loads - stores) && stores == 4, "{ptx}");
}

#[test]
fn a_group_within_a_warp_needs_no_barrier_of_the_block() {
    let text = "kernel void k(global int *p, local int *l) {
        l[get_local_id(0)] = p[get_global_id(0)]; barrier(CLK_LOCAL_MEM_FENCE); p[get_global_id(0)] = l[255 - get_local_id(0)];
    }";
    let ptx = chosen(&variants(text, "1048576:256:_,1024"), "8x1x1 work-items to each of 32x1x1 threads, 4 groups");
    assert!(ptx.contains("bar.warp.sync") && !ptx.contains("bar.sync") && ptx.contains("[4096]"), "{ptx}");
}

#[test]
fn a_kernel_that_is_written_in_terms_of_its_groups_can_keep_their_shape() {
    let text =
        "kernel void k(global int *p) { p[get_group_id(0) * 128 + get_local_id(1) * 8 + get_local_id(0)] += 1; }";
    let ptx = chosen(&variants(text, "65536,16:8,16:"), "2x1x1 spread work-items to each of 8x16x1 threads");
    assert_eq!(ptx.matches("st.global").count(), 2);
}

#[test]
fn an_element_that_only_its_work_item_writes_is_not_read_again() {
    for (place, loads) in [("i", 1), ("i / 2", 2)] {
        let text = format!(
            "kernel void k(global int *p) {{ local int l[256]; int i = get_local_id(0);
                l[{place}] = p[i]; barrier(CLK_LOCAL_MEM_FENCE); p[i] = l[{place}] + l[255 - i]; }}"
        );
        assert_eq!(chosen(&variants(&text, "1048576:256:"), "1x1x1").matches("ld.shared").count(), loads);
    }
}

#[test]
fn work_items_that_part_at_a_barrier_or_count_on_their_warp_keep_a_thread_each() {
    for (body, reason) in [
        ("if (p[get_global_id(0)]) return; barrier(CLK_GLOBAL_MEM_FENCE); *p = 1;", "a barrier depends"),
        ("local int l[256]; int i = get_local_id(0); l[i] = p[i]; p[i] = l[i ^ 1];", "with no barrier"),
    ] {
        let all = variants(&format!("kernel void k(global int *p) {{ {body} }}"), "1048576:256:");
        let [(summary, _)] = &all[..] else { panic!("there are several") };
        assert!(summary.starts_with("1x1x1") && summary.contains(reason), "{summary}");
    }
}

#[test]
fn an_approximate_operation_is_not_folded_when_its_operand_becomes_known() {
    let text = "kernel void k(global float *p, int n) { p[n] = native_sin((float)n) + p[0] / n; }";
    let ptx = chosen(&variants(text, "1:1:_,3"), "1x1x1");
    assert!(ptx.contains("sin.approx") && ptx.contains("%dynamic_smem_size"), "{ptx}");
}

#[test]
fn a_loop_by_the_global_size_is_unrolled_if_all_make_as_many_turns() {
    let text = "kernel void k(global int *o, global int *a, int n) {
        int sum = 0;
        for (int i = get_global_id(0); i < n; i += get_global_size(0)) sum += a[i];
        o[get_global_id(0)] = sum;
    }";
    let ptx = chosen(&variants(text, "131072:128:_,_,1048576"), "4x1x1 work-items");
    assert!(ptx.matches("ld.global.v4").count() == 8 && !ptx.contains("bra"), "{ptx}");
}

#[test]
fn a_filter_has_wide_loads_inside_its_image_and_shares_the_edges_out() {
    let text = "kernel void k(global float *o, global float *a, int w, int r) {
        int x = get_global_id(0);
        float sum = 0;
        for (int u = max(x - r, 0); u <= min(x + r, w - 1); u++) sum += a[u];
        o[x] = sum;
    }";
    let ptx = chosen(&variants(text, "1048576:256:_,_,1048576,2"), "4x1x1 work-items");
    assert!(["ld.global.v4", "st.global.v4", "vote.sync.ballot"].iter().all(|word| ptx.contains(word)), "{ptx}");
}

#[test]
fn a_huge_kernel_calls_its_large_functions_until_it_is_hot() {
    let text = format!(
        "uint f(uint x) {{ {} return x * x; }} kernel void k(global uint *p) {{ {} }}",
        "x += 3;".repeat(3500),
        "p[*p] = f(*p);".repeat(40)
    );
    let module = build(&text, "", GPU).unwrap().module;
    let calls = |variant| {
        let ptx = generate(Generate { variant, ..generation(&module, "k", GPU) }).image;
        String::from_utf8(ptx).unwrap().matches("call.uni").count()
    };
    assert_eq!([calls(None), calls(parse_variant("0:64:64:", &module.kernels[0]))], [40, 0]);
}

#[test]
fn few_threads_that_each_walk_a_row_can_fetch_ahead() {
    let text = "kernel void k(global float *o, global float *a, int n) {
        float sum = 0;
        for (int j = 0; j < n; j++) sum += a[get_global_id(0) * n + j];
        o[get_global_id(0)] = sum;
    }";
    let fetches = |(summary, ptx): &(String, String)| (summary.contains("unrolled far"), ptx.contains("L2::128B"));
    let all: Vec<_> = variants(text, "16384:64:_,_,512").iter().map(fetches).collect();
    assert!(all.contains(&(true, true)) && all.iter().all(|(far, ahead)| far == ahead), "{all:?}");
}
