#version 460
// Stage 6, blocked: many multiplies for every load.
//
// So far an invocation made one pixel, and loaded a weight for every two multiply-adds. Here it
// keeps FILTERS x PIXELS sums in registers, as a matrix product would. A weight then serves PIXELS
// pixels, and since those are adjacent, a loaded pixel serves FILTERS filters at several taps.
// Pixels and filters both pass through shared memory, STAGED units of channels at a time, and the
// next units are on their way while these are multiplied.
//
// The limit is then the register file. Its two banks, for even and for odd registers, each deliver
// one operand a cycle. So in shared memory a unit holds four adjacent pixels of one word of channels,
// and successive multiplies take theirs from both banks. With four words of one pixel to a unit,
// they would all read the same bank.
//
// builds: fp32 fp16
#include "include/tensor.glsl"
#include "include/units.glsl"

layout(local_size_x_id = 0) in;
layout(constant_id = 5) const uint INVOCATIONS = 64; // MoltenVK before 1.4 sizes no array from gl_WorkGroupSize
layout(constant_id = 1) const uint FILTER_SIZE = 3;
layout(constant_id = 2) const uint IN_BLOCKS = 8;
layout(constant_id = 3) const uint OUT_BLOCKS = 8;
layout(constant_id = 4) const uint ACTIVATION = IDENTITY;
layout(constant_id = 6) const bool MATCHED = true; // or shared memory is read one element at a time
layout(constant_id = 7) const uint WORDS = 4;      // of a source unit that hold real channels
layout(constant_id = 8) const uint PIXELS = 8;     // a multiple of 4
layout(constant_id = 9) const uint FILTERS = 8;
layout(constant_id = 10) const uint SLICES = 8;    // invocations that share pixels, FILTERS filters each
layout(constant_id = 11) const uint ROWS = 8;      // of a workgroup's tile
layout(constant_id = 12) const uint STAGED = 1;
layout(constant_id = 13) const bool UNROLLS_ROWS = true;
layout(constant_id = 14) const bool STAGES_FILTERS = true; // or they are too large, and stay in device memory

layout(binding = 0) readonly buffer Source { uvec4 source[]; };
layout(binding = 1) readonly buffer Weights { uvec4 weights[]; }; // [share][block][ky][word][kx][filters / 4][slice]
layout(binding = 2) readonly buffer Epilogues { Epilogue epilogues[]; };
layout(binding = 3) readonly buffer Residual { uvec4 residual[]; };
layout(binding = 4) writeonly buffer Result { uvec4 result[]; };
layout(binding = 5) readonly buffer Outer { uvec4 outer[]; };

layout(push_constant) uniform Geometry {
    LAYER_GEOMETRY
};

const uint COLUMNS = INVOCATIONS / SLICES / ROWS * PIXELS;
const uint OWN_BLOCKS = FILTERS / UNIT_CHANNELS;
const uint SHARES = (OUT_BLOCKS + SLICES * OWN_BLOCKS - 1) / (SLICES * OWN_BLOCKS); // workgroups to a tile
const uint TILE_WIDTH = COLUMNS + FILTER_SIZE - 1;
const uint TILE_HEIGHT = ROWS + FILTER_SIZE - 1;
const uint TILE_PIXELS = TILE_WIDTH * TILE_HEIGHT;
// Neighbouring invocations read the same pixels of different rows. An odd pitch gives each its own banks.
const uint PITCH = (TILE_WIDTH + 3) / 4 | 1;
const uint PLANE = PITCH * TILE_HEIGHT;
const uint PIXEL_ROW = (PIXELS + FILTER_SIZE + 2) / 4; // units that an invocation reads for a word
const uint FILTER_ROW = FILTER_SIZE * FILTERS / 4;     // and those of filters
const uint FILTER_UNITS = FILTER_SIZE * WORDS * FILTER_ROW * SLICES;
const uint TILE_FETCHES = (TILE_PIXELS + INVOCATIONS - 1) / INVOCATIONS;
const uint FILTER_FETCHES = STAGES_FILTERS ? (STAGED * FILTER_UNITS + INVOCATIONS - 1) / INVOCATIONS : 1;
const uint FILTERS_START = STAGED * WORDS * PLANE;
const uint UNITS = FILTERS_START + (STAGES_FILTERS ? STAGED * FILTER_UNITS : 0);

shared uvec4 units[MATCHED ? UNITS : 1];
shared real elements[MATCHED ? 1 : UNITS * UNIT_CHANNELS];

void put(uint index, uvec4 unit) {
    if (MATCHED) units[index] = unit;
    else [[unroll]] for (uint i = 0; i < UNIT_CHANNELS; i++) elements[i * UNITS + index] = channel_of(unit, i);
}

void put_word(uint index, uint position, uint bits) {
    if (MATCHED) units[index][position] = bits;
    else [[unroll]] for (uint i = 0; i < WORD_CHANNELS; i++) {
        elements[(position * WORD_CHANNELS + i) * UNITS + index] = channel_of(uvec4(bits), i);
    }
}

uvec4 get(uint index) {
    if (MATCHED) return units[index];
    uvec4 unit;
    [[unroll]] for (uint i = 0; i < 4; i++) {
        const uint first = i * WORD_CHANNELS * UNITS + index;
        unit[i] = to_bits(word_of(elements[first], elements[first + (WORD_CHANNELS - 1) * UNITS]));
    }
    return unit;
}

uint tile_sources[TILE_FETCHES], present_filters;
uvec4 next_pixels[STAGED * TILE_FETCHES], next_filters[FILTER_FETCHES];
uvec4 row[PIXEL_ROW];
word sums[PIXELS * FILTERS];

void prefetch(uint share, uint block) {
    [[unroll]] for (uint i = 0; i < STAGED * TILE_FETCHES; i++) {
        next_pixels[i] = source[tile_sources[i % TILE_FETCHES] + (block + i / TILE_FETCHES) * source_view.plane];
    }
    [[unroll]] for (uint i = 0; i < FILTER_FETCHES; i++) {
        const uint unit = min(i * INVOCATIONS + gl_LocalInvocationIndex, STAGED * FILTER_UNITS - 1);
        next_filters[i] = weights[(share * IN_BLOCKS + block) * FILTER_UNITS + unit];
    }
}

void deposit() {
    [[unroll]] for (uint i = 0; i < STAGED * TILE_FETCHES; i++) {
        const uint pixel = i % TILE_FETCHES * INVOCATIONS + gl_LocalInvocationIndex, x = pixel % TILE_WIDTH;
        const uint first = i / TILE_FETCHES * WORDS * PLANE + pixel / TILE_WIDTH * PITCH + x / 4;
        if (pixel < TILE_PIXELS) {
            [[unroll]] for (uint j = 0; j < WORDS; j++) put_word(first + j * PLANE, x % 4, next_pixels[i][j]);
        }
    }
    [[unroll]] for (uint i = 0; i < FILTER_FETCHES; i++) {
        const uint unit = i * INVOCATIONS + gl_LocalInvocationIndex;
        if (STAGES_FILTERS && unit < STAGED * FILTER_UNITS) put(FILTERS_START + unit, next_filters[i]);
    }
}

void multiply_word(uint first_pixel, uint first_filter) {
    [[unroll]] for (uint i = 0; i < PIXEL_ROW; i++) row[i] = get(first_pixel + i);
    [[unroll]] for (uint i = 0; i < FILTER_ROW; i++) {
        const uint QUARTETS = FILTERS / 4, kx = centre_last(i / QUARTETS, FILTER_SIZE);
        const uvec4 weight = STAGES_FILTERS ? get(first_filter + i * SLICES) : weights[first_filter + i * SLICES];
        [[unroll]] for (uint j = 0; j < 4 * PIXELS; j++) {
            const uint x = j % PIXELS + kx, sum = j % PIXELS * FILTERS + i % QUARTETS * 4 + j / PIXELS;
            sums[sum] = fma(to_word(row[x / 4][x % 4]), to_word(weight[j / PIXELS]), sums[sum]);
        }
    }
}

// One row of the filters, over one unit of channels.
void multiply(uint staged, uint turn, uvec2 own, uint slice) {
    const uint ky = centre_last(turn, FILTER_SIZE), first_pixel = (own.y + ky) * PITCH + own.x / 4;
    const uint first_filter = (STAGES_FILTERS ? FILTERS_START : present_filters) + staged * FILTER_UNITS + slice;
    [[unroll]] for (uint i = 0; i < WORDS; i++) {
        multiply_word(first_pixel + (staged * WORDS + i) * PLANE, first_filter + (ky * WORDS + i) * FILTER_ROW * SLICES);
    }
}

void store(uint own_block, uint block, uvec2 first) {
    const Epilogue epilogue = epilogues[min(block, OUT_BLOCKS - 1)];
    [[unroll]] for (uint x = 0; x < PIXELS; x++) {
        word words[4];
        [[unroll]] for (uint i = 0; i < 4; i++) {
            const uint sum = x * FILTERS + own_block * UNIT_CHANNELS + i * WORD_CHANNELS;
            words[i] = joined(sums[sum], sums[sum + WORD_CHANNELS - 1]);
        }
        const uvec2 at = first + uvec2(x, 0);
        uvec4 unit = finished(ACTIVATION, epilogue, words);
        // Tested any sooner, this sends NVIDIA's compiler off for half a minute, to make worse code.
        if (block >= OUT_BLOCKS || any(greaterThanEqual(at, size))) continue;
        if (HAS_RESIDUAL) unit = MERGED_UNIT(unit, block, at);
        result[pixel_index(result_view, block, at)] = unit;
    }
}

void main() {
    const uint share = gl_WorkGroupID.x % SHARES, slice = gl_LocalInvocationIndex % SLICES;
    const uint place = gl_LocalInvocationIndex / SLICES;
    const uvec2 corner = uvec2(gl_WorkGroupID.x / SHARES * COLUMNS, gl_WorkGroupID.y * ROWS);
    const uvec2 own = uvec2(place / ROWS * PIXELS, place % ROWS);
    [[unroll]] for (uint i = 0; i < TILE_FETCHES; i++) {
        const uint pixel = min(i * INVOCATIONS + gl_LocalInvocationIndex, TILE_PIXELS - 1);
        const uvec2 at = corner + uvec2(pixel % TILE_WIDTH, pixel / TILE_WIDTH);
        tile_sources[i] = pixel_index(source_view, 0, min(at, size + FILTER_SIZE - 2));
    }
    [[unroll]] for (uint i = 0; i < PIXELS * FILTERS; i++) sums[i] = word(0);

    prefetch(share, 0);
    [[dont_unroll]] for (uint block = 0; block < IN_BLOCKS; block += STAGED) {
        deposit();
        present_filters = (share * IN_BLOCKS + block) * FILTER_UNITS;
        barrier();
        if (block + STAGED < IN_BLOCKS) prefetch(share, block + STAGED);
        [[dont_unroll]] for (uint staged = 0; staged < STAGED; staged++) {
            if (UNROLLS_ROWS) [[unroll]] for (uint turn = 0; turn < FILTER_SIZE; turn++) multiply(staged, turn, own, slice);
            else [[dont_unroll]] for (uint turn = 0; turn < FILTER_SIZE; turn++) multiply(staged, turn, own, slice);
        }
        barrier();
    }

    [[unroll]] for (uint i = 0; i < OWN_BLOCKS; i++) {
        store(i, (share * SLICES + slice) * OWN_BLOCKS + i, corner + own);
    }
}
