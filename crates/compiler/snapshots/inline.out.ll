define ptx_kernel void @k(ptr addrspace(1) %0) {
  %id.i = call i32 @__ferrule_local_id(i32 0)
  %square = call i32 @square(i32 %id.i)
  store i32 %square, ptr addrspace(1) %0, align 4
  ret void
}
define internal i32 @square(i32 %0) #0 {
  %square = mul i32 %0, %0
  ret i32 %square
}
