//! Keeps a work-item's first fault in registers, and writes it to the launch's records when the function returns.
//!
//! So a site costs no call and no atomic operation, and the CPU can still run work-items in the lanes of vectors.

use std::mem::offset_of;

use ferrule_format::Family;
use ferrule_format::abi::{Fault, Launch, Layout};
use inkwell::llvm_sys::LLVMAtomicOrdering;

use super::provenance::Bounds;
use crate::ir::{Builder, Opcode, Predicate, Value, space};
use crate::passes::primitives;
use crate::unit::Unit;

/// The metadata of the load that gives the address of the records, which no argument can reach.
pub const RECORDS: &str = "ferrule.records";

pub struct Faults<'c> {
    /// Variables with the fields of a [`Fault`]. The code is zero until there is one.
    code: Value<'c>,
    offset: Value<'c>,
    objects: u32,
}

impl<'c> Faults<'c> {
    pub fn new(unit: &Unit<'c>, function: Value<'c>, objects: u32) -> Self {
        let builder = Builder::before(function.entry().start());
        let [code, offset] = [32, 64].map(|bits| {
            let variable = builder.alloca(unit.context().int(bits));
            builder.store(unit.context().int(bits).zero(), variable);
            variable
        });
        let faults = Self { code, offset, objects };
        let exits = function.blocks().into_iter().map(|block| block.terminator());
        exits.filter(|exit| exit.is(Opcode::LLVMRet)).for_each(|exit| faults.report(unit, exit));
        faults
    }

    pub fn note_unless(&self, builder: &Builder<'c>, inside: Value<'c>, site: u32, bounds: Bounds<'c>) {
        let context = builder.context();
        let earlier = builder.load(context.int(32), self.code);
        let keep = builder.or(inside, builder.compare(Predicate::LLVMIntNE, earlier, context.i32(0)));
        let code = builder.add(bounds.object, context.i32(site.wrapping_mul(self.objects).wrapping_add(1)));
        builder.store(builder.select(keep, earlier, code), self.code);
        builder.store(builder.select(keep, builder.load(context.int(64), self.offset), bounds.offset), self.offset);
    }

    fn report(&self, unit: &Unit<'c>, exit: Value<'c>) {
        let (context, before, after) = (unit.context(), exit.block(), exit.split_block());
        let (int, word) = (context.int(32), context.int(64));
        let look = before.function().append_block();
        before.terminator().erase();
        let builder = Builder::at_end(before);
        let go_on_if_zero = |value| {
            let next = before.function().append_block();
            builder.branch(builder.compare(Predicate::LLVMIntEQ, value, int.zero()), next, after);
            builder.move_to_end(next);
        };
        let code = builder.load(int, self.code);
        builder.branch(builder.compare(Predicate::LLVMIntNE, code, int.zero()), look, after);

        builder.move_to_end(look);
        let block = primitives::launch(&builder);
        let faults = builder.offset(block, Layout::of(&unit.info.arguments).faults() as u64);
        let site = builder.binary(Opcode::LLVMUDiv, builder.sub(code, context.i32(1)), context.i32(self.objects));
        let index =
            builder.resize(builder.binary(Opcode::LLVMURem, site, context.i32(Fault::RECORDS as u32)), word, false);
        let records = builder.load(context.pointer(space::GLOBAL), faults);
        records.set_metadata(RECORDS, Some(context.node(&[])));
        let record = builder.index(context.bytes(size_of::<Fault>() as u64), records, index);
        let field = |offset: usize| builder.offset(record, offset as u64);
        if unit.target.family() == Family::Cuda {
            // Millions of work-items may come here, and the host's memory is much quicker to read than to change.
            let taken = builder.load(int, field(offset_of!(Fault, taken)));
            taken.set_ordering(LLVMAtomicOrdering::LLVMAtomicOrderingMonotonic);
            go_on_if_zero(taken);
        }
        go_on_if_zero(builder.fetch_add(field(offset_of!(Fault, taken)), context.i32(1)));

        // The fields are zero. Plain stores would make the CPU plan the whole kernel as one that scatters.
        builder.fetch_add(field(offset_of!(Fault, code)), code);
        builder.fetch_add(field(offset_of!(Fault, offset)), builder.load(word, self.offset));
        for dimension in 0..3 {
            let base = builder.offset(block, (offset_of!(Launch, global_base) + 8 * dimension) as u64);
            let id = builder.call_named(primitives::GRID_ID, word, &[context.i32(dimension as u32)]);
            let id = builder.add(builder.load(word, base), id);
            builder.fetch_add(field(offset_of!(Fault, global_id) + 8 * dimension), id);
        }
        builder.jump(after);
    }
}
