#version 460
// The first half of a picture's statistics: each workgroup sums one block's values and their squares
// over some of the rows. summary.comp adds those up.
//
// builds: fp32 fp16

#include "include/tensor.glsl"

const uint INVOCATIONS = 128;

layout(local_size_x = INVOCATIONS) in;
layout(constant_id = 0) const uint CHANNELS = 64;
layout(constant_id = 1) const uint BLOCK_SIZE = 16;

layout(binding = 0) readonly buffer Source { real source[]; };
layout(binding = 0) readonly buffer SourceQuads { real4 source_quads[]; };
layout(binding = 1) writeonly buffer Partials { vec2 partials[]; }; // [share of the rows][channel]

layout(push_constant) uniform Geometry {
    uvec2 size;
    View view;
};

// Loads in a pixel's block. With blocks of one channel, only a load's first value counts.
const uint LOADS = BLOCK_SIZE > 1 ? BLOCK_SIZE / 4 : 1;

shared vec4 all_sums[INVOCATIONS], all_squares[INVOCATIONS];

void main() {
    const uint block = gl_WorkGroupID.y, own = gl_LocalInvocationIndex;
    vec4 sums = vec4(0), squares = vec4(0);
    for (uint y = gl_WorkGroupID.x; y < size.y; y += gl_NumWorkGroups.x) {
        const uint row = pixel_index(view, block, uvec2(0, y)) * LOADS, count = size.x * LOADS;
        for (uint start = own; start < count; start += 8 * INVOCATIONS) {
            [[unroll]] for (uint turn = 0; turn < 8; turn++) {
                const uint i = start + turn * INVOCATIONS, index = row + min(i, count - 1);
                const vec4 loaded = BLOCK_SIZE > 1 ? vec4(source_quads[index]) : vec4(source[index]);
                const vec4 values = i < count ? loaded : vec4(0);
                sums += values;
                squares += values * values;
            }
        }
    }
    all_sums[own] = sums;
    all_squares[own] = squares;
    barrier();
    const uint channel = block * BLOCK_SIZE + own;
    if (own >= BLOCK_SIZE || channel >= CHANNELS) return;
    vec2 total = vec2(0);
    for (uint i = own / 4; i < INVOCATIONS; i += LOADS) total += vec2(all_sums[i][own % 4], all_squares[i][own % 4]);
    partials[gl_WorkGroupID.x * CHANNELS + channel] = total;
}
