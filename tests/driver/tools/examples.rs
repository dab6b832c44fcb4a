//! The manual's examples, and other tests that need the source tree or other compilers.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use ferrule_client::{Program, Range};

use super::Desk;
use crate::support::{child, each_device, products, ptxas, stdout_of};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

impl Desk {
    /// With a copy of `examples/tools`.
    fn of_examples() -> Self {
        let desk = Self::with(&[]);
        desk.shell(&format!("cp '{ROOT}'/examples/tools/* ."));
        desk
    }

    #[track_caller]
    fn shell(&self, script: &str) -> String {
        let path = env::join_paths([products()].into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap())));
        stdout_of(Command::new("sh").args(["-exc", script]).env("PATH", path.unwrap()).current_dir(&self.0))
    }
}

const CUDA: &str = "clang-22 -x cuda --cuda-device-only -nocudainc -nocudalib -O2 -emit-llvm -c";

/// A generator like `generate.c`, on inkwell.
const GENERATOR: &str = r#"
mod helpers;
fn main() {
    let context = inkwell::context::Context::create();
    let (module, builder, real) = (context.create_module(""), context.create_builder(), context.f32_type());
    let kernel = module.add_function("generated", context.void_type().fn_type(&[real.into()], false), None);
    kernel.set_call_conventions(71);
    builder.position_at_end(context.append_basic_block(kernel, ""));
    let x = kernel.get_first_param().unwrap();
    assert!(helpers::report(&builder, &module, context.i32_type().const_zero()).is_err());
    let smooth = helpers::smooth(&builder, &module, real.const_float(2.0), x).unwrap();
    helpers::report(&builder, &module, smooth.try_as_basic_value().unwrap_basic()).unwrap();
    builder.build_return(None).unwrap();
    assert!(module.write_bitcode_to_path("generated.bc"));
}"#;

#[test]
fn the_manuals_examples_work_and_kernels_made_with_either_binding_print() {
    let mut prints = child(|| {
        each_device(|d| {
            let program = Program::from_binary(&d.context, d.device, &fs::read("generated.pack").unwrap()).unwrap();
            program.build("").unwrap();
            d.run(&program, "generated", 1, &[&1f32]);
        });
    });
    let (desk, manual) = (Desk::of_examples(), fs::read_to_string(Path::new(ROOT).join("docs/tools.md")).unwrap());
    let blocks = manual.split("```sh\n").skip(1).map(|block| block.split("```").next().unwrap());
    desk.shell(&format!("export FERRULE_CACHE_DIR=$PWD/cache\n{}", blocks.collect::<String>()));
    assert!(
        desk.text("helpers.h").contains("helpers_smooth(LLVMBuilderRef builder, LLVMValueRef edge, LLVMValueRef x);")
    );
    prints.command().current_dir(&desk.0);
    assert_eq!(prints.run().stdout.lines().next(), Some("the value is 0.1562"));

    // The compiler's build has left inkwell beside this test.
    fs::write(desk.path("main.rs"), GENERATOR).unwrap();
    let libraries = products().join("deps");
    desk.shell(&format!(
        "inkwell=$(ls -t '{0}'/libinkwell-*.rlib | head -1)
        rustc --edition 2024 -Dwarnings main.rs -L '{0}' --extern inkwell=\"$inkwell\" -L $(llvm-config-22 --libdir) -l LLVM-22
        ./main && ferrule pack generated.bc --arch sm_70 -o generated.pack",
        libraries.display()
    ));
    assert_eq!(prints.run().stdout.lines().next(), Some("the value is 0.5000"));
}

#[test]
fn bitcode_links_from_an_archive_with_or_without_its_debug_information() {
    let desk = Desk::of_examples();
    desk.shell(&format!("{CUDA} -g saxpy.cu -o saxpy.bc && ar rcS lib.a blur.cl saxpy.bc"));
    for (option, has_lines) in [("-g", true), ("", false)] {
        desk.ferrule(&format!("link lib.a --arch sm_70 --export saxpy,scaled -o k.ptx {option}"));
        assert_eq!(desk.text("k.ptx").contains("\t.loc\t"), has_lines);
        stdout_of(Command::new(ptxas()).args(["-c", "-arch", "sm_70", "k.ptx"]).current_dir(&desk.0));
    }
    assert!(desk.ferrule("inspect k.ptx").contains("saxpy(global, global, 4 bytes)"));
    each_device(|d| {
        if d.is_gpu() {
            let y = d.buffer(&[1f32; 64]);
            d.run(&desk.load(d, "k.ptx"), "saxpy", Range::new([64]).local([32]), &[&y, &d.buffer(&[2f32; 64]), &3f32]);
            assert_eq!(d.read::<f32>(&y), [7.0; 64]);
        }
    });
}

#[test]
fn cudas_bitcode_makes_a_pack_for_gpus_only() {
    let desk = Desk::of_examples();
    desk.shell(&format!("{CUDA} saxpy.cu -o saxpy.bc"));
    desk.ferrule("pack saxpy.bc --arch sm_70 -o k.pack");
    let described = desk.ferrule("inspect k.pack");
    assert!(described.contains("saxpy(global, global, 4 bytes)") && !described.contains("CPU"), "{described}");
    assert!(desk.ferrule("compile saxpy.bc --arch sm_90 --emit ptx").contains(".entry cl_saxpy("));
}

#[test]
fn bitcode_that_is_cut_or_is_for_another_machine_is_refused() {
    let desk = Desk::of_examples();
    desk.shell("echo 'int f;' | clang-22 -x c -emit-llvm -c - -o host.bc && head -c 100 host.bc > cut.bc");
    desk.refuses("link host.bc --arch sm_90 -o k.ptx", "host.bc: the bitcode is for 'x86_64");
    desk.refuses("link cut.bc --arch sm_90 -o k.ptx", "cut.bc: ");
}

#[test]
fn the_librarys_packs_are_up_to_date() {
    // With few registers, other groups can load while one looks back.
    for (folder, options) in [("built_in", "-- -cl-std=CL3.0 -cl-nv-maxrregcount=64"), ("kernels", "")] {
        let words = format!("pack src/{folder}/*.cl --arch sm_70,sm_80 -o src/{folder}/kernels.pack");
        let remedy = format!("echo 'run: ferrule {words} {options}'; false");
        Desk::with(&[]).shell(&format!("cd '{ROOT}'; ferrule {words} --check {options} || {{ {remedy}; }}"));
    }
}
