define ptx_kernel void @k(ptr addrspace(1) %out, float %a, float %b, float %c) {
  %fused = fmul contract float %a, %b
  %difference = fsub contract float %c, %fused
  %kept = fmul fast float %a, %c
  %sum = fadd fast float %kept, %difference
  %either = call float @llvm.fmuladd.f32(float %sum, float %a, float %b)
  %exact = fdiv float %either, %kept
  %close = fdiv float %exact, %b, !fpmath !0
  %relaxed = fdiv afn float %close, %c
  store float %relaxed, ptr addrspace(1) %out
  ret void
}

!0 = !{float 2.5}
