// Sparse and dense algebra, FFT and particles.

kernel void spmv_csr(global float *y, global const int *starts, global const int *columns, global const float *values,
                     global const float *x, int rows) {
    int row = get_global_id(0);
    if (row >= rows)
        return;
    float sum = 0;
    for (int j = starts[row]; j < starts[row + 1]; j++)
        sum += values[j] * x[columns[j]];
    y[row] = sum;
}

kernel void gemv(global float *y, global const float *a, global const float *x, int columns) {
    int row = get_global_id(0);
    float sum = 0;
    for (int j = 0; j < columns; j++)
        sum += a[row * columns + j] * x[j];
    y[row] = sum;
}

kernel void gemm(global float *c, global const float *a, global const float *b, int n) {
    int column = get_global_id(0), row = get_global_id(1);
    if (column >= n || row >= n)
        return;
    c[row * n + column] = 0;
    for (int k = 0; k < n; k++)
        c[row * n + column] += a[row * n + k] * b[k * n + column];
}

kernel void gemm_tiled(global float *c, global const float *a, global const float *b, int n) {
    local float a_tile[16][16], b_tile[16][16];
    int x = get_local_id(0), y = get_local_id(1);
    int column = get_global_id(0), row = get_global_id(1);
    float sum = 0;
    for (int start = 0; start < n; start += 16) {
        a_tile[y][x] = row < n && start + x < n ? a[row * n + start + x] : 0.0f;
        b_tile[y][x] = column < n && start + y < n ? b[(start + y) * n + column] : 0.0f;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < 16; k++)
            sum += a_tile[y][k] * b_tile[k][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (row < n && column < n)
        c[row * n + column] = sum;
}

// One radix-2 Stockham pass over a batch of transforms: it joins pairs of transforms of length `span`.
kernel void fft_pass(global float2 *out, global const float2 *in, int length, int span) {
    int i = get_global_id(0) % (length / 2), base = get_global_id(0) / (length / 2) * length;
    int k = i % span;
    float angle = -M_PI_F * k / span, c = cos(angle), s = sin(angle);
    float2 a = in[base + i], b = in[base + i + length / 2];
    float2 turned = (float2)(b.x * c - b.y * s, b.x * s + b.y * c);
    out[base + 2 * i - k] = a + turned;
    out[base + 2 * i - k + span] = a - turned;
}

// The fourth component of a body is its mass.
kernel void nbody(global float4 *acceleration, global const float4 *bodies, float softening, int n) {
    int i = get_global_id(0);
    if (i >= n)
        return;
    float4 sum = 0;
    for (int j = 0; j < n; j++) {
        float4 d = bodies[j] - bodies[i];
        d.w = 0;
        float inverse = rsqrt(d.x * d.x + d.y * d.y + d.z * d.z + softening);
        sum += d * (bodies[j].w * inverse * inverse * inverse);
    }
    acceleration[i] = sum;
}

typedef struct {
    float x, y, z, vx, vy, vz;
} Particle;

kernel void advance(global Particle *particles, float dt, float gravity) {
    size_t i = get_global_id(0);
    particles[i].vz += gravity * dt;
    particles[i].x += particles[i].vx * dt;
    particles[i].y += particles[i].vy * dt;
    particles[i].z += particles[i].vz * dt;
}
