//! Single passes, each on the module `snapshots/PASS.ll`, against `snapshots/PASS.out.ll`.
//!
//! With `FERRULE_TEST_BLESS` set, the outputs are written instead.

use inkwell::context::Context;
use inkwell::memory_buffer::MemoryBuffer;

use super::*;
use crate::back;
use crate::machine::Machine;
use crate::passes::*;
use crate::unit::Pass;

fn check(name: &str, target: Target, pass: Pass) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("snapshots").join(name);
    let context = Context::create();
    let program =
        context.create_module_from_ir(MemoryBuffer::create_from_file(&path.with_extension("ll")).unwrap()).unwrap();
    Machine::of(target).unwrap().adopt(&program);
    let mut unit = back::open(&program, "k", target).unwrap();
    pass(&mut unit).unwrap();
    unit.module().verify().unwrap();

    let text = unit.module().to_string();
    let matters = |line: &&str| {
        !line.is_empty() && ![";", "target ", "declare ", "attributes "].iter().any(|s| line.starts_with(s))
    };
    let lines =
        text.lines().filter(matters).map(|line| line.split(" ; ").next().unwrap_or(line).trim_end().to_owned() + "\n");
    let (output, path) = (lines.collect::<String>(), path.with_extension("out.ll"));
    if env::var_os("FERRULE_TEST_BLESS").is_some() {
        fs::write(&path, &output).unwrap();
    }
    assert!(output == fs::read_to_string(&path).unwrap(), "{} would be:\n{output}", path.display());
}

macro_rules! snapshots {
    ($($test:ident: $pass:ident on $target:ident;)*) => {$(
        #[test]
        fn $test() {
            check(stringify!($pass), $target, $pass::run);
        }
    )*};
}

snapshots! {
    only_a_structure_that_is_written_is_copied: copy_structures on GPU;
    only_unwritten_restrict_arguments_are_distinct_across_barriers: describe_memory on GPU;
    a_required_size_bounds_ids_and_replaces_sizes: describe_work_items on GPU;
    constant_memory_becomes_invariant_global_memory: fold_constant_space on GPU;
    a_noinline_function_is_inlined_only_for_its_primitives: inline on CPU;
    arguments_are_loaded_from_the_block: lower_arguments on CPU;
    local_variables_are_packed_by_alignment: lower_local_variables on CPU;
    program_variables_are_offsets_into_their_block: lower_program_variables on CPU;
    a_truncated_id_is_computed_in_32_bits: narrow_ids on GPU;
    floating_point_operations_are_decided_once: settle_floats on GPU;
}
