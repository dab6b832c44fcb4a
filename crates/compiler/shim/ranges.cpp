// What LLVM's analyses know of an integer's range. `src/check/ranges.rs` declares and documents these.

#include "llvm-c/Core.h"
#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/LazyValueInfo.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/Module.h"

using namespace llvm;

struct FerruleRanges {
  DominatorTree dominators;
  LoopInfo loops;
  AssumptionCache assumptions;
  TargetLibraryInfoImpl libraries;
  TargetLibraryInfo library;
  ScalarEvolution evolution;
  LazyValueInfo conditions;

  explicit FerruleRanges(Function &function)
      : dominators(function), loops(dominators), assumptions(function),
        libraries(function.getParent()->getTargetTriple()), library(libraries),
        evolution(function, library, assumptions, dominators, loops),
        conditions(&assumptions, &function.getDataLayout()) {}
};

extern "C" {

FerruleRanges *FerruleAnalyseRanges(LLVMValueRef function) { return new FerruleRanges(*unwrap<Function>(function)); }

void FerruleForgetRanges(FerruleRanges *ranges) { delete ranges; }

LLVMBasicBlockRef FerruleDominator(FerruleRanges *ranges, LLVMBasicBlockRef block) {
  DomTreeNode *node = ranges->dominators.getNode(unwrap(block));
  return node && node->getIDom() ? wrap(node->getIDom()->getBlock()) : nullptr;
}

void FerruleRangeAt(FerruleRanges *ranges, LLVMValueRef integer, LLVMValueRef at, int64_t *ends) {
  Value *value = unwrap(integer);
  ConstantRange range = ranges->conditions.getConstantRange(value, unwrap<Instruction>(at), false);
  range = range.intersectWith(ranges->evolution.getSignedRange(ranges->evolution.getSCEV(value)), ConstantRange::Signed);
  if (range.isEmptySet())
    range = ConstantRange::getFull(range.getBitWidth());
  ends[0] = range.getSignedMin().getSExtValue();
  ends[1] = range.getSignedMax().getSExtValue();
}
}
