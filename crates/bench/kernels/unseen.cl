// Ten more plain kernels, which no tuning has looked at.

// Porter-Duff "over", on premultiplied pixels.
kernel void blend(global uchar4 *out, global const uchar4 *top, global const uchar4 *bottom) {
    size_t i = get_global_id(0);
    uint4 behind = convert_uint4(bottom[i]) * (255 - top[i].w) / 255;
    out[i] = convert_uchar4_sat(convert_uint4(top[i]) + behind);
}

kernel void dilate(global uchar *out, global const uchar *in, int width, int height, int radius) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height)
        return;
    uchar largest = 0;
    for (int v = max(y - radius, 0); v <= min(y + radius, height - 1); v++)
        for (int u = max(x - radius, 0); u <= min(x + radius, width - 1); u++)
            largest = max(largest, in[v * width + u]);
    out[y * width + x] = largest;
}

kernel void life(global int *next, global const int *cells, int width, int height) {
    int x = get_global_id(0), y = get_global_id(1), neighbours = 0;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            if (dx || dy)
                neighbours += cells[(y + dy + height) % height * width + (x + dx + width) % width];
    next[y * width + x] = neighbours == 3 || (neighbours == 2 && cells[y * width + x]);
}

kernel void fir(global float *out, global const float *signal, global const float *taps, int tap_count, int n) {
    int i = get_global_id(0);
    if (i >= n)
        return;
    float sum = 0;
    for (int t = 0; t < tap_count; t++)
        sum += taps[t] * signal[i + t];
    out[i] = sum;
}

kernel void nearest_centre(global int *labels, global const float *points, global const float *centres, int features,
                           int centre_count, int n) {
    int i = get_global_id(0);
    if (i >= n)
        return;
    float best = INFINITY;
    for (int c = 0; c < centre_count; c++) {
        float distance = 0;
        for (int f = 0; f < features; f++) {
            float d = points[f * n + i] - centres[c * features + f];
            distance += d * d;
        }
        if (distance < best) {
            best = distance;
            labels[i] = c;
        }
    }
}

kernel void lower_bound(global uint *places, global const uint *sorted, global const uint *keys, uint length) {
    size_t i = get_global_id(0);
    uint low = 0, high = length;
    while (low < high) {
        uint middle = (low + high) / 2;
        if (sorted[middle] < keys[i])
            low = middle + 1;
        else
            high = middle;
    }
    places[i] = low;
}

// Any permutation of four axes, as a tensor library does it.
kernel void permute(global float *out, global const float *in, int4 shape, int4 strides, int n) {
    int i = get_global_id(0);
    if (i >= n)
        return;
    int w = i % shape.w, z = i / shape.w % shape.z, y = i / (shape.w * shape.z) % shape.y;
    int x = i / (shape.w * shape.z * shape.y);
    out[i] = in[x * strides.x + y * strides.y + z * strides.z + w * strides.w];
}

kernel void adam(global float *weights, global float *mean, global float *variance, global const float *gradient,
                 float rate, float beta1, float beta2, float epsilon) {
    size_t i = get_global_id(0);
    mean[i] = beta1 * mean[i] + (1 - beta1) * gradient[i];
    variance[i] = beta2 * variance[i] + (1 - beta2) * gradient[i] * gradient[i];
    weights[i] -= rate * mean[i] / (sqrt(variance[i]) + epsilon);
}

kernel void dequantize(global float *out, global const char *quantized, global const float *scales, int block, int n) {
    int i = get_global_id(0);
    if (i < n)
        out[i] = quantized[i] * scales[i / block];
}

// One work-group to a row.
kernel void rms_norm(global float *out, global const float *in, local float *scratch, int columns, float epsilon) {
    int id = get_local_id(0), size = get_local_size(0), row = get_group_id(0) * columns;
    float sum = 0;
    for (int j = id; j < columns; j += size)
        sum += in[row + j] * in[row + j];
    scratch[id] = sum;
    for (int step = size / 2; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < step)
            scratch[id] += scratch[id + step];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    float scale = rsqrt(scratch[0] / columns + epsilon);
    for (int j = id; j < columns; j += size)
        out[row + j] = in[row + j] * scale;
}
