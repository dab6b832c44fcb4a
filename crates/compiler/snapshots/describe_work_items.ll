declare i64 @__ferrule_grid_id(i32)

define ptx_kernel void @k(ptr addrspace(1) %out) "uniform-work-group-size"="true" !reqd_work_group_size !0 {
  %x = call i64 @__ferrule_grid_id(i32 0)
  %y = call i64 @__ferrule_grid_id(i32 1)
  store i64 %x, ptr addrspace(1) %out
  store i64 %y, ptr addrspace(1) %out
  ret void
}

!0 = !{i32 64, i32 1, i32 1}
