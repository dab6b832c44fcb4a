//! Makes instructions. Operations on constants are folded.

use std::ffi::c_char;
use std::marker::PhantomData;

use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::*;
use inkwell::llvm_sys::{LLVMInlineAsmDialect, LLVMRealPredicate};

use super::bind::{Cross, array};
use super::{Block, Context, Module, Opcode, Predicate, Type, Value};

const UNNAMED: *const c_char = c"".as_ptr();

pub struct Builder<'c>(LLVMBuilderRef, PhantomData<Context<'c>>);

impl<'c> Builder<'c> {
    methods! { &Self;
        pub fn move_before(instruction: Value<'c>) = LLVMPositionBuilderBefore;
        pub fn move_to_end(block: Block<'c>) = LLVMPositionBuilderAtEnd;
        pub fn block() -> Block<'c> = LLVMGetInsertBlock;
        pub fn insert(instruction: Value<'c>) = LLVMInsertIntoBuilder;
        pub fn binary(opcode: Opcode, left: Value<'c>, right: Value<'c>) -> Value<'c> = LLVMBuildBinOp[UNNAMED];
        pub fn add(left: Value<'c>, right: Value<'c>) -> Value<'c> = LLVMBuildAdd[UNNAMED];
        pub fn add_nuw(left: Value<'c>, right: Value<'c>) -> Value<'c> = LLVMBuildNUWAdd[UNNAMED];
        pub fn sub(left: Value<'c>, right: Value<'c>) -> Value<'c> = LLVMBuildSub[UNNAMED];
        pub fn mul(left: Value<'c>, right: Value<'c>) -> Value<'c> = LLVMBuildMul[UNNAMED];
        pub fn mul_nuw(left: Value<'c>, right: Value<'c>) -> Value<'c> = LLVMBuildNUWMul[UNNAMED];
        pub fn and(left: Value<'c>, right: Value<'c>) -> Value<'c> = LLVMBuildAnd[UNNAMED];
        pub fn or(left: Value<'c>, right: Value<'c>) -> Value<'c> = LLVMBuildOr[UNNAMED];
        pub fn not(value: Value<'c>) -> Value<'c> = LLVMBuildNot[UNNAMED];
        pub fn negate_float(value: Value<'c>) -> Value<'c> = LLVMBuildFNeg[UNNAMED];
        pub fn freeze(value: Value<'c>) -> Value<'c> = LLVMBuildFreeze[UNNAMED];
        pub fn compare(predicate: Predicate, left: Value<'c>, right: Value<'c>) -> Value<'c> = LLVMBuildICmp[UNNAMED];
        pub fn compare_floats(predicate: LLVMRealPredicate, left: Value<'c>, right: Value<'c>) -> Value<'c>
            = LLVMBuildFCmp[UNNAMED];
        pub fn select(condition: Value<'c>, yes: Value<'c>, no: Value<'c>) -> Value<'c> = LLVMBuildSelect[UNNAMED];
        pub fn cast(opcode: Opcode, value: Value<'c>, to: Type<'c>) -> Value<'c> = LLVMBuildCast[UNNAMED];
        pub fn bitcast(value: Value<'c>, to: Type<'c>) -> Value<'c> = LLVMBuildBitCast[UNNAMED];
        /// Truncates or extends an integer.
        pub fn resize(value: Value<'c>, to: Type<'c>, signed: bool) -> Value<'c> = LLVMBuildIntCast2[UNNAMED];
        /// Casts a pointer to another address space, or to an integer.
        pub fn cast_pointer(pointer: Value<'c>, to: Type<'c>) -> Value<'c> = LLVMBuildPointerCast[UNNAMED];
        pub fn alloca(ty: Type<'c>) -> Value<'c> = LLVMBuildAlloca[UNNAMED];
        pub fn load(ty: Type<'c>, address: Value<'c>) -> Value<'c> = LLVMBuildLoad2[UNNAMED];
        pub fn store(value: Value<'c>, address: Value<'c>) -> Value<'c> = LLVMBuildStore;
        pub fn copy(to: Value<'c>, to_align: u32, from: Value<'c>, from_align: u32, size: Value<'c>) -> Value<'c>
            = LLVMBuildMemCpy;
        pub fn extract_lane(vector: Value<'c>, lane: Value<'c>) -> Value<'c> = LLVMBuildExtractElement[UNNAMED];
        pub fn insert_lane(vector: Value<'c>, value: Value<'c>, lane: Value<'c>) -> Value<'c>
            = LLVMBuildInsertElement[UNNAMED];
        pub fn shuffle(left: Value<'c>, right: Value<'c>, mask: Value<'c>) -> Value<'c> = LLVMBuildShuffleVector[UNNAMED];
        pub fn extract_field(aggregate: Value<'c>, index: u32) -> Value<'c> = LLVMBuildExtractValue[UNNAMED];
        pub fn insert_field(aggregate: Value<'c>, value: Value<'c>, index: u32) -> Value<'c>
            = LLVMBuildInsertValue[UNNAMED];
        pub fn phi(ty: Type<'c>) -> Value<'c> = LLVMBuildPhi[UNNAMED];
        pub fn jump(to: Block<'c>) -> Value<'c> = LLVMBuildBr;
        pub fn branch(condition: Value<'c>, yes: Block<'c>, no: Block<'c>) -> Value<'c> = LLVMBuildCondBr;
        pub fn switch(value: Value<'c>, otherwise: Block<'c>) -> Value<'c> = LLVMBuildSwitch[0];
        pub fn ret(value: Value<'c>) -> Value<'c> = LLVMBuildRet;
        pub fn ret_void() -> Value<'c> = LLVMBuildRetVoid;
        pub fn unreachable() -> Value<'c> = LLVMBuildUnreachable;
    }

    fn new(context: Context<'c>) -> Self {
        // SAFETY: the context is live.
        Self(unsafe { LLVMCreateBuilderInContext(context.raw()) }, PhantomData)
    }

    pub fn before(instruction: Value<'c>) -> Self {
        let builder = Self::new(instruction.context());
        builder.move_before(instruction);
        builder
    }

    pub fn at_end(block: Block<'c>) -> Self {
        let builder = Self::new(block.as_value().context());
        builder.move_to_end(block);
        builder
    }

    pub fn raw(&self) -> LLVMBuilderRef {
        self.0
    }

    pub fn module(&self) -> Module<'c> {
        self.block().function().module()
    }

    pub fn context(&self) -> Context<'c> {
        self.block().as_value().context()
    }

    /// The address of element `index` of an array of `ty`.
    pub fn index(&self, ty: Type<'c>, pointer: Value<'c>, index: Value<'c>) -> Value<'c> {
        // SAFETY: live handles, and an array of one.
        Value::from_raw(unsafe { LLVMBuildInBoundsGEP2(self.0, ty.raw(), pointer.raw(), array(&[index]), 1, UNNAMED) })
    }

    /// A `getelementptr` with any indices.
    pub fn element_address(&self, ty: Type<'c>, pointer: Value<'c>, path: &[Value<'c>], in_bounds: bool) -> Value<'c> {
        let build = if in_bounds { LLVMBuildInBoundsGEP2 } else { LLVMBuildGEP2 };
        // SAFETY: live handles; the pointer and count are one slice's.
        Value::from_raw(unsafe { build(self.0, ty.raw(), pointer.raw(), array(path), path.len() as u32, UNNAMED) })
    }

    /// A relaxed atomic addition, which gives the old value.
    pub fn fetch_add(&self, address: Value<'c>, value: Value<'c>) -> Value<'c> {
        use inkwell::llvm_sys::{LLVMAtomicOrdering::*, LLVMAtomicRMWBinOp::*};
        // SAFETY: live handles.
        Value::from_raw(unsafe {
            LLVMBuildAtomicRMW(
                self.0,
                LLVMAtomicRMWBinOpAdd,
                address.raw(),
                value.raw(),
                LLVMAtomicOrderingMonotonic,
                0,
            )
        })
    }

    /// The address so many bytes further into the same object.
    pub fn offset(&self, pointer: Value<'c>, bytes: u64) -> Value<'c> {
        self.index(self.context().int(8), pointer, self.context().i64(bytes))
    }

    pub fn call(&self, function: Value<'c>, arguments: &[Value<'c>]) -> Value<'c> {
        let call = self.call_as(function.value_type(), function, arguments);
        call.set_call_convention(function.convention());
        call
    }

    /// Calls a function by name, declaring it from the arguments' types if need be.
    pub fn call_named(&self, name: &str, result: Type<'c>, arguments: &[Value<'c>]) -> Value<'c> {
        self.call(self.module().declare(name, signature(result, arguments)), arguments)
    }

    pub fn intrinsic(&self, name: &str, overloads: &[Type<'c>], arguments: &[Value<'c>]) -> Value<'c> {
        self.call(self.module().intrinsic(name, overloads), arguments)
    }

    /// Inline assembly. Without `effects` it is a pure function of its arguments.
    pub fn assembly(
        &self,
        code: &str,
        constraints: &str,
        effects: bool,
        result: Type<'c>,
        arguments: &[Value<'c>],
    ) -> Value<'c> {
        let ty = signature(result, arguments);
        // SAFETY: each pointer and length are one string's.
        let assembly = Value::from_raw(unsafe {
            LLVMGetInlineAsm(
                ty.raw(),
                code.as_ptr().cast(),
                code.len(),
                constraints.as_ptr().cast(),
                constraints.len(),
                effects.into(),
                0,
                LLVMInlineAsmDialect::LLVMInlineAsmDialectATT,
                0,
            )
        });
        let call = self.call_as(ty, assembly, arguments);
        if !effects {
            call.mark_pure();
        }
        call
    }

    fn call_as(&self, ty: Type<'c>, callee: Value<'c>, arguments: &[Value<'c>]) -> Value<'c> {
        let count = arguments.len() as u32;
        // SAFETY: live handles; the pointer and count are one slice's.
        Value::from_raw(unsafe { LLVMBuildCall2(self.0, ty.raw(), callee.raw(), array(arguments), count, UNNAMED) })
    }
}

fn signature<'c>(result: Type<'c>, arguments: &[Value<'c>]) -> Type<'c> {
    result.function(&arguments.iter().map(|argument| argument.ty()).collect::<Vec<_>>())
}

impl Drop for Builder<'_> {
    fn drop(&mut self) {
        // SAFETY: the builder is ours.
        unsafe { LLVMDisposeBuilder(self.0) }
    }
}
