// Source lines, without the rest of debug information. `src/lines.rs` declares and documents these.

#include "llvm-c/Core.h"
#include "llvm/IR/DIBuilder.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace {

DISubprogram *describe(Function &function, DIFile *file, unsigned line) {
  Module &module = *function.getParent();
  auto units = module.debug_compile_units();
  DIBuilder builder(module, false, units.empty() ? nullptr : *units.begin());
  // With any more than directives, PTX asks its assembler not to optimise.
  if (units.empty())
    builder.createCompileUnit(dwarf::DW_LANG_OpenCL, file, "", true, "", 0, "", DICompileUnit::DebugDirectivesOnly);
  if (!module.getModuleFlag("Debug Info Version"))
    module.addModuleFlag(Module::Warning, "Debug Info Version", DEBUG_METADATA_VERSION);
  auto *type = builder.createSubroutineType(builder.getOrCreateTypeArray({}));
  function.setSubprogram(builder.createFunction(file, function.getName(), "", file, line, type, line, DINode::FlagZero,
                                                DISubprogram::SPFlagDefinition | DISubprogram::SPFlagOptimized));
  builder.finalize();
  return function.getSubprogram();
}

} // namespace

extern "C" {

void FerruleSetLine(LLVMValueRef value, const char *name, size_t size, unsigned line, unsigned column) {
  auto *instruction = unwrap<Instruction>(value);
  Function &function = *instruction->getFunction();
  LLVMContext &context = function.getContext();
  DIFile *file = DIFile::get(context, StringRef(name, size), "");
  DILocalScope *scope = function.getSubprogram() ? function.getSubprogram() : describe(function, file, line);
  if (scope->getFile() != file)
    scope = DILexicalBlockFile::get(context, scope, file, 0);
  instruction->setDebugLoc(DILocation::get(context, line, column, scope));
}

void FerruleDropBareLoop(LLVMValueRef value) {
  auto *branch = unwrap<Instruction>(value);
  MDNode *loop = branch->getMetadata(LLVMContext::MD_loop);
  if (loop && all_of(drop_begin(loop->operands()), [](const MDOperand &hint) { return isa<DILocation>(hint); }))
    branch->setMetadata(LLVMContext::MD_loop, nullptr);
}
}
