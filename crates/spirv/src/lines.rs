//! `OpLine`: the place in a source that an instruction comes from.

use ferrule_ir::Value;
use spirv::Op;

use crate::reader::{Inst, Reader};

/// The metadata that holds an instruction's file, line and column.
pub const LINE: &str = "ferrule.line";

/// Follows one block, since no line holds beyond its block.
#[derive(Default)]
pub struct Lines<'c> {
    current: Option<Value<'c>>,
    /// The last instruction that has been looked at.
    seen: Option<Value<'c>>,
}

impl<'c> Lines<'c> {
    /// A faulty line is no line, because it cannot change what the module does.
    pub fn follow(&mut self, reader: &Reader<'_, 'c>, inst: &Inst) {
        if matches!(inst.op, Op::Line | Op::NoLine) {
            self.seen = self.unseen(reader).last().or(self.seen);
            let context = reader.context;
            self.current = match (inst.op, inst.operands) {
                (Op::Line, &[file, line, column]) => (reader.annotations.strings.get(&file))
                    .map(|file| context.node(&[context.string(file), context.i32(line), context.i32(column)])),
                _ => None,
            };
        }
    }

    /// Gives the current line to what has been built since the last call.
    pub fn mark(&mut self, reader: &Reader<'_, 'c>) {
        if self.current.is_some() {
            for instruction in self.unseen(reader) {
                instruction.set_metadata(LINE, self.current);
                self.seen = Some(instruction);
            }
        }
    }

    fn unseen(&self, reader: &Reader<'_, 'c>) -> impl Iterator<Item = Value<'c>> + use<'c> {
        let first = self.seen.map_or_else(|| reader.builder.block().first(), Value::next);
        std::iter::successors(first, |instruction| instruction.next())
    }
}
