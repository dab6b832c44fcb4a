define ptx_kernel void @k(ptr addrspace(1) %0) {
  %launch = call ptr @__ferrule_launch()
  %base = load i64, ptr %launch, align 4
  %local = call i32 @__ferrule_local_id(i32 0)
  %wide = zext i32 %local to i64
  %id = add i64 %base, %wide
  %2 = load i32, ptr %launch, align 4, !invariant.load !0
  %3 = add i32 %2, %local
  store i32 %3, ptr addrspace(1) %0, align 4
  ret void
}
!0 = !{}
