// Kernels that do nothing but read memory, and nothing but arithmetic.

kernel void memory(global uint *out, global const uint4 *in) {
    size_t first = get_group_id(0) * get_local_size(0) * READS + get_local_id(0);
    uint4 sum = 0;
    for (int read = 0; read < READS; read++)
        sum += in[first + read * get_local_size(0)];
    out[get_global_id(0)] = sum.x + sum.y + sum.z + sum.w;
}

kernel void compute(global float *out, float factor) {
    float8 chains = (float8)(0, 1, 2, 3, 4, 5, 6, 7) + (float)(get_global_id(0) % 2);
    for (int turn = 0; turn < TURNS / 32; turn++)
#pragma unroll
        for (int step = 0; step < 32; step++)
            chains = mad(chains, factor, 1.0f);
    out[get_global_id(0)] = dot(chains.lo + chains.hi, (float4)1);
}
