//! Turns each call of `printf` into code that writes one record to the launch's buffer, for the host to format.

use std::mem::offset_of;

use ferrule_format::abi::Launch;
use ferrule_format::printf::{self, CAPACITY, Call, END, Formats, HEADER_SIZE, Operand, WORD};

use super::primitives;
use crate::error::Result;
use crate::ir::{Block, Builder, Opcode, Predicate, Value, space};
use crate::unit::Unit;

pub fn run(unit: &mut Unit) -> Result<()> {
    let module = unit.module();
    let calls: Vec<_> = module.calls_of("printf").into_iter().filter(|call| call.called().is_declaration()).collect();
    if !calls.is_empty() {
        unit.code.printf = Some(Formats { calls: (0..).zip(calls).map(|(index, call)| lower(call, index)).collect() });
    }
    Ok(())
}

/// What goes into a record.
enum Field<'c> {
    Value(Value<'c>),
    Bytes { start: Value<'c>, length: Value<'c> },
}

fn lower(call: Value, index: u64) -> Call {
    let (context, arguments) = (call.context(), call.arguments());
    let (before, after) = (call.block(), call.split_block());
    before.terminator().erase();
    let builder = Builder::at_end(before);

    let limits = literal(arguments[0]).map(|format| printf::string_limits(&format));
    let mut fields = vec![Field::Value(context.i64(index))];
    let mut operands = Vec::new();
    for (position, &argument) in arguments.iter().enumerate() {
        let limit = match (position.checked_sub(1), &limits) {
            (None, _) => Some(CAPACITY),
            (Some(position), Some(limits)) => limits.get(position).copied().flatten(),
            // With no format to ask, the strings are what is where literals are.
            (Some(_), None) => (argument.ty().space() == Some(space::CONSTANT)).then_some(CAPACITY),
        };
        operands.push(match limit.filter(|_| argument.ty().space().is_some()) {
            Some(limit) => string(&builder, argument, limit, &mut fields),
            None => numbers(&builder, argument, &mut fields),
        });
    }
    let written = write_record(&builder, &fields, after);
    builder.move_before(call);
    call.replace(builder.resize(builder.not(written), call.ty(), true));
    Call { operands }
}

fn uncast(mut pointer: Value) -> Value {
    while pointer.is(Opcode::LLVMAddrSpaceCast) {
        pointer = pointer.operand(0);
    }
    pointer
}

/// The string at `pointer`, if it is known now.
fn literal(pointer: Value) -> Option<Vec<u8>> {
    let variable = uncast(pointer);
    if variable.is_constant() && variable.is_zero() {
        return Some(b"(null)".to_vec());
    }
    let contents = (variable.is_variable() && variable.is_read_only()).then(|| variable.initializer())??;
    let bytes = if contents.is_zero() { Vec::new() } else { contents.as_bytes()? };
    Some(bytes.into_iter().take_while(|&byte| byte != 0).collect())
}

fn string<'c>(builder: &Builder<'c>, pointer: Value<'c>, limit: usize, fields: &mut Vec<Field<'c>>) -> Operand {
    if let Some(text) = literal(pointer) {
        return Operand::Literal(text.into());
    }
    let start = uncast(pointer);
    let length = measure(builder, start, limit);
    fields.extend([Field::Value(length), Field::Bytes { start, length }]);
    Operand::Text
}

/// The length of a string, or `limit` if that is less.
fn measure<'c>(builder: &Builder<'c>, start: Value<'c>, limit: usize) -> Value<'c> {
    let (context, before) = (builder.context(), builder.block());
    let [test, read, done] = [(); 3].map(|()| before.function().append_block());
    builder.jump(test);

    builder.move_to_end(test);
    let length = builder.phi(context.int(64));
    builder.branch(builder.compare(Predicate::LLVMIntULT, length, context.i64(limit as u64)), read, done);

    builder.move_to_end(read);
    let byte = builder.load(context.int(8), builder.index(context.int(8), start, length));
    length.add_incoming(context.i64(0), before);
    length.add_incoming(builder.add(length, context.i64(1)), read);
    builder.branch(builder.compare(Predicate::LLVMIntNE, byte, byte.ty().zero()), test, done);

    builder.move_to_end(done);
    length
}

/// What no conversion can print, such as a structure, gets no lanes.
fn numbers<'c>(builder: &Builder<'c>, argument: Value<'c>, fields: &mut Vec<Field<'c>>) -> Operand {
    let (module, ty, word) = (builder.module(), argument.ty(), builder.context().int(64));
    let is_whole_bytes =
        ty.scalar().is_float() || ty.scalar().is_int() && [8, 16, 32, 64].contains(&ty.scalar().bits());
    let value = match ty.lanes() {
        None if ty.space().is_some() => builder.cast_pointer(argument, word),
        None if ty.is_int() && !is_whole_bytes => builder.resize(argument, word, false),
        None | Some(..=16) if is_whole_bytes => argument,
        _ => return Operand::Numbers { float: false, size: 1, lanes: 0 },
    };
    fields.push(Field::Value(value));
    let size = module.size_of(value.ty().scalar()) as u8;
    Operand::Numbers { float: ty.scalar().is_float(), size, lanes: ty.lanes().unwrap_or(1) as u8 }
}

/// Takes room for the record, fills it, and goes on to `after`. The result, a phi there, says whether there was room.
fn write_record<'c>(builder: &Builder<'c>, fields: &[Field<'c>], after: Block<'c>) -> Value<'c> {
    let (context, module) = (builder.context(), builder.module());
    let constant = |number: usize| context.i64(number as u64);
    let room = |field: &Field<'c>| {
        let bytes = match *field {
            Field::Value(value) => context.i64(module.stored_size_of(value.ty())),
            Field::Bytes { length, .. } => length,
        };
        builder.and(builder.add(bytes, constant(WORD - 1)), constant(!(WORD - 1)))
    };
    let store = |value, address| builder.store(value, address).set_alignment(WORD as u32);
    let [fill, full, mark] = [(); 3].map(|()| after.function().append_block());

    let size = fields.iter().fold(constant(0), |size, field| builder.add(size, room(field)));
    let field = builder.offset(primitives::launch(builder), offset_of!(Launch, printf) as u64);
    let buffer = builder.load(context.pointer(space::GLOBAL), field);
    buffer.mark_invariant();
    let offset = builder.fetch_add(buffer, size);
    let record = || builder.index(context.int(8), builder.offset(buffer, HEADER_SIZE as u64), offset);
    builder.branch(builder.compare(Predicate::LLVMIntULE, builder.add(offset, size), constant(CAPACITY)), fill, full);

    builder.move_to_end(fill);
    let mut address = record();
    for field in fields {
        match *field {
            Field::Value(value) => store(value, address),
            Field::Bytes { start, length } => _ = builder.copy(address, WORD as u32, start, 1, length),
        }
        address = builder.index(context.int(8), address, room(field));
    }
    builder.jump(after);

    builder.move_to_end(full);
    builder.branch(builder.compare(Predicate::LLVMIntULT, offset, constant(CAPACITY)), mark, after);
    builder.move_to_end(mark);
    store(context.i64(END), record());
    builder.jump(after);

    builder.move_before(after.start());
    let written = builder.phi(context.int(1));
    [fill, full, mark].into_iter().for_each(|block| written.add_incoming(context.bool(block == fill), block));
    written
}
