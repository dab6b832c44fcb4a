declare i32 @__ferrule_local_id(i32)

define internal i32 @id() noinline {
  %id = call i32 @__ferrule_local_id(i32 0)
  ret i32 %id
}

define internal i32 @square(i32 %x) noinline {
  %square = mul i32 %x, %x
  ret i32 %square
}

define ptx_kernel void @k(ptr addrspace(1) %out) {
  %id = call i32 @id()
  %square = call i32 @square(i32 %id)
  store i32 %square, ptr addrspace(1) %out
  ret void
}
