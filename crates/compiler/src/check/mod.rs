//! `-cl-ferrule-check`: every access is tested against the bounds of the object that its address comes from.
//!
//! It runs when builtins have been inlined, so it sees their accesses too, and before LLVM has optimised, so it sees
//! each access that the program wrote. LLVM then folds the tests that cannot fail.

mod faults;
pub mod prove;
mod provenance;
mod ranges;

use std::collections::HashMap;

use ferrule_format::{Checks, Object, Operation, Site};

use self::faults::Faults;
pub use self::faults::RECORDS;
use self::provenance::Tracer;
use crate::error::Result;
use crate::ir::{Builder, Module, Opcode, Place, Predicate, Type, TypeKind, Value};
use crate::lines;
use crate::passes::{lower_images, pointers};
use crate::unit::Unit;

/// The property of the functions that were compiled with the option.
const PROPERTY: &str = "ferrule.check";
/// `void (void *)`: keeps LLVM from splitting a variable, which would silently drop a constant index outside it.
const KEEP_WHOLE: &str = "__ferrule_keep_whole";
/// The metadata of a constant that passes for writable meanwhile, since LLVM would fold a read outside it to nothing.
const CONSTANT: &str = "ferrule.constant";

pub fn request(module: Module) {
    module.definitions().into_iter().for_each(|function| function.set_property(Place::Function, PROPERTY, ""));
}

/// It must come before any of LLVM's passes. A kernel is checked as a whole if any of its functions asks for that.
pub fn prepare(unit: &mut Unit) -> Result<()> {
    let functions = unit.module().definitions();
    if functions.iter().all(|function| function.property(PROPERTY).is_none()) {
        return Ok(());
    }
    unit.code.checks = Some(Checks { sites: Vec::new(), objects: vec![Object::Null] });
    for function in functions {
        // Bounds don't pass through calls.
        function.remove_attribute(Place::Function, "noinline");
        let variables = function.instructions().into_iter().filter(|variable| variable.is(Opcode::LLVMAlloca));
        for variable in variables.filter(|&variable| can_be_overrun(variable)) {
            Builder::before(variable.block().terminator()).call_named(KEEP_WHOLE, unit.context().void(), &[variable]);
        }
    }
    for constant in unit.module().variables().into_iter().filter(|variable| variable.is_read_only()) {
        constant.set_read_only(false);
        constant.set_metadata(CONSTANT, Some(unit.context().node(&[])));
    }
    Ok(())
}

/// A variable that holds pointers and no array is better split, so that their bounds can be followed.
fn can_be_overrun(variable: Value) -> bool {
    let (ty, module) = (variable.allocated_type(), variable.function().module());
    let is_plain = |user: Value| match accesses(user)[..] {
        [(_, address, bytes)] => address == variable && bytes.as_u64().is_some_and(|bytes| bytes <= module.size_of(ty)),
        _ => user.callee().is_some_and(|callee| callee.name().starts_with("llvm.lifetime")),
    };
    holds(ty, TypeKind::LLVMArrayTypeKind)
        || !holds(ty, TypeKind::LLVMPointerTypeKind) && !variable.users().into_iter().all(is_plain)
}

fn holds(ty: Type, kind: TypeKind) -> bool {
    match ty.kind() {
        TypeKind::LLVMStructTypeKind => (0..ty.field_count()).any(|index| holds(ty.field(index), kind)),
        own => own == kind,
    }
}

pub fn run(unit: &mut Unit) -> Result<()> {
    let Some(mut checks) = unit.code.checks.take() else { return Ok(()) };
    let module = unit.module();
    module.calls_of(KEEP_WHOLE).into_iter().for_each(Value::erase);
    let constants = module.variables().into_iter().filter(|variable| variable.metadata(CONSTANT).is_some());
    constants.for_each(|constant| constant.set_read_only(true));
    let (mut sites, mut tests) = (HashMap::new(), Vec::new());
    for function in module.definitions().into_iter().filter(|&function| !lower_images::is_deferred(function)) {
        function.remove_unreachable_blocks();
        let mut tracer = Tracer::new(unit, function, &mut checks.objects);
        let mut own = Vec::new();
        for instruction in function.instructions() {
            for (operation, address, bytes) in accesses(instruction) {
                let Some(bounds) = tracer.bounds(address) else { continue };
                let inside = fits(&Builder::before(instruction), bounds.offset, bytes, bounds.size);
                if inside.as_u64() != Some(1) {
                    let site = Site { operation, bytes: bytes.as_u64(), line: lines::of(instruction) };
                    let site = *sites.entry(site).or_insert_with_key(|site| {
                        checks.sites.push(site.clone());
                        checks.sites.len() as u32 - 1
                    });
                    own.push((instruction, inside, site, bounds));
                }
            }
        }
        // An index that overflows must wrap, and the same way for its test as for its access.
        let steps = pointers::sources(own.iter().map(|(.., bounds)| bounds.offset));
        steps.into_iter().filter(|step| step.is_instruction()).for_each(Value::drop_poison_flags);
        tests.push((function, own));
    }
    // Only now is the number of objects known, which the codes of faults need.
    for (function, tests) in tests.into_iter().filter(|(_, tests)| !tests.is_empty()) {
        let faults = Faults::new(unit, function, checks.objects.len() as u32);
        for tests in tests.chunk_by(|a, b| a.0 == b.0) {
            let (access, context) = (tests[0].0, unit.context());
            let builder = Builder::before(access);
            let allowed = tests.iter().fold(context.bool(true), |all, &(_, inside, ..)| builder.and(inside, all));
            skip_unless(&builder, allowed, access);
            tests.iter().for_each(|&(_, inside, site, bounds)| faults.note_unless(&builder, inside, site, bounds));
        }
    }
    unit.code.checks = Some(checks);
    unit.run_llvm("function(sroa,early-cse)")
}

/// What an instruction does to memory: how, where, and to how many bytes.
fn accesses(instruction: Value) -> Vec<(Operation, Value, Value)> {
    let (module, operand) = (instruction.function().module(), |index| instruction.operand(index));
    let size = |ty| instruction.context().i64(module.stored_size_of(ty));
    let callee = instruction.callee().map(Value::name).unwrap_or_default();
    let plain = |operation| if instruction.is_atomic() { Operation::Atomic } else { operation };
    match instruction.opcode() {
        Some(Opcode::LLVMLoad) => vec![(plain(Operation::Read), operand(0), size(instruction.ty()))],
        Some(Opcode::LLVMStore) => vec![(plain(Operation::Write), operand(1), size(operand(0).ty()))],
        Some(Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg) => {
            vec![(Operation::Atomic, operand(0), size(operand(1).ty()))]
        }
        _ if callee.starts_with("llvm.memset") => vec![(Operation::Write, operand(0), operand(2))],
        _ if callee.starts_with("llvm.memcpy") || callee.starts_with("llvm.memmove") => {
            vec![(Operation::Read, operand(1), operand(2)), (Operation::Write, operand(0), operand(2))]
        }
        _ => Vec::new(),
    }
}

/// Whether so many bytes at `offset` lie within `size`: one comparison, against a limit that loops don't change.
fn fits<'c>(builder: &Builder<'c>, offset: Value<'c>, bytes: Value<'c>, size: Value<'c>) -> Value<'c> {
    let (context, word) = (builder.context(), offset.ty());
    let (bytes, beyond) = (builder.resize(bytes, word, false), builder.add(size, context.i64(1)));
    let limit = match (beyond.as_u64(), bytes.as_u64()) {
        (Some(beyond), Some(bytes)) => context.i64(beyond.saturating_sub(bytes)),
        _ => builder.intrinsic("llvm.usub.sat", &[word], &[beyond, bytes]),
    };
    let inside = builder.compare(Predicate::LLVMIntULT, offset, limit);
    if bytes.as_u64().is_some_and(|bytes| bytes != 0) {
        return inside;
    }
    builder.or(inside, builder.compare(Predicate::LLVMIntEQ, bytes, word.zero()))
}

/// Runs `access` only if it is `allowed`, and leaves the builder where the kernel goes if it is not.
fn skip_unless<'c>(builder: &Builder<'c>, allowed: Value<'c>, access: Value<'c>) {
    let (before, done) = (access.block(), access.split_block());
    let after = access.next().expect("an access ends no block").split_block();
    let skipped = access.function().append_block();
    before.terminator().erase();
    builder.move_to_end(before);
    let context = access.context();
    let weights = context.node(&[context.string("branch_weights"), context.i32(1 << 20), context.i32(1)]);
    builder.branch(allowed, done, skipped).set_metadata("prof", Some(weights));
    builder.move_to_end(skipped);
    let jump = builder.jump(after);
    builder.move_before(jump);
    if !access.ty().is_void() {
        let mut instead = access.ty().zero();
        if access.is(Opcode::LLVMAtomicCmpXchg) {
            // It seems to succeed, or a loop around it would never end.
            instead = builder.insert_field(builder.insert_field(instead, access.operand(1), 0), context.bool(true), 1);
        }
        let result = Builder::before(after.start()).phi(access.ty());
        access.replace_uses(result);
        result.add_incoming(access, done);
        result.add_incoming(instead, skipped);
    }
}
