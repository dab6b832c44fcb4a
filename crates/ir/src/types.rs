//! Contexts, types and constants.

use std::fmt;

use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::{LLVMContext, LLVMType};

use super::bind::{Cross, array, message};
use super::{TypeKind, Value};

handle!(Context(LLVMContext));
handle!(Type(LLVMType));

impl<'c> Context<'c> {
    methods! { Self;
        pub fn void() -> Type<'c> = LLVMVoidTypeInContext;
        pub fn int(bits: u32) -> Type<'c> = LLVMIntTypeInContext;
        pub fn half() -> Type<'c> = LLVMHalfTypeInContext;
        pub fn float() -> Type<'c> = LLVMFloatTypeInContext;
        pub fn double() -> Type<'c> = LLVMDoubleTypeInContext;
        pub fn pointer(space: u32) -> Type<'c> = LLVMPointerTypeInContext;
    }

    pub fn bool(self, value: bool) -> Value<'c> {
        self.int(1).constant(value.into())
    }

    pub fn i32(self, value: u32) -> Value<'c> {
        self.int(32).constant(value.into())
    }

    pub fn i64(self, value: u64) -> Value<'c> {
        self.int(64).constant(value)
    }

    pub fn bytes(self, count: u64) -> Type<'c> {
        self.int(8).array(count)
    }

    pub fn structure(self, fields: &[Type<'c>]) -> Type<'c> {
        // SAFETY: the pointer and count are one slice's.
        Type::from_raw(unsafe { LLVMStructTypeInContext(self.raw(), array(fields), fields.len() as u32, 0) })
    }

    /// A structure with no padding.
    pub fn packed_structure(self, fields: &[Type<'c>]) -> Type<'c> {
        // SAFETY: the pointer and count are one slice's.
        Type::from_raw(unsafe { LLVMStructTypeInContext(self.raw(), array(fields), fields.len() as u32, 1) })
    }

    /// A vector of constants, of which there is at least one.
    pub fn constant_vector(self, elements: &[Value<'c>]) -> Value<'c> {
        // SAFETY: the pointer and count are one slice's.
        Value::from_raw(unsafe { LLVMConstVector(array(elements), elements.len() as u32) })
    }
}

impl<'c> Type<'c> {
    methods! { Self;
        pub fn context() -> Context<'c> = LLVMGetTypeContext;
        pub fn kind() -> TypeKind = LLVMGetTypeKind;
        pub fn is_sized() -> bool = LLVMTypeIsSized;
        /// Of an integer type.
        pub fn bits() -> u32 = LLVMGetIntTypeWidth;
        /// Of a vector or array.
        pub fn element() -> Type<'c> = LLVMGetElementType;
        pub fn array_length() -> u64 = LLVMGetArrayLength2;
        pub fn field_count() -> u32 = LLVMCountStructElementTypes;
        pub fn field(index: u32) -> Type<'c> = LLVMStructGetTypeAtIndex;
        /// Of a function type.
        pub fn result() -> Type<'c> = LLVMGetReturnType;
        pub fn array(length: u64) -> Type<'c> = LLVMArrayType2;
        pub fn vector(lanes: u32) -> Type<'c> = LLVMVectorType;
        pub fn zero() -> Value<'c> = LLVMConstNull;
        pub fn ones() -> Value<'c> = LLVMConstAllOnes;
        pub fn undefined() -> Value<'c> = LLVMGetUndef;
        pub fn poison() -> Value<'c> = LLVMGetPoison;
        /// A floating-point constant, in every lane.
        pub fn real(value: f64) -> Value<'c> = LLVMConstReal;
        fn exact_constant(value: u64) -> Value<'c> = LLVMConstInt[0];
        fn is_packed_structure() -> bool = LLVMIsPackedStruct;
        fn vector_size() -> u32 = LLVMGetVectorSize;
        fn pointer_space() -> u32 = LLVMGetPointerAddressSpace;
    }

    /// An integer constant, from the low bits of `value`.
    pub fn constant(self, value: u64) -> Value<'c> {
        self.exact_constant(value & (u64::MAX >> 64u32.saturating_sub(self.bits())))
    }

    /// An array of constants of this type.
    pub fn constant_array(self, elements: &[Value<'c>]) -> Value<'c> {
        // SAFETY: the pointer and count are one slice's.
        Value::from_raw(unsafe { LLVMConstArray2(self.raw(), array(elements), elements.len() as u64) })
    }

    /// The type of a function that returns this type.
    pub fn function(self, parameters: &[Type<'c>]) -> Type<'c> {
        // SAFETY: the pointer and count are one slice's.
        Type::from_raw(unsafe { LLVMFunctionType(self.raw(), array(parameters), parameters.len() as u32, 0) })
    }

    /// As [`Self::function`], taking any further arguments.
    pub fn variadic_function(self, parameters: &[Type<'c>]) -> Type<'c> {
        // SAFETY: the pointer and count are one slice's.
        Type::from_raw(unsafe { LLVMFunctionType(self.raw(), array(parameters), parameters.len() as u32, 1) })
    }

    /// A constant of this structure type.
    pub fn constant_structure(self, fields: &[Value<'c>]) -> Value<'c> {
        // SAFETY: the pointer and count are one slice's.
        Value::from_raw(unsafe { LLVMConstNamedStruct(self.raw(), array(fields), fields.len() as u32) })
    }

    pub fn is_packed(self) -> bool {
        self.kind() == TypeKind::LLVMStructTypeKind && self.is_packed_structure()
    }

    pub fn is_void(self) -> bool {
        self.kind() == TypeKind::LLVMVoidTypeKind
    }

    pub fn is_int(self) -> bool {
        self.kind() == TypeKind::LLVMIntegerTypeKind
    }

    pub fn is_float(self) -> bool {
        use TypeKind::*;
        matches!(self.kind(), LLVMHalfTypeKind | LLVMFloatTypeKind | LLVMDoubleTypeKind)
    }

    pub fn is_aggregate(self) -> bool {
        matches!(self.kind(), TypeKind::LLVMStructTypeKind | TypeKind::LLVMArrayTypeKind)
    }

    /// The address space, if this is a pointer.
    pub fn space(self) -> Option<u32> {
        (self.kind() == TypeKind::LLVMPointerTypeKind).then(|| self.pointer_space())
    }

    /// The number of lanes, if this is a vector.
    pub fn lanes(self) -> Option<u32> {
        (self.kind() == TypeKind::LLVMVectorTypeKind).then(|| self.vector_size())
    }

    /// A vector's element, or else the type itself.
    pub fn scalar(self) -> Type<'c> {
        if self.lanes().is_some() { self.element() } else { self }
    }
}

impl fmt::Debug for Type<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        // SAFETY: the printed string is ours to free.
        formatter.write_str(&unsafe { message(LLVMPrintTypeToString(self.raw())) })
    }
}
