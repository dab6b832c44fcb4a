//! Gives each lane its own part of every private array.
//!
//! Where all accesses are of elements of one size, the lanes' elements are interleaved, so that an index that is the
//! same for all of them makes one vector access.

use super::advice::moved_type;
use super::lanes::{displace, put_together, take_apart};
use crate::cpu::entry::{allocas, size_of_array};
use crate::cpu::work_items::{LANE, ask};
use crate::ir::{Builder, Opcode, Place, Predicate, Value};
use crate::passes::pointers;

/// A copy or fill of more elements than this becomes a loop.
const UNROLLED: u64 = 16;

pub fn spread(kernel: Value, lanes: u32) {
    for array in allocas(kernel) {
        let Some(element) = element_size(array) else { continue };
        let mut transfers = pointers::uses(array).accesses;
        transfers.retain(|access| access.address().is_none());
        for (index, &transfer) in transfers.iter().enumerate() {
            if !transfers[..index].contains(&transfer) {
                expand(transfer, element);
            }
        }
    }
    for array in allocas(kernel) {
        let builder = Builder::before(kernel.entry().start());
        let (context, size) = (array.context(), size_of_array(array).next_multiple_of(array.alignment().into()));
        let all = builder.alloca(context.bytes(size * u64::from(lanes)));
        all.set_alignment(array.alignment().max(64));
        let lane = builder.resize(ask(&builder, LANE, context.int(32)), context.int(64), false);
        let own = |size| displace(&builder, all, builder.mul(lane, context.i64(size)));
        let accesses = pointers::uses(array).accesses;
        match element_size(array).filter(|_| accesses.iter().all(|access| access.address().is_some())) {
            Some(element) => {
                let first = own(element);
                accesses
                    .into_iter()
                    .for_each(|access| interleave(access, all, first, element * u64::from(lanes), lanes));
                array.replace(all);
            }
            None => array.replace(own(size)),
        }
    }
}

/// The size of the elements of an array, if its loads and stores agree on one and are known to be of this array alone.
fn element_size(array: Value) -> Option<u64> {
    let (uses, module) = (pointers::uses(array), array.function().module());
    let size = |access: Value| {
        let element = moved_type(access).scalar();
        let size = module.size_of(element);
        let plain = (access.is(Opcode::LLVMLoad) || access.is(Opcode::LLVMStore)) && !element.is_aggregate();
        let whole = !element.is_int() || u64::from(element.bits()) == 8 * size;
        (plain && whole && u64::from(access.alignment().min(array.alignment())) >= size).then_some(size)
    };
    let alone = uses.derived.iter().all(|&pointer| pointers::origins(pointer) == [array]);
    let mut sizes = uses.accesses.iter().filter(|access| access.address().is_some()).map(|&access| size(access));
    let first = sizes.next()??;
    (!uses.escapes && alone && sizes.all(|size| size == Some(first))).then_some(first)
}

/// Turns a `memcpy` or `memset` of whole elements into loads and stores of them.
fn expand(transfer: Value, element: u64) {
    let name = transfer.called().name();
    let Some(length) = transfer.operand(2).as_u64().filter(|length| length % element == 0) else { return };
    if name.starts_with("llvm.memmove") {
        return;
    }
    let (builder, context) = (Builder::before(transfer), transfer.context());
    let ty = context.int(8 * element as u32);
    let align =
        |index| transfer.attribute(Place::Parameter(index), "align").map_or(1, |align| align.number()).min(element);
    let step = |index| {
        let value = if name.starts_with("llvm.memset") {
            let ones = builder.binary(Opcode::LLVMUDiv, ty.ones(), ty.constant(255));
            builder.mul(builder.resize(transfer.operand(1), ty, false), ones)
        } else {
            let load = builder.load(ty, builder.index(ty, transfer.operand(1), index));
            load.set_alignment(align(1) as u32);
            load
        };
        builder.store(value, builder.index(ty, transfer.operand(0), index)).set_alignment(align(0) as u32);
    };
    let count = length / element;
    if count <= UNROLLED {
        (0..count).for_each(|index| step(context.i64(index)));
    } else {
        let (before, body) = (transfer.block(), transfer.split_block());
        let after = transfer.split_block();
        body.terminator().erase();
        builder.move_to_end(body);
        let index = builder.phi(context.int(64));
        step(index);
        let next = builder.add(index, context.i64(1));
        index.add_incoming(context.i64(0), before);
        index.add_incoming(next, body);
        builder.branch(builder.compare(Predicate::LLVMIntULT, next, context.i64(count)), body, after);
    }
    transfer.erase();
}

/// Moves an access from an offset in `all` to `lanes` times that offset from the lane's `first` element. The components
/// of a vector are `pitch` bytes apart.
fn interleave<'c>(access: Value<'c>, all: Value<'c>, first: Value<'c>, pitch: u64, lanes: u32) {
    let (builder, context) = (Builder::before(access), access.context());
    let [address, start] = [access.address().expect("it is a load or store"), all]
        .map(|pointer| builder.cast_pointer(pointer, context.int(64)));
    let address = displace(&builder, first, builder.mul(builder.sub(address, start), context.i64(lanes.into())));
    let component = |index: u32| displace(&builder, address, context.i64(pitch * u64::from(index)));
    if access.is(Opcode::LLVMStore) {
        for (index, scalar) in (0..).zip(take_apart(&builder, access.operand(0))) {
            builder.store(scalar, component(index));
        }
        access.erase();
    } else {
        let mut scalars = (0..).map(|index| builder.load(access.ty().scalar(), component(index)));
        access.replace(put_together(&builder, access.ty(), &mut scalars));
    }
}
