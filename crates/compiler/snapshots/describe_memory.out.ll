define ptx_kernel void @k(ptr addrspace(1) noalias %0, ptr addrspace(1) %1, ptr addrspace(3) align 16 %2) {
  %x = load i32, ptr addrspace(1) %0, align 4, !invariant.load !0
  call void @__ferrule_barrier()
  store i32 %x, ptr addrspace(1) %1, align 4
  ret void
}
!0 = !{}
