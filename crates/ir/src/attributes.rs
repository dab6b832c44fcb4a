//! Attributes of functions and calls, and metadata of instructions and globals.

use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::*;
use inkwell::llvm_sys::{LLVMAttributeFunctionIndex, LLVMOpaqueAttributeRef, LLVMOpaqueMetadata};

use super::bind::{Cross, array, text};
use super::{Context, Type, Value};

handle!(Attribute(LLVMOpaqueAttributeRef));
handle!(Metadata(LLVMOpaqueMetadata));

/// What an attribute is of.
#[derive(Clone, Copy)]
pub enum Place {
    Function,
    Result,
    Parameter(u32),
}

impl Place {
    fn index(self) -> u32 {
        match self {
            Self::Function => LLVMAttributeFunctionIndex,
            Self::Result => 0,
            Self::Parameter(index) => index + 1,
        }
    }
}

fn kind(name: &str) -> u32 {
    // SAFETY: the pointer and length are one string's.
    let kind = unsafe { LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len()) };
    assert_ne!(kind, 0, "{name} is not an attribute");
    kind
}

impl<'c> Attribute<'c> {
    methods! { Self;
        pub fn number() -> u64 = LLVMGetEnumAttributeValue;
        pub fn ty() -> Type<'c> = LLVMGetTypeAttributeValue;
    }
}

impl<'c> Context<'c> {
    methods! { Self;
        fn enum_attribute(kind: u32, value: u64) -> Attribute<'c> = LLVMCreateEnumAttribute;
        fn type_attribute(kind: u32, ty: Type<'c>) -> Attribute<'c> = LLVMCreateTypeAttribute;
        fn wrap(metadata: Metadata<'c>) -> Value<'c> = LLVMMetadataAsValue;
    }

    /// A metadata node of constants, strings and other nodes.
    pub fn node(self, operands: &[Value<'c>]) -> Value<'c> {
        self.wrap(self.plain_node(operands))
    }

    fn plain_node(self, operands: &[Value<'c>]) -> Metadata<'c> {
        let operands: Vec<_> = operands.iter().map(|operand| operand.as_metadata()).collect();
        // SAFETY: the pointer and count are one slice's.
        Cross::from_raw(unsafe { LLVMMDNodeInContext2(self.raw(), array(&operands), operands.len()) })
    }

    /// A node for `llvm.loop`, whose first operand is itself.
    pub fn loop_node(self, hints: &[Value<'c>]) -> Value<'c> {
        use inkwell::llvm_sys::debuginfo::{LLVMMetadataReplaceAllUsesWith, LLVMTemporaryMDNode};
        // SAFETY: the pointer and count are one vector's, and replacing the temporary node frees it.
        self.wrap(Cross::from_raw(unsafe {
            let itself = LLVMTemporaryMDNode(self.raw(), std::ptr::null_mut(), 0);
            let mut operands = vec![itself];
            operands.extend(hints.iter().map(|hint| hint.as_metadata().raw()));
            let node = LLVMMDNodeInContext2(self.raw(), operands.as_mut_ptr(), operands.len());
            LLVMMetadataReplaceAllUsesWith(itself, node);
            node
        }))
    }

    /// A metadata string.
    pub fn string(self, text: &str) -> Value<'c> {
        // SAFETY: the pointer and length are one string's.
        self.wrap(Cross::from_raw(unsafe { LLVMMDStringInContext2(self.raw(), text.as_ptr().cast(), text.len()) }))
    }

    fn metadata_kind(self, name: &str) -> u32 {
        // SAFETY: the pointer and length are one string's.
        unsafe { LLVMGetMDKindIDInContext(self.raw(), name.as_ptr().cast(), name.len() as u32) }
    }
}

/// Attributes.
impl<'c> Value<'c> {
    methods! { Self;
        fn attach_to_function(index: u32, attribute: Attribute<'c>) = LLVMAddAttributeAtIndex;
        fn attach_to_call(index: u32, attribute: Attribute<'c>) = LLVMAddCallSiteAttribute;
        fn find_on_function(index: u32, kind: u32) -> Option<Attribute<'c>> = LLVMGetEnumAttributeAtIndex;
        fn find_on_call(index: u32, kind: u32) -> Option<Attribute<'c>> = LLVMGetCallSiteEnumAttribute;
        fn remove_from_function(index: u32, kind: u32) = LLVMRemoveEnumAttributeAtIndex;
        fn remove_from_call(index: u32, kind: u32) = LLVMRemoveCallSiteEnumAttribute;
    }

    fn attach(self, place: Place, attribute: Attribute<'c>) {
        let attach = if self.is_function() { Self::attach_to_function } else { Self::attach_to_call };
        attach(self, place.index(), attribute);
    }

    pub fn attribute(self, place: Place, name: &str) -> Option<Attribute<'c>> {
        let find = if self.is_function() { Self::find_on_function } else { Self::find_on_call };
        find(self, place.index(), kind(name))
    }

    pub fn has_attribute(self, place: Place, name: &str) -> bool {
        self.attribute(place, name).is_some()
    }

    /// Adds one of LLVM's own attributes. `value` is zero for those that have none.
    pub fn add_attribute(self, place: Place, name: &str, value: u64) {
        self.attach(place, self.context().enum_attribute(kind(name), value));
    }

    pub fn add_type_attribute(self, place: Place, name: &str, ty: Type<'c>) {
        self.attach(place, self.context().type_attribute(kind(name), ty));
    }

    pub fn remove_attribute(self, place: Place, name: &str) {
        let remove = if self.is_function() { Self::remove_from_function } else { Self::remove_from_call };
        remove(self, place.index(), kind(name));
    }

    /// Gives a call or a function the attributes that decide how `function`'s parameters are passed.
    pub fn copy_parameter_attributes(self, function: Value<'c>) {
        for place in (0..function.parameter_count()).map(Place::Parameter) {
            let names = ["byval", "align", "noalias", "zeroext", "signext"].into_iter();
            names.filter_map(|name| function.attribute(place, name)).for_each(|found| self.attach(place, found));
        }
    }

    /// Says that a function or call depends on nothing but its arguments, and does nothing but return.
    pub fn mark_pure(self) {
        self.remove_attribute(Place::Function, "convergent");
        for name in ["memory", "nounwind", "willreturn", "nosync", "nofree"] {
            self.add_attribute(Place::Function, name, 0);
        }
    }

    /// Adds a string attribute.
    pub fn set_property(self, place: Place, key: &str, value: &str) {
        let (context, lengths) = (self.context().raw(), [key.len() as u32, value.len() as u32]);
        // SAFETY: each pointer and length are one string's.
        let attribute = unsafe {
            LLVMCreateStringAttribute(context, key.as_ptr().cast(), lengths[0], value.as_ptr().cast(), lengths[1])
        };
        self.attach(place, Cross::from_raw(attribute));
    }

    /// A string attribute of a function.
    pub fn property(self, key: &str) -> Option<String> {
        let mut length = 0;
        // SAFETY: the pointer and length are one string's, and a value is read only from an attribute that exists.
        unsafe {
            let index = Place::Function.index();
            let found = LLVMGetStringAttributeAtIndex(self.raw(), index, key.as_ptr().cast(), key.len() as u32);
            (!found.is_null()).then(|| text(LLVMGetStringAttributeValue(found, &mut length), length as usize))
        }
    }

    pub fn remove_property(self, key: &str) {
        // SAFETY: the pointer and length are one string's.
        unsafe {
            LLVMRemoveStringAttributeAtIndex(self.raw(), Place::Function.index(), key.as_ptr().cast(), key.len() as u32)
        }
    }
}

/// Metadata, in which nodes and strings are values too.
impl<'c> Value<'c> {
    methods! { Self;
        fn as_metadata() -> Metadata<'c> = LLVMValueAsMetadata;
        fn instruction_metadata(kind: u32) -> Option<Value<'c>> = LLVMGetMetadata;
        fn set_instruction_metadata(kind: u32, node: Option<Value<'c>>) = LLVMSetMetadata;
        fn set_global_metadata(kind: u32, node: Metadata<'c>) = LLVMGlobalSetMetadata;
        fn erase_global_metadata(kind: u32) = LLVMGlobalEraseMetadata;
        fn node_length() -> u32 = LLVMGetMDNodeNumOperands;
    }

    classes! { wraps_value = LLVMIsAValueAsMetadata; }

    /// The node that an instruction or a global has under this name.
    pub fn metadata(self, name: &str) -> Option<Value<'c>> {
        let kind = self.context().metadata_kind(name);
        if self.is_instruction() {
            return self.instruction_metadata(kind);
        }
        let mut count = 0;
        // SAFETY: only the entries that were counted are read, before they are freed.
        let found = unsafe {
            let entries = LLVMGlobalCopyAllMetadata(self.raw(), &mut count);
            let index = (0..count as u32).find(|&index| LLVMValueMetadataEntriesGetKind(entries, index) == kind);
            let found = index.map(|index| LLVMValueMetadataEntriesGetMetadata(entries, index));
            LLVMDisposeValueMetadataEntries(entries);
            found
        };
        found.map(|node| self.context().wrap(Cross::from_raw(node)))
    }

    pub fn set_metadata(self, name: &str, node: Option<Value<'c>>) {
        let kind = self.context().metadata_kind(name);
        match node {
            _ if self.is_instruction() => self.set_instruction_metadata(kind, node),
            // As a value, a node of one constant is just that constant.
            Some(node) if node.wraps_value() => self.set_global_metadata(kind, self.context().plain_node(&[node])),
            Some(node) => self.set_global_metadata(kind, node.as_metadata()),
            None => self.erase_global_metadata(kind),
        }
    }

    /// Says that a plain load reads memory that does not change while the kernel runs.
    pub fn mark_invariant(self) {
        if !self.is_volatile() && !self.is_atomic() {
            self.set_metadata("invariant.load", Some(self.context().node(&[])));
        }
    }

    /// Of the branch that closes a loop.
    pub fn forbid_unrolling(self) {
        let context = self.context();
        self.set_metadata(
            "llvm.loop",
            Some(context.loop_node(&[context.node(&[context.string("llvm.loop.unroll.disable")])])),
        );
    }

    /// The operands of a node, without any that are null.
    pub fn node_operands(self) -> Vec<Value<'c>> {
        let mut operands: Vec<LLVMValueRef> = vec![std::ptr::null_mut(); self.node_length() as usize];
        // SAFETY: there is room for every operand.
        unsafe { LLVMGetMDNodeOperands(self.raw(), operands.as_mut_ptr()) };
        operands.into_iter().filter_map(Option::from_raw).collect()
    }

    /// The text of a metadata string. Any other value has none.
    pub fn string(self) -> String {
        let mut length = 0;
        // SAFETY: LLVM gives a start and a length, or null.
        unsafe { text(LLVMGetMDString(self.raw(), &mut length), length as usize) }
    }
}
