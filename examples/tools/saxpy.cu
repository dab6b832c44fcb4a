// CUDA, for clang with no CUDA toolkit.

extern "C" __attribute__((device)) float scaled(float a, float x) { return a * x; }

extern "C" __attribute__((global)) void saxpy(float *y, const float *x, float a) {
  unsigned at = __nvvm_read_ptx_sreg_ctaid_x() * __nvvm_read_ptx_sreg_ntid_x() + __nvvm_read_ptx_sreg_tid_x();
  y[at] += scaled(a, x[at]);
}
