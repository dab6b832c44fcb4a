// Kernels that do next to nothing, so that the driver's time is all there is. No two of their steps commute.

kernel void step_add(global uint *state, uint value) {
    size_t i = get_global_id(0);
    state[i] = state[i] * 3 + value;
}

kernel void step_xor(global uint *state, uint value) {
    size_t i = get_global_id(0);
    state[i] = state[i] * 5 ^ value;
}

kernel void step_index(global uint *state, uint value) {
    size_t i = get_global_id(0);
    state[i] = state[i] * 7 + value * (uint)i;
}

// A long kernel: each step needs the one before.
kernel void dawdle(global uint *state, uint steps) {
    uint x = 1;
    for (uint step = 0; step < steps; step++)
        x = x * 1664525 + (x >> 7) + 1;
    state[0] = x;
}

// Touches a buffer all over without the cost of reading it all.
kernel void sample(global uint *samples, global const uint *data, uint stride) {
    size_t i = get_global_id(0);
    samples[i] = data[i * stride];
}
