define ptx_kernel void @k(ptr addrspace(1) %0) #0 !reqd_work_group_size !0 {
  %x = call i32 @__ferrule_local_id(i32 0), !range !1
  %row = mul i32 0, 64
  %id = add i32 %row, %x
  store i32 %id, ptr addrspace(1) %0, align 4
  ret void
}
!0 = !{i32 64, i32 1, i32 1}
!1 = !{i32 0, i32 64}
