define ptx_kernel void @k(ptr addrspace(1) %0, float %1, float %2, float %3) {
  %5 = fneg float %1
  %6 = call float @llvm.fma.f32(float %5, float %2, float %3)
  %kept = fmul float %1, %3
  %sum = fadd float %kept, %6
  %7 = call float @llvm.fma.f32(float %sum, float %1, float %2)
  %exact = fdiv float %7, %kept
  %8 = bitcast float %2 to i32
  %9 = xor i32 %8, -1
  %10 = and i32 %9, 2130706432
  %11 = lshr i32 %10, 1
  %12 = add i32 %11, 528482304
  %13 = bitcast i32 %12 to float
  %14 = fmul float %exact, %13
  %15 = fmul float %2, %13
  %16 = call float @__ferrule_opaque.float(float %15)
  %17 = call float @llvm.nvvm.rcp.approx.ftz.f(float %16)
  %18 = fmul float %14, %17
  %19 = call float @__ferrule_opaque.float(float %18)
  %20 = call float @__ferrule_opaque.float(float %3)
  %21 = call float @llvm.nvvm.div.approx.ftz.f(float %19, float %20)
  store float %21, ptr addrspace(1) %0, align 4
  ret void
}
