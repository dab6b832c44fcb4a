define ptx_kernel void @k(ptr addrspace(1) %0) #0 !reqd_work_group_size !0 {
  %2 = call i32 @__ferrule_grid_group(i32 0), !range !1
  %3 = zext i32 %2 to i64
  %4 = zext i32 64 to i64
  %5 = call i32 @__ferrule_local_id(i32 0), !range !2
  %6 = zext i32 %5 to i64
  %7 = mul nuw i64 %3, %4
  %8 = add nuw i64 %7, %6
  %9 = call i32 @__ferrule_grid_group(i32 1), !range !3
  %10 = zext i32 %9 to i64
  %11 = zext i32 1 to i64
  %12 = zext i32 0 to i64
  %13 = mul nuw i64 %10, %11
  %14 = add nuw i64 %13, %12
  store i64 %8, ptr addrspace(1) %0, align 4
  store i64 %14, ptr addrspace(1) %0, align 4
  ret void
}
!0 = !{i32 64, i32 1, i32 1}
!1 = !{i32 0, i32 2147483647}
!2 = !{i32 0, i32 64}
!3 = !{i32 0, i32 65535}
