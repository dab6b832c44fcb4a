//! Variants against the generic code, which must agree to the bit.
//!
//! `FERRULE_TEST_SEEDS=100..400` runs other kernels than the usual ones.

mod generator;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::thread;

use ferrule_client::{Arg, Device, Local, Program, Queue, Range, sys};

use self::generator::{MARGIN, Random};
use crate::support::{Child, Form, Producer, Rig, child, child_per_form, each_device};

/// More than any kernel has, so that forcing goes through them all.
const VARIANTS: usize = 11;

/// Without this, a kernel from SPIR-V may have a smaller last group, which one from OpenCL C 1.2 may not.
const UNIFORM: &str = "-cl-uniform-work-group-size";

#[derive(Clone, Copy, Debug)]
struct Launch {
    global: [usize; 3],
    local: Option<[usize; 3]>,
    offset: usize,
    p: i32,
    memory: Memory,
}

/// How the arguments `out` and `same` are related.
#[derive(Clone, Copy, Debug)]
enum Memory {
    Apart,
    OneBuffer,
    SubBuffer,
    /// One pointer to shared memory, which is not aligned for wide accesses.
    Pointer,
}

type Trial = (u64, Form);

fn digest(values: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    values.hash(&mut hasher);
    hasher.finish()
}

fn run(d: &Rig, program: &Program, Launch { global, local, offset, p, memory }: Launch) -> u64 {
    let items: usize = global.iter().product();
    let numbers = |count: usize, seed| {
        Vec::from_iter(
            std::iter::repeat_with({
                let mut random = Random(seed);
                move || random.below(1 << 32) as u32
            })
            .take(count),
        )
    };
    let initial = numbers(2 * items + 2, 1);
    let (out, other, input) =
        (d.buffer(&initial), d.buffer(&numbers(2 * items, 2)), d.buffer(&numbers(3 * items + 2 * MARGIN, 3)));
    // Two sub-buffers, neither at the start of their parent, of which one is the start of the other.
    let parent = d.buffer(&[&[0; 64][..], &initial].concat());
    let part = |size| parent.sub_buffer(sys::CL_MEM_READ_WRITE, 256, size).unwrap();
    let out = if let Memory::SubBuffer = memory { part(size_of_val(&initial[..])) } else { out };
    let (part, total) = (part(8 * items), d.zeroed::<u32>(4));
    let same = match memory {
        Memory::Apart | Memory::Pointer => &other,
        Memory::OneBuffer => &out,
        Memory::SubBuffer => &part,
    };
    let [w, h] = [global[0], global[1]].map(|size| size as i32);
    let kernel = program.kernel("k").unwrap();
    kernel.set_args(&[&out as &dyn Arg, same, &input, &total, &Local(4096), &w, &h, &p, &0.75f32]).unwrap();
    let range = Range::new(global).offset([offset, 2 * offset, 0]);
    let launch = || d.queue.launch(&kernel, local.map_or(range, |local| range.local(local))).unwrap();

    let mut result = initial;
    if let Memory::Pointer = memory {
        let (context, queue, size, none) = (d.context.raw(), d.queue.raw(), 4 * result.len(), std::ptr::null_mut());
        // SAFETY: both ends of each copy have `size` bytes, the copies block, and the kernel keeps to the allocation.
        unsafe {
            let shared = sys::clSVMAlloc(context, sys::CL_MEM_READ_WRITE, size, 0);
            assert_eq!(sys::clEnqueueSVMMemcpy(queue, 1, shared, result.as_ptr().cast(), size, 0, none, none), 0);
            (0..2).for_each(|index| {
                assert_eq!(sys::clSetKernelArgSVMPointer(kernel.raw(), index, shared.byte_add(8)), 0)
            });
            launch();
            assert_eq!(sys::clEnqueueSVMMemcpy(queue, 1, result.as_mut_ptr().cast(), shared, size, 0, none, none), 0);
            sys::clSVMFree(context, shared);
        }
    } else {
        launch();
        result = d.read(&out);
    }
    digest((result, d.read::<u32>(&total)))
}

/// A line for each launch of the seed's kernel.
fn results(d: &Rig, (seed, form): Trial) -> String {
    let random = &mut Random(seed);
    let has_groups = random.below(3) == 0;
    let source = generator::kernel(random, has_groups);
    let options = random.pick(&["", "", "-cl-fast-relaxed-math", "-cl-std=CL2.0", "-cl-denorms-are-zero"]);
    let program = form.build(d, &source, options);

    let local = random.pick(&[[256, 1, 1], [64, 1, 1], [32, 1, 1], [16, 16, 1], [8, 4, 2], [12, 3, 1], [1, 1, 1]]);
    // Some ranges are primes, and where the language allows it some end in smaller groups.
    let ragged = usize::from(options.contains("CL2.0"));
    let range = |random: &mut Random| {
        let counts = [
            if local[0] == 1 { 61 } else { random.pick(&[1, 2, 3, 5]) },
            random.pick(&[1, 1, 4, 7]),
            random.pick(&[1, 1, 4]),
        ];
        [0, 1, 2].map(|axis| counts[axis] * local[axis] + ragged * random.below(2))
    };
    let local = Some(local).filter(|_| has_groups || random.below(4) > 0);
    let first = Launch { global: range(random), local, offset: 0, p: random.below(10) as i32, memory: Memory::Apart };
    let mut launches = vec![first; VARIANTS];
    let memory = random.pick(&[Memory::OneBuffer, Memory::SubBuffer, Memory::Pointer]);
    launches.extend([Launch { memory, ..first }; 2]);
    launches.extend([Launch { p: 9 - first.p, offset: random.pick(&[0, 3]), ..first }; 2]);
    launches.extend((0..4).map(|_| Launch { global: range(random), ..first }));
    launches.into_iter().map(|launch| format!("seed {seed}, {launch:?}: {:x}\n", run(d, &program, launch))).collect()
}

/// Nearly all the time is the compiler's, so each core takes a share of the seeds.
fn print_results(device: Device, seeds: &[Trial]) {
    let share = seeds.len().div_ceil(thread::available_parallelism().unwrap().get());
    thread::scope(|scope| {
        let work = |seeds: &[Trial]| {
            let d = Rig::new(device);
            seeds.iter().map(|&seed| results(&d, seed)).collect::<String>()
        };
        let threads: Vec<_> = seeds.chunks(share).map(|seeds| scope.spawn(move || work(seeds))).collect();
        threads.into_iter().for_each(|thread| print!("{}", thread.join().unwrap()));
    });
}

/// Runs the child both ways, and returns its log with variants.
fn compare(child: &mut Child, mode: &str) -> String {
    // The test runner adds a line of its own to a slow child's output.
    let lines = |text: &str| Vec::from_iter(text.lines().filter(|line| !line.starts_with("test ")).map(str::to_owned));
    let generic = lines(&child.env("FERRULE_VARIANTS", "off").run().stdout);
    let varied = child.env("FERRULE_VARIANTS", mode).env("FERRULE_LOG", "info").run();
    let results = lines(&varied.stdout);
    let wrong: Vec<_> = generic.iter().zip(&results).filter(|(left, right)| left != right).collect();
    assert!(wrong.is_empty() && generic.len() == results.len() && !generic.is_empty(), "{wrong:#?}");
    varied.stderr
}

#[test]
fn every_variant_of_a_random_kernel_computes_the_generic_codes_bits() {
    let seeds = std::env::var("FERRULE_TEST_SEEDS").unwrap_or_else(|_| "0..3".into());
    let [first, end] = seeds.split_once("..").map(<[_; 2]>::from).unwrap().map(|seed| seed.parse().unwrap());
    // Those from SPIR-V are always the same, since a GPU's machine has only the modules that were stored for it.
    let from_spirv = (1000..).zip(Producer::ALL.map(Form::Spirv));
    let trials = Vec::from_iter((first..end).map(|seed| (seed, Form::Source)).chain(from_spirv));
    let log = compare(&mut child(|| each_device(|d| print_results(d.device, &trials))), "force");
    let failures: Vec<_> =
        log.lines().filter(|line| line.contains("not made") && !line.contains("too large")).collect();
    assert!(failures.is_empty(), "{failures:#?}");
    assert!(log.contains("spread") && !log.ends_with(" 0 coarsened so far)\n"), "{log}");
    println!("{}", log.lines().rfind(|line| line.contains("so far")).unwrap());
}

#[test]
fn a_value_that_changes_after_a_thousand_launches_is_seen() {
    let source = "kernel void k(global uint *state, global const uint *in, uint stride) {
        uint i = get_global_id(0);
        state[i] = state[i] * 3 + in[i / stride];
    }";
    let children = child_per_form(Producer::Clang22O2, |form| {
        each_device(|d| {
            let count = if d.is_gpu() { 1 << 26 } else { 1 << 19 };
            let (state, input) = (d.zeroed::<u32>(count), d.buffer(&Vec::from_iter(0..count as u32)));
            let program = form.build(d, source, "");
            for stride in [4u32; 1000].into_iter().chain([5, 6, 7, 4]) {
                d.run(&program, "k", count, &[&state, &input, &stride]);
            }
            println!("{:x}", digest(d.read::<u32>(&state)));
        })
    });
    for mut child in children {
        compare(&mut child, "on");
        assert!(compare(&mut child, "force").contains("specialised"));
    }
}

#[test]
fn kernels_that_lean_on_lanes_keep_one_work_item_to_a_thread() {
    let children = child_per_form(Producer::Translator15O0, |form| {
        each_device(|d| {
            for statement in [
                "p[i] = ((volatile global int *)p)[i] + 1;",
                "p[i] += 1; mem_fence(CLK_GLOBAL_MEM_FENCE);",
                "while (atomic_inc(p + i) < 3);",
                "p[i] = sub_group_reduce_add(1) / get_sub_group_size();",
            ] {
                let source = format!("kernel void k(global int *p) {{ int i = get_global_id(0); {statement} }}");
                let buffer = d.zeroed::<i32>(256);
                d.run(&form.build(d, &source, "-cl-std=CL3.0"), "k", 256, &[&buffer]);
                println!("{:?}", d.read::<i32>(&buffer));
            }
        })
    });
    for mut child in children {
        let log = compare(&mut child, "force");
        assert!(log.contains("one work-item to a thread, because") && !log.contains("work-items to each"), "{log}");
    }
}

#[test]
fn a_hot_kernel_gets_a_variant_that_later_runs_start_with() {
    // In groups of one, and with a division, the generic code is certain to lose.
    const PRIME: usize = 1_000_003;
    let children = child_per_form(Producer::Translator15O2, |form| {
        each_device(|d| {
            let program = form.build(
                d,
                "kernel void k(global uint *p, uint d) { p[get_global_id(0)] += (uint)get_global_id(0) / d < d; }",
                UNIFORM,
            );
            let (kernel, buffer) = (program.kernel("k").unwrap(), d.zeroed::<u32>(PRIME));
            kernel.set_args(&[&buffer, &1024u32]).unwrap();
            let queue = Queue::new(&d.context, d.device, sys::CL_QUEUE_PROFILING_ENABLE).unwrap();
            // However quick the device, the kernel takes several times what makes it hot.
            let (mut launches, mut nanoseconds) = (0, 0);
            while launches < 300 || nanoseconds < 200_000_000 {
                let events = [(); 10].map(|()| queue.launch_event(&kernel, PRIME, &[]).unwrap());
                queue.finish().unwrap();
                let time = |edge| events.iter().map(|event| u128::from(event.time(edge).unwrap())).sum::<u128>();
                nanoseconds += time(sys::CL_PROFILING_COMMAND_END) - time(sys::CL_PROFILING_COMMAND_START);
                launches += 10;
            }
            assert!(d.read::<u32>(&buffer).iter().all(|&count| count == launches));
        })
    });
    for mut child in children {
        let cache = tempfile::tempdir().unwrap();
        child
            .env("FERRULE_CACHE_DIR", cache.path().join("cache"))
            .env("FERRULE_VARIANTS", "on")
            .env("FERRULE_LOG", "info");
        assert!(!child.run().stderr.contains("earlier run"));
        // However slow the machine, each run takes up where the last one stopped.
        assert!((0..20).any(|_| child.run().stderr.contains("as in an earlier run")));
    }
}

#[test]
fn a_prime_range_has_groups_that_divide_it_for_any_kernel_that_can_tell() {
    const PRIME: usize = 100_003;
    each_device(|d| {
        for (value, expected) in [
            ("get_global_size(0)", PRIME),
            ("get_num_groups(0)", PRIME),
            ("get_local_size(0)", 1),
            ("get_local_id(0) + 1", 1),
            ("get_group_id(0) - get_global_id(0) + 1", 1),
        ] {
            let source = format!("kernel void k(global uint *p) {{ p[get_global_id(0)] += {value}; }}");
            d.forms(&[Producer::Clang22O2], &source, UNIFORM, |program| {
                let buffer = d.zeroed::<u32>(PRIME + 1);
                d.run(program, "k", PRIME, &[&buffer]);
                let values = d.read::<u32>(&buffer);
                assert!(
                    values[..PRIME].iter().all(|&value| value as usize == expected) && values[PRIME] == 0,
                    "{value}"
                );
            });
        }
    });
}

#[test]
fn a_filter_that_clamps_its_coordinates_is_right_at_the_edges() {
    let source = "kernel void k(global uint *out, global const uchar *in, int w, int h, int r) {
        int x = get_global_id(0), y = get_global_id(1);
        if (x >= w || y >= h) return;
        uint hash = in[clamp(y + 2, 0, h - 1) * w + min((uint)x + 1, w - 1u)];
        for (int v = max(y - r, 0); v <= min(y + r, h - 1); v++)
            for (int u = -r; u <= r; u++) hash = hash * 3 + in[v * w + clamp(x + u, 0, w - 1)];
        out[y * w + x] = hash;
    }";
    let children = child_per_form(Producer::Translator15O2, |form| {
        each_device(|d| {
            let (program, mut random) = (form.build(d, source, ""), Random(7));
            let input = d.buffer(&Vec::from_iter((0..256 * 64).map(|_| random.below(256) as u8)));
            for [w, h] in [[256, 64], [251, 63]].into_iter().flat_map(|size: [i32; 2]| [size; VARIANTS]) {
                let output = d.zeroed::<u32>(256 * 64);
                d.run(&program, "k", Range::new([256, 64]).local([16, 16]), &[&output, &input, &w, &h, &1]);
                println!("{w} by {h}: {:x}", digest(d.read::<u32>(&output)));
            }
        })
    });
    for mut child in children {
        assert!(compare(&mut child, "force").contains("apart from the edges"));
    }
}

#[test]
fn a_tiled_product_is_the_same_in_every_layout() {
    let source = "kernel void k(global uint *c, global const uint *a, int n) {
        local uint left[16][16], right[16][16];
        int x = get_local_id(0), y = get_local_id(1), column = get_global_id(0), row = get_global_id(1);
        uint sum = 0;
        #pragma nounroll
        for (int start = 0; start < n; start += 16) {
            left[y][x] = a[row * n + start + x], right[y][x] = a[(start + y) * n + column];
            barrier(CLK_LOCAL_MEM_FENCE);
            for (int k = 0; k < 16; k++) sum += left[y][k] * right[k][x];
            barrier(CLK_LOCAL_MEM_FENCE);
        }
        c[row * n + column] = sum;
    }";
    const SIDE: usize = 17 * 16;
    let children = child_per_form(Producer::Translator15O0, |form| {
        each_device(|d| {
            let (program, mut random) = (form.build(d, source, ""), Random(8));
            let input = d.buffer(&Vec::from_iter((0..SIDE * SIDE).map(|_| random.below(1 << 20) as u32)));
            for _ in 0..VARIANTS {
                let output = d.zeroed::<u32>(SIDE * SIDE);
                d.run(&program, "k", Range::new([SIDE; 2]).local([16, 16]), &[&output, &input, &(SIDE as i32)]);
                println!("{:x}", digest(d.read::<u32>(&output)));
            }
        })
    });
    for mut child in children {
        let log = compare(&mut child, "force");
        assert!(log.contains("4x8x1 spread across work-items to each of 4x2x1 threads, 16 groups"), "{log}");
    }
}

#[test]
fn arithmetic_that_c_leaves_open_keeps_its_value_when_the_operands_become_known() {
    let source = "kernel void k(global int *out, global const int *in, int least, int minus_one, int one, int zero) {
        int i = get_global_id(0), hash = i * 374761393 + 668265263;
        hash = (hash ^ hash >> 13) * 1274126177;
        out[i] = (hash ^ hash >> 16) + in[hash >> 28 & 3];
        out[256 + i] = in[least / minus_one & 3] + in[least % minus_one & 3] + in[7 / (one - 1) & 3] + in[i / zero & 3];
        out[512 + i] = in[min((uint)(one * 0.5f - 2), 3u)] + in[clamp((int)log2(one - 1.0f), 1, 3)];
        int phase = 0, negatives = 0;
        for (int k = 0; k < 4 * one; k++) phase += one << 30, negatives += phase < 0;
        float unset;
        if (one > 1) unset = in[i % 4];
        float power = pow(unset, 2.5f);
        out[512 + i] += negatives + (one > 1 ? (int)power : 0);
    }";
    let input = [1, 10, 100, 1000];
    let hashes = Vec::from_iter((0..256).map(|i: i32| {
        let hash = i.wrapping_mul(374761393).wrapping_add(668265263);
        let hash = (hash ^ hash >> 13).wrapping_mul(1274126177);
        (hash ^ hash >> 16).wrapping_add(input[(hash >> 28 & 3) as usize])
    }));
    let children = child_per_form(Producer::Clang22O0, |form| {
        each_device(|d| {
            let (program, input) = (form.build(d, source, ""), d.buffer(&input));
            for _ in 0..VARIANTS {
                let output = d.zeroed::<i32>(768);
                d.run(&program, "k", 256, &[&output, &input, &i32::MIN, &-1, &1, &0]);
                let output = d.read::<i32>(&output);
                assert_eq!((&output[..256], &output[512..]), (&hashes[..], &[13; 256][..]));
                println!("{:x}", digest(output));
            }
        })
    });
    for mut child in children {
        assert!(compare(&mut child, "force").contains("(1 kernels specialised"));
    }
}

#[test]
fn a_choice_that_looks_like_a_minimum_or_maximum_keeps_the_sign_of_a_zero() {
    let source = "kernel void k(global double *out, global const float *in, int zero) {
        int i = get_global_id(0);
        float x = in[i + zero], limit = zero;
        out += 6 * i;
        out[0] = x < 0 ? 0.0 : (double)x, out[1] = x < limit ? (double)limit : (double)x;
        out[2] = x > 0 ? x : 0, out[3] = x < limit ? x : limit, out[4] = x > limit ? 0.0 : (double)x;
        ((global float *)out)[10] = 0, ((global float *)out)[11] = x < limit ? limit : x;
    }";
    let children = child_per_form(Producer::Clang22O0, |form| {
        each_device(|d| {
            let (program, input) = (form.build(d, source, ""), d.buffer(&[-0.0_f32; 64]));
            for _ in 0..VARIANTS {
                let output = d.zeroed::<f64>(6 * 64);
                d.run(&program, "k", 64, &[&output, &input, &0]);
                assert_eq!(d.read::<u64>(&output), [1, 1, 0, 0, 1, 1].map(|sign| sign << 63).repeat(64));
            }
            println!("right");
        })
    });
    for mut child in children {
        assert!(compare(&mut child, "force").contains("(1 kernels specialised"));
    }
}
