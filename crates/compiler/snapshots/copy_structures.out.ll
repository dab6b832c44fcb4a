define ptx_kernel void @k(ptr noalias readonly align 4 dereferenceable(16) %0, ptr noalias readonly align 4 dereferenceable(16) %1) {
  %3 = alloca [4 x i32], align 4
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %3, ptr align 4 %1, i64 16, i1 false)
  %x = load i32, ptr %0, align 4
  store i32 %x, ptr %3, align 4
  ret void
}
