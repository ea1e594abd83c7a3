#version 460
// Stage 4, shared: load each pixel once for the whole workgroup.
//
// So far nine neighbouring invocations each ask device memory for the same pixel, and ask again
// for every block of output channels. Here an 8x8 workgroup first copies its tile and the border
// around it into shared memory, and the loops read from there.
//
// builds: fp16
#include "include/tensor.glsl"
#define BLOCK real4
#include "include/layer.glsl"
#include "include/packed.glsl"
#include "include/preload.glsl"

void main() {
    preload(); // Invocations beyond the picture help too, and must reach its barrier.
    if (any(greaterThanEqual(gl_GlobalInvocationID.xy, size))) return;
    for (uint block = 0; block < OUT_BLOCKS; block++) convolve_block(block);
}
