declare i32 @__ferrule_local_id(i32)
declare i32 @__ferrule_local_size(i32)

define ptx_kernel void @k(ptr addrspace(1) %out) "uniform-work-group-size"="true" !reqd_work_group_size !0 {
  %x = call i32 @__ferrule_local_id(i32 0)
  %y = call i32 @__ferrule_local_id(i32 1)
  %width = call i32 @__ferrule_local_size(i32 0)
  %row = mul i32 %y, %width
  %id = add i32 %row, %x
  store i32 %id, ptr addrspace(1) %out
  ret void
}

!0 = !{i32 64, i32 1, i32 1}
