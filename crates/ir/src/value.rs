//! Values: constants, globals, parameters and instructions.

use std::fmt;
use std::iter::successors;

use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::*;
use inkwell::llvm_sys::{LLVMAtomicOrdering, LLVMAtomicRMWBinOp, LLVMUse, LLVMValue};

use super::bind::{Cross, array, bytes, message, text};
use super::{Block, Context, Linkage, Module, Opcode, Predicate, Type};

handle!(Value(LLVMValue));
handle!(Use(LLVMUse));

unsafe extern "C" {
    fn FerruleSplitBlock(before: LLVMValueRef) -> LLVMBasicBlockRef;
    fn FerruleMoveBefore(instruction: LLVMValueRef, before: LLVMValueRef);
    fn FerruleSetIncomingBlock(phi: LLVMValueRef, index: u32, block: LLVMBasicBlockRef);
    fn FerruleRemoveIncoming(phi: LLVMValueRef, index: u32);
    fn FerruleDemoteToStack(instruction: LLVMValueRef) -> LLVMValueRef;
    fn FerruleInlineCall(call: LLVMValueRef) -> LLVMBool;
    fn FerruleIsSpeculatable(instruction: LLVMValueRef) -> LLVMBool;
    fn FerruleMayRead(instruction: LLVMValueRef) -> LLVMBool;
    fn FerruleMayWrite(instruction: LLVMValueRef) -> LLVMBool;
    fn FerruleDropPoisonFlags(instruction: LLVMValueRef);
    fn FerruleUnderlyingObject(pointer: LLVMValueRef) -> LLVMValueRef;
    fn FerruleClearFastMath(instruction: LLVMValueRef);
    fn FerruleConstantOffset(pointer: LLVMValueRef, module: LLVMModuleRef, offset: &mut i64) -> LLVMBool;
    fn FerruleSetRange(call: LLVMValueRef, start: u64, end: u64);
    fn FerruleSetType(value: LLVMValueRef, ty: LLVMTypeRef);
    fn FerruleSignBits(instruction: LLVMValueRef) -> u32;
    fn FerruleMakePlain(atomic: LLVMValueRef);
    fn FerruleKnownZeros(value: LLVMValueRef, module: LLVMModuleRef) -> u64;
    fn FerruleExpandConstantUsers(constant: LLVMValueRef);
}

impl<'c> Use<'c> {
    methods! { Self;
        fn next() -> Option<Use<'c>> = LLVMGetNextUse;
        fn user() -> Value<'c> = LLVMGetUser;
    }
}

/// Any value.
impl<'c> Value<'c> {
    classes! {
        is_instruction = LLVMIsAInstruction;
        is_parameter = LLVMIsAArgument;
        is_constant = LLVMIsAConstant;
        is_constant_int = LLVMIsAConstantInt;
        is_constant_float = LLVMIsAConstantFP;
        is_constant_expression = LLVMIsAConstantExpr;
        is_undefined = LLVMIsAUndefValue;
        is_global = LLVMIsAGlobalValue;
        is_function = LLVMIsAFunction;
        is_variable = LLVMIsAGlobalVariable;
        is_assembly = LLVMIsAInlineAsm;
        is_terminator = LLVMIsATerminatorInst;
        is_cast = LLVMIsACastInst;
        is_binary = LLVMIsABinaryOperator;
        has_operands = LLVMIsAUser;
    }

    methods! { Self;
        pub fn ty() -> Type<'c> = LLVMTypeOf;
        pub fn is_zero() -> bool = LLVMIsNull;
        pub fn replace_uses(with: Value<'c>) = LLVMReplaceAllUsesWith;
        pub fn operand(index: u32) -> Value<'c> = LLVMGetOperand;
        pub fn set_operand(index: u32, value: Value<'c>) = LLVMSetOperand;
        /// What a pointer is an offset or a cast of. It does not look through phis and selects.
        pub fn underlying_object() -> Value<'c> = FerruleUnderlyingObject;
        /// Of a load, store, atomic, alloca or global. Zero where a global leaves it to its type.
        pub fn alignment() -> u32 = LLVMGetAlignment;
        pub fn set_alignment(bytes: u32) = LLVMSetAlignment;
        /// The bits of an integer or a pointer that are known to be clear.
        pub fn known_zeros(module: Module<'c>) -> u64 = FerruleKnownZeros;
        fn raw_operand_count() -> i32 = LLVMGetNumOperands;
        fn first_use() -> Option<Use<'c>> = LLVMGetFirstUse;
        fn zero_extended() -> u64 = LLVMConstIntGetZExtValue;
        fn sign_extended() -> i64 = LLVMConstIntGetSExtValue;
        fn instruction_opcode() -> Opcode = LLVMGetInstructionOpcode;
        fn constant_opcode() -> Opcode = LLVMGetConstOpcode;
    }

    pub fn of(value: impl inkwell::values::AnyValue<'c>) -> Self {
        Self::from_raw(value.as_value_ref())
    }

    pub fn context(self) -> Context<'c> {
        self.ty().context()
    }

    pub fn name(self) -> String {
        let mut length = 0;
        // SAFETY: LLVM gives the name's start and length.
        unsafe { text(LLVMGetValueName2(self.raw(), &mut length), length) }
    }

    pub fn set_name(self, name: &str) {
        // SAFETY: the pointer and length are one string's.
        unsafe { LLVMSetValueName2(self.raw(), name.as_ptr().cast(), name.len()) }
    }

    /// Of an instruction or a constant expression.
    pub fn opcode(self) -> Option<Opcode> {
        if self.is_instruction() {
            return Some(self.instruction_opcode());
        }
        self.is_constant_expression().then(|| self.constant_opcode())
    }

    pub fn is(self, opcode: Opcode) -> bool {
        self.opcode() == Some(opcode)
    }

    pub fn operand_count(self) -> u32 {
        if self.has_operands() { self.raw_operand_count() as u32 } else { 0 }
    }

    pub fn operands(self) -> Vec<Value<'c>> {
        (0..self.operand_count()).map(|index| self.operand(index)).collect()
    }

    pub fn replace_operand(self, from: Value<'c>, to: Value<'c>) {
        (0..self.operand_count()).filter(|&index| self.operand(index) == from).for_each(|i| self.set_operand(i, to));
    }

    /// One entry for each use, so a user can appear twice. Plain constants have none.
    pub fn users(self) -> Vec<Value<'c>> {
        successors(self.first_use(), |found| found.next()).map(Use::user).collect()
    }

    pub fn is_used(self) -> bool {
        self.first_use().is_some()
    }

    pub fn has_one_use(self) -> bool {
        self.first_use().is_some_and(|first| first.next().is_none())
    }
}

/// Constants and globals.
impl<'c> Value<'c> {
    methods! { Self;
        /// An element of a constant structure, array or vector.
        pub fn constant_element(index: u32) -> Option<Value<'c>> = LLVMGetAggregateElement;
        /// Turns the constant expressions that instructions make of this constant into instructions.
        pub fn expand_constant_users() = FerruleExpandConstantUsers;
        /// The type of what a global names.
        pub fn value_type() -> Type<'c> = LLVMGlobalGetValueType;
        pub fn is_declaration() -> bool = LLVMIsDeclaration;
        pub fn linkage() -> Linkage = LLVMGetLinkage;
        pub fn set_linkage(linkage: Linkage) = LLVMSetLinkage;
        pub fn initializer() -> Option<Value<'c>> = LLVMGetInitializer;
        pub fn set_initializer(value: Option<Value<'c>>) = LLVMSetInitializer;
        pub fn is_read_only() -> bool = LLVMIsGlobalConstant;
        pub fn set_read_only(read_only: bool) = LLVMSetGlobalConstant;
        pub fn delete_variable() = LLVMDeleteGlobal;
        pub(super) fn next_variable() -> Option<Value<'c>> = LLVMGetNextGlobal;
        pub fn constant_bitcast(to: Type<'c>) -> Value<'c> = LLVMConstBitCast;
        pub fn constant_space_cast(to: Type<'c>) -> Value<'c> = LLVMConstAddrSpaceCast;
        fn is_string() -> bool = LLVMIsConstantString;
    }

    classes! {
        is_data_array = LLVMIsAConstantDataArray;
        is_vector_of_constants = LLVMIsAConstantVector;
        is_poison = LLVMIsAPoisonValue;
    }

    /// With zero for poison, in each lane. A builder folds constants to that where LLVM leaves an operation undefined.
    pub fn without_poison(self) -> Self {
        if self.is_vector_of_constants() {
            return self
                .context()
                .constant_vector(&Vec::from_iter(self.operands().into_iter().map(Self::without_poison)));
        }
        if self.is_poison() { self.ty().zero() } else { self }
    }

    /// The value of an integer constant of at most 64 bits.
    pub fn as_u64(self) -> Option<u64> {
        self.is_small_int().then(|| self.zero_extended())
    }

    pub fn as_i64(self) -> Option<i64> {
        self.is_small_int().then(|| self.sign_extended())
    }

    fn is_small_int(self) -> bool {
        self.is_constant_int() && self.ty().is_int() && self.ty().bits() <= 64
    }

    /// The alignment that a variable asks for, or else its type's.
    pub fn variable_alignment(self) -> u32 {
        if self.alignment() == 0 { self.module().align_of(self.value_type()) } else { self.alignment() }
    }

    /// The bytes that a `getelementptr` adds, if its indices are constants.
    pub fn constant_offset(self, module: Module<'c>) -> Option<i64> {
        let mut offset = 0;
        // SAFETY: live handles, and a number of ours to write.
        (unsafe { FerruleConstantOffset(self.raw(), module.raw(), &mut offset) } != 0).then_some(offset)
    }

    /// The code of inline assembly.
    pub fn assembly_text(self) -> String {
        let mut length = 0;
        // SAFETY: LLVM gives the text's start and length.
        unsafe { text(LLVMGetInlineAsmAsmString(self.raw(), &mut length), length) }
    }

    pub fn as_f64(self) -> Option<f64> {
        // SAFETY: it is a floating-point constant, and the flag is ours to write.
        self.is_constant_float().then(|| unsafe { LLVMConstRealGetDouble(self.raw(), &mut 0) })
    }

    /// The contents of a constant array of bytes that are not all zero.
    pub fn as_bytes(self) -> Option<Vec<u8>> {
        let mut length = 0;
        // SAFETY: it is a string, whose start and length LLVM gives.
        (self.is_data_array() && self.is_string())
            .then(|| unsafe { bytes(LLVMGetAsString(self.raw(), &mut length), length) })
    }
}

/// Instructions.
impl<'c> Value<'c> {
    methods! { Self;
        pub fn block() -> Block<'c> = LLVMGetInstructionParent;
        pub fn next() -> Option<Value<'c>> = LLVMGetNextInstruction;
        pub fn previous() -> Option<Value<'c>> = LLVMGetPreviousInstruction;
        pub fn erase() = LLVMInstructionEraseFromParent;
        /// A copy that is in no block: see [`Builder::insert`](super::Builder::insert).
        pub fn duplicate() -> Value<'c> = LLVMInstructionClone;
        pub fn move_before(other: Value<'c>) = FerruleMoveBefore;
        /// Moves this instruction and those after it to a new block, to which the old one then branches.
        pub fn split_block() -> Block<'c> = FerruleSplitBlock;
        /// Keeps the result in a new alloca, which is returned unless nothing uses the result. A phi is erased.
        pub fn demote_to_stack() -> Option<Value<'c>> = FerruleDemoteToStack;
        /// Replaces a call with its callee's body, and says whether it could.
        pub fn inline() -> bool = FerruleInlineCall;
        /// Changes the type of an instruction that nothing uses, to suit new operands.
        pub fn set_type(ty: Type<'c>) = FerruleSetType;
        /// How many of an integer's highest bits are known to be equal.
        pub fn sign_bits() -> u32 = FerruleSignBits;
        /// Replaces an `atomicrmw` or a `cmpxchg` with a load and a store.
        pub fn make_plain() = FerruleMakePlain;
        pub fn is_speculatable() -> bool = FerruleIsSpeculatable;
        pub fn may_read() -> bool = FerruleMayRead;
        pub fn may_write() -> bool = FerruleMayWrite;
        pub fn drop_poison_flags() = FerruleDropPoisonFlags;
        pub fn predicate() -> Predicate = LLVMGetICmpPredicate;
        pub fn float_predicate() -> crate::RealPredicate = LLVMGetFCmpPredicate;
        pub fn allocated_type() -> Type<'c> = LLVMGetAllocatedType;
        /// The type that a `getelementptr` indexes.
        pub fn indexed_type() -> Type<'c> = LLVMGetGEPSourceElementType;
        pub fn is_volatile() -> bool = LLVMGetVolatile;
        pub fn set_volatile(volatile: bool) = LLVMSetVolatile;
        pub fn is_atomic() -> bool = LLVMIsAtomic;
        pub fn ordering() -> LLVMAtomicOrdering = LLVMGetOrdering;
        pub fn set_ordering(ordering: LLVMAtomicOrdering) = LLVMSetOrdering;
        pub fn atomic_operation() -> LLVMAtomicRMWBinOp = LLVMGetAtomicRMWBinOp;
        pub fn no_signed_wrap() -> bool = LLVMGetNSW;
        pub fn no_unsigned_wrap() -> bool = LLVMGetNUW;
        pub fn set_no_signed_wrap(set: bool) = LLVMSetNSW;
        pub fn set_no_unsigned_wrap(set: bool) = LLVMSetNUW;
        /// Of a `zext`.
        pub fn is_non_negative() -> bool = LLVMGetNNeg;
        pub fn is_disjoint() -> bool = LLVMGetIsDisjoint;
        pub fn takes_fast_math() -> bool = LLVMCanValueUseFastMathFlags;
        pub fn fast_math() -> u32 = LLVMGetFastMathFlags;
        /// Adds flags to those that are set.
        pub fn add_fast_math(flags: u32) = LLVMSetFastMathFlags;
        pub fn clear_fast_math() = FerruleClearFastMath;
        /// Says that a call's or a load's result is at least `start` and less than `end`.
        pub fn set_range(start: u64, end: u64) = FerruleSetRange;
        pub fn successor_count() -> u32 = LLVMGetNumSuccessors;
        pub fn successor(index: u32) -> Block<'c> = LLVMGetSuccessor;
        pub fn set_successor(index: u32, block: Block<'c>) = LLVMSetSuccessor;
        pub fn add_case(value: Value<'c>, block: Block<'c>) = LLVMAddCase;
        pub fn set_incoming_block(index: u32, block: Block<'c>) = FerruleSetIncomingBlock;
        pub fn remove_incoming(index: u32) = FerruleRemoveIncoming;
        /// What a call calls: a function or inline assembly.
        pub fn called() -> Value<'c> = LLVMGetCalledValue;
        pub fn called_type() -> Type<'c> = LLVMGetCalledFunctionType;
        pub fn set_call_convention(convention: u32) = LLVMSetInstructionCallConv;
        fn argument_count() -> u32 = LLVMGetNumArgOperands;
        fn incoming_block(index: u32) -> Block<'c> = LLVMGetIncomingBlock;
    }

    pub fn function(self) -> Value<'c> {
        self.block().function()
    }

    /// Replaces the instruction's uses, and erases it.
    pub fn replace(self, with: Value<'c>) {
        self.replace_uses(with);
        self.erase();
    }

    /// The function that this calls, if it is a direct call.
    pub fn callee(self) -> Option<Value<'c>> {
        self.is(Opcode::LLVMCall).then(|| self.called()).filter(|called| called.is_function())
    }

    pub fn is_call_of(self, name: &str) -> bool {
        self.callee().is_some_and(|callee| callee.name() == name)
    }

    pub fn arguments(self) -> Vec<Value<'c>> {
        (0..self.argument_count()).map(|index| self.operand(index)).collect()
    }

    /// The address that a load, store or atomic operation accesses.
    pub fn address(self) -> Option<Value<'c>> {
        match self.opcode()? {
            Opcode::LLVMLoad | Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg => Some(self.operand(0)),
            Opcode::LLVMStore => Some(self.operand(1)),
            _ => None,
        }
    }

    /// What a conditional branch or a switch tests.
    pub fn condition(self) -> Option<Value<'c>> {
        let tests = self.is(Opcode::LLVMSwitch) || self.is(Opcode::LLVMBr) && self.successor_count() == 2;
        tests.then(|| self.operand(0))
    }

    /// The lane that a `shufflevector` takes for each of its own, unless that is poison.
    pub fn shuffle_sources(self) -> Vec<Option<u32>> {
        // SAFETY: it is a shuffle, and each index is within its mask.
        unsafe {
            (0..LLVMGetNumMaskElements(self.raw())).map(|i| LLVMGetMaskValue(self.raw(), i).try_into().ok()).collect()
        }
    }

    /// The indices of an `extractvalue` or `insertvalue`.
    pub fn field_path(self) -> Vec<u32> {
        // SAFETY: LLVM gives the start and length of a list that is never empty.
        unsafe { std::slice::from_raw_parts(LLVMGetIndices(self.raw()), LLVMGetNumIndices(self.raw()) as usize) }
            .to_vec()
    }

    pub fn incoming(self) -> Vec<(Value<'c>, Block<'c>)> {
        (0..self.operand_count()).map(|index| (self.operand(index), self.incoming_block(index))).collect()
    }

    /// Names the threads with which an atomic operation is atomic. The empty name stands for all.
    pub fn set_scope(self, name: &str) {
        // SAFETY: live handles; the pointer and length are one string's.
        unsafe {
            let scope = LLVMGetSyncScopeID(self.context().raw(), name.as_ptr().cast(), name.len());
            LLVMSetAtomicSyncScopeID(self.raw(), scope);
        }
    }

    pub fn add_incoming(self, value: Value<'c>, block: Block<'c>) {
        // SAFETY: both arrays have the one entry.
        unsafe { LLVMAddIncoming(self.raw(), array(&[value]), array(&[block]), 1) }
    }
}

impl fmt::Debug for Value<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        // SAFETY: the printed string is ours to free.
        formatter.write_str(unsafe { message(LLVMPrintValueToString(self.raw())) }.trim())
    }
}
