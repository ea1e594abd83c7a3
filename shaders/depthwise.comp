#version 460
// A depthwise convolution: each channel meets its own filter and no other channel.
//
// Run as a dense layer, nearly all of its multiplies would be by zero. Here an invocation makes four
// channels of a short column of pixels, so each pixel that it loads serves several of them.
//
// builds: fp32 fp16
#include "include/tensor.glsl"
#include "include/activation.glsl"
#include "include/merge.glsl"

layout(local_size_x = 128) in;
layout(constant_id = 0) const uint FILTER_SIZE = 3;
layout(constant_id = 1) const uint CHANNELS = 4;
layout(constant_id = 2) const uint BLOCK_SIZE = 4;
layout(constant_id = 3) const uint ACTIVATION = IDENTITY;
layout(constant_id = 4) const uint ROWS = 4;

layout(binding = 0) readonly buffer Source { real source[]; };
layout(binding = 0) readonly buffer SourceQuads { real4 source_quads[]; };
layout(binding = 1) readonly buffer Weights { vec4 weights[]; }; // They lie as [kx][ky][quad].
layout(binding = 2) readonly buffer Channels { Channel channels[]; };
layout(binding = 3) readonly buffer Residual { real residual[]; };
layout(binding = 4) writeonly buffer Result { real result[]; };
layout(binding = 4) writeonly buffer ResultQuads { real4 result_quads[]; };
layout(binding = 5) readonly buffer Outer { real outer[]; };

layout(push_constant) uniform Geometry {
    LAYER_GEOMETRY
};

const uint QUADS = (CHANNELS + 3) / 4;
const uint BLOCK_QUADS = BLOCK_SIZE > 1 ? BLOCK_SIZE / 4 : 1;

// Planes have no channels beyond the real ones, so the last stands in for those.
uint index_of(View view, uint channel, uvec2 at) {
    return element_index(view, BLOCK_SIZE, min(channel, CHANNELS - 1), at);
}

vec4 load(uint quad, uvec2 at) {
    if (BLOCK_SIZE > 1) return vec4(source_quads[index_of(source_view, 4 * quad, at) / 4]);
    vec4 values;
    [[unroll]] for (uint i = 0; i < 4; i++) values[i] = float(source[index_of(source_view, 4 * quad + i, at)]);
    return values;
}

void store(uint quad, uvec2 at, vec4 sums) {
    real4 values;
    [[unroll]] for (uint i = 0; i < 4; i++) {
        const uint channel = min(4 * quad + i, CHANNELS - 1);
        values[i] = real(finite(activate(ACTIVATION, channels[channel], sums[i])));
        if (HAS_RESIDUAL) {
            const real second = HAS_OUTER ? outer[index_of(outer_view, channel, at)] : real(0);
            values[i] = merged(values[i], residual[index_of(residual_view, channel, at)], second);
        }
        if (BLOCK_SIZE == 1 && 4 * quad + i < CHANNELS) result[index_of(result_view, channel, at)] = values[i];
    }
    if (BLOCK_SIZE > 1) result_quads[index_of(result_view, 4 * quad, at) / 4] = values;
}

void main() {
    // Neighbouring invocations take neighbouring quads of a block, which is the order of memory.
    const uint workgroups_a_block = (size.x * BLOCK_QUADS + 127) / 128;
    const uint place = gl_WorkGroupID.x % workgroups_a_block * 128 + gl_LocalInvocationID.x;
    const uint quad = gl_WorkGroupID.x / workgroups_a_block * BLOCK_QUADS + place % BLOCK_QUADS;
    const uvec2 corner = uvec2(place / BLOCK_QUADS, gl_WorkGroupID.y * ROWS);
    if (corner.x >= size.x) return;

    vec4 sums[ROWS];
    [[unroll]] for (uint row = 0; row < ROWS; row++) sums[row] = vec4(0);
    [[dont_unroll]] for (uint kx = 0; kx < FILTER_SIZE; kx++) {
        // The column slides down one pixel for each of the filter's rows. It may read the slack below the tensor.
        vec4 column[ROWS];
        [[unroll]] for (uint row = 1; row < ROWS; row++) column[row] = load(quad, corner + uvec2(kx, row - 1));
        [[unroll]] for (uint ky = 0; ky < FILTER_SIZE; ky++) {
            [[unroll]] for (uint row = 1; row < ROWS; row++) column[row - 1] = column[row];
            column[ROWS - 1] = load(quad, corner + uvec2(kx, ky + ROWS - 1));
            const vec4 weight = weights[(kx * FILTER_SIZE + ky) * QUADS + quad];
            [[unroll]] for (uint row = 0; row < ROWS; row++) sums[row] = fma(weight, column[row], sums[row]);
        }
    }
    [[unroll]] for (uint row = 0; row < ROWS; row++) {
        if (corner.y + row < size.y) store(quad, corner + uvec2(0, row), sums[row]);
    }
}
