// Reductions, scans, histograms, sorting and hashing.

kernel void dot_product(global float *partial, global const float *a, global const float *b, local float *scratch,
                        int n) {
    int i = get_global_id(0), id = get_local_id(0);
    scratch[id] = i < n ? a[i] * b[i] : 0.0f;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int step = get_local_size(0) / 2; step > 0; step /= 2) {
        if (id < step)
            scratch[id] += scratch[id + step];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (id == 0)
        partial[get_group_id(0)] = scratch[0];
}

kernel void scan_groups(global uint *out, global const uint *in, local uint *scratch, int n) {
    int i = get_global_id(0), id = get_local_id(0);
    scratch[id] = i < n ? in[i] : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int step = 1; step < get_local_size(0); step *= 2) {
        uint before = id >= step ? scratch[id - step] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        scratch[id] += before;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (i < n)
        out[i] = scratch[id];
}

kernel void histogram(global uint *bins, global const uchar *data, int n) {
    local uint counts[256];
    for (int bin = get_local_id(0); bin < 256; bin += get_local_size(0))
        counts[bin] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = get_global_id(0); i < n; i += get_global_size(0))
        atomic_inc(&counts[data[i]]);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int bin = get_local_id(0); bin < 256; bin += get_local_size(0))
        atomic_add(&bins[bin], counts[bin]);
}

kernel void bitonic_step(global uint *keys, uint distance, uint run) {
    uint pair = get_global_id(0);
    uint low = pair / distance * 2 * distance + pair % distance, high = low + distance;
    uint a = keys[low], b = keys[high];
    bool ascending = (low & run) == 0;
    keys[low] = ascending ? min(a, b) : max(a, b);
    keys[high] = ascending ? max(a, b) : min(a, b);
}

kernel void hash_keys(global uint *buckets, global const uchar *keys, int key_length, uint bucket_count, int n) {
    int i = get_global_id(0);
    if (i >= n)
        return;
    uint hash = 2166136261u;
    for (int j = 0; j < key_length; j++)
        hash = (hash ^ keys[i * key_length + j]) * 16777619u;
    buckets[i] = hash % bucket_count;
}
