#version 460
// The pixel shuffle: FACTOR x FACTOR channels of one pixel become a square of pixels.
// Many networks then add their enlarged input, which is done here too. This is for the few channels
// of a picture, in planes; resample.comp does the rest.
//
// builds: fp32 fp16
#include "include/tensor.glsl"

layout(local_size_x = 32, local_size_y = 4) in;
layout(constant_id = 0) const uint FACTOR = 3;
layout(constant_id = 1) const uint CHANNELS = 1;
layout(constant_id = 3) const uint SOURCE_BLOCK_SIZE = 1;
// How far apart, among the source's channels, are the result's channels and a square's pixels.
layout(constant_id = 5) const uint CHANNEL_STEP = 9;
layout(constant_id = 6) const uint PIXEL_STEP = 1;
layout(constant_id = 7) const uint BASE_BLOCK_SIZE = 0; // zero if nothing is added

layout(binding = 0) readonly buffer Source { real source[]; };
layout(binding = 1) readonly buffer Base { real base[]; };
layout(binding = 2) writeonly buffer Result { real result[]; };

layout(push_constant) uniform Geometry {
    uvec2 size; // of the result
    uvec2 skipped; // pixels of the first squares that lie outside the result
    View source_view;
    View base_view;
    View result_view;
};

// An invocation makes one column of a square. With less to do, starting workgroups would be the limit.
void main() {
    const uint x = gl_GlobalInvocationID.x;
    const uvec2 square = uvec2((x + skipped.x) / FACTOR, gl_GlobalInvocationID.y);
    if (x >= size.x || square.y * FACTOR >= size.y + skipped.y) return;

    [[unroll]] for (uint channel = 0; channel < CHANNELS; channel++) {
        real values[FACTOR];
        [[unroll]] for (uint row = 0; row < FACTOR; row++) {
            const uint from = channel * CHANNEL_STEP + (row * FACTOR + (x + skipped.x) % FACTOR) * PIXEL_STEP;
            values[row] = source[element_index(source_view, SOURCE_BLOCK_SIZE, from, square)];
            if (BASE_BLOCK_SIZE > 0) {
                values[row] += base[element_index(base_view, max(BASE_BLOCK_SIZE, 1), channel, square)];
            }
        }
        [[unroll]] for (uint row = 0; row < FACTOR; row++) {
            const uint y = square.y * FACTOR + row - skipped.y;
            if (y < size.y) result[pixel_index(result_view, channel, uvec2(x, y))] = values[row];
        }
    }
}
