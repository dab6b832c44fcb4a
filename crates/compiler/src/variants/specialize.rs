//! Puts the facts of a launch in place of what the kernel would load or be passed.

use std::mem::offset_of;

use ferrule_format::ArgumentKind;
use ferrule_format::abi::Launch;
use ferrule_format::variant::{ALIGN, Fact, Facts};

use super::freedom::Freedom;
use super::{LANE, leeway};
use crate::error::{Result, rejected};
use crate::ir::{Builder, Linkage, Opcode, Place, Value, space};
use crate::passes::primitives::{GRID_GROUP, GRID_ID, LAUNCH, LOCAL_ID, LOCAL_SIZE, coordinate, dimension};
use crate::passes::{describe_memory, pointers};
use crate::unit::Unit;

/// Returns whether the `local` arguments have all become variables.
pub fn arguments(unit: &Unit, facts: &Facts) -> Result<bool> {
    let (kernel, arguments) = (unit.kernel, &unit.info.arguments);
    if facts.arguments.len() != arguments.len() || facts.local_size.contains(&0) {
        return Err(rejected!("the facts are not of a launch of '{}'", unit.info.name));
    }
    let all =
        || (0..).zip(arguments).zip(&facts.arguments).map(|((index, argument), fact)| (index, argument.kind, *fact));
    let owns_locals = all().all(|(_, kind, fact)| !matches!((kind, fact), (ArgumentKind::Local { .. }, Fact::Unknown)));
    let mut apart = Vec::new();
    for (index, kind, fact) in all() {
        let parameter = kernel.parameter(index);
        match (kind, fact) {
            (_, Fact::Value(bits)) => parameter.replace_uses(parameter.ty().constant(bits)),
            (_, Fact::Pointer { aligned, distinct }) => {
                let declared = kernel.attribute(Place::Parameter(index), "align").map_or(1, |align| align.number());
                if aligned && declared < ALIGN {
                    kernel.add_attribute(Place::Parameter(index), "align", ALIGN);
                }
                apart.extend(distinct.then_some(index));
            }
            (ArgumentKind::Local { align }, Fact::LocalSize(size)) if owns_locals => {
                let variable =
                    unit.module().add_variable("argument", unit.context().bytes(size.max(1).into()), space::LOCAL);
                variable.set_initializer(Some(variable.value_type().undefined()));
                variable.set_linkage(Linkage::LLVMInternalLinkage);
                variable.set_alignment(align);
                parameter.replace_uses(variable);
            }
            _ => {}
        }
    }
    describe_memory::mark_distinct(kernel, &apart);
    Ok(owns_locals)
}

/// Replaces or bounds the loads of the block's hidden fields.
pub fn launch(unit: &Unit, facts: &Facts) {
    // Each field's offset, with its least and greatest value.
    let mut fields = vec![(offset_of!(Launch, work_dim), facts.work_dim, facts.work_dim)];
    for axis in 0..3 {
        let (global, local) = (facts.global_size[axis], facts.local_size[axis]);
        let (least, most) = (global.exact().unwrap_or(local), global.bound());
        fields.extend([
            (offset_of!(Launch, group_base) + 8 * axis, 0, 0),
            (offset_of!(Launch, global_size) + 8 * axis, least, most),
            (offset_of!(Launch, num_groups) + 8 * axis, least.div_ceil(local), most.div_ceil(local)),
            (offset_of!(Launch, enqueued_local_size) + 4 * axis, local, local),
        ]);
        if facts.offset_is_zero {
            fields.extend(
                [offset_of!(Launch, global_base), offset_of!(Launch, global_offset)].map(|at| (at + 8 * axis, 0, 0)),
            );
        }
    }
    let module = unit.module();
    for launch in module.calls_of(LAUNCH) {
        for load in
            pointers::uses(launch).accesses.into_iter().filter(|load| load.ty().is_int() && load.ty().bits() >= 32)
        {
            let offset = leeway::field(launch, load);
            match fields.iter().find(|field| Some(field.0) == offset) {
                Some(&(_, least, most)) if least == most => load.replace(load.ty().constant(least.into())),
                Some(&(_, least, most)) => load.set_range(least.into(), u64::from(most) + 1),
                None => {}
            }
        }
    }
}

/// Bounds the ids, and writes those that a layout can change in terms of [`LANE`].
pub fn ids(unit: &Unit, facts: &Facts, freedom: Freedom) {
    let module = unit.module();
    let rewrite = |name: &str, value: &dyn for<'c> Fn(&Builder<'c>, usize) -> Value<'c>| {
        for call in module.calls_of(name) {
            let builder = Builder::before(call);
            call.replace(builder.resize(value(&builder, dimension(call)), call.ty(), false));
        }
    };
    rewrite(LOCAL_SIZE, &|builder, axis| builder.context().i32(facts.local_size[axis]));
    if freedom == Freedom::Full {
        for (name, opcode) in
            [(GRID_ID, None), (LOCAL_ID, Some(Opcode::LLVMURem)), (GRID_GROUP, Some(Opcode::LLVMUDiv))]
        {
            rewrite(name, &|builder, axis| {
                let id = bounded(builder, LANE, axis, facts.extent(axis).bound());
                opcode.map_or(id, |opcode| builder.binary(opcode, id, builder.context().i32(facts.local_size[axis])))
            });
        }
        return;
    }
    rewrite(GRID_ID, &|builder, axis| {
        let [group, id] = [GRID_GROUP, LOCAL_ID].map(|name| coordinate(builder, name, axis as u32));
        builder.add_nuw(builder.mul_nuw(group, builder.context().i32(facts.local_size[axis])), id)
    });
    rewrite(GRID_GROUP, &|builder, axis| {
        bounded(builder, GRID_GROUP, axis, facts.extent(axis).bound() / facts.local_size[axis])
    });
    let name = if matches!(freedom, Freedom::None(_)) { LOCAL_ID } else { LANE };
    rewrite(LOCAL_ID, &|builder, axis| bounded(builder, name, axis, facts.local_size[axis]));
}

/// A coordinate that is less than `end`.
pub fn bounded<'c>(builder: &Builder<'c>, name: &str, axis: usize, end: u32) -> Value<'c> {
    if end <= 1 {
        return builder.context().i32(0);
    }
    let call = coordinate(builder, name, axis as u32);
    call.set_range(0, end.into());
    call
}
