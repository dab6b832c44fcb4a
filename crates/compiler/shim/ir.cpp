// Operations on IR that LLVM's C API lacks. The crate `ferrule-ir` declares and documents them.

#include "llvm-c/Core.h"
#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Operator.h"
#include "llvm/IR/ReplaceConstant.h"
#include "llvm/Support/KnownBits.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/Local.h"
#include "llvm/Transforms/Utils/LowerAtomic.h"

using namespace llvm;

extern "C" {

LLVMBasicBlockRef FerruleSplitBlock(LLVMValueRef before) {
  auto *instruction = unwrap<Instruction>(before);
  return wrap(instruction->getParent()->splitBasicBlock(instruction));
}

void FerruleMoveBefore(LLVMValueRef instruction, LLVMValueRef before) {
  unwrap<Instruction>(instruction)->moveBefore(unwrap<Instruction>(before)->getIterator());
}

void FerruleSetIncomingBlock(LLVMValueRef phi, unsigned index, LLVMBasicBlockRef block) {
  unwrap<PHINode>(phi)->setIncomingBlock(index, unwrap(block));
}

void FerruleRemoveIncoming(LLVMValueRef phi, unsigned index) { unwrap<PHINode>(phi)->removeIncomingValue(index, false); }

LLVMValueRef FerruleDemoteToStack(LLVMValueRef value) {
  if (auto *phi = dyn_cast<PHINode>(unwrap(value)))
    return wrap(DemotePHIToStack(phi));
  return wrap(DemoteRegToStack(*unwrap<Instruction>(value)));
}

LLVMBool FerruleInlineCall(LLVMValueRef call) {
  InlineFunctionInfo info;
  return InlineFunction(*unwrap<CallBase>(call), info, true).isSuccess();
}

LLVMBool FerruleIsSpeculatable(LLVMValueRef value) { return isSafeToSpeculativelyExecute(unwrap<Instruction>(value)); }
LLVMBool FerruleMayRead(LLVMValueRef value) { return unwrap<Instruction>(value)->mayReadFromMemory(); }
LLVMBool FerruleMayWrite(LLVMValueRef value) { return unwrap<Instruction>(value)->mayWriteToMemory(); }
void FerruleDropPoisonFlags(LLVMValueRef value) { unwrap<Instruction>(value)->dropPoisonGeneratingAnnotations(); }
LLVMValueRef FerruleUnderlyingObject(LLVMValueRef pointer) { return wrap(getUnderlyingObject(unwrap(pointer), 0)); }
void FerruleRemoveUnreachableBlocks(LLVMValueRef function) { removeUnreachableBlocks(*unwrap<Function>(function)); }

void FerruleClearFastMath(LLVMValueRef value) { unwrap<Instruction>(value)->copyFastMathFlags(FastMathFlags()); }

LLVMBool FerruleConstantOffset(LLVMValueRef pointer, LLVMModuleRef module, int64_t *offset) {
  APInt sum(64, 0);
  bool known = cast<GEPOperator>(unwrap(pointer))->accumulateConstantOffset(unwrap(module)->getDataLayout(), sum);
  *offset = sum.getSExtValue();
  return known;
}

void FerruleSetRange(LLVMValueRef value, uint64_t start, uint64_t end) {
  auto *instruction = unwrap<Instruction>(value);
  unsigned bits = instruction->getType()->getIntegerBitWidth();
  MDNode *range = MDBuilder(instruction->getContext()).createRange(APInt(bits, start), APInt(bits, end));
  instruction->setMetadata(LLVMContext::MD_range, range);
}

void FerruleSetType(LLVMValueRef value, LLVMTypeRef type) { unwrap(value)->mutateType(unwrap(type)); }

unsigned FerruleSignBits(LLVMValueRef value) {
  auto *instruction = unwrap<Instruction>(value);
  return ComputeNumSignBits(instruction, instruction->getDataLayout());
}

uint64_t FerruleMostTurns(LLVMBasicBlockRef block) {
  BasicBlock *exiting = unwrap(block);
  Function &function = *exiting->getParent();
  TargetLibraryInfoImpl libraries(function.getParent()->getTargetTriple());
  TargetLibraryInfo library(libraries);
  AssumptionCache assumptions(function);
  DominatorTree dominators(function);
  LoopInfo loops(dominators);
  ScalarEvolution evolution(function, library, assumptions, dominators, loops);
  Loop *loop = loops.getLoopFor(exiting);
  auto *most = loop ? dyn_cast<SCEVConstant>(evolution.getExitCount(loop, exiting, ScalarEvolution::ConstantMaximum))
                    : nullptr;
  return most ? most->getAPInt().getLimitedValue() : UINT64_MAX;
}

void FerruleMakePlain(LLVMValueRef atomic) {
  if (auto *exchange = dyn_cast<AtomicCmpXchgInst>(unwrap(atomic)))
    lowerAtomicCmpXchgInst(exchange);
  else
    lowerAtomicRMWInst(unwrap<AtomicRMWInst>(atomic));
}

LLVMBool FerruleIsElementwise(LLVMValueRef function) {
  return isTriviallyScalarizable(unwrap<Function>(function)->getIntrinsicID(), nullptr);
}

LLVMValueRef FerruleOverload(LLVMValueRef intrinsic, LLVMTypeRef signature) {
  auto *function = unwrap<Function>(intrinsic);
  auto *type = unwrap<FunctionType>(signature);
  return wrap(Intrinsic::getOrInsertDeclaration(function->getParent(), function->getIntrinsicID(),
                                                type->getReturnType(), type->params()));
}

uint64_t FerruleKnownZeros(LLVMValueRef value, LLVMModuleRef module) {
  return computeKnownBits(unwrap(value), unwrap(module)->getDataLayout()).Zero.zextOrTrunc(64).getZExtValue();
}

void FerruleExpandConstantUsers(LLVMValueRef value) {
  auto *constant = unwrap<Constant>(value);
  convertUsersOfConstantsToInstructions({constant});
  constant->removeDeadConstantUsers();
}

LLVMValueRef FerruleAddParameters(LLVMValueRef function, LLVMTypeRef *types, unsigned count) {
  auto *old = unwrap<Function>(function);
  SmallVector<Type *> parameters(old->getFunctionType()->params());
  parameters.append(unwrap(types), unwrap(types) + count);
  auto *type = FunctionType::get(old->getReturnType(), parameters, false);
  auto *made = Function::Create(type, old->getLinkage(), "", old->getParent());
  made->copyAttributesFrom(old);
  made->copyMetadata(old, 0);
  made->takeName(old);
  made->splice(made->begin(), old);
  for (auto [from, to] : zip(old->args(), made->args()))
    from.replaceAllUsesWith(&to);
  for (User *user : make_early_inc_range(old->users())) {
    auto *call = cast<CallInst>(user);
    SmallVector<Value *> arguments(call->args());
    for (unsigned i = 0; i < count; ++i)
      arguments.push_back(PoisonValue::get(unwrap(types[i])));
    auto *wider = CallInst::Create(made, arguments, "", call->getIterator());
    wider->setAttributes(call->getAttributes());
    wider->setCallingConv(call->getCallingConv());
    call->replaceAllUsesWith(wider);
    call->eraseFromParent();
  }
  old->eraseFromParent();
  return wrap(made);
}

LLVMValueRef FerruleCloneFunction(LLVMValueRef function) {
  ValueToValueMapTy map;
  return wrap(CloneFunction(unwrap<Function>(function), map));
}
}
