// Keeps LLVM 22 from taking `x < 0 ? 0 : x` for a maximum, which would lose the sign of a zero (its issues 93414 and
// 157254). Its optimiser and its code generator both ask one function, whose callers `build.rs` has the linker send here.

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

#define MATCHER "_ZN4llvm18matchSelectPatternEPNS_5ValueERS1_S2_PNS_11Instruction7CastOpsEj"
using Matcher = SelectPatternResult(Value *, Value *&, Value *&, Instruction::CastOps *, unsigned);
Matcher original asm("__real_" MATCHER), careful asm("__wrap_" MATCHER);

// Whether a select that looks like a minimum or maximum of two floats is one, even if both are zeros.
static bool agreesOnZeros(SelectInst *select, SelectPatternFlavor flavor, Value *left, Value *right) {
  if (!select->getType()->isFPOrFPVectorTy() || select->hasNoSignedZeros())
    return true;
  if (match(left, m_NonZeroFP()) || match(right, m_NonZeroFP()))
    return true;
  // As in `x > 0 ? x : 0`.
  bool holdsOnTie = cast<CmpInst>(select->getCondition())->getPredicate() & CmpInst::FCMP_OEQ;
  return flavor == SPF_FMAXNUM && match(right, m_PosZeroFP()) &&
         match(holdsOnTie ? select->getTrueValue() : select->getFalseValue(), m_PosZeroFP());
}

SelectPatternResult careful(Value *value, Value *&left, Value *&right, Instruction::CastOps *cast, unsigned depth) {
  SelectPatternResult found = original(value, left, right, cast, depth);
  bool ofFloats = found.Flavor == SPF_FMINNUM || found.Flavor == SPF_FMAXNUM;
  if (ofFloats && !agreesOnZeros(llvm::cast<SelectInst>(value), found.Flavor, left, right))
    return {SPF_UNKNOWN, SPNB_NA, false};
  return found;
}
