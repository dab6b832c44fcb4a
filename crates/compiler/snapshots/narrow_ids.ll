declare ptr @__ferrule_launch()
declare i32 @__ferrule_local_id(i32)

define ptx_kernel void @k(ptr addrspace(1) %out) {
  %launch = call ptr @__ferrule_launch()
  %base = load i64, ptr %launch
  %local = call i32 @__ferrule_local_id(i32 0)
  %wide = zext i32 %local to i64
  %id = add i64 %base, %wide
  %narrow = trunc i64 %id to i32
  store i32 %narrow, ptr addrspace(1) %out
  ret void
}
