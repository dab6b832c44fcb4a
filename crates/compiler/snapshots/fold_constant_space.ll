@name = addrspace(4) constant [2 x i8] c"a\00"
@names = addrspace(4) constant [1 x ptr addrspace(4)] [ptr addrspace(4) @name]

define ptx_kernel void @k(ptr addrspace(1) %out, ptr addrspace(4) %in) {
  %first = load ptr addrspace(4), ptr addrspace(4) @names
  call void @llvm.memcpy.p1.p4.i64(ptr addrspace(1) %out, ptr addrspace(4) %first, i64 2, i1 false)
  %cast = addrspacecast ptr addrspace(4) %in to ptr addrspace(1)
  store ptr addrspace(1) %cast, ptr addrspace(1) %out
  ret void
}
