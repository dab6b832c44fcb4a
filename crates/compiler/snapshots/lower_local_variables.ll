@flag = internal addrspace(3) global i8 undef
@tile = internal addrspace(3) global [5 x float] undef

define ptx_kernel void @k() {
  store i8 1, ptr addrspace(3) @flag
  store float 0.0, ptr addrspace(3) getelementptr (float, ptr addrspace(3) @tile, i64 2)
  ret void
}
