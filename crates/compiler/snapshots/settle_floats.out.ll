define ptx_kernel void @k(ptr addrspace(1) %0, float %1, float %2, float %3) {
  %5 = fneg float %1
  %6 = call float @llvm.fma.f32(float %5, float %2, float %3)
  %kept = fmul float %1, %3
  %sum = fadd float %kept, %6
  %7 = call float @llvm.fma.f32(float %sum, float %1, float %2)
  %exact = fdiv float %7, %kept
  %8 = call float @__ferrule_opaque.float(float %exact)
  %9 = call float @__ferrule_opaque.float(float %2)
  %10 = call float @llvm.nvvm.div.full(float %8, float %9)
  %11 = call float @__ferrule_opaque.float(float %10)
  %12 = call float @__ferrule_opaque.float(float %3)
  %13 = call float @llvm.nvvm.div.approx.ftz.f(float %11, float %12)
  store float %13, ptr addrspace(1) %0, align 4
  ret void
}
