// Writes the bitcode of `kernel void generated(float x) { report(smooth(4, x)); }`, with the bindings of helpers.cl.

#include <llvm-c/BitWriter.h>

#include "helpers.h"

int main(void) {
  LLVMContextRef context = LLVMContextCreate();
  LLVMModuleRef module = LLVMModuleCreateWithNameInContext("generated", context);
  LLVMTypeRef real = LLVMFloatTypeInContext(context);
  LLVMValueRef kernel = LLVMAddFunction(module, "generated", LLVMFunctionType(LLVMVoidTypeInContext(context), &real, 1, 0));
  LLVMSetFunctionCallConv(kernel, LLVMPTXKernelCallConv);

  LLVMBuilderRef builder = LLVMCreateBuilderInContext(context);
  LLVMPositionBuilderAtEnd(builder, LLVMAppendBasicBlockInContext(context, kernel, ""));
  if (!helpers_report(builder, helpers_smooth(builder, LLVMConstReal(real, 4), LLVMGetParam(kernel, 0))))
    return 1;
  LLVMBuildRetVoid(builder);
  return LLVMWriteBitcodeToFile(module, "generated.bc");
}
