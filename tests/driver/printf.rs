//! `printf`, from source and from SPIR-V.

use std::collections::HashSet;

use crate::support::{Producer, child, each_device, platform};

fn devices() -> usize {
    platform().devices(ferrule_client::sys::CL_DEVICE_TYPE_ALL).unwrap().len()
}

/// The source, and each producer's SPIR-V.
const FORMS: usize = 1 + Producer::ALL.len();

#[test]
fn scalars_vectors_and_strings_are_printed() {
    const SOURCE: &str = r#"kernel void k(int one) {
        printf("plain %%\n");
        printf("%d %5u|%-4x|%c %hhd %ld %zu %td\n", -one, 7u, 255, 'A', 200, -5000000000L, sizeof(int), (ptrdiff_t)-2);
        printf("%.2f %e %g %a\n", 1.5f * one, 12345.678, 0.0001f, 0.75);
        printf("%v4hhx %v3hd %v2hlu %v2ld\n", (uchar4)(1, 2, 254, 255), (short3)(-one), (uint2)(3, 4), (long2)(-1, 1));
        printf("%.1v3hlf %v2lg %v16hhu\n", (float3)(1, 2, 3) * one, (double2)(0.5, 1e100), (uchar16)(9));
        printf("[%s] [%6.3s] [%s] %d\n", "literal", "abcdef", "", one);
    }"#;
    const EXPECTED: &str = "plain %\n\
        -1     7|ff  |A -56 -5000000000 4 -2\n\
        1.50 1.234568e+04 0.0001 0x1.8p-1\n\
        1,2,fe,ff -1,-1,-1 3,4 -1,1\n\
        1.0,2.0,3.0 0.5,1e+100 9,9,9,9,9,9,9,9,9,9,9,9,9,9,9,9\n\
        [literal] [   abc] [] 1\n";
    let output = child(|| each_device(|d| d.each_form(SOURCE, "", |program| d.run(program, "k", 1, &[&1])))).run();
    assert_eq!(output.stdout, EXPECTED.repeat(FORMS * devices()));
}

#[test]
fn strings_and_formats_can_be_chosen_at_run_time() {
    const SOURCE: &str = r#"constant char *constant names[] = {"zero", "exactly8", "a longer name"};
    kernel void k(global const char *unterminated, int one) {
        for (int i = 0; i < 3; i++)
            printf("%s=%d;", names[i * one], i);
        printf(one ? "yes %s %d;" : "no %s %d;", names[2] + 2, 5);
        printf("%.3s\n", unterminated);
    }"#;
    let mut prints = child(|| {
        each_device(|d| d.each_form(SOURCE, "", |program| d.run(program, "k", 1, &[&d.buffer(b"xyz"), &1])));
    });
    let expected = "zero=0;exactly8=1;a longer name=2;yes longer name 5;xyz\n";
    assert_eq!(prints.run().stdout, expected.repeat(FORMS * devices()));
}

#[test]
fn each_calls_output_is_whole() {
    const ITEMS: usize = 10_000;
    const SOURCE: &str = r#"kernel void k() {
        int id = get_global_id(0);
        if (id % 3)
            printf("%d %s %v2hld\n", id, id % 2 ? "odd" : "even", (int2)(-id, 2 * id));
    }"#;
    let output = child(|| each_device(|d| d.each_form(SOURCE, "", |program| d.run(program, "k", ITEMS, &[])))).run();
    let line = |id: i32| format!("{id} {} {},{}", ["even", "odd"][id as usize % 2], -id, 2 * id);
    let expected: HashSet<_> = (0..ITEMS as i32).filter(|id| id % 3 != 0).map(line).collect();
    assert_eq!(output.stdout.lines().count(), expected.len() * FORMS * devices());
    assert_eq!(output.stdout.lines().map(str::to_owned).collect::<HashSet<_>>(), expected);
}

#[test]
fn a_call_that_finds_the_buffer_full_prints_nothing_and_says_so() {
    const ITEMS: usize = 200_000;
    const SOURCE: &str = r#"kernel void k(global int *results) {
        atomic_inc(results - printf("%v16lx\n", (ulong16)(get_global_id(0) % 16)));
    }"#;
    let mut prints = child(|| {
        each_device(|d| {
            d.forms(&[Producer::Translator15O0], SOURCE, "", |program| {
                let results = d.zeroed::<u32>(2);
                d.run(program, "k", ITEMS, &[&results]);
                let [printed, refused] = d.read::<u32>(&results)[..] else { unreachable!() };
                assert!(
                    refused > 0 && (printed + refused) as usize == ITEMS,
                    "{printed} printed and {refused} refused"
                );
                eprintln!("printed {printed}");
            });
        });
    });
    let output = prints.run();
    let counts = output.stderr.lines().filter_map(|line| line.strip_prefix("printed "));
    assert_eq!(output.stdout.lines().count(), counts.map(|count| count.parse::<usize>().unwrap()).sum());
    assert!(output.stdout.lines().all(|line| line == [&line[..1]; 16].join(",")));
}
