declare void @__ferrule_barrier()

define ptx_kernel void @k(ptr addrspace(1) noalias %in, ptr addrspace(1) noalias %out, ptr addrspace(3) align 4 %scratch) {
  %x = load i32, ptr addrspace(1) %in
  call void @__ferrule_barrier()
  store i32 %x, ptr addrspace(1) %out
  ret void
}
