@count = external addrspace(1) global i32, !ferrule.offset !0

define ptx_kernel void @k() {
  store i32 1, ptr addrspace(1) @count
  ret void
}

!0 = !{i64 40}
