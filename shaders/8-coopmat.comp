#version 460
// Stage 8, coopmat: any convolution on the matrix units.
//
// The stages before spend an instruction on every two multiplies; a matrix unit does thousands in
// one. The difficulty is to feed it. Each subgroup keeps the weights of N output channels in
// registers, and the workgroup walks down a strip of the picture. In one step it fetches the next
// input row, adds the present one to every output row that it touches, and writes out the row that
// this completes.
//
// Two layers of one shape can share a dispatch. Both sets of subgroups then run the same code, and
// the first writes its rows to the shared memory that the second reads.
//
// builds: fp16
#include "include/tensor.glsl"
#include "include/matrix.glsl"
#include "include/activation.glsl"

layout(constant_id = 5) const uint FILTER_SIZE = 3;
layout(constant_id = 6) const uint IN_UNITS = 8; // of a pixel
layout(constant_id = 7) const uint OUT_UNITS = 8;
layout(constant_id = 8) const uint LAYERS = 1;
layout(constant_id = 9) const uint SLICES = 4;  // subgroups that share pixels, N channels each
layout(constant_id = 10) const uint TEAMS = 1;  // sets of those, side by side
layout(constant_id = 11) const uint BLOCKS = 4; // matrices across for each team
layout(constant_id = 12) const uint TOGETHER = 1; // of which this many are multiplied in turn
layout(constant_id = 13) const bool HOLDS_WEIGHTS = true; // or they are too many, and are reloaded
layout(constant_id = 14) const uint ACTIVATION = IDENTITY;
layout(constant_id = 15) const bool HAS_RESIDUAL = false;
layout(constant_id = 16) const float LOW = 0;
layout(constant_id = 17) const float HIGH = 1;

layout(binding = 0) readonly buffer Source { uvec4 source[]; };
layout(binding = 1) readonly buffer Weights { uvec4 weights[]; };   // [layer][slice][kx][depth][ky][N][K]
layout(binding = 2) readonly buffer Channels { uvec4 channels[]; }; // [layer][biases, slopes]
layout(binding = 3) readonly buffer Residual { uvec4 residual[]; };
layout(binding = 4) writeonly buffer Result { uvec4 result[]; };

layout(push_constant) uniform Geometry {
    uvec2 size; // of the result
    View source_view;
    View residual_view;
    uint rows; // of a strip
};

const uint INVOCATIONS = LAYERS * SLICES * TEAMS * SUBGROUP;
const uint REACH = FILTER_SIZE - 1;
const uint SPAN = TEAMS * BLOCKS * M;
const uint STRIP = SPAN - (LAYERS - 1) * REACH;
const uint LAG = LAYERS * FILTER_SIZE - 1; // steps before a strip's first row is finished
const uint DEPTH = IN_UNITS / K_UNITS;
const uint MATRICES = FILTER_SIZE * DEPTH * FILTER_SIZE;
const uint HELD = HOLDS_WEIGHTS ? MATRICES : 1;
const uint SHARES = OUT_UNITS / (SLICES * N_UNITS); // workgroups to a strip
const uint ROW_UNITS = (SPAN + REACH) * IN_UNITS;
const uint FETCHES = (ROW_UNITS + INVOCATIONS - 1) / INVOCATIONS;

// A pixel's record holds two rows of each layer's input: one being written and one being read.
// Its odd length puts the pixels of a matrix in different banks.
const uint RECORD = LAYERS * 2 * IN_UNITS + 1;
const uint LINE_UNITS = (SPAN + REACH) * RECORD, WEIGHT_UNITS = INVOCATIONS / SUBGROUP * 2 * FILTER_UNITS;
shared uvec4 line[LINE_UNITS > WEIGHT_UNITS ? LINE_UNITS : WEIGHT_UNITS];

const uint PASSING_MATRICES = HELD;
#include "include/weights.glsl"

Filters held[HELD];
Sums bias, slopes;
// The output rows in the making, the newest first.
Sums pending[REACH * BLOCKS + 1];
uvec4 fetched[FETCHES];
uvec2 corner;
uint layer, first_unit, first_pixel, first_matrix;

// A block of 16 channels is two units. Stored in those, a matrix is one unbroken run of memory.
uint unit_index(View view, uint unit, uvec2 at) {
    return 2 * pixel_index(view, unit / 2, at) + unit % 2;
}

void fetch(uint row) {
    const uvec2 source_size = size + LAYERS * REACH;
    const uint y = min(corner.y + row, source_size.y - 1), wanted = min((source_size.x - corner.x) * IN_UNITS, ROW_UNITS);
    [[unroll]] for (uint i = 0; i < FETCHES; i++) {
        const uint unit = i * INVOCATIONS + gl_LocalInvocationIndex;
        // Without a condition, the compiler puts the load off until its result is needed.
        if (unit < wanted) fetched[i] = source[unit_index(source_view, unit % IN_UNITS, uvec2(corner.x + unit / IN_UNITS, y))];
    }
}

void deposit(uint side) {
    [[unroll]] for (uint i = 0; i < FETCHES; i++) {
        const uint unit = i * INVOCATIONS + gl_LocalInvocationIndex;
        if (unit < ROW_UNITS) line[unit / IN_UNITS * RECORD + side * IN_UNITS + unit % IN_UNITS] = fetched[i];
    }
}

// A second layer has fewer pixels to make, so its last block overlaps the one before.
uint block_pixel(uint block) {
    return first_pixel + block * M - (LAYERS > 1 && block == BLOCKS - 1 ? layer * REACH : 0);
}

Sums sums[FILTER_SIZE * TOGETHER];

// One column of the filter and K of its channels.
void multiply(uint part, uint first_block, uint from) {
    Filters filters[FILTER_SIZE];
    [[unroll]] for (uint ky = 0; ky < FILTER_SIZE; ky++) {
        const uint matrix = part * FILTER_SIZE + ky;
        if (HOLDS_WEIGHTS) filters[ky] = held[matrix % HELD];
        else coopMatLoad(filters[ky], weights, (first_matrix + matrix) * FILTER_UNITS, K_UNITS, BY_COLUMN);
    }
    [[unroll]] for (uint i = 0; i < TOGETHER; i++) {
        Pixels features;
        const uint pixel = block_pixel(first_block + i) + part / DEPTH;
        coopMatLoad(features, line, from + pixel * RECORD + part % DEPTH * K_UNITS, RECORD, BY_ROW);
        [[unroll]] for (uint ky = 0; ky < FILTER_SIZE; ky++) {
            sums[i * FILTER_SIZE + ky] = coopMatMulAdd(features, filters[ky], sums[i * FILTER_SIZE + ky]);
        }
    }
}

// Matrices of one type are laid out alike, so each sum meets its own channel's slope.
Sums activated(Sums x) {
    const Channel channel = Channel(1, 0, 0, LOW, HIGH);
    [[unroll]] for (int i = 0; i < x.length(); i++) {
        if (ACTIVATION == RELU) x[i] = max(x[i], 0.0hf);
        else if (ACTIVATION == SLOPE) x[i] = fma(min(x[i], 0.0hf), slopes[i], max(x[i], 0.0hf));
        else if (ACTIVATION != IDENTITY) x[i] = float16_t(activate(ACTIVATION, channel, x[i]));
    }
    return x;
}

void publish(Sums done, uint block, uint step) {
    done = activated(done);
    const uvec2 at = corner + uvec2(block_pixel(block), step - LAG);
    if (layer < LAYERS - 1) {
        coopMatStore(done, line, block * M * RECORD + (2 + (~step & 1)) * IN_UNITS + first_unit, RECORD, BY_ROW);
    } else if (step >= LAG && at.x < size.x) { // Pixels past the right edge land in the row's slack.
        if (HAS_RESIDUAL) {
            Sums added;
            coopMatLoad(added, residual, unit_index(residual_view, first_unit, at), 2, BY_ROW);
            done += added;
        }
        coopMatStore(done, result, unit_index(whole(size), first_unit, at), 2, BY_ROW);
    }
}

void advance(uint first_block, uint step) {
    const uint from = (2 * layer + (step & 1)) * IN_UNITS;
    [[unroll]] for (uint i = 0; i < TOGETHER; i++) {
        sums[i * FILTER_SIZE] = bias;
        [[unroll]] for (uint ky = 0; ky < REACH; ky++) sums[i * FILTER_SIZE + ky + 1] = pending[(first_block + i) * REACH + ky];
    }
    if (HOLDS_WEIGHTS) [[unroll]] for (uint part = 0; part < FILTER_SIZE * DEPTH; part++) multiply(part, first_block, from);
    else [[dont_unroll]] for (uint part = 0; part < FILTER_SIZE * DEPTH; part++) multiply(part, first_block, from);
    [[unroll]] for (uint i = 0; i < TOGETHER; i++) {
        [[unroll]] for (uint ky = 0; ky < REACH; ky++) pending[(first_block + i) * REACH + ky] = sums[i * FILTER_SIZE + ky];
        publish(sums[i * FILTER_SIZE + REACH], first_block + i, step);
    }
}

void main() {
    const uint slice = gl_WorkGroupID.x % SHARES * SLICES + gl_SubgroupID % SLICES;
    layer = LAYERS > 1 ? gl_SubgroupID / SLICES : 0;
    first_pixel = TEAMS > 1 ? gl_SubgroupID / SLICES * BLOCKS * M : 0;
    first_unit = slice * N_UNITS;
    first_matrix = (layer * SLICES + slice) * MATRICES;
    corner = uvec2(gl_WorkGroupID.x / SHARES * STRIP, gl_WorkGroupID.y * rows);

    [[unroll]] for (uint i = 0; i < FETCHES; i++) fetched[i] = uvec4(0);
    fetch(0);
    if (HOLDS_WEIGHTS) {
        fetch_weights(first_matrix);
        [[unroll]] for (uint i = 0; i < HELD; i++) held[i] = fetched_weights(i);
        barrier();
    }
    coopMatLoad(bias, channels, 2 * layer * OUT_UNITS + first_unit, 0, BY_ROW);
    coopMatLoad(slopes, channels, (2 * layer + 1) * OUT_UNITS + first_unit, 0, BY_ROW);
    [[unroll]] for (uint i = 0; i < REACH * BLOCKS; i++) pending[i] = bias;
    deposit(0);
    barrier();

    [[dont_unroll]] for (uint step = 0; step < min(rows, size.y - corner.y) + LAG; step++) {
        fetch(step + 1);
        [[unroll]] for (uint block = 0; block < BLOCKS; block += TOGETHER) advance(block, step);
        deposit(~step & 1);
        barrier();
    }
}
