#version 460
// Stage 9, fused: all four layers and the shuffle in one dispatch, on the matrix units.
//
// Layer by layer, a 720p frame writes and reads back 300 MB of features, and keeps reloading its
// weights. Here neither moves. Each subgroup holds a slice of the weights in registers for the
// whole dispatch, and the picture streams past: a workgroup walks down a strip, one row a step,
// with every layer working on the row that the layer before finished in the previous step.
//
//   front subgroups   layers 1 and 2, N of the 64 channels each, across the whole strip
//   back subgroups    layers 3 and 4, N of the 32 channels each, across half of the strip
//
// One of each kind lands on every scheduler, which gives all of them the same number of multiplies.
// Rows pass sideways through shared memory and downwards through registers: an input row is
// loaded once and added to all three output rows that it touches.
//
// builds: fp16
#include "include/tensor.glsl"
#include "include/matrix.glsl"

layout(constant_id = 5) const uint SCALE = 3;

layout(binding = 0) readonly buffer Source { float16_t luma[]; };
layout(binding = 1) readonly buffer Weights { uvec4 weights[]; }; // [subgroup][matrix][N][K]
layout(binding = 2) readonly buffer Biases { uvec4 biases[]; };   // [subgroup][1 + TAIL_GROUPS][N]
layout(binding = 3) writeonly buffer Result { float16_t result[]; };

layout(push_constant) uniform Geometry {
    uvec2 size; // in input pixels, without the halo
    View source_view;
    uint rows; // of a strip
};

const uint HALO = 5;
const uint BLOCKS = 4;                 // matrices across a strip
const uint SPAN = BLOCKS * M;          // pixels across that layer 2 computes
const uint STRIP = SPAN - 4;           // of which layers 3 and 4 each lose two
const uint HALF_BLOCKS = BLOCKS / 2;
const uint HALF_SPAN = SPAN / 2;
const uint LAG = 10;                   // steps before a strip's first row is finished
const uint FRONT_SUBGROUPS = 64 / N;
const uint BACK_SLICES = 32 / N;

// Layers 2 and 3 both take 64 channels through a 3x3 filter: [ky][kx][K channels].
const uint BODY_DEPTH = 64 / K;
const uint BODY_ROW = 3 * BODY_DEPTH;
// Layer 1 has one channel, so its "channels" are taps: five columns of one unit each.
const uint HEAD_MATRICES = (5 + K_UNITS - 1) / K_UNITS;
// Layer 4 has too few outputs to fill a matrix, so its three filter rows lie side by side in the
// N columns, as [ky][output], and are added up afterwards.
const uint TAIL_OUTPUTS = N / 3;
const uint TAIL_GROUPS = (SCALE * SCALE + BACK_SLICES * TAIL_OUTPUTS - 1) / (BACK_SLICES * TAIL_OUTPUTS);
const uint TAIL_DEPTH = 32 / K;
const uint TAIL_ROW = 3 * TAIL_DEPTH;
// The centre tap is often as large as the result itself. Added last, it rounds the others least.
const uint TAIL_ORDER[3] = {0, 2, 1};
const uint END_MATRICES = TAIL_GROUPS * TAIL_ROW; // never fewer than HEAD_MATRICES
const uint LANE_PIXELS = (HALF_SPAN + SUBGROUP - 1) / SUBGROUP;

// A pixel's record holds two rows of each layer: one being written and one being read.
// Its odd length puts the pixels of a matrix in different banks.
const uint LAYER1 = 0, LAYER2 = 16, LAYER3 = 32, RECORD = 41;
// After the records come two rows of columns: five input pixels and a 1 for layer 1's bias.
const uint COLUMNS = (SPAN + 2) * RECORD;
const uint COLUMN_COUNT = SPAN + 1 + HEAD_MATRICES * K_UNITS;
shared uvec4 line[COLUMNS + 2 * COLUMN_COUNT];
// The pixel shuffle is only a matter of where in its square each of layer 4's outputs is stored.
// There are no registers to keep that in, and to work it out each step would hold up the multiplies.
const uint PLACE_UNITS = (TAIL_OUTPUTS + 3) / 4;
shared uvec4 places[TAIL_GROUPS * BACK_SLICES * PLACE_UNITS];

Filters body[3 * BODY_ROW];
Filters ends[END_MATRICES];
Sums body_bias;
// The output rows that have had two input rows so far, and one. A back subgroup needs only half of
// each for that, and parks layer 4's sums in the rest: a pair of blocks for each tail group.
Sums older[BLOCKS], newer[BLOCKS];
f16vec2 tail_rows[LANE_PIXELS * TAIL_GROUPS * TAIL_OUTPUTS];

uvec2 corner;
uint slice, first_pixel;

// With the 1 that follows it in a column.
uint load_luma(uint column, uint row) {
    const uint x = min(corner.x + column, size.x + 2 * HALO - 1), y = min(corner.y + row, size.y + 2 * HALO - 1);
    return packFloat2x16(f16vec2(luma[source_view.origin + x + y * source_view.pitch], 1));
}

uvec4 slide_down(uvec4 column, uint below) {
    return uvec4(column.x >> 16 | column.y << 16, column.y >> 16 | column.z << 16, below, 0);
}

// Layer 2 reaches two pixels past its span, so layer 1 has one more, overlapping, block.
uint head_pixel(uint block) {
    return min(block * M, SPAN + 2 - M);
}

Sums head_block(uint block, uint columns) {
    Sums sums = Sums(0.0hf);
    [[unroll]] for (uint i = 0; i < HEAD_MATRICES; i++) {
        Pixels taps; // A stride of one unit makes the windows of neighbouring pixels overlap.
        coopMatLoad(taps, line, columns + head_pixel(block) + i * K_UNITS, 1, BY_ROW);
        sums = coopMatMulAdd(taps, ends[i], sums);
    }
    return sums;
}

// Adds an input row to the three output rows that it touches, and returns the one it completes.
Sums body_block(uint block, uint from) {
    Sums done = older[block], halfway = newer[block], fresh = body_bias;
    [[unroll]] for (uint i = 0; i < BODY_ROW; i++) {
        const uint pixel = block * M + i / BODY_DEPTH;
        Pixels features;
        coopMatLoad(features, line, from + pixel * RECORD + i % BODY_DEPTH * K_UNITS, RECORD, BY_ROW);
        done = coopMatMulAdd(features, body[2 * BODY_ROW + i], done);
        halfway = coopMatMulAdd(features, body[BODY_ROW + i], halfway);
        fresh = coopMatMulAdd(features, body[i], fresh);
    }
    older[block] = halfway;
    newer[block] = fresh;
    return done;
}

void publish(Sums sums, uint pixel, uint to) {
    coopMatStore(relu(sums), line, to + pixel * RECORD, RECORD, BY_ROW);
}

float16_t staged(uint record, uint column) {
    return unpackFloat2x16(line[record + column / UNIT][column % UNIT / 2])[column % 2];
}

void tail_multiply(uint group, uint from) {
    Sums sums[HALF_BLOCKS];
    coopMatLoad(sums[0], biases, (gl_SubgroupID * (1 + TAIL_GROUPS) + 1 + group) * N_UNITS, 0, BY_ROW);
    sums[1] = sums[0];
    [[unroll]] for (uint i = 0; i < TAIL_ROW; i++) {
        [[unroll]] for (uint block = 0; block < HALF_BLOCKS; block++) {
            const uint pixel = block * M + TAIL_ORDER[i / TAIL_DEPTH];
            Pixels features;
            coopMatLoad(features, line, from + pixel * RECORD + i % TAIL_DEPTH * K_UNITS, RECORD, BY_ROW);
            sums[block] = coopMatMulAdd(features, ends[group * TAIL_ROW + i], sums[block]);
        }
    }
    older[HALF_BLOCKS + group] = sums[0];
    newer[HALF_BLOCKS + group] = sums[1];
}

// Which lane holds which element of a matrix is the driver's secret, so layer 4's sums go through
// `scratch` to reach the lane that owns their pixel.
void tail_finish(uint group, uint scratch, uint row) {
    coopMatStore(older[HALF_BLOCKS + group], line, scratch, RECORD, BY_ROW);
    coopMatStore(newer[HALF_BLOCKS + group], line, scratch + M * RECORD, RECORD, BY_ROW);
    subgroupBarrier();
    [[unroll]] for (uint turn = 0; turn < LANE_PIXELS; turn++) {
        const uint pixel = min(turn * SUBGROUP + gl_SubgroupInvocationID, HALF_SPAN - 1);
        const uint record = scratch + pixel * RECORD;
        const uvec2 at = corner + uvec2(first_pixel + pixel, row);
        const bool wanted = all(lessThan(uvec2(first_pixel + pixel, row), min(uvec2(STRIP, rows), size - corner)));
        float16_t values[TAIL_OUTPUTS];
        [[unroll]] for (uint i = 0; i < TAIL_OUTPUTS; i++) {
            const uint slot = (turn * TAIL_GROUPS + group) * TAIL_OUTPUTS + i;
            const f16vec2 above = tail_rows[slot];
            values[i] = above.x + staged(record, 2 * TAIL_OUTPUTS + i);
            tail_rows[slot] = f16vec2(above.y + staged(record, TAIL_OUTPUTS + i), staged(record, i));
        }
        if (!wanted) continue;
        const uint square = (at.y * whole(size * SCALE).pitch + at.x) * SCALE;
        [[unroll]] for (uint i = 0; i < TAIL_OUTPUTS; i++) {
            result[square + places[(group * BACK_SLICES + slice) * PLACE_UNITS + i / 4][i % 4]] = values[i];
        }
    }
    subgroupBarrier();
}

// The compiler will not move a load above a store to `line`. So each block is stored one block
// late, when its multiplies have long finished and nothing has to wait for them.
void front_step(uint put, uint get) {
    const uint columns = COLUMNS + get * COLUMN_COUNT;
    const uint layer1 = LAYER1 + put * 8 + slice * N_UNITS, layer2 = LAYER2 + put * 8 + slice * N_UNITS;
    Sums late = head_block(BLOCKS, columns);
    [[unroll]] for (uint block = 0; block < BLOCKS; block++) {
        const Sums head = head_block(block, columns), done = body_block(block, LAYER1 + get * 8);
        publish(head, block * M, layer1);
        if (block == 0) publish(late, head_pixel(BLOCKS), layer1);
        else publish(late, (block - 1) * M, layer2);
        late = done;
    }
    publish(late, SPAN - M, layer2);
}

void back_step(uint put, uint get, uint row) {
    const uint start = first_pixel * RECORD;
    // Layer 4 borrows the place that this subgroup's part of layer 3 is about to fill.
    const uint own = start + LAYER3 + put * 4 + slice * N_UNITS;
    // Finishing multiplies nothing. Put off to the next step's start, it runs while the front
    // subgroup keeps the matrix unit busy, and not while that waits at the barrier.
    [[unroll]] for (uint group = 0; group < TAIL_GROUPS; group++) tail_finish(group, own, row);
    const Sums left = body_block(0, start + LAYER2 + get * 8), right = body_block(1, start + LAYER2 + get * 8);
    [[unroll]] for (uint group = 0; group < TAIL_GROUPS; group++) tail_multiply(group, start + LAYER3 + get * 4);
    publish(left, 0, own);
    publish(right, M, own);
}

void main() {
    const bool in_front = gl_SubgroupID < FRONT_SUBGROUPS;
    const uint back_subgroup = gl_SubgroupID - FRONT_SUBGROUPS;
    corner = gl_WorkGroupID.xy * uvec2(STRIP, rows);
    slice = in_front ? gl_SubgroupID : back_subgroup % BACK_SLICES;
    first_pixel = back_subgroup / BACK_SLICES * HALF_SPAN;

    const uint first_matrix = gl_SubgroupID * (3 * BODY_ROW + END_MATRICES);
    [[unroll]] for (uint i = 0; i < 3 * BODY_ROW; i++) {
        coopMatLoad(body[i], weights, (first_matrix + i) * FILTER_UNITS, K_UNITS, BY_COLUMN);
    }
    [[unroll]] for (uint i = 0; i < END_MATRICES; i++) {
        const uint matrix = first_matrix + 3 * BODY_ROW + i;
        coopMatLoad(ends[i], weights, matrix * FILTER_UNITS, K_UNITS, BY_COLUMN);
    }
    coopMatLoad(body_bias, biases, gl_SubgroupID * (1 + TAIL_GROUPS) * N_UNITS, 0, BY_ROW);
    [[unroll]] for (uint block = 0; block < BLOCKS; block++) older[block] = newer[block] = body_bias;
    [[unroll]] for (uint i = 0; i < tail_rows.length(); i++) tail_rows[i] = f16vec2(0);

    if (gl_LocalInvocationIndex < 4 * places.length()) {
        const uint index = gl_LocalInvocationIndex, first = index / (4 * PLACE_UNITS) * TAIL_OUTPUTS;
        // Spare columns repeat the last channel, which saves a branch.
        const uint channel = min(first + index % (4 * PLACE_UNITS), SCALE * SCALE - 1);
        places[index / 4][index % 4] = channel / SCALE * whole(size * SCALE).pitch + channel % SCALE;
    }

    // The back subgroups have time to spare, so they also feed layer 1, a column to a lane.
    const uint column = back_subgroup * SUBGROUP + gl_SubgroupInvocationID;
    const bool feeds = !in_front && column < COLUMN_COUNT;
    if (feeds) {
        uvec4 taps = uvec4(0);
        [[unroll]] for (uint row = 0; row < 5; row++) taps = slide_down(taps, load_luma(column, row));
        line[COLUMNS + COLUMN_COUNT + column] = taps;
    }
    barrier();

    // Until the pipeline has filled, the later layers work on junk whose results nobody keeps.
    // Two steps a turn make every offset in `line` a constant.
    [[dont_unroll]] for (uint pair = 0; pair < rows + LAG; pair += 2) {
        [[unroll]] for (uint put = 0; put < 2; put++) {
            const uint step = pair + put, get = put ^ 1;
            if (in_front) {
                front_step(put, get);
            } else {
                const uint below = load_luma(column, step + 5); // Asked for now, needed last.
                back_step(put, get, step - LAG);
                if (feeds) {
                    const uvec4 taps = line[COLUMNS + get * COLUMN_COUNT + column];
                    line[COLUMNS + put * COLUMN_COUNT + column] = slide_down(taps, below);
                }
            }
            barrier();
        }
    }
}
