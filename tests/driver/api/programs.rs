//! Building, compiling and linking, and kernel objects.

use std::ffi::CStr;
use std::fs;
use std::ptr::{null, null_mut};

use ferrule_client::{Local, Program};

use super::*;
use crate::support::{Child, Producer, child, code, coded, each_device, library, make, platform, products, raw, spirv};

fn source(d: &Rig, text: &str) -> Program {
    Program::from_source(&d.context, text).unwrap()
}

pub fn compile(program: &Program, headers: &[(&CStr, &Program)]) -> Coded<()> {
    let (mut names, handles): (Vec<_>, Vec<_>) = headers.iter().map(|(name, text)| (name.as_ptr(), text.raw())).unzip();
    let (names, handles) =
        if headers.is_empty() { (null_mut(), null()) } else { (names.as_mut_ptr(), handles.as_ptr()) };
    let count = headers.len() as u32;
    coded(raw!(clCompileProgram(program.raw(), 0, null(), null(), count, handles, names, None, null_mut())))
}

/// A link that fails may still give a program, for its log.
pub fn link(d: &Rig, options: &CStr, parts: &[&Program]) -> (Option<Program>, cl_int) {
    let (handles, mut code) = (Vec::from_iter(parts.iter().map(|part| part.raw())), 1);
    let (context, count, options) = (d.context.raw(), handles.len() as u32, options.as_ptr());
    let linked = raw!(clLinkProgram(context, 0, null(), options, count, handles.as_ptr(), None, null_mut(), &mut code));
    // SAFETY: a program that the call returns is the caller's.
    ((!linked.is_null()).then(|| unsafe { Program::from_raw(linked) }), code)
}

/// What the program's kernel `answer` writes.
pub fn answer(d: &Rig, program: &Program) -> i32 {
    let out = d.zeroed::<i32>(1);
    d.run(program, "answer", 1, &[&out]);
    d.read(&out)[0]
}

pub const ANSWER: &str = "kernel void answer(global int *out) { *out = VALUE; }";

fn status(d: &Rig, program: &Program) -> cl_build_status {
    program.build_info(d.device, CL_PROGRAM_BUILD_STATUS).unwrap()[0]
}

#[test]
fn a_failed_build_has_a_log_and_the_program_can_be_built_again() {
    each_device(|d| {
        let program = source(d, ANSWER);
        assert_eq!((code(program.build("")), status(d, &program)), (CL_BUILD_PROGRAM_FAILURE, CL_BUILD_ERROR));
        let log = program.log(d.device).unwrap();
        assert!(log.contains(":1:46: error") && log.contains("VALUE"), "{log}");
        assert_eq!(code(program.kernel("answer")), CL_INVALID_PROGRAM_EXECUTABLE);
        assert_eq!(code(program.build("-no-such-option")), CL_INVALID_BUILD_OPTIONS);
        for value in [1, 2] {
            program.build(&format!("-DVALUE={value}")).unwrap();
            assert_eq!((answer(d, &program), program.log(d.device).unwrap()), (value, String::new()));
        }
        let _attached = program.kernel("answer").unwrap();
        assert_eq!(code(program.build("-DVALUE=3")), CL_INVALID_OPERATION);
    });
}

#[test]
fn a_build_with_a_callback_reports_success_and_failure_through_it() {
    unsafe extern "C" fn post_program(program: cl_program, inbox: *mut c_void) {
        // SAFETY: it is registered with an inbox of this type.
        unsafe { Inbox::post(inbox, program as usize) }
    }
    each_device(|d| {
        for (options, expected) in [(c"-DVALUE=4", CL_BUILD_SUCCESS), (c"", CL_BUILD_ERROR)] {
            let (program, inbox) = (source(d, ANSWER), Inbox::<usize>::new());
            raw!(clBuildProgram(program.raw(), 0, null(), options.as_ptr(), Some(post_program), inbox.address()));
            assert_eq!((inbox.next(), status(d, &program)), (program.raw() as usize, expected));
        }
    });
}

#[test]
fn source_with_embedded_headers_links_with_a_library_from_spirv() {
    let il = spirv(Producer::Translator15O2, "int triple(int x) { return 3 * x; }", "");
    each_device(|d| {
        let (main, helper) =
            (source(d, &format!("#include \"lib/a.h\"\n{ANSWER}")), Program::from_il(&d.context, &il).unwrap());
        let headers = ["#include <b.h>\n#define VALUE triple(5)", "int triple(int);"].map(|text| source(d, text));
        compile(&main, &[(c"lib/a.h", &headers[0]), (c"b.h", &headers[1])]).unwrap();
        compile(&helper, &[]).unwrap();
        let library = link(d, c"-create-library", &[&helper]).0.unwrap();
        let whole = link(d, c"", &[&main, &library]).0.unwrap();
        let kind = |program: &Program| program.build_info::<u32>(d.device, CL_PROGRAM_BINARY_TYPE).unwrap()[0];
        let kinds =
            [CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT, CL_PROGRAM_BINARY_TYPE_LIBRARY, CL_PROGRAM_BINARY_TYPE_EXECUTABLE];
        assert_eq!(([&main, &library, &whole].map(kind), answer(d, &whole)), (kinds, 15));

        let (unresolved, code) = link(d, c"", &[&main]);
        assert_eq!(code, CL_LINK_PROGRAM_FAILURE);
        assert!(unresolved.unwrap().log(d.device).unwrap().contains("triple"));
        assert_eq!(link(d, c"-no-such-option", &[&main, &library]), (None, CL_INVALID_LINKER_OPTIONS));
        assert_eq!(link(d, c"", &[&main, &whole]), (None, CL_INVALID_OPERATION));
    });
}

#[test]
fn a_clone_starts_with_the_arguments_and_then_has_its_own() {
    each_device(|d| {
        let digits = Digits::new(d);
        digits.append(&d.queue, 1, &[]);
        let clone = make!(Kernel: clCloneKernel(digits.kernel.raw())).unwrap();
        digits.append(&d.queue, 2, &[]);
        d.queue.launch(&clone, 1).unwrap();
        assert_eq!(digits.read(&d.queue), 121);
    });
}

#[test]
fn a_local_argument_may_have_no_bytes() {
    const SOURCE: &str = "kernel void reverse(global int *out, local int *none, local int *some) {
        some[get_local_id(0)] = get_local_id(0);
        barrier(CLK_LOCAL_MEM_FENCE);
        out[get_local_id(0)] = some[2 - get_local_id(0)];
    }";
    each_device(|d| {
        d.forms(&[Producer::Clang22O2], SOURCE, "", |program| {
            let (out, range) = (d.zeroed::<i32>(3), ferrule_client::Range::new([3]).local([3]));
            d.run(program, "reverse", range, &[&out, &Local(0), &Local(12)]);
            assert_eq!(d.read::<i32>(&out), [2, 1, 0]);
        });
    });
}

#[test]
fn the_suggested_local_size_is_the_one_that_a_launch_gets() {
    const SOURCE: &str = "kernel void size(global ulong *out, local int *unused) {
        if (get_global_id(0) + get_global_id(1) == 0) out[0] = get_local_size(0), out[1] = get_local_size(1);
    }";
    each_device(|d| {
        let (kernel, out) = (d.build(SOURCE, "").kernel("size").unwrap(), d.zeroed::<usize>(2));
        kernel.set_args(&[&out, &Local(4)]).unwrap();
        for global in [[1, 1], [1920, 108], [1009, 3]] {
            let mut local = [0; 2];
            let asked = raw!(clGetKernelSuggestedLocalWorkSizeKHR @ clGetKernelSuggestedLocalWorkSizeKHR_t,
                (d.queue.raw(), kernel.raw(), 2, null(), global.as_ptr(), local.as_mut_ptr()));
            d.queue.launch(&kernel, global).unwrap();
            assert_eq!((asked, d.read::<usize>(&out)), (CL_SUCCESS, local.to_vec()));
        }
    });
}

#[test]
fn a_launch_takes_the_suggested_local_size_of_a_prime_range() {
    each_device(|d| {
        let kernel = d.build("kernel void k(global uint *out) { out[get_global_id(0)]++; }", "").kernel("k").unwrap();
        let (global, mut local) = (100_003, 0);
        let out = d.zeroed::<u32>(global);
        kernel.set_arg(0, &out).unwrap();
        let asked = raw!(clGetKernelSuggestedLocalWorkSizeKHR @ clGetKernelSuggestedLocalWorkSizeKHR_t,
            (d.queue.raw(), kernel.raw(), 1, null(), &global, &mut local));
        d.queue.launch(&kernel, ferrule_client::Range::new([global]).local([local])).unwrap();
        assert!(asked == CL_SUCCESS && d.read::<u32>(&out) == vec![1; global]);
    });
}

#[test]
fn the_cache_follows_headers_directories_and_added_options_and_a_warm_run_compiles_nothing() {
    let mut run = child(|| {
        let text =
            format!("#if __has_include(\"value.h\")\n#include \"value.h\"\n#else\n#define VALUE -1\n#endif\n{ANSWER}");
        let device = platform().default_device().unwrap();
        let d = Rig::new(device);
        print!("{}", answer(&d, &d.build(&text, "-I near -I far")));
    });
    let root = tempfile::tempdir().unwrap();
    run.env("FERRULE_LOG", "debug").env("FERRULE_CACHE_DIR", root.path().join("cache")).command().current_dir(&root);
    let write = |path: &str, value: &str| {
        let path = root.path().join(path).join("value.h");
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, format!("#define VALUE {value}")).unwrap();
    };
    let expect = |run: &mut Child, value: &str| {
        let (cold, warm) = (run.run(), run.run());
        assert_eq!([&*cold.stdout, &*warm.stdout], [value; 2]);
        let compiles = |log: &str| ["ran the front end", "compiled kernel"].map(|words| log.contains(words));
        assert_eq!([compiles(&cold.stderr), compiles(&warm.stderr)], [[true; 2], [false; 2]], "{cold:?} {warm:?}");
    };
    expect(&mut run, "-1");
    for (directory, value) in [("far", "1"), ("far", "2"), ("near", "3")] {
        write(directory, value);
        expect(&mut run, value);
    }
    write("elsewhere/near", "4");
    run.command().current_dir(root.path().join("elsewhere"));
    expect(&mut run, "4");
    write("elsewhere/near", "ADDED");
    expect(run.env("FERRULE_BUILD_OPTIONS", "-DADDED=5"), "5");
}

#[test]
fn without_its_compiler_the_library_fails_builds_with_a_log() {
    let mut run = child(|| {
        each_device(|d| {
            let program = source(d, ANSWER);
            assert_eq!(code(program.build("-DVALUE=1")), CL_BUILD_PROGRAM_FAILURE);
            print!("{}", program.log(d.device).unwrap());
        });
    });
    let alone = tempfile::tempdir_in(products()).unwrap();
    let copy = alone.path().join("libferrule.so");
    fs::copy(library(), &copy).unwrap();
    ferrule_client::loader::offer_only(&copy, alone.path()).unwrap().apply(run.command());
    let log = run.run().stdout;
    assert!(log.contains("ferrule-compiler is missing"), "{log}");
}

#[test]
fn a_kernel_runs_in_groups_of_the_size_that_it_reports() {
    each_device(|d| {
        for (shape @ [x, y, z], is_required) in [([8, 4, 2], true), ([512, 1, 1], true), ([1024, 1, 1], false)] {
            let required = is_required.then(|| format!("__attribute__((reqd_work_group_size({x}, {y}, {z})))"));
            let (required, expected, count) = (required.unwrap_or_default(), x * y * z, d.zeroed::<u32>(1));
            let program = d.build(&format!("{required} kernel void k(global uint *n) {{ atomic_inc(n); }}"), "");
            let size = program.kernel("k").unwrap().work_group_info::<usize>(d.device, CL_KERNEL_WORK_GROUP_SIZE);
            assert_eq!(size.unwrap(), expected);
            d.run(&program, "k", ferrule_client::Range::new(shape).local(shape), &[&count]);
            assert_eq!(d.read::<u32>(&count), [expected as u32]);
        }
    });
}
