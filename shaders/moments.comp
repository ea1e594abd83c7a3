#version 460
// The first half of a picture's statistics: each workgroup sums one block's values and their squares
// over some of the rows. summary.comp adds those up.
//
// builds: fp32 fp16

#include "include/tensor.glsl"
#include "include/totals.glsl"

const uint INVOCATIONS = 128;

layout(local_size_x = INVOCATIONS) in;
layout(constant_id = 0) const uint CHANNELS = 64;
layout(constant_id = 1) const uint BLOCK_SIZE = 16;

layout(binding = 0) readonly buffer Source { real source[]; };
layout(binding = 0) readonly buffer SourceQuads { real4 source_quads[]; };
layout(binding = 1) writeonly buffer Partials { uvec2 partials[]; }; // [share of the rows][channel]

layout(push_constant) uniform Geometry {
    uvec2 size;
    View view;
};

// Loads in a pixel's block. With blocks of one channel, only a load's first value counts.
const uint LOADS = BLOCK_SIZE > 1 ? BLOCK_SIZE / 4 : 1;

shared uvec2 all_totals[4 * INVOCATIONS];

void main() {
    const uint block = gl_WorkGroupID.y, own = gl_LocalInvocationIndex;
    uvec2 totals[4] = { uvec2(0), uvec2(0), uvec2(0), uvec2(0) };
    for (uint y = gl_WorkGroupID.x; y < size.y; y += gl_NumWorkGroups.x) {
        const uint row = pixel_index(view, block, uvec2(0, y)) * LOADS, count = size.x * LOADS;
        for (uint start = own; start < count; start += 8 * INVOCATIONS) {
            [[unroll]] for (uint turn = 0; turn < 8; turn++) {
                const uint i = start + turn * INVOCATIONS, index = row + min(i, count - 1);
                const vec4 loaded = BLOCK_SIZE > 1 ? vec4(source_quads[index]) : vec4(source[index]);
                const vec4 values = i < count ? loaded : vec4(0);
                [[unroll]] for (uint j = 0; j < 4; j++) totals[j] = both(totals[j], total_of(values[j]));
            }
        }
    }
    [[unroll]] for (uint j = 0; j < 4; j++) all_totals[4 * own + j] = totals[j];
    barrier();
    const uint channel = block * BLOCK_SIZE + own;
    if (own >= BLOCK_SIZE || channel >= CHANNELS) return;
    uvec2 total = uvec2(0);
    for (uint i = own / 4; i < INVOCATIONS; i += LOADS) total = both(total, all_totals[4 * i + own % 4]);
    partials[gl_WorkGroupID.x * CHANNELS + channel] = total;
}
