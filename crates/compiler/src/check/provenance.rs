//! Computes, beside a pointer, which object it comes from and how far into that it points.
//!
//! That follows the pointer through arithmetic, casts, selects and phis, and never looks at an address. So an index
//! that is far enough off to land in another buffer is still caught, and tests of constant indices fold away.

use std::collections::{HashMap, HashSet};
use std::mem::offset_of;

use ferrule_format::abi::{self, Layout};
use ferrule_format::{ArgumentKind, Object};

use crate::ir::{Builder, Opcode, Predicate, TypeKind, Value, space};
use crate::passes::{pointers, primitives};
use crate::unit::Unit;

#[derive(Clone, Copy)]
pub struct Bounds<'c> {
    /// Its number among the kernel's objects.
    pub object: Value<'c>,
    pub offset: Value<'c>,
    pub size: Value<'c>,
}

impl<'c> Bounds<'c> {
    fn parts(self) -> [Value<'c>; 3] {
        [self.object, self.offset, self.size]
    }

    fn from_parts([object, offset, size]: [Value<'c>; 3]) -> Self {
        Self { object, offset, size }
    }

    fn select(builder: &Builder<'c>, condition: Value<'c>, yes: Self, no: Self) -> Self {
        Self::from_parts([0, 1, 2].map(|part| builder.select(condition, yes.parts()[part], no.parts()[part])))
    }
}

/// For one function.
pub struct Tracer<'a, 'c> {
    unit: &'a Unit<'c>,
    function: Value<'c>,
    objects: &'a mut Vec<Object>,
    known: HashMap<Value<'c>, Option<Bounds<'c>>>,
    /// The objects whose addresses the function puts where they cannot be followed.
    escaping: Vec<Value<'c>>,
}

impl<'a, 'c> Tracer<'a, 'c> {
    pub fn new(unit: &'a Unit<'c>, function: Value<'c>, objects: &'a mut Vec<Object>) -> Self {
        // Before all else, so that tests can name them, and they stay in the first block when tests split that.
        let mut variables = function.entry().instructions();
        variables.retain(|value| value.is(Opcode::LLVMAlloca) && value.operand(0).is_constant());
        for &variable in variables.iter().rev().filter(|&&variable| variable != function.entry().start()) {
            variable.move_before(function.entry().start());
        }
        let mut escaping = function.parameters();
        escaping.retain(|parameter| function == unit.kernel && parameter.ty().space().is_some());
        escaping.extend(variables);
        escaping.extend(unit.module().variables().into_iter().filter(|v| v.ty().space() == Some(space::LOCAL)));
        escaping.retain(|&object| pointers::uses(object).escapes);
        Self { unit, function, objects, known: HashMap::new(), escaping }
    }

    /// `None` if nothing is known of what the pointer points into.
    pub fn bounds(&mut self, pointer: Value<'c>) -> Option<Bounds<'c>> {
        if let Some(&bounds) = self.known.get(&pointer) {
            return bounds;
        }
        let bounds = self.trace(pointer);
        self.known.insert(pointer, bounds);
        bounds
    }

    fn bounds_or_unknown(&mut self, pointer: Value<'c>) -> Bounds<'c> {
        self.bounds(pointer).unwrap_or_else(|| self.unknown())
    }

    fn unknown(&self) -> Bounds<'c> {
        let (context, abi::Bounds { offset, size }) = (self.unit.context(), abi::Bounds::UNKNOWN);
        Bounds { object: context.i32(0), offset: context.i64(offset), size: context.i64(size) }
    }

    /// A builder just after `value` has been computed.
    fn after(&self, value: Value<'c>) -> Builder<'c> {
        let next = value.is_instruction().then(|| value.next()).flatten();
        Builder::before(next.unwrap_or_else(|| self.function.entry().start()))
    }

    fn trace(&mut self, pointer: Value<'c>) -> Option<Bounds<'c>> {
        let (module, context) = (self.unit.module(), self.unit.context());
        match pointer.opcode() {
            Some(Opcode::LLVMAddrSpaceCast | Opcode::LLVMBitCast | Opcode::LLVMFreeze) => {
                self.bounds(pointer.operand(0))
            }
            // An offset from null is how LLVM writes an address that was computed as an integer.
            Some(Opcode::LLVMGetElementPtr) if is_null(pointer.operand(0)) && pointer.is_instruction() => {
                Some(self.look_up(pointer))
            }
            Some(Opcode::LLVMGetElementPtr) => {
                let base = self.bounds(pointer.operand(0))?;
                if !pointer.is_instruction() {
                    let more = context.i64(pointer.constant_offset(module)? as u64);
                    return Some(Bounds { offset: self.after(pointer).add(base.offset, more), ..base });
                }
                pointer.drop_poison_flags();
                let builder = self.after(pointer);
                Some(Bounds { offset: advance(&builder, base.offset, pointer), ..base })
            }
            Some(Opcode::LLVMSelect) => {
                let [yes, no] = [1, 2].map(|index| self.bounds_or_unknown(pointer.operand(index)));
                Some(Bounds::select(&self.after(pointer), pointer.operand(0), yes, no))
            }
            Some(Opcode::LLVMPHI) => {
                let builder = Builder::before(pointer);
                let phis = self.unknown().parts().map(|part| builder.phi(part.ty()));
                self.known.insert(pointer, Some(Bounds::from_parts(phis)));
                for (value, block) in pointer.incoming() {
                    let parts = self.bounds_or_unknown(value).parts();
                    phis.into_iter().zip(parts).for_each(|(phi, part)| phi.add_incoming(part, block));
                }
                Some(Bounds::from_parts(phis))
            }
            Some(Opcode::LLVMIntToPtr) if pointer.is_instruction() => Some(self.through_integer(pointer)),
            Some(Opcode::LLVMAlloca) => {
                let size = pointer.operand(0).as_u64()? * module.size_of(pointer.allocated_type());
                Some(self.variable("private", "", size))
            }
            Some(Opcode::LLVMCall) if pointer.is_call_of(primitives::LAUNCH) => None,
            _ if pointer.is_instruction() => Some(self.look_up(pointer)),
            _ if pointer.is_parameter() => self.argument(pointer),
            _ if pointer.is_variable() => {
                // The builtins' own tables need no tests.
                let symbol = pointer.name().strip_prefix("user.")?.to_owned();
                let space = match pointer.ty().space()? {
                    space::LOCAL => "local",
                    space::CONSTANT => "constant",
                    _ => "global",
                };
                let size = pointer.value_type().is_sized().then(|| module.size_of(pointer.value_type()))?;
                Some(self.variable(space, source_name(&symbol), size))
            }
            _ => is_null(pointer).then(|| self.null()),
        }
    }

    fn number(&mut self, object: Object) -> Value<'c> {
        let index = self.objects.iter().position(|other| *other == object).unwrap_or_else(|| {
            self.objects.push(object);
            self.objects.len() - 1
        });
        self.unit.context().i32(index as u32)
    }

    fn whole(&mut self, object: Object, size: u64) -> Bounds<'c> {
        let context = self.unit.context();
        Bounds { object: self.number(object), offset: context.i64(0), size: context.i64(size) }
    }

    fn variable(&mut self, space: &str, name: &str, size: u64) -> Bounds<'c> {
        self.whole(Object::Variable { space: space.into(), name: name.into(), size }, size)
    }

    fn null(&mut self) -> Bounds<'c> {
        self.whole(Object::Null, 0)
    }

    fn argument(&mut self, parameter: Value<'c>) -> Option<Bounds<'c>> {
        let index = self.unit.kernel.parameters().into_iter().position(|own| own == parameter)?;
        let argument = &self.unit.info.arguments[index];
        match argument.kind {
            ArgumentKind::Value { size, .. } => return Some(self.variable("private", &argument.name, size.into())),
            ArgumentKind::Image { .. } | ArgumentKind::Sampler => return None,
            _ => {}
        }
        let earlier = self.objects.iter().filter(|object| matches!(object, Object::Argument(_))).count();
        let (builder, start) = (self.after(parameter), Layout::of(&self.unit.info.arguments).bounds(earlier));
        let [offset, size] = [offset_of!(abi::Bounds, offset), offset_of!(abi::Bounds, size)].map(|field| {
            builder
                .load(builder.context().int(64), builder.offset(primitives::launch(&builder), (start + field) as u64))
        });
        // A buffer's own pointer is nearly always its start, but only the launch knows.
        let is_local = matches!(argument.kind, ArgumentKind::Local { .. });
        let offset = if is_local { offset.ty().zero() } else { offset };
        Some(Bounds { object: self.number(Object::Argument(index)), offset, size })
    }

    /// A pointer that was one other pointer with something added or masked, as in aligning it, keeps that one's object.
    fn through_integer(&mut self, pointer: Value<'c>) -> Bounds<'c> {
        let (mut casts, mut seen, mut pending) = (Vec::new(), HashSet::new(), vec![pointer.operand(0)]);
        let mut is_sure = true;
        while let Some(value) = pending.pop() {
            match value.opcode() {
                _ if !seen.insert(value) => {}
                Some(Opcode::LLVMPtrToInt) => casts.push(value),
                Some(Opcode::LLVMAdd | Opcode::LLVMAnd | Opcode::LLVMOr) => pending.extend(value.operands()),
                // Any other term of 64 bits could be an address too, or the distance to one.
                Some(Opcode::LLVMZExt | Opcode::LLVMSExt | Opcode::LLVMMul | Opcode::LLVMShl) => {}
                _ => is_sure &= value.is_constant_int(),
            }
        }
        let cast = casts.first().filter(|cast| is_sure && casts.len() == 1 && cast.operand(0).ty() == pointer.ty());
        match cast.and_then(|&cast| Some((cast, self.bounds(cast.operand(0))?))) {
            Some((cast, base)) if cast.ty() == base.offset.ty() => {
                let builder = self.after(pointer);
                Bounds { offset: builder.add(base.offset, builder.sub(pointer.operand(0), cast)), ..base }
            }
            _ => self.look_up(pointer),
        }
    }

    /// A pointer that comes out of memory gets the object that it points into now, if there is exactly one.
    fn look_up(&mut self, pointer: Value<'c>) -> Bounds<'c> {
        let context = self.unit.context();
        let (word, generic) = (context.int(64), context.pointer(space::GENERIC));
        let mut candidates = self.escaping.clone();
        candidates.retain(|object| pointer.ty() == generic || object.ty() == pointer.ty());
        let candidates: Vec<_> = candidates.into_iter().filter_map(|o| Some((o, self.bounds(o)?))).collect();

        let builder = self.after(pointer);
        let address = builder.cast_pointer(pointer, word);
        let (mut found, mut matches) = (self.unknown(), context.i32(0));
        for (object, bounds) in candidates {
            let origin = builder.cast_pointer(builder.cast_pointer(object, pointer.ty()), word);
            let offset = builder.add(bounds.offset, builder.sub(address, origin));
            // The end of one object may be the start of the next, and then neither is certain.
            let inside = builder.compare(Predicate::LLVMIntULE, offset, bounds.size);
            found = Bounds::select(&builder, inside, Bounds { offset, ..bounds }, found);
            matches = builder.add(matches, builder.resize(inside, context.int(32), false));
        }
        let is_one = builder.compare(Predicate::LLVMIntEQ, matches, context.i32(1));
        let found = Bounds::select(&builder, is_one, found, self.unknown());
        // A GPU's local memory starts at zero.
        if pointer.ty().space() == Some(space::LOCAL) {
            return found;
        }
        Bounds::select(&builder, builder.compare(Predicate::LLVMIntEQ, address, word.zero()), self.null(), found)
    }
}

fn is_null(pointer: Value) -> bool {
    pointer.is_constant() && pointer.is_zero()
}

/// Adds to `offset` the bytes that a `getelementptr` moves its pointer by.
fn advance<'c>(builder: &Builder<'c>, mut offset: Value<'c>, step: Value<'c>) -> Value<'c> {
    let (module, context, mut ty) = (builder.module(), builder.context(), step.indexed_type());
    for (position, &index) in step.operands()[1..].iter().enumerate() {
        let bytes = if position > 0 && ty.kind() == TypeKind::LLVMStructTypeKind {
            let field = index.as_u64().expect("a field's number") as u32;
            let bytes = context.i64(module.offset_of(ty, field));
            ty = ty.field(field);
            bytes
        } else {
            ty = if position > 0 { ty.element() } else { ty };
            builder.mul(builder.resize(index, offset.ty(), true), context.i64(module.size_of(ty)))
        };
        offset = builder.add(offset, bytes);
    }
    offset
}

/// A variable's own name, without its function's or what the compiler has added.
fn source_name(symbol: &str) -> &str {
    let is_number = |part: &&str| part.bytes().all(|byte| byte.is_ascii_digit());
    symbol.rsplit('.').find(|part| !is_number(part)).unwrap_or_default()
}
