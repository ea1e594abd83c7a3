#version 460
// Stage 8, coopmat: any convolution on the matrix units, one layer a dispatch.
//
// The stages before spend an instruction on every two multiplies; a matrix unit does thousands in
// one. The difficulty is to feed it. Each subgroup keeps the weights of N output channels in
// registers, and the workgroup walks down a strip of the picture. In one step it fetches the next
// input row, adds the present one to every output row that it touches, and writes out the row that
// the step before completed.
//
// builds: fp16
#include "include/tensor.glsl"
#include "include/matrix.glsl"
#include "include/activation.glsl"

layout(constant_id = 5) const uint FILTER_SIZE = 3;
layout(constant_id = 6) const uint IN_UNITS = 8;  // of a pixel
layout(constant_id = 7) const uint OUT_UNITS = 8;
layout(constant_id = 8) const uint SLICES = 4;    // subgroups that share pixels, N channels each
layout(constant_id = 9) const uint TEAMS = 1;     // sets of those, side by side
layout(constant_id = 10) const uint BLOCKS = 4;   // matrices across for each team
layout(constant_id = 11) const bool HOLDS_WEIGHTS = true; // or they are too many, and are reloaded
layout(constant_id = 12) const uint ACTIVATION = IDENTITY;
layout(constant_id = 13) const bool HAS_RESIDUAL = false;
layout(constant_id = 14) const float LOW = 0;
layout(constant_id = 15) const float HIGH = 1;

layout(binding = 0) readonly buffer Source { uvec4 source[]; };
layout(binding = 1) readonly buffer Weights { uvec4 weights[]; };   // [slice][kx][depth][ky][N][K]
layout(binding = 2) readonly buffer Channels { uvec4 channels[]; }; // the biases, then the slopes
layout(binding = 3) readonly buffer Residual { uvec4 residual[]; };
layout(binding = 4) writeonly buffer Result { uvec4 result[]; };

layout(push_constant) uniform Geometry {
    uvec2 size; // of the result
    View source_view;
    View residual_view;
    uint rows; // of a strip
};

const uint INVOCATIONS = SLICES * TEAMS * SUBGROUP;
const uint SPAN = TEAMS * BLOCKS * M;
const uint DEPTH = IN_UNITS / K_UNITS;
const uint MATRICES = FILTER_SIZE * DEPTH * FILTER_SIZE;
const uint HELD = HOLDS_WEIGHTS ? MATRICES : 1;
const uint OWN_UNITS = SLICES * N_UNITS; // of a result pixel; other workgroups make the rest
const uint SHARES = OUT_UNITS / OWN_UNITS;
const uint ROW_UNITS = (SPAN + FILTER_SIZE - 1) * IN_UNITS;
const uint FETCHES = (ROW_UNITS + INVOCATIONS - 1) / INVOCATIONS;
const uint FLUSHES = (SPAN * OWN_UNITS + INVOCATIONS - 1) / INVOCATIONS;

// Two rows each: one being written and one being read. Odd strides spread pixels over the banks.
const uint IN_STRIDE = 2 * IN_UNITS + 1, OUT_STRIDE = 2 * OWN_UNITS + 1;
shared uvec4 incoming[(SPAN + FILTER_SIZE - 1) * IN_STRIDE];
shared uvec4 outgoing[SPAN * OUT_STRIDE];

Filters held[HELD];
// The output rows in the making, the newest first.
Sums sums[FILTER_SIZE * BLOCKS];
uvec4 fetched[FETCHES];
uvec2 corner;

void fetch(uint row) {
    const uint y = min(corner.y + row, size.y + FILTER_SIZE - 2);
    const uint start = pixel_index(source_view, 0, uvec2(corner.x, y)) * IN_UNITS;
    const uint last = (size.x + FILTER_SIZE - 1 - corner.x) * IN_UNITS - 1;
    [[unroll]] for (uint i = 0; i < FETCHES; i++) {
        fetched[i] = source[start + min(i * INVOCATIONS + gl_LocalInvocationIndex, min(last, ROW_UNITS - 1))];
    }
}

void deposit(uint side) {
    [[unroll]] for (uint i = 0; i < FETCHES; i++) {
        const uint unit = i * INVOCATIONS + gl_LocalInvocationIndex;
        if (unit < ROW_UNITS) incoming[unit / IN_UNITS * IN_STRIDE + side * IN_UNITS + unit % IN_UNITS] = fetched[i];
    }
}

// One column of the filter and K of its channels, over all of this subgroup's blocks.
void multiply(uint part, uint first_matrix, uint from) {
    Filters filters[FILTER_SIZE];
    [[unroll]] for (uint ky = 0; ky < FILTER_SIZE; ky++) {
        const uint matrix = part * FILTER_SIZE + ky;
        if (HOLDS_WEIGHTS) filters[ky] = held[matrix % HELD];
        else coopMatLoad(filters[ky], weights, (first_matrix + matrix) * FILTER_UNITS, K_UNITS, BY_COLUMN);
    }
    [[unroll]] for (uint block = 0; block < BLOCKS; block++) {
        Pixels features;
        coopMatLoad(features, incoming, from + (block * M + part / DEPTH) * IN_STRIDE + part % DEPTH * K_UNITS, IN_STRIDE, BY_ROW);
        [[unroll]] for (uint ky = 0; ky < FILTER_SIZE; ky++) {
            sums[ky * BLOCKS + block] = coopMatMulAdd(features, filters[ky], sums[ky * BLOCKS + block]);
        }
    }
}

f16vec2 activated(f16vec2 x, f16vec2 slopes) {
    if (ACTIVATION == IDENTITY) return x;
    if (ACTIVATION == RELU) return max(x, 0.0hf);
    if (ACTIVATION == SLOPE) return fma(min(x, 0.0hf), slopes, max(x, 0.0hf));
    const Channel channel = Channel(1, 0, 0, LOW, HIGH);
    return f16vec2(activate(ACTIVATION, channel, x.x), activate(ACTIVATION, channel, x.y));
}

// Going through shared memory lets neighbouring lanes write whole cache lines, and tells each
// lane which channels it has.
void flush(uint side, uint row, uint first_unit, uvec4 slopes) {
    const uint unit = gl_LocalInvocationIndex % OWN_UNITS;
    const bool is_wanted = row < rows && corner.y + row < size.y;
    [[unroll]] for (uint i = 0; i < FLUSHES; i++) {
        const uint pixel = min(i * (INVOCATIONS / OWN_UNITS) + gl_LocalInvocationIndex / OWN_UNITS, SPAN - 1);
        const uvec2 at = corner + uvec2(pixel, row);
        const bool is_inside = is_wanted && at.x < size.x;
        uvec4 pairs = outgoing[pixel * OUT_STRIDE + side * OWN_UNITS + unit], added = uvec4(0);
        if (HAS_RESIDUAL && is_inside) added = residual[pixel_index(residual_view, 0, at) * OUT_UNITS + first_unit + unit];
        [[unroll]] for (uint pair = 0; pair < 4; pair++) {
            f16vec2 value = activated(unpackFloat2x16(pairs[pair]), unpackFloat2x16(slopes[pair]));
            if (HAS_RESIDUAL) value += unpackFloat2x16(added[pair]);
            pairs[pair] = packFloat2x16(value);
        }
        if (is_inside) result[pixel_index(whole(size), 0, at) * OUT_UNITS + first_unit + unit] = pairs;
    }
}

void main() {
    const uint slice = gl_SubgroupID % SLICES, first_pixel = gl_SubgroupID / SLICES * BLOCKS * M;
    const uint first_unit = gl_WorkGroupID.x % SHARES * OWN_UNITS;
    const uint first_matrix = (first_unit / N_UNITS + slice) * MATRICES;
    corner = uvec2(gl_WorkGroupID.x / SHARES * SPAN, gl_WorkGroupID.y * rows);

    fetch(0);
    if (HOLDS_WEIGHTS) {
        [[unroll]] for (uint i = 0; i < HELD; i++) {
            coopMatLoad(held[i], weights, (first_matrix + i) * FILTER_UNITS, K_UNITS, BY_COLUMN);
        }
    }
    Sums bias;
    coopMatLoad(bias, channels, first_unit + slice * N_UNITS, 0, BY_ROW);
    const uvec4 slopes = channels[OUT_UNITS + first_unit + gl_LocalInvocationIndex % OWN_UNITS];
    [[unroll]] for (uint i = 0; i < FILTER_SIZE * BLOCKS; i++) sums[i] = bias;
    deposit(0);
    barrier();

    const uint steps = min(rows, size.y - corner.y) + FILTER_SIZE - 1;
    [[dont_unroll]] for (uint step = 0; step < steps; step++) {
        const uint side = step & 1, from = first_pixel * IN_STRIDE + side * IN_UNITS;
        fetch(step + 1);
        flush(side ^ 1, step - FILTER_SIZE, first_unit, slopes);
        if (HOLDS_WEIGHTS) {
            [[unroll]] for (uint part = 0; part < FILTER_SIZE * DEPTH; part++) multiply(part, first_matrix, from);
        } else {
            for (uint part = 0; part < FILTER_SIZE * DEPTH; part++) multiply(part, first_matrix, from);
        }
        [[unroll]] for (uint block = 0; block < BLOCKS; block++) {
            const uint to = (first_pixel + block * M) * OUT_STRIDE + side * OWN_UNITS + slice * N_UNITS;
            coopMatStore(sums[(FILTER_SIZE - 1) * BLOCKS + block], outgoing, to, OUT_STRIDE, BY_ROW);
            [[unroll]] for (uint ky = FILTER_SIZE - 1; ky > 0; ky--) sums[ky * BLOCKS + block] = sums[(ky - 1) * BLOCKS + block];
            sums[block] = bias;
        }
        deposit(side ^ 1);
        barrier();
    }
    flush((steps & 1) ^ 1, steps - FILTER_SIZE, first_unit, slopes);
}
