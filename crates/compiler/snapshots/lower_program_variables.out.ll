define ptx_kernel void @k() {
  %1 = call ptr @__ferrule_launch()
  %2 = getelementptr inbounds i8, ptr %1, i64 144
  %3 = load ptr addrspace(1), ptr %2, align 8, !invariant.load !0
  %4 = getelementptr inbounds i8, ptr addrspace(1) %3, i64 40
  store i32 1, ptr addrspace(1) %4, align 4
  ret void
}
!0 = !{}
