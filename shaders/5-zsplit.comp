#version 460
// Stage 5, zsplit: more invocations for the same shared memory.
//
// An 8x8 tile of 64 channels takes 12.5 KiB to feed only 64 invocations, so few fit on a
// multiprocessor and little hides their waiting. Output channels are independent: a 16x8x4
// workgroup deals them out over Z, and four invocations share every pixel of the tile.
//
// builds: fp16
#include "include/tensor.glsl"
#define BLOCK real4
#include "include/layer.glsl"
#include "include/packed.glsl"
#include "include/preload.glsl"

void main() {
    preload();
    if (any(greaterThanEqual(gl_GlobalInvocationID.xy, size))) return;
    for (uint block = gl_LocalInvocationID.z; block < OUT_BLOCKS; block += gl_WorkGroupSize.z) {
        convolve_block(block);
    }
}
