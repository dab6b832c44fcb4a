#ifndef RADIUS
#define RADIUS 1
#endif

kernel void blur(global const float *restrict in, global float *restrict out, int count) {
  int at = get_global_id(0);
  float sum = 0;
  for (int offset = -RADIUS; offset <= RADIUS; offset++)
    sum += in[clamp(at + offset, 0, count - 1)];
  out[at] = sum / (2 * RADIUS + 1);
}
