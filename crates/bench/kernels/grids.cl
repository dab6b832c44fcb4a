// Stencils, transposes and gathers.

kernel void jacobi(global float *out, global const float *in, int width, int height) {
    int x = get_global_id(0), y = get_global_id(1);
    int i = y * width + x;
    if (x > 0 && y > 0 && x < width - 1 && y < height - 1)
        out[i] = 0.25f * (in[i - 1] + in[i + 1] + in[i - width] + in[i + width]);
    else
        out[i] = in[i];
}

kernel void heat_3d(global float *out, global const float *in, int n, float rate) {
    int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    if (x >= n || y >= n || z >= n)
        return;
#define AT(x, y, z) in[((z) * n + (y)) * n + (x)]
    float around = AT((x + 1) % n, y, z) + AT((x + n - 1) % n, y, z) + AT(x, (y + 1) % n, z) +
                   AT(x, (y + n - 1) % n, z) + AT(x, y, (z + 1) % n) + AT(x, y, (z + n - 1) % n);
    out[(z * n + y) * n + x] = AT(x, y, z) + rate * (around - 6.0f * AT(x, y, z));
#undef AT
}

kernel void transpose(global float *out, global const float *in, int width, int height) {
    int x = get_global_id(0), y = get_global_id(1);
    out[x * height + y] = in[y * width + x];
}

kernel void transpose_tiled(global float *out, global const float *in, int width, int height) {
    local float tile[16][17];
    int column = get_local_id(0), row = get_local_id(1);
    int left = get_group_id(0) * 16, top = get_group_id(1) * 16;
    if (left + column < width && top + row < height)
        tile[row][column] = in[(top + row) * width + left + column];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (top + column < height && left + row < width)
        out[(left + row) * height + top + column] = tile[column][row];
}

kernel void gather(global float *out, global const float *table, global const int *indices, int n) {
    int i = get_global_id(0);
    if (i < n)
        out[i] = table[indices[i]];
}
