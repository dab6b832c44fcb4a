// Image filters on buffers.

kernel void grayscale(global uchar *gray, global const uchar *rgb, int width, int height) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height)
        return;
    int i = y * width + x;
    gray[i] = (77 * rgb[3 * i] + 150 * rgb[3 * i + 1] + 29 * rgb[3 * i + 2]) >> 8;
}

kernel void sobel(global uchar *out, global const uchar *in, int width, int height) {
    int x = get_global_id(0), y = get_global_id(1);
    int i = y * width + x;
    if (x == 0 || y == 0 || x == width - 1 || y == height - 1) {
        out[i] = 0;
        return;
    }
    int above = i - width, below = i + width;
    int dx = in[above + 1] + 2 * in[i + 1] + in[below + 1] - in[above - 1] - 2 * in[i - 1] - in[below - 1];
    int dy = in[below - 1] + 2 * in[below] + in[below + 1] - in[above - 1] - 2 * in[above] - in[above + 1];
    out[i] = min((abs(dx) + abs(dy)) / 4, 255u);
}

kernel void convolve(global float *out, global const float *in, constant float *weights, int width, int height,
                     int radius) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height)
        return;
    float sum = 0;
    for (int dy = -radius; dy <= radius; dy++)
        for (int dx = -radius; dx <= radius; dx++) {
            float pixel = in[clamp(y + dy, 0, height - 1) * width + clamp(x + dx, 0, width - 1)];
            sum += pixel * weights[(dy + radius) * (2 * radius + 1) + dx + radius];
        }
    out[y * width + x] = sum;
}

kernel void resize(global float *out, global const float *in, int width, int in_width, int in_height, float scale) {
    int x = get_global_id(0), y = get_global_id(1);
    float u = x * scale, v = y * scale;
    int left = (int)u, top = (int)v;
    int right = min(left + 1, in_width - 1), bottom = min(top + 1, in_height - 1);
    float upper = mix(in[top * in_width + left], in[top * in_width + right], u - left);
    float lower = mix(in[bottom * in_width + left], in[bottom * in_width + right], u - left);
    out[y * width + x] = mix(upper, lower, v - top);
}
