// The inner loops of stages 2 to 5, which differ in where `fetch` finds a pixel's four channels.

real4 fetch(uint block, uvec2 tap);

// Computes four output channels for this invocation's pixel.
// Weights are [output block][input block][ky][kx][4 outputs][4 inputs].
void convolve_block(uint out_block) {
    real4 sums[4] = {real4(0), real4(0), real4(0), real4(0)};
    uint weight = out_block * IN_BLOCKS * FILTER_SIZE * FILTER_SIZE * 4;
    for (uint in_block = 0; in_block < IN_BLOCKS; in_block++) {
        [[unroll]] for (uint ky = 0; ky < FILTER_SIZE; ky++) {
            [[unroll]] for (uint kx = 0; kx < FILTER_SIZE; kx++) {
                const real4 pixel = fetch(in_block, uvec2(kx, ky));
                [[unroll]] for (uint i = 0; i < 4; i++) {
                    sums[i] = fma(pixel, weights[weight++], sums[i]);
                }
            }
        }
    }
    vec4 value;
    [[unroll]] for (uint i = 0; i < 4; i++) {
        const float sum = dot(vec4(sums[i]), vec4(1));
        value[i] = activate(ACTIVATION, channels[out_block * 4 + i], sum);
    }
    store(out_block, gl_GlobalInvocationID.xy, real4(value));
}
