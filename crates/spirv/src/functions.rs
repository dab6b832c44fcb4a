//! Functions: their signatures, attributes and calls.

use ferrule_ir::{Opcode, Place, Value};
use spirv::{FunctionControl, FunctionParameterAttribute as Attribute, LinkageType, Op};

use crate::error::{Error, Result};
use crate::reader::{Id, Inst, Reader};

pub struct Function<'a, 'c> {
    pub value: Value<'c>,
    /// Its `OpFunctionParameter`s.
    pub parameters: Vec<Inst<'a>>,
    control: FunctionControl,
    pub callees: Vec<Id>,
    /// The operations that may be fused, unless a kernel that reaches them forbids it.
    pub contractible: Vec<Value<'c>>,
}

impl<'a, 'c> Reader<'a, 'c> {
    pub fn function(&self, id: Id) -> Result<&Function<'a, 'c>> {
        self.functions.get(&id).ok_or_else(|| Error::undefined(id, "a function"))
    }

    /// `instructions` run from `OpFunction` to `OpFunctionEnd`.
    pub fn declare_function(&mut self, instructions: &[Inst<'a>]) -> Result<()> {
        let header = &instructions[0];
        let (id, signature) = (header.word(1)?, self.type_info(header.word(3)?)?);
        ensure!(signature.declaration.op == Op::TypeFunction, "its type is not a function's");
        let head = instructions.iter().take_while(|inst| inst.op != Op::Label);
        let parameters: Vec<_> = head.clone().filter(|inst| inst.op == Op::FunctionParameter).copied().collect();
        ensure!(parameters.len() == signature.declaration.rest(2).len(), "its parameters do not match its type");

        let has_body = head.count() < instructions.len();
        let value = match self.annotations.linkage(id)? {
            Some((name, LinkageType::Import)) => {
                ensure!(!has_body, "an imported function cannot have a body");
                self.external(&self.imported_name(name), signature.llvm)?
            }
            _ => {
                ensure!(has_body, "a function that is not imported must have a body");
                let value = self.new_function("", signature.llvm);
                self.link(id, value)?;
                value
            }
        };
        self.extension_attribute(id, value, Place::Result, signature.llvm.result().is_int());
        for (index, parameter) in (0..).zip(&parameters) {
            self.parameter_attributes(value, index, parameter).map_err(|error| parameter.blame(error))?;
        }
        let control = FunctionControl::from_bits_retain(header.word(2)?);
        let function = Function { value, parameters, control, callees: Vec::new(), contractible: Vec::new() };
        ensure!(self.functions.insert(id, function).is_none(), "%{id} is defined twice");
        Ok(())
    }

    fn extension_attribute(&self, id: Id, function: Value<'c>, place: Place, is_int: bool) {
        let mut extensions = [(Attribute::Zext, "zeroext"), (Attribute::Sext, "signext")].into_iter();
        if let Some((_, name)) =
            extensions.find(|&(attribute, _)| is_int && self.annotations.has_attribute(id, attribute))
        {
            function.add_attribute(place, name, 0);
        }
    }

    /// `NoWrite` and `NoCapture` are left for LLVM to infer: producers also write the first for `const`, which a
    /// program may cast away.
    fn parameter_attributes(&self, function: Value<'c>, index: u32, parameter: &Inst) -> Result<()> {
        let (id, place, ty) = (parameter.word(1)?, Place::Parameter(index), function.parameter(index).ty());
        ensure!(self.ty(parameter.word(0)?)? == ty, "it does not have the type that the function's type gives it");
        self.extension_attribute(id, function, place, ty.is_int());
        let Ok(pointer) = self.pointer_type(parameter.word(0)?) else { return Ok(()) };

        let mut alignment = self.declared_alignment(id)?;
        if self.annotations.has_attribute(id, Attribute::ByVal) {
            function.add_type_attribute(place, "byval", self.data_type(pointer.pointee_id)?);
            alignment = alignment.or(Some(self.module.align_of(pointer.pointee)));
        }
        if let Some(bytes) = alignment {
            function.add_attribute(place, "align", bytes.into());
        }
        if self.annotations.is_restricted(id) {
            function.add_attribute(place, "noalias", 0);
        }
        Ok(())
    }

    pub fn call(&mut self, inst: &Inst) -> Result<Value<'c>> {
        let (callee, ids) = (self.function(inst.word(2)?)?.value, inst.rest(3));
        let parameters = callee.parameters();
        ensure!(ids.len() == parameters.len(), "it passes {} arguments, not {}", ids.len(), parameters.len());
        let arguments = ids.iter().zip(parameters).map(|(&id, parameter)| self.value_as(id, parameter.ty()));
        let call = self.builder.call(callee, &arguments.collect::<Result<Vec<_>>>()?);
        call.copy_parameter_attributes(callee);
        self.body.callees.push(inst.word(2)?);
        Ok(call)
    }

    /// An unoptimised producer marks every function `DontInline`, so the mark counts only in an optimised module.
    pub fn keep_inlining_hints(&self) {
        let marked = |control| {
            let functions = self.functions.values().filter(move |function| function.control.contains(control));
            functions.map(|function| function.value).filter(|function| !function.is_declaration())
        };
        if !marked(FunctionControl::DONT_INLINE).any(spills_a_parameter) {
            marked(FunctionControl::DONT_INLINE)
                .for_each(|function| function.add_attribute(Place::Function, "noinline", 0));
        }
    }
}

/// Whether the function does nothing with some parameter but to keep it in a variable, as unoptimised code does.
fn spills_a_parameter(function: Value) -> bool {
    function.parameters().into_iter().any(|parameter| {
        let is_spill = |store: Value| {
            store.is(Opcode::LLVMStore)
                && store.operand(1).is(Opcode::LLVMAlloca)
                && store.operand(1).allocated_type() == parameter.ty()
        };
        parameter.has_one_use() && is_spill(parameter.users()[0])
    })
}
