#version 460
// Stage 8 for wide layers and large filters: the sums stay in registers, and the weights stream past.
//
// 8-coopmat.comp holds a layer's weights in registers, which ends at about 64 inputs. Here a subgroup
// instead holds ROWS rows of sums for OUTPUTS matrices of channels, whatever the number of inputs.
// For each K inputs and each column of the filter it loads that column's weights, and then each input
// row once, to add it to every output row that it touches. The caches do what shared memory would,
// so nothing waits at a barrier. ROWS and OUTPUTS set the registers used, to suit any GPU.
//
// The limit is then the loads, because a driver fetches a matrix a few bytes at a time. Where it is
// known which lane holds which element, BY_LANES fills matrices from whole vectors instead. A lane
// of NVIDIA's holds four channels of two pixels, eight pixels apart. They are not adjacent channels,
// but the weights are sorted as if they were, and a sum does not care about its order.
//
// An unshuffle before the layer and a shuffle after it are only other addresses, so they need no dispatch.
//
// The weights are [share][depth][kx][ky][OUTPUTS], and then [N][K] or [lane][element].
//
// The `mixed` build sums in fp32, which is all that Intel's Arc offers, and rounds each sum once.
//
// builds: fp16 mixed
#ifdef MIXED
#define FP16
#endif

#include "include/tensor.glsl"
#include "include/matrix.glsl"
#include "include/matrix-layer.glsl"

layout(constant_id = 8) const uint ROWS = 16; // a multiple of BATCH
layout(constant_id = 9) const uint OUTPUTS = 2;
layout(constant_id = 10) const uint SLICES = 1; // subgroups that share pixels, with OUTPUTS matrices each
layout(constant_id = 11) const uint TEAMS = 4;  // sets of those, side by side
layout(constant_id = 12) const bool UNROLLS_COLUMNS = true;
layout(constant_id = 13) const bool BY_LANES = false;
layout(constant_id = 18) const bool UNSHUFFLES = false; // by two, with a square's four pixels at successive depths
layout(constant_id = 19) const bool SHUFFLES = false;   // by two, with each quarter of the outputs making one pixel
// Whether each pixel of a square has its filter shifted towards itself, as after an enlargement by repeating pixels.
layout(constant_id = 20) const bool SHIFTS_FILTERS = false;
// A tiny layer cannot fill the device, and only waits for one load after another. So many subgroups then share its inputs.
layout(constant_id = 22) const uint PARTS = 1;

// The same buffers in quads of channels.
layout(binding = 0) readonly buffer SourceQuads { uvec2 source_quads[]; };
layout(binding = 2) readonly buffer ChannelQuads { uvec2 channel_quads[]; };
layout(binding = 3) readonly buffer ResidualQuads { uvec2 residual_quads[]; };
layout(binding = 4) writeonly buffer ResultQuads { uvec2 result_quads[]; };
layout(binding = 5) readonly buffer OuterQuads { uvec2 outer_quads[]; };

layout(push_constant) uniform Geometry {
    LAYER_GEOMETRY
    uvec2 stored_size; // of the result, after any shuffle
    uvec2 skipped;     // pixels of the first squares that lie outside it
};

const uint STRIDE = UNSHUFFLES ? 2 : 1; // among the source's pixels
const uint STORED_UNITS = SHUFFLES ? OUT_UNITS / 4 : OUT_UNITS;
const uint SHARES = OUT_UNITS / N_UNITS / OUTPUTS / SLICES; // workgroups to a tile
const uint COLUMN_MATRICES = FILTER_SIZE * OUTPUTS;
// A 1×1 layer beside a shuffle only waits for memory, so it has two depths' loads under way at once.
const uint DEPTHS_AT_ONCE = (UNSHUFFLES || SHUFFLES) && FILTER_SIZE == 1 && PARTS == 1 ? 2 - DEPTH % 2 : 1;
const uint BATCH = 4; // rows that are finished ahead of any store, so that their loads overlap
const uint BATCH_UNITS = BATCH * M * N_UNITS;

// As one flat array, NVIDIA's compiler would keep these in memory.
Sums sums[ROWS][OUTPUTS];
uvec4 residuals[ROWS][OUTPUTS]; // only if BY_LANES
// Unless BY_LANES, sums leave through here, so that each lane finishes and stores whole units.
#ifdef MIXED
#define SUM_UNITS(units) (2 * (units))
#else
#define SUM_UNITS(units) (units)
#endif
shared uvec4 leaving[BY_LANES ? 1 : SUM_UNITS(SLICES * TEAMS * BATCH_UNITS)];

const uint MATRIX_UNITS = SUM_UNITS(M * N_UNITS);
shared uvec4 partial[1 + (PARTS - 1) * ROWS * OUTPUTS * MATRIX_UNITS];

#define FILL(matrix, words) [[unroll]] for (int i = 0; i < matrix.length(); i++) matrix[i] = unpackFloat2x16(words[i / 2 % 4])[i % 2]

Filters load_filters(uint matrix) {
    Filters filters;
    if (BY_LANES) {
        const uvec4 words = weights[matrix * FILTER_UNITS + gl_SubgroupInvocationID];
        FILL(filters, words);
    } else {
        coopMatLoad(filters, weights, matrix * FILTER_UNITS, K_UNITS, BY_COLUMN);
    }
    return filters;
}

// Rows and pixels past the edge are junk from the tensor's slack, and reach only sums that are past it too.
Pixels load_features(uint unit) {
    Pixels features;
    if (BY_LANES) {
        const uint quad = 2 * unit + gl_SubgroupInvocationID / 4 * 4 * STRIDE + gl_SubgroupInvocationID % 4;
        const uvec4 words = uvec4(source_quads[quad], source_quads[quad + SUBGROUP * STRIDE]);
        FILL(features, words);
    } else {
        coopMatLoad(features, source, unit, 2 * STRIDE, BY_ROW);
    }
    return features;
}

void multiply(uint first_pixel, uint first_matrix) {
    Filters filters[FILTER_SIZE][OUTPUTS];
    [[unroll]] for (uint i = 0; i < COLUMN_MATRICES; i++) filters[i / OUTPUTS][i % OUTPUTS] = load_filters(first_matrix + i);
    [[unroll]] for (uint row = 0; row < ROWS + REACH; row++) {
        const Pixels features = load_features(first_pixel + 2 * STRIDE * row * source_view.pitch);
        [[unroll]] for (uint ky = 0; ky < FILTER_SIZE; ky++) {
            if (row >= ky && row - ky < ROWS) [[unroll]] for (uint i = 0; i < OUTPUTS; i++) {
                sums[row - ky][i] = coopMatMulAdd(features, filters[ky][i], sums[row - ky][i]);
            }
        }
    }
}

uvec4 finished(uvec4 unit, uvec4 biases, uvec4 slopes, uvec4 first, uvec4 second) {
    [[unroll]] for (uint i = 0; i < 4; i++) {
        const f16vec2 pair = activated(unpackFloat2x16(unit[i]) + unpackFloat2x16(biases[i]), unpackFloat2x16(slopes[i]));
        unit[i] = packFloat2x16(HAS_RESIDUAL ? merged(pair, unpackFloat2x16(first[i]), unpackFloat2x16(second[i])) : pair);
    }
    return unit;
}

uvec2 square_pixel(uint number) {
    return uvec2(number % 2, number / 2);
}

// Returns the pixel of the result that a unit of sums belongs to. One before the first wraps round to beyond the last.
uvec2 stored_at(uint unit, uvec2 at) {
    return SHUFFLES ? 2 * at + square_pixel(unit / STORED_UNITS) - skipped : at;
}

// What is loaded for a pixel past the edge comes from the tensor's slack, or after a shuffle from its last pixel.
uint loaded_index(View view, uint unit, uvec2 at) {
    return SHUFFLES ? unit_index(view, unit % STORED_UNITS, min(stored_at(unit, at), stored_size - 1)) : unit_index(view, unit, at);
}

// Every store happens. Under a condition, each would wait for its own residual to be loaded.
uint stored_index(uint unit, uvec2 at) {
    const uvec2 place = stored_at(unit, at), spare = uvec2(stored_size.x + SPARED_COLUMNS, 0);
    return unit_index(result_view, unit % STORED_UNITS, all(lessThan(place, stored_size)) ? place : spare);
}

// A lane's two quads lie at its own pixel and eight further.
#define LANE_QUAD(index) (2 * (index) + gl_SubgroupInvocationID % 4)
#define FURTHER_QUAD(view, at) (SHUFFLES ? LANE_QUAD(loaded_index(view, unit, at + uvec2(8, 0))) : LANE_QUAD(loaded_index(view, unit, at)) + SUBGROUP)
#define LANE_QUADS(quads, view, at) uvec4(quads[LANE_QUAD(loaded_index(view, unit, at))], quads[FURTHER_QUAD(view, at)])

// All residuals are loaded ahead of any store, so that the subgroup waits for memory only once.
void fetch_residuals(uint share, uvec2 corner) {
    corner.x += gl_SubgroupInvocationID / 4;
    [[unroll]] for (uint i = 0; i < ROWS * OUTPUTS; i++) {
        const uint unit = (share * OUTPUTS + i / ROWS) * N_UNITS;
        const uvec2 at = corner + uvec2(0, i % ROWS);
        residuals[i % ROWS][i / ROWS] = LANE_QUADS(residual_quads, residual_view, at);
    }
}

// These two store a batch of rows of one matrix of channels, which starts at `unit`.
void store_by_lanes(uint top, uint matrix, uint unit, uvec2 corner) {
    const uint quad = 2 * unit + gl_SubgroupInvocationID % 4;
    const uvec4 biases = channel_quads[quad].xyxy, slopes = channel_quads[2 * OUT_UNITS + quad].xyxy;
    corner += uvec2(gl_SubgroupInvocationID / 4, top);
    uvec4 quads[BATCH];
    [[unroll]] for (uint row = 0; row < BATCH; row++) {
        const uvec2 at = corner + uvec2(0, row);
        const Sums own = sums[top + row][matrix];
        uvec4 words;
        [[unroll]] for (int i = 0; i < 4; i++) words[i] = packFloat2x16(f16vec2(own[2 * i], own[2 * i + 1]));
        const uvec4 first = HAS_RESIDUAL ? residuals[top + row][matrix] : uvec4(0);
        const uvec4 second = HAS_OUTER ? LANE_QUADS(outer_quads, outer_view, at) : uvec4(0);
        quads[row] = finished(words, biases, slopes, first, second);
    }
    [[unroll]] for (uint row = 0; row < BATCH; row++) {
        result_quads[LANE_QUAD(stored_index(unit, corner + uvec2(0, row)))] = quads[row].xy;
        result_quads[LANE_QUAD(stored_index(unit, corner + uvec2(8, row)))] = quads[row].zw;
    }
}

#ifdef MIXED
uvec4 rounded(uint unit) {
    const f16vec4 low = f16vec4(uintBitsToFloat(leaving[2 * unit])), high = f16vec4(uintBitsToFloat(leaving[2 * unit + 1]));
    return uvec4(packFloat2x16(low.xy), packFloat2x16(low.zw), packFloat2x16(high.xy), packFloat2x16(high.zw));
}
#else
#define rounded(unit) leaving[unit]
#endif

void store_through_shared(uint top, uint matrix, uint unit, uvec2 corner) {
    const uint TURNS = BATCH_UNITS / SUBGROUP, start = gl_SubgroupID * BATCH_UNITS;
    [[unroll]] for (uint row = 0; row < BATCH; row++) {
        coopMatStore(sums[top + row][matrix], leaving, SUM_UNITS(start + row * M * N_UNITS), SUM_UNITS(N_UNITS), BY_ROW);
    }
    subgroupBarrier();
    unit += gl_SubgroupInvocationID % N_UNITS;
    uvec4 units[TURNS];
    uvec2 places[TURNS];
    [[unroll]] for (uint turn = 0; turn < TURNS; turn++) {
        const uint own = turn * SUBGROUP + gl_SubgroupInvocationID;
        const uvec2 at = places[turn] = corner + uvec2(own / N_UNITS % M, top + own / N_UNITS / M);
        const uvec4 first = HAS_RESIDUAL ? residual[loaded_index(residual_view, unit, at)] : uvec4(0);
        const uvec4 second = HAS_OUTER ? outer[loaded_index(outer_view, unit, at)] : uvec4(0);
        units[turn] = finished(rounded(start + own), channels[unit], channels[OUT_UNITS + unit], first, second);
    }
    [[unroll]] for (uint turn = 0; turn < TURNS; turn++) result[stored_index(unit, places[turn])] = units[turn];
    subgroupBarrier();
}

// Adds the products of K inputs.
void add_depth(uint depth, uint share, uvec2 first_tap) {
    const uint SQUARE = STRIDE * STRIDE;
    const uint first_pixel = unit_index(source_view, depth / SQUARE * K_UNITS, first_tap + square_pixel(depth % SQUARE));
    const uint first_matrix = (share * DEPTH + depth) * FILTER_SIZE * COLUMN_MATRICES;
    if (UNROLLS_COLUMNS) {
        [[unroll]] for (uint kx = 0; kx < FILTER_SIZE; kx++) multiply(first_pixel + 2 * kx, first_matrix + kx * COLUMN_MATRICES);
    } else {
        [[dont_unroll]] for (uint kx = 0; kx < FILTER_SIZE; kx++) multiply(first_pixel + 2 * kx, first_matrix + kx * COLUMN_MATRICES);
    }
}

// Adds the sums of the other parts to those of the first.
void gather(uint part) {
    if (part > 0) [[unroll]] for (uint i = 0; i < ROWS * OUTPUTS; i++) {
        coopMatStore(sums[i / OUTPUTS][i % OUTPUTS], partial, ((part - 1) * ROWS * OUTPUTS + i) * MATRIX_UNITS, SUM_UNITS(N_UNITS), BY_ROW);
    }
    barrier();
    if (part == 0) [[unroll]] for (uint i = 0; i < (PARTS - 1) * ROWS * OUTPUTS; i++) {
        Sums other;
        coopMatLoad(other, partial, i * MATRIX_UNITS, SUM_UNITS(N_UNITS), BY_ROW);
        sums[i / OUTPUTS % ROWS][i % OUTPUTS] += other;
    }
}

void main() {
    // With several parts there is one slice and one team.
    const uint part = PARTS > 1 ? gl_SubgroupID : 0, place = PARTS > 1 ? 0 : gl_SubgroupID;
    const uint share = gl_WorkGroupID.x % SHARES * SLICES + place % SLICES;
    const uvec2 corner = uvec2((gl_WorkGroupID.x / SHARES * TEAMS + place / SLICES) * M, gl_WorkGroupID.y * ROWS);
    if (corner.x >= size.x) return;

    [[unroll]] for (uint i = 0; i < ROWS * OUTPUTS; i++) sums[i / OUTPUTS][i % OUTPUTS] = Sums(0.0hf);
    const uvec2 first_tap = STRIDE * corner + square_pixel(SHIFTS_FILTERS ? share * OUTPUTS * N_UNITS / STORED_UNITS : 0);
    // A 1×1 layer is bound by memory and has registers to spare, so its residuals travel while it multiplies.
    const bool HOLDS_RESIDUALS = BY_LANES && HAS_RESIDUAL;
    if (HOLDS_RESIDUALS && FILTER_SIZE == 1) fetch_residuals(share, corner);
    [[dont_unroll]] for (uint depth = part; depth < DEPTH; depth += PARTS * DEPTHS_AT_ONCE) {
        [[unroll]] for (uint i = 0; i < DEPTHS_AT_ONCE; i++) add_depth(depth + i, share, first_tap);
    }
    if (PARTS > 1) gather(part);
    if (part > 0) return;
    if (HOLDS_RESIDUALS && FILTER_SIZE > 1) fetch_residuals(share, corner);
    [[unroll]] for (uint batch = 0; batch < ROWS / BATCH * OUTPUTS; batch++) {
        const uint top = batch / OUTPUTS * BATCH, matrix = batch % OUTPUTS, unit = (share * OUTPUTS + matrix) * N_UNITS;
        if (BY_LANES) store_by_lanes(top, matrix, unit, corner);
        else store_through_shared(top, matrix, unit, corner);
    }
}
