define ptx_kernel void @k(i8 %unused, <8 x float> %value, ptr addrspace(3) align 32 %scratch) {
  store <8 x float> %value, ptr addrspace(3) %scratch
  ret void
}
