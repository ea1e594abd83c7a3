#version 460
// Mixes each head's channels by the weights that affinities.comp found. An invocation makes a quad of
// several pixels of one group, so that they share the loads of its weights.
//
// builds: fp32 fp16
#include "include/tensor.glsl"
#include "include/positions.glsl"

layout(local_size_x = 128) in;
layout(constant_id = 0) const uint ROWS = 4;
layout(constant_id = 1) const uint HEADS = 6;
layout(constant_id = 2) const uint WIDTH = 32;
layout(constant_id = 4) const uint SIDE = 1;
layout(constant_id = 5) const bool IN_WINDOWS = false; // If not, a group's pixels lie SIDE apart.

layout(push_constant) uniform Geometry {
    ivec4 wanted;
    ivec2 origin; // The first group, and the first set of rows, start here.
    uint groups_across;
    View values_view;
    View result_view;
};

SOURCE(0, values, HEADS * WIDTH)
layout(binding = 1) readonly buffer Weights { vec4 weights[]; }; // [group][head][quad of inputs][output]
RESULT(2, HEADS * WIDTH)

const uint QUADS = WIDTH / 4, BLOCKS = HEADS * QUADS / BLOCK_QUADS, SPACING = IN_WINDOWS ? 1 : SIDE;

void main() {
    const uint place = gl_WorkGroupID.x / BLOCKS * 128 + gl_LocalInvocationIndex;
    const uint quad = gl_WorkGroupID.x % BLOCKS * BLOCK_QUADS + place % BLOCK_QUADS, head = quad / QUADS;
    const uint down = gl_WorkGroupID.y / SPACING * SPACING * ROWS + gl_WorkGroupID.y % SPACING;
    const ivec2 top = ivec2(wanted.x + place / BLOCK_QUADS, origin.y + down);
    if (top.x >= wanted.z) return;
    const uvec2 group = IN_WINDOWS ? uvec2(top - origin) / SIDE : uvec2(top - origin) % SIDE;
    const uint first = ((group.y * groups_across + group.x) * HEADS + head) * QUADS * WIDTH + 4 * (quad % QUADS);

    vec4 sums[ROWS];
    EACH(row, ROWS) sums[row] = vec4(0);
    [[dont_unroll]] for (uint step = 0; step < QUADS; step += 2) EACH(turn, 2) EACH(row, ROWS) {
        const vec4 own = vec4(values(head * QUADS + step + turn, nearest_inside(top + ivec2(0, row * SPACING), wanted)));
        EACH(o, 4) EACH(i, 4) sums[row][o] = fma(weights[first + (step + turn) * WIDTH + o][i], own[i], sums[row][o]);
    }
    EACH(row, ROWS) {
        const ivec2 at = top + ivec2(0, row * SPACING);
        if (is_inside(at, wanted)) store(quad, at, sums[row]);
    }
}
