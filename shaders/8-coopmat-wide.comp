#version 460
// Stage 8 for wide layers and large filters: the sums stay in registers, and the weights stream past.
//
// 8-coopmat.comp holds a layer's weights in registers, which ends at about 64 inputs. Here a subgroup
// instead holds ROWS rows of sums for OUTPUTS matrices of channels, whatever the number of inputs.
// For each K inputs and each column of the filter it loads that column's weights, and then each input
// row once, to add it to every output row that it touches. The caches do what shared memory would,
// so nothing waits at a barrier. ROWS and OUTPUTS set the registers used, to suit any GPU.
//
// The weights are [share][depth][kx][ky][OUTPUTS][N][K].
//
// builds: fp16

#include "include/tensor.glsl"
#include "include/matrix.glsl"
#include "include/matrix-layer.glsl"

layout(constant_id = 8) const uint ROWS = 16; // a multiple of 4, and with the next at most 32 matrices
layout(constant_id = 9) const uint OUTPUTS = 2;
layout(constant_id = 10) const uint SLICES = 1; // subgroups that share pixels, with OUTPUTS matrices each
layout(constant_id = 11) const uint TEAMS = 4;  // sets of those, side by side
layout(constant_id = 12) const bool UNROLLS_COLUMNS = true;

layout(push_constant) uniform Geometry {
    LAYER_GEOMETRY
};

const uint SHARES = OUT_UNITS / N_UNITS / OUTPUTS / SLICES; // workgroups to a tile
const uint COLUMN_MATRICES = FILTER_SIZE * OUTPUTS;

Sums sums[ROWS * OUTPUTS];

// Rows and pixels past the edge are junk from the tensor's slack, and reach only sums that are past it too.
void multiply(uint first_pixel, uint first_matrix) {
    Filters filters[COLUMN_MATRICES];
    [[unroll]] for (uint i = 0; i < COLUMN_MATRICES; i++) {
        coopMatLoad(filters[i], weights, (first_matrix + i) * FILTER_UNITS, K_UNITS, BY_COLUMN);
    }
    [[unroll]] for (uint row = 0; row < ROWS + REACH; row++) {
        Pixels features;
        coopMatLoad(features, source, first_pixel + 2 * row * source_view.pitch, 2, BY_ROW);
        [[unroll]] for (uint i = 0; i < COLUMN_MATRICES; i++) {
            const uint y = row - i / OUTPUTS, sum = min(y, ROWS - 1) * OUTPUTS + i % OUTPUTS;
            if (y < ROWS) sums[sum] = coopMatMulAdd(features, filters[i], sums[sum]);
        }
    }
}

Sums loaded(bool is_outer, uint unit, uvec2 at) {
    Sums values = Sums(0.0hf);
    if (is_outer && HAS_OUTER) coopMatLoad(values, outer, unit_index(outer_view, unit, at), 2, BY_ROW);
    if (!is_outer && HAS_RESIDUAL) coopMatLoad(values, residual, unit_index(residual_view, unit, at), 2, BY_ROW);
    return values;
}

Sums finished(Sums done, Sums slopes, uint unit, uvec2 at) {
    done = activated(done, slopes);
    return HAS_RESIDUAL ? merged(done, loaded(false, unit, at), loaded(true, unit, at)) : done;
}

void store(Sums done, uint unit, uvec2 at) {
    if (at.y < size.y) coopMatStore(done, result, unit_index(result_view, unit, at), 2, BY_ROW);
}

// Four rows are finished ahead of any store, so that their loads overlap.
void store_rows(Sums a, Sums b, Sums c, Sums d, uint unit, uvec2 at) {
    Sums slopes;
    coopMatLoad(slopes, channels, OUT_UNITS + unit, 0, BY_ROW);
    a = finished(a, slopes, unit, at);
    b = finished(b, slopes, unit, at + uvec2(0, 1));
    c = finished(c, slopes, unit, at + uvec2(0, 2));
    d = finished(d, slopes, unit, at + uvec2(0, 3));
    store(a, unit, at);
    store(b, unit, at + uvec2(0, 1));
    store(c, unit, at + uvec2(0, 2));
    store(d, unit, at + uvec2(0, 3));
}

// Not a loop: NVIDIA's compiler declines to unroll one this long, and then keeps the sums in memory.
#define SUM(turn, row) sums[((turn) / OUTPUTS * 4 + (row)) % ROWS * OUTPUTS + (turn) % OUTPUTS]
#define STORE(turn) if (4 * (turn) < ROWS * OUTPUTS) store_rows(SUM(turn, 0), SUM(turn, 1), SUM(turn, 2), SUM(turn, 3), \
    first_unit + (turn) % OUTPUTS * N_UNITS, corner + uvec2(0, (turn) / OUTPUTS * 4))

void main() {
    const uint share = gl_WorkGroupID.x % SHARES * SLICES + gl_SubgroupID % SLICES;
    const uint first_unit = share * OUTPUTS * N_UNITS;
    const uvec2 corner = uvec2((gl_WorkGroupID.x / SHARES * TEAMS + gl_SubgroupID / SLICES) * M, gl_WorkGroupID.y * ROWS);
    if (corner.x >= size.x) return;

    [[unroll]] for (uint i = 0; i < OUTPUTS; i++) {
        coopMatLoad(sums[i], channels, first_unit + i * N_UNITS, 0, BY_ROW);
        [[unroll]] for (uint row = 1; row < ROWS; row++) sums[row * OUTPUTS + i] = sums[i];
    }
    [[dont_unroll]] for (uint depth = 0; depth < DEPTH; depth++) {
        const uint first_pixel = unit_index(source_view, depth * K_UNITS, corner);
        const uint first_matrix = (share * DEPTH + depth) * FILTER_SIZE * COLUMN_MATRICES;
        if (UNROLLS_COLUMNS) {
            [[unroll]] for (uint kx = 0; kx < FILTER_SIZE; kx++) multiply(first_pixel + 2 * kx, first_matrix + kx * COLUMN_MATRICES);
        } else {
            [[dont_unroll]] for (uint kx = 0; kx < FILTER_SIZE; kx++) multiply(first_pixel + 2 * kx, first_matrix + kx * COLUMN_MATRICES);
        }
    }
    STORE(0); STORE(1); STORE(2); STORE(3); STORE(4); STORE(5); STORE(6); STORE(7);
}
