//! The instructions that compute, one family to a file.

mod arithmetic;
mod atomic;
mod bits;
mod comparison;
mod composite;
mod conversion;
mod extended;
mod group;
mod hints;
mod image;
mod memory;
mod narrowing;
mod non_uniform;
mod pointer;
mod synchronization;

use ferrule_ir::Value;

pub use self::arithmetic::CONTRACT;
pub use self::extended::InstructionSet;
pub use self::image::ImageType;
use crate::error::Result;
use crate::reader::{Inst, Reader};

/// What a family made of an instruction.
pub enum Outcome<'c> {
    /// It belongs to another family.
    Foreign,
    /// It has no result.
    Done,
    Result(Value<'c>),
}

pub type Family = for<'a, 'c> fn(&mut Reader<'a, 'c>, &Inst) -> Result<Outcome<'c>>;

/// Those that `OpSpecConstantOp` draws on come first.
pub const ALL: &[Family] = &[
    arithmetic::translate,
    pointer::translate,
    composite::translate,
    conversion::translate,
    comparison::translate,
    bits::translate,
    memory::translate,
    extended::translate,
    synchronization::translate,
    atomic::translate,
    group::translate,
    non_uniform::translate,
    hints::translate,
    image::translate,
];

pub const CONSTANT: &[Family] = ALL.split_at(6).0;

impl<'c> Reader<'_, 'c> {
    /// Translates the instruction with the family that it belongs to.
    pub fn first_of(&mut self, families: &[Family], inst: &Inst) -> Result<Outcome<'c>> {
        for family in families {
            match family(self, inst)? {
                Outcome::Foreign => {}
                outcome => return Ok(outcome),
            }
        }
        Ok(Outcome::Foreign)
    }
}
