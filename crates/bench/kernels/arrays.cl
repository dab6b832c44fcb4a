// Array arithmetic on 8 to 64 bits.

kernel void brighten_u8(global uchar *out, global const uchar *a, global const uchar *b, int n) {
    int i = get_global_id(0);
    if (i < n)
        out[i] = min(a[i] + b[i] / 4, 255);
}

kernel void mix_i16(global short *out, global const short *a, global const short *b, int gain) {
    size_t i = get_global_id(0);
    out[i] = (a[i] * gain + b[i] * (256 - gain)) >> 8;
}

kernel void saxpy(global float *y, global const float *x, float a, int n) {
    int i = get_global_id(0);
    if (i < n)
        y[i] = a * x[i] + y[i];
}

kernel void triad_f64(global double *out, global const double *a, global const double *b, double scale) {
    size_t i = get_global_id(0);
    out[i] = a[i] + scale * b[i];
}

// The form that array libraries generate: offsets and strides for every operand.
kernel void clamp_i64(global long *out, long out_offset, long out_stride, global const long *in, long in_offset,
                      long in_stride, long low, long high, long n) {
    long i = get_global_id(0);
    if (i >= n)
        return;
    long value = in[in_offset + i * in_stride];
    out[out_offset + i * out_stride] = value < low ? low : value > high ? high : value;
}

float normal_cdf(float x) { return 0.5f * (1.0f + erf(x * 0.70710678f)); }

kernel void black_scholes(global float *call, global const float *spot, global const float *strike,
                          global const float *years, float rate, float volatility) {
    size_t i = get_global_id(0);
    float spread = volatility * sqrt(years[i]);
    float d = (log(spot[i] / strike[i]) + (rate + 0.5f * volatility * volatility) * years[i]) / spread;
    call[i] = spot[i] * normal_cdf(d) - strike[i] * exp(-rate * years[i]) * normal_cdf(d - spread);
}
