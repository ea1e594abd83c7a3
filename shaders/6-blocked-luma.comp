#version 460
// Stage 6 for a layer with one input channel, which has no channels to stage.
//
// Its filters are small enough for uniform memory, where a whole subgroup reads one value at the
// price of a register. A workgroup walks down its block and reads each pixel once: a row is shared
// sideways through shared memory, and downwards through registers. An invocation makes two pixels,
// because two halves are the width of a bank.
//
// builds: fp32 fp16
#include "include/tensor.glsl"
#include "include/units.glsl"

layout(local_size_x_id = 0) in;
layout(constant_id = 5) const uint INVOCATIONS = 64; // MoltenVK before 1.4 sizes no array from gl_WorkGroupSize
layout(constant_id = 1) const uint FILTER_SIZE = 5;
layout(constant_id = 3) const uint OUT_BLOCKS = 8;
layout(constant_id = 4) const uint ACTIVATION = IDENTITY;
layout(constant_id = 6) const bool MATCHED = true; // or shared memory is read one element at a time
layout(constant_id = 7) const uint ROWS = 8;

layout(binding = 0) readonly buffer Source { uvec4 source[]; };
layout(binding = 6) uniform Weights { uvec4 weights[1024]; }; // [block][kx][ky]
layout(binding = 2) readonly buffer Epilogues { Epilogue epilogues[]; };
layout(binding = 3) readonly buffer Residual { uvec4 residual[]; };
layout(binding = 4) writeonly buffer Result { uvec4 result[]; };
layout(binding = 5) readonly buffer Outer { uvec4 outer[]; };

layout(push_constant) uniform Geometry {
    LAYER_GEOMETRY
};

const uint PAIRS = INVOCATIONS + FILTER_SIZE / 2; // of a row
const uint WINDOW = FILTER_SIZE + 1;

// Two rows: one being written and one being read.
shared real2 pairs[MATCHED ? 2 * PAIRS : 1];
shared real elements[MATCHED ? 1 : 4 * PAIRS];

// Each pixel fills a whole word, to meet a word of filters.
word window[FILTER_SIZE * WINDOW];
// This invocation's pair, and one of those past the end of the block.
real2 next[2];
uvec2 corner;

void prefetch(uint row) {
    [[unroll]] for (uint i = 0; i < 4; i++) {
        const uint pair = min(i / 2 * INVOCATIONS + gl_LocalInvocationIndex, PAIRS - 1);
        const uvec2 at = min(corner + uvec2(2 * pair + i % 2, row), size + FILTER_SIZE - 2);
        next[i / 2][i % 2] = channel_of(source[pixel_index(source_view, 0, at)], 0);
    }
}

void put(uint index, real2 pair) {
    if (MATCHED) pairs[index] = pair;
    else [[unroll]] for (uint i = 0; i < 2; i++) elements[i * 2 * PAIRS + index] = pair[i];
}

real2 get(uint index) {
    return MATCHED ? pairs[index] : real2(elements[index], elements[2 * PAIRS + index]);
}

void convolve(uint block, uvec2 at) {
    word sums[2][4];
    [[unroll]] for (uint i = 0; i < 8; i++) sums[i / 4][i % 4] = word(0);
    [[unroll]] for (uint tap = 0; tap < FILTER_SIZE * FILTER_SIZE; tap++) {
        const uvec4 weight = weights[block * FILTER_SIZE * FILTER_SIZE + tap];
        const uint kx = centre_last(tap / FILTER_SIZE, FILTER_SIZE), ky = centre_last(tap % FILTER_SIZE, FILTER_SIZE);
        [[unroll]] for (uint i = 0; i < 8; i++) {
            const word pixel = window[ky * WINDOW + kx + i / 4];
            sums[i / 4][i % 4] = fma(pixel, to_word(weight[i % 4]), sums[i / 4][i % 4]);
        }
    }
    [[unroll]] for (uint x = 0; x < 2; x++) {
        uvec4 unit = finished(ACTIVATION, epilogues[block], sums[x]);
        if (HAS_RESIDUAL) unit = MERGED_UNIT(unit, block, at + uvec2(x, 0));
        result[pixel_index(result_view, block, at) + x] = unit;
    }
}

void main() {
    corner = gl_WorkGroupID.xy * uvec2(2 * INVOCATIONS, ROWS);
    [[unroll]] for (uint i = 0; i < FILTER_SIZE * WINDOW; i++) window[i] = word(0);
    prefetch(0);
    [[dont_unroll]] for (uint row = 0; row < min(ROWS, size.y - corner.y) + FILTER_SIZE - 1; row++) {
        const uint own = row % 2 * PAIRS + gl_LocalInvocationIndex;
        put(own, next[0]);
        if (gl_LocalInvocationIndex < FILTER_SIZE / 2) put(own + INVOCATIONS, next[1]);
        barrier();
        prefetch(row + 1);

        const uint LAST_ROW = (FILTER_SIZE - 1) * WINDOW;
        [[unroll]] for (uint i = 0; i < LAST_ROW; i++) window[i] = window[i + WINDOW];
        [[unroll]] for (uint i = 0; i < WINDOW / 2; i++) {
            const real2 pair = get(own + i);
            window[LAST_ROW + 2 * i] = word(pair.x);
            window[LAST_ROW + 2 * i + 1] = word(pair.y);
        }
        const uvec2 at = corner + uvec2(2 * gl_LocalInvocationIndex, row - (FILTER_SIZE - 1));
        if (row >= FILTER_SIZE - 1 && at.x < size.x) {
            [[dont_unroll]] for (uint block = 0; block < OUT_BLOCKS; block++) convolve(block, at);
        }
    }
}
