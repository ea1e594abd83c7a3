#version 460
// Adds a tile to a thumbnail of the whole picture. A workgroup has one of the thumbnail's pixels, and one block.
//
// The thumbnail is the picture after several rounds of the same 4×4 filter. Nothing lies between the rounds, so
// a pixel's weight is the product of those that it would meet in each.
//
// builds: fp32 fp16
#include "include/tensor.glsl"
#include "include/positions.glsl"

const uint INVOCATIONS = 128;

layout(local_size_x = INVOCATIONS) in;
layout(constant_id = 0) const uint CHANNELS = 180;

layout(push_constant) uniform Geometry {
    ivec4 area;
    uint rounds;
    uint thumbnail_width;
    View source_view;
};

SOURCE(0, source, CHANNELS)
layout(binding = 1) readonly buffer Weights { vec4 weights[]; }; // [16 taps, their sum, the bias][quad]
layout(binding = 2) buffer Thumbnail { vec4 thumbnail[]; };      // [y][x][quad]

const uint BLOCKS = (CHANNELS + 4 * BLOCK_QUADS - 1) / (4 * BLOCK_QUADS), QUADS = BLOCKS * BLOCK_QUADS;

shared vec4 all_sums[INVOCATIONS];

void main() {
    const uint own = gl_LocalInvocationIndex, bits = 2 * rounds;
    const uint quad = gl_WorkGroupID.x % BLOCKS * BLOCK_QUADS + own % BLOCK_QUADS;
    const ivec2 cell = (area.xy >> bits) + ivec2(gl_WorkGroupID.x / BLOCKS, gl_WorkGroupID.y), corner = cell << bits;
    vec4 sum = vec4(0);
    for (uint first = own / BLOCK_QUADS; first < 1u << 2 * bits; first += 2 * INVOCATIONS / BLOCK_QUADS) EACH(turn, 2) {
        const uint pixel = first + turn * INVOCATIONS / BLOCK_QUADS;
        const ivec2 at = corner + ivec2(pixel & ((1u << bits) - 1), pixel >> bits);
        vec4 value = is_inside(at, area) ? vec4(source(quad, at)) : vec4(0);
        for (uint bit = 0; bit < bits; bit += 2) value *= weights[(4 * (at.y >> bit & 3) + (at.x >> bit & 3)) * QUADS + quad];
        sum += value;
    }
    all_sums[own] = sum;
    barrier();
    if (own >= BLOCK_QUADS) return;

    // Tiles come from the top left, so the one with the cell's corner is the first. It starts from the biases.
    const uint index = (cell.y * thumbnail_width + cell.x) * QUADS + quad;
    vec4 total = vec4(0);
    for (uint round = 0; round < rounds; round++) total = total * weights[16 * QUADS + quad] + weights[17 * QUADS + quad];
    if (!is_inside(corner, area)) total = thumbnail[index];
    for (uint i = own; i < INVOCATIONS; i += BLOCK_QUADS) total += all_sums[i];
    thumbnail[index] = total;
}
