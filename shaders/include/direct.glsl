// The packed kernel, reading its pixels straight from device memory.
#include "tensor.glsl"
#define BLOCK real4
#include "layer.glsl"
#include "packed.glsl"

real4 fetch(uint block, uvec2 tap) {
    return source[pixel_index(source_view, block, gl_GlobalInvocationID.xy + tap)];
}

void main() {
    if (any(greaterThanEqual(gl_GlobalInvocationID.xy, size))) return;
    for (uint block = 0; block < OUT_BLOCKS; block++) convolve_block(block);
}
