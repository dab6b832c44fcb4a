// Layers of neural networks.

kernel void bias_gelu(global float *out, global const float *in, global const float *bias, int channels, int n) {
    int i = get_global_id(0);
    if (i >= n)
        return;
    float x = in[i] + bias[i % channels];
    out[i] = 0.5f * x * (1.0f + tanh(0.79788456f * (x + 0.044715f * x * x * x)));
}

kernel void softmax(global float *out, global const float *in, int classes) {
    int row = get_global_id(0) * classes;
    float largest = in[row], sum = 0;
    for (int j = 1; j < classes; j++)
        largest = fmax(largest, in[row + j]);
    for (int j = 0; j < classes; j++)
        sum += exp(in[row + j] - largest);
    for (int j = 0; j < classes; j++)
        out[row + j] = exp(in[row + j] - largest) / sum;
}

kernel void max_pool(global float *out, global const float *in, int side, int window, int n) {
    int i = get_global_id(0);
    if (i >= n)
        return;
    int x = i % side, y = i / side % side, plane = i / side / side, in_side = side * window;
    float largest = -FLT_MAX;
    for (int dy = 0; dy < window; dy++)
        for (int dx = 0; dx < window; dx++)
            largest = fmax(largest, in[(plane * in_side + y * window + dy) * in_side + x * window + dx]);
    out[i] = largest;
}

kernel void conv_layer(global float *out, global const float *in, global const float *weights, int side, int channels,
                       int window) {
    int x = get_global_id(0), y = get_global_id(1), filter = get_global_id(2), in_side = side + window - 1;
    float sum = 0;
    for (int c = 0; c < channels; c++)
        for (int dy = 0; dy < window; dy++)
            for (int dx = 0; dx < window; dx++)
                sum += in[(c * in_side + y + dy) * in_side + x + dx] *
                       weights[((filter * channels + c) * window + dy) * window + dx];
    out[(filter * side + y) * side + x] = fmax(sum, 0.0f);
}
