define ptx_kernel void @k(ptr byval([4 x i32]) align 4 %read, ptr byval([4 x i32]) align 4 %written) {
  %x = load i32, ptr %read
  store i32 %x, ptr %written
  ret void
}
