// A library for a program that generates kernels.

float smooth(float edge, float x) {
  float t = clamp(x / edge, 0.0f, 1.0f);
  return t * t * (3 - 2 * t);
}

void report(float value) { printf("the value is %.4f\n", value); }
