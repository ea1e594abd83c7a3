#version 460
// Stage 8, coopmat: any convolution on the matrix units.
//
// The stages before spend an instruction on every two multiplies; a matrix unit does thousands in
// one. The difficulty is to feed it. Each subgroup keeps the weights of N output channels in
// registers, and the workgroup walks down a strip of the picture. In one step it fetches the next
// input row, adds the present one to every output row that it touches, and writes out the row that
// this completes.
//
// Two layers of one shape can share a dispatch. The first set of subgroups then writes its rows to
// the shared memory that the second reads.
//
// Whatever else a step does is free only if the compiler can slip it between the multiplies. So
// those have no branch among them, and what is not wanted is stored where it does no harm.
//
// The weights are [layer][slice][kx][depth][ky][N][K]. Layers with too many go to 8-coopmat-wide.comp.
//
// builds: fp16
#include "include/tensor.glsl"
#include "include/matrix.glsl"
#include "include/matrix-layer.glsl"

layout(constant_id = 8) const uint LAYERS = 1;
layout(constant_id = 9) const uint SLICES = 4;  // subgroups that share pixels, N channels each
layout(constant_id = 10) const uint TEAMS = 1;  // sets of those, side by side
layout(constant_id = 11) const uint BLOCKS = 4; // matrices across for each team
layout(constant_id = 12) const uint TOGETHER = 1; // of which this many are multiplied in turn

layout(push_constant) uniform Geometry {
    LAYER_GEOMETRY
    uint rows; // that each workgroup walks
};

const uint INVOCATIONS = LAYERS * SLICES * TEAMS * SUBGROUP;
const uint SPAN = TEAMS * BLOCKS * M;
const uint STRIP = SPAN - (LAYERS - 1) * REACH;
const uint LAG = LAYERS * FILTER_SIZE - 1; // steps before a strip's first row is finished
const uint MATRICES = FILTER_SIZE * DEPTH * FILTER_SIZE;
const uint ROW_UNITS = (SPAN + REACH) * IN_UNITS;
const uint FETCHES = (ROW_UNITS + INVOCATIONS - 1) / INVOCATIONS;

// A pixel's record holds two rows of each layer's input: one being written and one being read.
// Its odd length puts the pixels of a matrix in different banks.
const uint RECORD = LAYERS * 2 * IN_UNITS + 1;
const uint LINE_UNITS = (SPAN + REACH) * RECORD, WEIGHT_UNITS = INVOCATIONS / SUBGROUP * 2 * FILTER_UNITS;
shared uvec4 line[LINE_UNITS > WEIGHT_UNITS ? LINE_UNITS : WEIGHT_UNITS];
// Loading one takes fewer instructions than copying it, and leaves its registers free.
shared uvec4 biases[INVOCATIONS / SUBGROUP * N_UNITS];

const uint PASSING_MATRICES = MATRICES;
#include "include/weights.glsl"

Filters held[MATRICES];
Sums slopes;
// The output rows in the making, the newest first.
Sums pending[REACH * BLOCKS + 1];
Sums sums[FILTER_SIZE * TOGETHER], added[BLOCKS];
uvec4 fetched[FETCHES];
uvec2 corner;
uint first_unit, first_pixel;

// The unit and the pixel that an invocation fetches. Written so, turns differ by constants if they can.
uvec2 fetch_place(uint turn) {
    const uint own = gl_LocalInvocationIndex + turn * INVOCATIONS % IN_UNITS;
    return uvec2(own % IN_UNITS, own / IN_UNITS + turn * INVOCATIONS / IN_UNITS);
}

void fetch(uint row) {
    const uvec2 left = size + LAYERS * REACH - corner;
    const uint down = 2 * source_view.pitch * min(row, left.y - 1);
    [[unroll]] for (uint i = 0; i < FETCHES; i++) {
        const uvec2 place = fetch_place(i);
        const uint top = unit_index(source_view, place.x, corner + uvec2(place.y, 0));
        // Without a condition, the compiler puts the load off until its result is needed. What
        // stands in for a pixel past the edge reaches only results that are past it too.
        if (place.y < min(left.x, SPAN + REACH)) fetched[i] = source[top + down];
    }
}

void deposit(uint side) {
    [[unroll]] for (uint i = 0; i < FETCHES; i++) {
        const uvec2 place = fetch_place(i);
        if ((i + 1) * INVOCATIONS <= ROW_UNITS || place.y < SPAN + REACH) {
            line[place.y * RECORD + side * IN_UNITS + place.x] = fetched[i];
        }
    }
}

// A second layer has fewer pixels to make, so its last block overlaps the one before.
uint block_pixel(uint layer, uint block) {
    return first_pixel + block * M - (block == BLOCKS - 1 ? layer * REACH : 0);
}

// One column of the filter and K of its channels.
void multiply(uint layer, uint part, uint first_block, uint from) {
    [[unroll]] for (uint i = 0; i < TOGETHER; i++) {
        Pixels features;
        const uint pixel = block_pixel(layer, first_block + i) + part / DEPTH;
        coopMatLoad(features, line, from + pixel * RECORD + part % DEPTH * K_UNITS, RECORD, BY_ROW);
        [[unroll]] for (uint turn = 0; turn < FILTER_SIZE; turn++) {
            const uint ky = REACH - turn; // The row that is about to be stored goes first.
            sums[i * FILTER_SIZE + ky] = coopMatMulAdd(features, held[part * FILTER_SIZE + ky], sums[i * FILTER_SIZE + ky]);
        }
    }
}

#define PAIR(matrix, i) f16vec2(matrix[i], matrix[i + 1])

// Matrices of one type are laid out alike, so each sum meets its own channel's slope.
Sums activated(Sums x) {
    [[unroll]] for (int i = 0; i < x.length(); i += 2) {
        const f16vec2 pair = activated(PAIR(x, i), PAIR(slopes, i));
        x[i] = pair.x, x[i + 1] = pair.y;
    }
    return x;
}

Sums merged(Sums x, Sums first, Sums second) {
    if (MERGE == ADD) return x + first;
    [[unroll]] for (int i = 0; i < x.length(); i += 2) {
        const f16vec2 pair = merged(PAIR(x, i), PAIR(first, i), PAIR(second, i));
        x[i] = pair.x, x[i + 1] = pair.y;
    }
    return x;
}

// Where a block lies in the walk's top row.
uvec2 block_corner(uint block) {
    const uint x = corner.x + block_pixel(LAYERS - 1, block);
    return uvec2(x < size.x ? x : size.x + SPARED_COLUMNS, corner.y);
}

// Of a block of the row that a step finishes. The first steps finish junk, which the top row takes.
uint finished_index(View view, uint block, uint step) {
    return unit_index(view, first_unit, block_corner(block)) + 2 * view.pitch * (max(step, LAG) - LAG);
}

void fetch_residual(uint step) {
    [[unroll]] for (uint block = 0; block < BLOCKS; block++) {
        coopMatLoad(added[block], residual, finished_index(residual_view, block, step), 2, BY_ROW);
    }
}

void publish(uint layer, Sums done, uint block, uint step) {
    done = activated(done);
    if (layer < LAYERS - 1) {
        coopMatStore(done, line, block * M * RECORD + (2 + (~step & 1)) * IN_UNITS + first_unit, RECORD, BY_ROW);
    } else {
        Sums second = done;
        if (HAS_OUTER) coopMatLoad(second, outer, finished_index(outer_view, block, step), 2, BY_ROW);
        if (HAS_RESIDUAL) done = merged(done, added[block], second);
        coopMatStore(done, result, finished_index(result_view, block, step), 2, BY_ROW);
    }
}

void advance(uint layer, uint step) {
    const uint from = (2 * layer + (step & 1)) * IN_UNITS;
    [[unroll]] for (uint first = 0; first < BLOCKS; first += TOGETHER) {
        [[unroll]] for (uint i = 0; i < TOGETHER; i++) {
            coopMatLoad(sums[i * FILTER_SIZE], biases, gl_SubgroupID * N_UNITS, 0, BY_ROW);
            [[unroll]] for (uint ky = 0; ky < REACH; ky++) sums[i * FILTER_SIZE + ky + 1] = pending[(first + i) * REACH + ky];
        }
        [[unroll]] for (uint part = 0; part < FILTER_SIZE * DEPTH; part++) multiply(layer, part, first, from);
        [[unroll]] for (uint i = 0; i < TOGETHER; i++) {
            [[unroll]] for (uint ky = 0; ky < REACH; ky++) pending[(first + i) * REACH + ky] = sums[i * FILTER_SIZE + ky];
            publish(layer, sums[i * FILTER_SIZE + REACH], first + i, step);
        }
    }
}

void walk(uint layer, uint height) {
    fetch(0);
    deposit(0);
    [[dont_unroll]] for (uint step = 0; step < height + LAG; step++) {
        if (HAS_RESIDUAL) fetch_residual(step);
        fetch(step + 1);
        barrier();
        // Each layer gets its own copy of the code. The second has nothing to read at first, and the
        // first is done a step early. A lone layer always passes its test, which the compiler cannot
        // know: so the branch stays, and keeps the fetch ahead of the multiplies.
        if (layer == 0) {
            if (LAYERS > 1 ? step + 1 < height + LAG : step < rows + LAG) advance(0, step);
        } else if (step >= FILTER_SIZE) {
            advance(1, step);
        }
        deposit(~step & 1);
    }
    barrier();
}

void main() {
    const uint slice = gl_WorkGroupID.x * SLICES + gl_SubgroupID % SLICES;
    const uint layer = LAYERS > 1 ? gl_SubgroupID / SLICES : 0;
    first_pixel = TEAMS > 1 ? gl_SubgroupID / SLICES * BLOCKS * M : 0;
    first_unit = slice * N_UNITS;
    fetch_weights((layer * SLICES + slice) * MATRICES);
    [[unroll]] for (uint i = 0; i < MATRICES; i++) held[i] = fetched_weights(i);
    barrier();
    const uint lane = gl_SubgroupInvocationID;
    if (lane < N_UNITS) biases[gl_SubgroupID * N_UNITS + lane] = channels[2 * layer * OUT_UNITS + first_unit + lane];
    coopMatLoad(slopes, channels, (2 * layer + 1) * OUT_UNITS + first_unit, 0, BY_ROW);
    [[unroll]] for (uint i = 0; i < REACH * BLOCKS; i++) pending[i] = Sums(0.0hf);

    // The strips are laid end to end and cut into equal walks, so that every multiprocessor has as
    // much to do. A gap between strips stands for the time that starting another takes.
    const uint period = size.y + LAG + 1, start = gl_WorkGroupID.y * rows, end = start + rows;
    [[dont_unroll]] for (uint strip = start / period; strip * period < end && strip * STRIP < size.x; strip++) {
        const uint top = strip * period;
        corner = uvec2(strip * STRIP, max(start, top) - top);
        if (corner.y < size.y) walk(layer, min(end - top, size.y) - corner.y);
    }
}
