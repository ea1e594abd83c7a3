// The inner loops of stages 2 to 5, which differ in where `fetch` finds a pixel's four channels.

real4 fetch(uint block, uvec2 tap);

real4 sums[4];

// Weights are [output block][input block][ky][kx][4 outputs][4 inputs].
void add_tap(uint in_block, uint tap, uint first_weight) {
    const real4 pixel = fetch(in_block, uvec2(tap % FILTER_SIZE, tap / FILTER_SIZE));
    [[unroll]] for (uint i = 0; i < 4; i++) sums[i] = fma(pixel, weights[first_weight + tap * 4 + i], sums[i]);
}

// Computes four output channels for this invocation's pixel.
void convolve_block(uint out_block) {
    const uint TAPS = FILTER_SIZE * FILTER_SIZE;
    [[unroll]] for (uint i = 0; i < 4; i++) sums[i] = real4(0);
    for (uint in_block = 0; in_block < IN_BLOCKS; in_block++) {
        const uint first_weight = (out_block * IN_BLOCKS + in_block) * TAPS * 4;
        if (UNROLLS_TAPS) [[unroll]] for (uint tap = 0; tap < TAPS; tap++) add_tap(in_block, tap, first_weight);
        else [[dont_unroll]] for (uint tap = 0; tap < TAPS; tap++) add_tap(in_block, tap, first_weight);
    }
    vec4 value;
    [[unroll]] for (uint i = 0; i < 4; i++) {
        const float sum = dot(vec4(sums[i]), vec4(1));
        value[i] = activate(ACTIVATION, channels[out_block * 4 + i], sum);
    }
    store(out_block, gl_GlobalInvocationID.xy, real4(value));
}
