// Operations on whole modules that LLVM's C API lacks. `src/llvm.rs` declares and documents them.

#include "llvm-c/Core.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Intrinsics.h"
#include "llvm/IR/Module.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace {

// Copies globals into another module as they are first referred to, and renames one address space on the way.
struct Extractor final : ValueMapTypeRemapper, ValueMaterializer {
  Module &into;
  unsigned from, to;
  ValueToValueMapTy map;
  SmallVector<std::pair<GlobalObject *, GlobalObject *>> pending;

  Extractor(Module &into, unsigned from, unsigned to) : into(into), from(from), to(to) {}

  unsigned remapSpace(unsigned space) { return space == from ? to : space; }

  Type *remapType(Type *type) override {
    if (from == to)
      return type;
    if (auto *pointer = dyn_cast<PointerType>(type))
      return PointerType::get(type->getContext(), remapSpace(pointer->getAddressSpace()));
    SmallVector<Type *> parts;
    for (Type *part : type->subtypes())
      parts.push_back(remapType(part));
    if (ArrayRef(parts) == type->subtypes())
      return type;
    if (auto *function = dyn_cast<FunctionType>(type))
      return FunctionType::get(parts[0], ArrayRef(parts).drop_front(), function->isVarArg());
    if (auto *structure = dyn_cast<StructType>(type))
      return StructType::get(type->getContext(), parts, structure->isPacked());
    if (auto *vector = dyn_cast<VectorType>(type))
      return VectorType::get(parts[0], vector->getElementCount());
    return ArrayType::get(parts[0], type->getArrayNumElements());
  }

  Constant *remap(Constant *constant) { return MapValue(constant, map, RF_None, this, this); }

  Value *materialize(Value *value) override {
    if (auto *cast = dyn_cast<ConstantExpr>(value); cast && cast->getOpcode() == Instruction::AddrSpaceCast) {
      Value *source = ValueMapper(map, RF_None, this, this).mapValue(*cast->getOperand(0));
      return ConstantExpr::getPointerBitCastOrAddrSpaceCast(llvm::cast<Constant>(source), remapType(cast->getType()));
    }
    if (auto *alias = dyn_cast<GlobalAlias>(value))
      return remap(alias->getAliasee());
    if (auto *function = dyn_cast<Function>(value)) {
      auto *type = cast<FunctionType>(remapType(function->getFunctionType()));
      SmallVector<Type *> overloads;
      if (function->isIntrinsic() && Intrinsic::getIntrinsicSignature(function->getIntrinsicID(), type, overloads))
        return Intrinsic::getOrInsertDeclaration(&into, function->getIntrinsicID(), overloads);
      auto *copy = Function::Create(type, function->getLinkage(), function->getName(), into);
      copy->copyAttributesFrom(function);
      return pending.emplace_back(function, copy).second;
    }
    if (auto *variable = dyn_cast<GlobalVariable>(value)) {
      auto *copy = new GlobalVariable(into, remapType(variable->getValueType()), variable->isConstant(),
                                      variable->getLinkage(), nullptr, variable->getName(), nullptr,
                                      GlobalValue::NotThreadLocal, remapSpace(variable->getAddressSpace()));
      copy->copyAttributesFrom(variable);
      copy->copyMetadata(variable, 0);
      return pending.emplace_back(variable, copy).second;
    }
    return nullptr;
  }

  void define(Function &function, Function &copy) {
    for (auto [parameter, twin] : zip(function.args(), copy.args()))
      map[&parameter] = &twin;
    SmallVector<ReturnInst *> returns;
    CloneFunctionInto(&copy, &function, map, CloneFunctionChangeType::ClonedModule, returns, "", nullptr, this, this);
    for (Instruction &instruction : make_early_inc_range(instructions(copy)))
      if (isa<AddrSpaceCastInst>(instruction) && instruction.getType() == instruction.getOperand(0)->getType()) {
        instruction.replaceAllUsesWith(instruction.getOperand(0));
        instruction.eraseFromParent();
      }
  }
};

} // namespace

extern "C" {

LLVMValueRef FerruleExtract(LLVMValueRef root, LLVMModuleRef into, unsigned from, unsigned to) {
  Extractor extractor(*unwrap(into), from, to);
  Constant *result = extractor.remap(unwrap<Constant>(root));
  while (!extractor.pending.empty()) {
    auto [original, copy] = extractor.pending.pop_back_val();
    if (errorToBool(original->materialize()))
      return nullptr;
    if (original->isDeclaration())
      continue;
    if (auto *function = dyn_cast<Function>(original))
      extractor.define(*function, *cast<Function>(copy));
    else
      cast<GlobalVariable>(copy)->setInitializer(extractor.remap(cast<GlobalVariable>(original)->getInitializer()));
  }
  return wrap(result);
}

LLVMBool FerruleLink(LLVMModuleRef into, LLVMModuleRef from, LLVMBool onlyNeeded) {
  std::unique_ptr<Module> source(unwrap(from));
  source->setTargetTriple(unwrap(into)->getTargetTriple());
  source->setDataLayout(unwrap(into)->getDataLayout());
  return !Linker::linkModules(*unwrap(into), std::move(source), onlyNeeded ? Linker::LinkOnlyNeeded : Linker::None);
}

// The C API also writes a symbol table for system linkers, which takes longer than a small module.
LLVMMemoryBufferRef FerruleWriteBitcode(LLVMModuleRef module) {
  SmallVector<char, 0> bytes;
  BitcodeWriter writer(bytes);
  writer.writeModule(*unwrap(module));
  writer.writeStrtab();
  return wrap(MemoryBuffer::getMemBufferCopy({bytes.data(), bytes.size()}).release());
}

LLVMBool FerruleSetOption(const char *name, const char *value) {
  cl::Option *option = cl::getRegisteredOptions().lookup(name);
  if (!option)
    return false;
  option->reset();
  return !value || !option->addOccurrence(0, name, value);
}
}
