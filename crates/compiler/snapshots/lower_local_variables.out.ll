define ptx_kernel void @k() {
  %1 = call ptr addrspace(3) @__ferrule_local_memory()
  %2 = getelementptr inbounds i8, ptr addrspace(3) %1, i64 20
  %3 = call ptr addrspace(3) @__ferrule_local_memory()
  %4 = getelementptr inbounds i8, ptr addrspace(3) %3, i64 0
  store i8 1, ptr addrspace(3) %2, align 1
  %5 = getelementptr float, ptr addrspace(3) %4, i64 2
  store float 0.000000e+00, ptr addrspace(3) %5, align 4
  ret void
}
