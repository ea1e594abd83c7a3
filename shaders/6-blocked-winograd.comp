#version 460
// Stage 6 with a third fewer multiplies, for filters of 3×3: Winograd's F(2, 3) down the rows.
//
// Two rows of results read four rows d0 to d3, and directly take six products with the filter's rows.
// Four are enough: d0 - d2, d1 + d2, d2 - d1 and d1 - d3 each meet one combination of the filter's rows,
// and the results are m0 + m1 + m2 and m1 - m2 - m3. The rows are combined on their way into shared memory.
// Each quarter of the workgroup then makes one product just as 6-blocked.comp makes its sums, and the
// products meet in shared memory at the end. No two quarters share a weight, so those come straight from the caches.
//
// builds: fp32 fp16
#include "include/tensor.glsl"
#include "include/units.glsl"

layout(local_size_x_id = 0) in;
layout(constant_id = 5) const uint INVOCATIONS = 256;
layout(constant_id = 2) const uint IN_BLOCKS = 8;
layout(constant_id = 3) const uint OUT_BLOCKS = 8;
layout(constant_id = 4) const uint ACTIVATION = IDENTITY;
layout(constant_id = 8) const uint PIXELS = 8; // a multiple of 4
layout(constant_id = 9) const uint FILTERS = 8;
layout(constant_id = 10) const uint SLICES = 8; // invocations that share pixels, FILTERS filters each
layout(constant_id = 11) const uint PAIRS = 4;  // of rows in a workgroup's tile

layout(binding = 0) readonly buffer Source { uvec4 source[]; };
layout(binding = 1) readonly buffer Weights { uvec4 weights[]; }; // [share][block][product][word][kx][filters / 4][slice]
layout(binding = 2) readonly buffer Epilogues { Epilogue epilogues[]; };
layout(binding = 3) readonly buffer Residual { uvec4 residual[]; };
layout(binding = 4) writeonly buffer Result { uvec4 result[]; };
layout(binding = 5) readonly buffer Outer { uvec4 outer[]; };

layout(push_constant) uniform Geometry {
    LAYER_GEOMETRY
    uint skipped; // Pairs start on the picture's even rows, so that tiles cannot change how a pixel rounds.
};

#define EACH(i, count) [[unroll]] for (uint i = 0; i < (count); i++)

const uint QUARTER = INVOCATIONS / 4;
const uint COLUMNS = QUARTER / SLICES / PAIRS * PIXELS;
const uint OWN_BLOCKS = FILTERS / UNIT_CHANNELS;
const uint SHARES = (OUT_BLOCKS + SLICES * OWN_BLOCKS - 1) / (SLICES * OWN_BLOCKS); // workgroups to a tile
const uint TILE_WIDTH = COLUMNS + 2;
const uint PITCH = (TILE_WIDTH + 3) / 4 | 1;
const uint PLANE = 4 * PAIRS * PITCH; // [product][pair][x / 4]
const uint PIXEL_ROW = PIXELS / 4 + 1;
const uint FILTER_ROW = 3 * FILTERS / 4;
const uint FILTER_UNITS = 16 * FILTER_ROW * SLICES;
const uint STACKS = PAIRS * TILE_WIDTH; // of four units, one above the other
const uint FETCHES = (STACKS + INVOCATIONS - 1) / INVOCATIONS;

shared uvec4 units[4 * (PLANE > INVOCATIONS ? PLANE : INVOCATIONS)];

uvec2 corner;
uvec4 next_pixels[FETCHES][4];
word sums[PIXELS * FILTERS];

void prefetch(uint block) {
    EACH(i, FETCHES) {
        const uint stack = i * INVOCATIONS + gl_LocalInvocationIndex, x = stack % TILE_WIDTH, pair = stack / TILE_WIDTH;
        // A row that stands in for one past either end reaches only results that are past it too.
        if (stack < STACKS) EACH(row, 4) {
            const uvec2 at = uvec2(corner.x + x, max(corner.y + 2 * pair + row, skipped) - skipped);
            next_pixels[i][row] = source[pixel_index(source_view, block, min(at, size + 1))];
        }
    }
}

void deposit() {
    EACH(i, FETCHES) {
        const uint stack = i * INVOCATIONS + gl_LocalInvocationIndex, x = stack % TILE_WIDTH, pair = stack / TILE_WIDTH;
        if (stack < STACKS) EACH(j, 4) {
            word d[4];
            EACH(row, 4) d[row] = to_word(next_pixels[i][row][j]);
            const word combined[4] = { d[0] - d[2], d[1] + d[2], d[2] - d[1], d[1] - d[3] };
            EACH(product, 4) units[j * PLANE + (product * PAIRS + pair) * PITCH + x / 4][x % 4] = to_bits(combined[product]);
        }
    }
}

void multiply_word(uint first_pixel, uint first_filter) {
    uvec4 row[PIXEL_ROW];
    EACH(i, PIXEL_ROW) row[i] = units[first_pixel + i];
    EACH(i, FILTER_ROW) {
        const uint QUARTETS = FILTERS / 4, kx = centre_last(i / QUARTETS, 3);
        const uvec4 weight = weights[first_filter + i * SLICES];
        EACH(j, 4 * PIXELS) {
            const uint x = j % PIXELS + kx, sum = j % PIXELS * FILTERS + i % QUARTETS * 4 + j / PIXELS;
            sums[sum] = fma(to_word(row[x / 4][x % 4]), to_word(weight[j / PIXELS]), sums[sum]);
        }
    }
}

// The products of four pixels pass through shared memory, and each quarter finishes both rows of one.
void store(uint own_block, uint block, uint first_x, uvec2 own) {
    const uint product = gl_LocalInvocationIndex / QUARTER, place = gl_LocalInvocationIndex % QUARTER;
    barrier();
    EACH(x, 4) {
        uvec4 unit;
        EACH(i, 4) {
            const uint sum = (first_x + x) * FILTERS + own_block * UNIT_CHANNELS + i * WORD_CHANNELS;
            unit[i] = to_bits(joined(sums[sum], sums[sum + WORD_CHANNELS - 1]));
        }
        units[x * INVOCATIONS + gl_LocalInvocationIndex] = unit;
    }
    barrier();
    uvec4 m[4];
    EACH(i, 4) m[i] = units[product * INVOCATIONS + i * QUARTER + place];
    const Epilogue epilogue = epilogues[min(block, OUT_BLOCKS - 1)];
    EACH(y, 2) {
        word words[4];
        EACH(i, 4) {
            const word m1 = to_word(m[1][i]), m2 = to_word(m[2][i]);
            words[i] = y == 0 ? m1 + m2 + to_word(m[0][i]) : m1 - m2 - to_word(m[3][i]);
        }
        const uvec2 at = corner + own + uvec2(first_x + product, y - skipped);
        uvec4 unit = finished(ACTIVATION, epilogue, words);
        if (block >= OUT_BLOCKS || any(greaterThanEqual(at, size))) continue;
        if (HAS_RESIDUAL) unit = MERGED_UNIT(unit, block, at);
        result[pixel_index(result_view, block, at)] = unit;
    }
}

void main() {
    const uint share = gl_WorkGroupID.x % SHARES, slice = gl_LocalInvocationIndex % SLICES;
    const uint product = gl_LocalInvocationIndex / QUARTER, place = gl_LocalInvocationIndex % QUARTER / SLICES;
    const uvec2 own = uvec2(place / PAIRS * PIXELS, place % PAIRS * 2);
    corner = uvec2(gl_WorkGroupID.x / SHARES * COLUMNS, gl_WorkGroupID.y * 2 * PAIRS);
    const uint first_pixel = (product * PAIRS + place % PAIRS) * PITCH + own.x / 4;
    const uint first_filter = share * IN_BLOCKS * FILTER_UNITS + 4 * product * FILTER_ROW * SLICES + slice;
    EACH(i, PIXELS * FILTERS) sums[i] = word(0);

    prefetch(0);
    [[dont_unroll]] for (uint block = 0; block < IN_BLOCKS; block++) {
        barrier();
        deposit();
        barrier();
        if (block + 1 < IN_BLOCKS) prefetch(block + 1);
        EACH(i, 4) multiply_word(first_pixel + i * PLANE, first_filter + block * FILTER_UNITS + i * FILTER_ROW * SLICES);
    }
    EACH(i, OWN_BLOCKS) EACH(x, PIXELS / 4) store(i, (share * SLICES + slice) * OWN_BLOCKS + i, 4 * x, own);
}
