#version 460
// Writes the zeros around a tensor that the next layer's filters reach. With those in memory, no
// convolution has to test for the border.
//
// builds: fp32

#include "include/tensor.glsl"

layout(local_size_x = 128) in;
layout(constant_id = 0) const uint WORDS = 8; // of a pixel's block

layout(binding = 0) writeonly buffer Tensor { uint words[]; };

layout(push_constant) uniform Geometry {
    uvec2 size; // with the ring
    uvec2 inner_corner;
    uvec2 inner_size;
    View view;
};

// First come the whole rows above and below, and then both ends of each row between.
void main() {
    const uvec2 spare = size - inner_size;
    const uint in_rows = spare.y * size.x, count = in_rows + spare.x * inner_size.y;
    for (uint i = gl_GlobalInvocationID.x; i < count; i += gl_NumWorkGroups.x * gl_WorkGroupSize.x) {
        uvec2 at;
        if (i < in_rows) {
            at = uvec2(i % size.x, i / size.x);
            if (at.y >= inner_corner.y) at.y += inner_size.y;
        } else {
            at = uvec2((i - in_rows) % spare.x, (i - in_rows) / spare.x + inner_corner.y);
            if (at.x >= inner_corner.x) at.x += inner_size.x;
        }
        [[unroll]] for (uint word = 0; word < WORDS; word++) words[pixel_index(view, gl_WorkGroupID.y, at) * WORDS + word] = 0;
    }
}
