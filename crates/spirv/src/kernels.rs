//! Entry points: their execution modes, and the metadata that clang gives a kernel.

use ferrule_ir::{Linkage, Place, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Decoration, ExecutionMode, FunctionParameterAttribute as Attribute, Op, StorageClass};

use crate::annotations::check_symbol;
use crate::builtin::{Sign, type_name};
use crate::error::Result;
use crate::families::{CONTRACT, ImageType};
use crate::reader::{Id, Inst, Reader};
use crate::types::Class;
use crate::variables::internal_name;

const PTX_KERNEL: u32 = inkwell::llvm_sys::LLVMCallConv::LLVMPTXKernelCallConv as u32;

/// The translator's way to keep a kernel's argument types and qualifiers: strings such as
/// `kernel_arg_type.saxpy.float*,float,`. The key is all up to the last full stop.
type Hints<'s> = FxHashMap<&'s str, &'s str>;

struct Argument {
    /// As `kernel_arg_addr_space` numbers them.
    space: u32,
    name: String,
    type_name: String,
    qualifiers: String,
    access: &'static str,
}

impl<'a, 'c> Reader<'a, 'c> {
    pub fn kernels(&self) -> Result<()> {
        self.allow_contraction()?;
        let hints = self.annotations.strings.values().filter_map(|string| string.rsplit_once('.')).collect();
        let mut functions = FxHashMap::<Id, usize>::default();
        for entry in &self.annotations.entry_points {
            *functions.entry(entry.word(1)?).or_default() += 1;
        }
        self.annotations.entry_points.iter().try_for_each(|entry| {
            let (id, name) = (entry.word(1)?, entry.string(2)?.0);
            let made = self.kernel(id, &name, functions[&id] > 1, &hints);
            made.map_err(|error| error.within(format_args!("kernel {name:?}")))
        })
    }

    fn modes(&self, function: Id) -> &[Inst<'a>] {
        self.annotations.execution_modes.get(&function).map_or(&[], Vec::as_slice)
    }

    /// Lets operations be fused in the functions that some kernel reaches, and none with `ContractionOff`.
    fn allow_contraction(&self) -> Result<()> {
        let all: Vec<Id> = self.annotations.entry_points.iter().map(|entry| entry.operands[1]).collect();
        let is_off = |mode: &Inst| mode.rest(1) == [ExecutionMode::ContractionOff as u32];
        let strict = self.reached(all.iter().copied().filter(|&id| self.modes(id).iter().any(is_off)).collect())?;
        for &id in self.reached(all)?.difference(&strict) {
            self.function(id)?.contractible.iter().for_each(|operation| operation.add_fast_math(CONTRACT));
        }
        Ok(())
    }

    fn reached(&self, mut pending: Vec<Id>) -> Result<FxHashSet<Id>> {
        let mut reached = FxHashSet::default();
        while let Some(id) = pending.pop() {
            if reached.insert(id) {
                pending.extend(&self.function(id)?.callees);
            }
        }
        Ok(reached)
    }

    /// `shared` says that other entry points have the same function.
    fn kernel(&self, id: Id, name: &str, shared: bool, hints: &Hints) -> Result<()> {
        check_symbol(name)?;
        let function = self.function(id)?;
        ensure!(!function.value.is_declaration(), "it has no body");
        ensure!(function.value.value_type().result().is_void(), "it returns a value");

        // The translator exports a kernel's body under the kernel's name, and makes the entry point a wrapper.
        if let Some(body) = self.module.function(name).filter(|body| !body.is_declaration()) {
            ensure!(body.convention() != PTX_KERNEL, "two entry points have this name");
            body.set_name(&internal_name(name, id));
            body.set_linkage(Linkage::LLVMInternalLinkage);
        }
        let is_more_than_a_kernel =
            shared || function.value.is_used() || function.value.linkage() != Linkage::LLVMInternalLinkage;
        let kernel = if is_more_than_a_kernel { self.wrapper(function.value) } else { function.value };
        kernel.set_name(name);
        ensure!(kernel.name() == name, "the module imports its name, or has a variable of that name");
        kernel.set_linkage(Linkage::LLVMExternalLinkage);
        kernel.set_convention(PTX_KERNEL);
        kernel.remove_attribute(Place::Function, "noinline");
        kernel.set_property(Place::Function, "uniform-work-group-size", "false");

        self.modes(id)
            .iter()
            .try_for_each(|mode| self.execution_mode(kernel, mode).map_err(|error| mode.blame(error)))?;
        let arguments = function.parameters.iter().enumerate().map(|(index, parameter)| {
            self.argument(parameter).map_err(|error| error.within(format_args!("argument {index}")))
        });
        self.describe_arguments(kernel, &arguments.collect::<Result<Vec<_>>>()?, hints);
        Ok(())
    }

    /// A function with the same parameters that calls this one.
    fn wrapper(&self, function: Value<'c>) -> Value<'c> {
        let wrapper = self.new_function("", function.value_type());
        self.builder.move_to_end(wrapper.append_block());
        let call = self.builder.call(function, &wrapper.parameters());
        self.builder.ret_void();
        wrapper.copy_parameter_attributes(function);
        call.copy_parameter_attributes(function);
        wrapper
    }

    fn execution_mode(&self, kernel: Value<'c>, inst: &Inst) -> Result<()> {
        let sizes = |count: usize| {
            let size = |index| {
                let word = inst.word(index)?;
                let size = if inst.op == Op::ExecutionModeId { self.constant(word)? } else { word.into() };
                ensure!((1..=u32::MAX.into()).contains(&size), "{size} is not a size");
                Ok(self.context.i32(size as u32))
            };
            (2..2 + count).map(size).collect::<Result<Vec<_>>>()
        };
        let (name, operands) = match enumerant!(ExecutionMode, inst.word(1)?)? {
            ExecutionMode::LocalSize | ExecutionMode::LocalSizeId => ("reqd_work_group_size", sizes(3)?),
            ExecutionMode::LocalSizeHint | ExecutionMode::LocalSizeHintId => ("work_group_size_hint", sizes(3)?),
            ExecutionMode::SubgroupSize => ("intel_reqd_sub_group_size", sizes(1)?),
            ExecutionMode::VecTypeHint => {
                let ty = self.hinted_type(inst.word(2)?)?;
                ("vec_type_hint", vec![ty.poison(), self.context.i32(ty.scalar().is_int().into())])
            }
            ExecutionMode::ContractionOff => return Ok(()),
            // A promise about launches, on which no code depends.
            ExecutionMode::SubgroupsPerWorkgroup | ExecutionMode::SubgroupsPerWorkgroupId => return Ok(()),
            mode => fail!("the execution mode {mode:?} is not supported"),
        };
        kernel.set_metadata(name, Some(self.context.node(&operands)));
        Ok(())
    }

    fn hinted_type(&self, hint: u32) -> Result<Type<'c>> {
        let scalar = match hint & 0xffff {
            code @ 0..=3 => self.context.int(8 << code),
            4 => self.context.half(),
            5 => self.context.float(),
            6 => self.context.double(),
            code => fail!("{code} is not the code of a type"),
        };
        Ok(if hint >> 16 > 1 { scalar.vector(hint >> 16) } else { scalar })
    }

    fn argument(&self, parameter: &Inst) -> Result<Argument> {
        let (ty, id) = (parameter.word(0)?, parameter.word(1)?);
        let has = |attribute| self.annotations.has_attribute(id, attribute);
        let name = self.annotations.name(id);
        let unqualified = |space, type_name, access| Argument {
            space,
            name: name.clone(),
            type_name,
            qualifiers: String::new(),
            access,
        };
        let by_value = |ty| {
            let sign = if has(Attribute::Zext) { Sign::Unsigned } else { Sign::Signed };
            Ok(unqualified(0, self.spell(ty, sign)?, "none"))
        };
        let declaration = self.type_info(ty)?.declaration;
        match declaration.op {
            Op::TypeImage => return ImageType::of(&declaration).map(|ty| unqualified(1, ty.name(), ty.qualifier())),
            Op::TypeSampler => return Ok(unqualified(0, "sampler_t".to_owned(), "none")),
            Op::TypeSampledImage => fail!("a kernel cannot take a sampled image"),
            _ => {}
        }
        let llvm = self.ty(ty)?;
        if Class::Numbers.contains(llvm) || llvm.is_aggregate() {
            return by_value(ty);
        }
        let Ok(pointer) = self.pointer_type(ty) else { fail!("a kernel cannot take a boolean or an event") };
        let space = match pointer.class {
            StorageClass::Function if has(Attribute::ByVal) => return by_value(pointer.pointee_id),
            StorageClass::CrossWorkgroup => 1,
            StorageClass::UniformConstant => 2,
            StorageClass::Workgroup => 3,
            class => fail!("a kernel cannot take a pointer to the storage class {class:?}"),
        };
        ensure!(!has(Attribute::ByVal), "what is passed by value must be in the storage class Function");
        let qualifiers = [
            ("restrict", self.annotations.is_restricted(id)),
            ("const", has(Attribute::NoWrite) || pointer.class == StorageClass::UniformConstant),
            ("volatile", self.annotations.has(id, Decoration::Volatile)),
        ];
        let qualifiers: Vec<_> = qualifiers.into_iter().filter_map(|(word, present)| present.then_some(word)).collect();
        let type_name = self.spell(pointer.pointee_id, Sign::Signed)? + "*";
        Ok(Argument { space, name, type_name, qualifiers: qualifiers.join(" "), access: "none" })
    }

    /// How OpenCL C would spell the type, as far as SPIR-V remembers.
    fn spell(&self, id: Id, sign: Sign) -> Result<String> {
        let info = self.type_info(id)?;
        let name = match info.declaration.op {
            Op::TypeOpaque => info.declaration.string(1)?.0,
            Op::TypeStruct => self.annotations.name(id),
            Op::TypePointer => "void*".to_owned(),
            _ => type_name(info.llvm, sign).unwrap_or_else(|| "void".to_owned()),
        };
        Ok(name.replacen("struct.", "struct ", 1).replacen("union.", "union ", 1))
    }

    fn describe_arguments(&self, kernel: Value<'c>, arguments: &[Argument], hints: &Hints) {
        let context = self.context;
        let spaces: Vec<_> = arguments.iter().map(|argument| context.i32(argument.space)).collect();
        kernel.set_metadata("kernel_arg_addr_space", Some(context.node(&spaces)));

        let describe = |name: &str, takes_hints: bool, own: fn(&Argument) -> &str| {
            let hinted = hints.get(&*format!("{name}.{}", kernel.name())).filter(|_| takes_hints);
            let hinted = hinted.map(|list| split_list(list));
            let hinted = hinted.filter(|list| list.len() == arguments.len());
            let texts = hinted.unwrap_or_else(|| arguments.iter().map(own).collect());
            let strings: Vec<_> = texts.into_iter().map(|text| context.string(text)).collect();
            kernel.set_metadata(name, Some(context.node(&strings)));
        };
        // The first two decide what kind an argument is, so they must agree with its type.
        describe("kernel_arg_access_qual", false, |argument| argument.access);
        describe("kernel_arg_base_type", false, |argument| &argument.type_name);
        describe("kernel_arg_type", true, |argument| &argument.type_name);
        describe("kernel_arg_type_qual", true, |argument| &argument.qualifiers);
        describe("kernel_arg_name", true, |argument| &argument.name);
    }
}

/// Splits a list in which a comma ends each item, and the commas of templates do not.
fn split_list(list: &str) -> Vec<&str> {
    let mut depth = 0;
    let ends_item = |c| {
        depth += i32::from(c == '<') - i32::from(c == '>');
        c == ',' && depth == 0
    };
    list.split_terminator(ends_item).collect()
}
