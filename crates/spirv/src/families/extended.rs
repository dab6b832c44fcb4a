//! Extended instructions. Each of `OpenCL.std` is the builtin of the same name, but for a prefix that gives the sign.

use ferrule_ir::{Type, Value, space};
use spirv::Op;
use spirv::OpenclStd100Op::{self as Std, *};

use super::Outcome;
use super::conversion::rounding_suffix;
use crate::builtin::Sign::*;
use crate::builtin::{Arg, CType, lanes_suffix};
use crate::error::{Error, Result};
use crate::reader::{Inst, Reader};
use crate::types::{Class, shaped_like};

/// The index of the first operand that belongs to the extended instruction.
const FIRST: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub enum InstructionSet {
    OpenCl,
    /// Debug information, or anything else that cannot change what a module does.
    NonSemantic,
}

impl InstructionSet {
    pub fn named(name: &str) -> Result<Self> {
        match name {
            "OpenCL.std" => Ok(Self::OpenCl),
            "OpenCL.DebugInfo.100" | "DebugInfo" | "SPIRV.debug" => Ok(Self::NonSemantic),
            _ if name.starts_with("NonSemantic.") => Ok(Self::NonSemantic),
            _ => fail!("the extended instruction set {name:?} is not supported"),
        }
    }
}

pub fn translate<'c>(reader: &mut Reader<'_, 'c>, inst: &Inst) -> Result<Outcome<'c>> {
    if inst.op != Op::ExtInst {
        return Ok(Outcome::Foreign);
    }
    let function = enumerant!(OpenclStd100Op, inst.word(3)?)?;
    let value = reader.standard(inst, function).map_err(|error| error.within(format_args!("{function:?}")))?;
    Ok(Outcome::Result(value))
}

impl<'c> Reader<'_, 'c> {
    /// Whether the instruction has no effect on what the module does.
    pub fn is_ignored(&self, inst: &Inst) -> Result<bool> {
        if !matches!(inst.op, Op::ExtInst | Op::ExtInstWithForwardRefsKHR) {
            let aliasing = [Op::AliasDomainDeclINTEL, Op::AliasScopeDeclINTEL, Op::AliasScopeListDeclINTEL];
            return Ok(matches!(inst.op, Op::Nop | Op::Line | Op::NoLine) || aliasing.contains(&inst.op));
        }
        let id = inst.word(2)?;
        let set =
            self.instruction_sets.get(&id).ok_or_else(|| inst.blame(Error::undefined(id, "an instruction set")))?;
        Ok(*set == InstructionSet::NonSemantic)
    }

    fn standard(&self, inst: &Inst, function: Std) -> Result<Value<'c>> {
        match function {
            vloadn | vload_half | vload_halfn | vloada_halfn => self.vector_load(inst, function),
            vstoren | vstore_half | vstore_half_r | vstore_halfn | vstore_halfn_r | vstorea_halfn | vstorea_halfn_r => {
                self.vector_store(inst, function)
            }
            printf => self.print(inst),
            prefetch => {
                let (address, pointer) = self.pointer(inst, FIRST)?;
                let element =
                    Some(pointer.pointee).filter(|&ty| Class::Numbers.contains(ty)).unwrap_or(self.context.int(8));
                let address = self.cast_space(address, self.context.pointer(space::GLOBAL));
                let count = Arg::unsigned(self.count(inst, FIRST + 1, 64)?);
                self.builtin(
                    "prefetch",
                    self.context.void(),
                    &[Arg::const_pointer(address, CType::number(element, Unsigned)), count],
                )
            }
            _ => self.with_fast_math(inst, self.compute(inst, function)?),
        }
    }

    /// A function of numbers, which may leave a second result through a pointer.
    fn compute(&self, inst: &Inst, function: Std) -> Result<Value<'c>> {
        let spelling = format!("{function:?}");
        let (name, integers) = match (function, spelling.split_once('_')) {
            (fclamp, _) => ("clamp", Signed),
            (fmax_common, _) => ("max", Signed),
            (fmin_common, _) => ("min", Signed),
            (ldexp | pown | rootn, _) => (&*spelling, Signed),
            (_, Some(("s", name))) => (name, Signed),
            (_, Some(("u", name))) => (name, Unsigned),
            _ => (&*spelling, Unsigned),
        };
        let writes = matches!(function, fract | modf | sincos | frexp | lgamma_r | remquo);
        let count = inst.rest(FIRST).len().saturating_sub(writes.into());
        let values = (FIRST..FIRST + count).map(|index| self.operand(inst, index, Class::Numbers));
        let values = values.collect::<Result<Vec<_>>>()?;
        let ty = self.result(inst, Class::Numbers)?;
        ensure!(Some(ty) == self.result_of(function, &values), "its result cannot be {ty:?} for these operands");

        let mut arguments: Vec<_> = values.iter().map(|&value| Arg::number(value, integers)).collect();
        if let (s_upsample, &[_, low]) = (function, &values[..]) {
            arguments[1] = Arg::unsigned(low);
        }
        if writes {
            let second =
                if matches!(function, fract | modf | sincos) { ty } else { shaped_like(ty, self.context.int(32)) };
            arguments
                .push(Arg::pointer(self.operand(inst, FIRST + count, Class::Pointer)?, CType::number(second, Signed)));
            return self.builtin(name, ty, &arguments);
        }
        let call = self.pure_builtin(name, ty, &arguments)?;
        if function == sqrt {
            self.allow_error(call, 3.0);
        }
        Ok(call)
    }

    /// What the builtin returns. A mangled name leaves that out, so nothing else would notice a module's mistake.
    fn result_of(&self, function: Std, values: &[Value<'c>]) -> Option<Type<'c>> {
        let (context, first, last) = (self.context, values.first()?.ty(), values.last()?.ty());
        let bits = self.integers_like(first.scalar()).bits();
        Some(match function {
            distance | length | fast_distance | fast_length => first.scalar(),
            ilogb => shaped_like(first, context.int(32)),
            s_upsample | u_upsample => shaped_like(first, context.int(2 * bits)),
            nan if bits == 16 => shaped_like(first, context.half()),
            nan if bits == 32 => shaped_like(first, context.float()),
            nan => shaped_like(first, context.double()),
            shuffle | shuffle2 => shaped_like(last, first.scalar()),
            step | smoothstep => last,
            _ => first,
        })
    }

    fn vector_load(&self, inst: &Inst, function: Std) -> Result<Value<'c>> {
        let ty = self.result(inst, Class::Numbers)?;
        ensure!(function == vloadn || ty.scalar() == self.context.float(), "its result must be of floats");
        let (stem, element) = self.vector_access(function, ty);
        let address = Arg::const_pointer(self.operand(inst, FIRST + 1, Class::Pointer)?, element);
        self.builtin(&stem, ty, &[Arg::unsigned(self.count(inst, FIRST, 64)?), address])
    }

    fn vector_store(&self, inst: &Inst, function: Std) -> Result<Value<'c>> {
        let value = self.operand(inst, FIRST, Class::Numbers)?;
        let (mut name, element) = self.vector_access(function, value.ty());
        if let vstore_half_r | vstore_halfn_r | vstorea_halfn_r = function {
            name += rounding_suffix(inst.word(FIRST + 3)?)?;
        }
        let address = Arg::pointer(self.operand(inst, FIRST + 2, Class::Pointer)?, element);
        let offset = Arg::unsigned(self.count(inst, FIRST + 1, 64)?);
        self.builtin(&name, self.context.void(), &[Arg::unsigned(value), offset, address])
    }

    /// The builtin's name without its rounding, and the type of what is in memory.
    fn vector_access(&self, function: Std, ty: Type<'c>) -> (String, CType<'c>) {
        let spelling = format!("{function:?}");
        let stem = spelling.trim_end_matches("_r").trim_end_matches('n');
        // A lone half is always aligned.
        let stem = if ty.lanes().is_none() { stem.replace("a_half", "_half") } else { stem.to_owned() };
        let element = if matches!(function, vloadn | vstoren) { ty.scalar() } else { self.context.half() };
        (stem + &lanes_suffix(ty), CType::number(element, Unsigned))
    }

    fn print(&self, inst: &Inst) -> Result<Value<'c>> {
        let format = self.context.pointer(space::CONSTANT);
        let mut arguments = vec![self.cast_space(self.operand(inst, FIRST, Class::Pointer)?, format)];
        for index in FIRST + 1..inst.operands.len() {
            arguments.push(self.operand(inst, index, Class::Data)?);
        }
        let function = self.external("printf", self.context.int(32).variadic_function(&[format]))?;
        Ok(self.builder.call(function, &arguments))
    }
}
