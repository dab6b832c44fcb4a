@names = addrspace(1) constant [1 x ptr addrspace(1)] [ptr addrspace(1) @name]
@name = addrspace(1) constant [2 x i8] c"a\00"
define ptx_kernel void @k(ptr addrspace(1) %0, ptr addrspace(1) %1) {
  %first = load ptr addrspace(1), ptr addrspace(1) @names, align 8, !invariant.load !0
  call void @llvm.memcpy.p1.p1.i64(ptr addrspace(1) %0, ptr addrspace(1) %first, i64 2, i1 false)
  store ptr addrspace(1) %1, ptr addrspace(1) %0, align 8
  ret void
}
!0 = !{}
