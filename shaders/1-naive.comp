#version 460
// Stage 1, naive: the definition of a convolution, one invocation to a pixel.
//
// Every multiply waits for two four-byte loads, and each input value is loaded again for every
// output channel. The arithmetic units mostly stand idle.
//
// builds: fp32
#include "include/tensor.glsl"
#define BLOCK float
#include "include/layer.glsl"

void main() {
    const uvec2 at = gl_GlobalInvocationID.xy;
    if (any(greaterThanEqual(at, size))) return;

    uint weight = 0; // [output][input][ky][kx]
    for (uint out_channel = 0; out_channel < OUT_BLOCKS; out_channel++) {
        float sum = 0;
        for (uint in_channel = 0; in_channel < IN_BLOCKS; in_channel++) {
            for (uint ky = 0; ky < FILTER_SIZE; ky++) {
                for (uint kx = 0; kx < FILTER_SIZE; kx++) {
                    const uint pixel = pixel_index(source_view, in_channel, at + uvec2(kx, ky));
                    sum += source[pixel] * weights[weight++];
                }
            }
        }
        store(out_channel, at, activate(ACTIVATION, channels[out_channel], sum));
    }
}
