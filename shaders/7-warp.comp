#version 460
// Stage 7, warp: several layers in one dispatch, on tiles that each belong to one subgroup.
//
// Layer by layer, every feature goes to device memory and comes back. Here a tile is taken through
// up to three layers at once. Tiles overlap, so each recomputes the border that the next layer
// needs and waits for no other. A lane owns a column, and a subgroup needs no workgroup barrier.
//
// Shared memory limits how many tiles a multiprocessor can hold, while its registers lie idle. So
// the first HELD blocks of a tile's channels stay in the registers of the lane that made them, and
// its neighbours read them by shuffles.
//
// builds: fp16
#extension GL_KHR_shader_subgroup_shuffle : require
#include "include/tensor.glsl"
#include "include/units.glsl"

layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint LANES = 32;
// Subgroups that stack their rows into one tile. More than 1 is the classic form, for comparison.
layout(constant_id = 2) const uint TEAM = 1;
layout(constant_id = 3) const uint LAYERS = 2;
layout(constant_id = 4) const uint IN_BLOCKS = 1;
layout(constant_id = 5) const uint WORDS = 4; // of a source unit that hold real channels

// For each layer: its filter size, its activation, the rows that a lane makes, the blocks of its
// result, and how many of those are held in registers.
layout(constant_id = 7) const uint SIZE0 = 1;
layout(constant_id = 8) const uint ACTIVATION0 = IDENTITY;
layout(constant_id = 9) const uint ROWS0 = 1;
layout(constant_id = 10) const uint BLOCKS0 = 1;
layout(constant_id = 11) const uint HELD0 = 0;
layout(constant_id = 12) const uint SIZE1 = 1;
layout(constant_id = 13) const uint ACTIVATION1 = IDENTITY;
layout(constant_id = 14) const uint ROWS1 = 1;
layout(constant_id = 15) const uint BLOCKS1 = 1;
layout(constant_id = 16) const uint HELD1 = 0;
layout(constant_id = 17) const uint SIZE2 = 1;
layout(constant_id = 18) const uint ACTIVATION2 = IDENTITY;
layout(constant_id = 19) const uint ROWS2 = 1;
layout(constant_id = 20) const uint BLOCKS2 = 1;

layout(binding = 0) readonly buffer Source { uvec4 source[]; };
layout(binding = 1) readonly buffer Weights { uvec4 weights[]; }; // [layer][out][in][kx][ky][word][2]
layout(binding = 2) readonly buffer Epilogues { Epilogue epilogues[]; };
layout(binding = 3) readonly buffer Residual { uvec4 residual[]; };
layout(binding = 4) writeonly buffer Result { uvec4 result[]; };
layout(binding = 5) readonly buffer Outer { uvec4 outer[]; };

layout(push_constant) uniform Geometry {
    LAYER_GEOMETRY
};

const uint COLUMNS = LANES - (SIZE1 - 1) - (SIZE2 - 1); // that are still right after the last layer
const uint REACH = SIZE0 + SIZE1 + SIZE2 - 3;

// What layers 0 and 1 leave for the next, as [layer][block][row], and in `tiles` then [lane].
const uint HELD_UNITS0 = HELD0 * ROWS0, HELD_UNITS1 = HELD1 * ROWS1;
const uint SHARED_ROWS0 = LAYERS > 1 ? (BLOCKS0 - HELD0) * TEAM * ROWS0 : 0;
const uint SHARED_ROWS1 = LAYERS > 2 ? (BLOCKS1 - HELD1) * TEAM * ROWS1 : 0;
uvec4 held[HELD_UNITS0 + HELD_UNITS1 + 1];
shared uvec4 tiles[(SHARED_ROWS0 + SHARED_ROWS1) * LANES + 1];

// Where a layer's result is kept.
struct Tile {
    uint rows;
    uint blocks;
    uint held_blocks;
    uint first_held;
    uint first_shared_row;
};

uint shared_index(Tile tile, uint block, uint row, uint lane) {
    return (tile.first_shared_row + (block - tile.held_blocks) * TEAM * tile.rows + row) * LANES + lane;
}

uvec4 column[ROWS0 + REACH];
word sums[ROWS0 * UNIT_CHANNELS];
uvec2 corner;
uint next_weight = 0, next_ending = 0;

// Fills `column` with `count` rows of one block of channels, from `kx` lanes to the right.
void gather(uint layer, Tile from, uint block, uint kx, uint first_row, uint count) {
    const uint lane = min(gl_SubgroupInvocationID + kx, LANES - 1);
    if (layer == 0) {
        [[unroll]] for (uint y = 0; y < count; y++) {
            const uvec2 at = corner + uvec2(gl_SubgroupInvocationID + kx, first_row + y);
            column[y] = source[pixel_index(source_view, block, min(at, size + REACH - 1))];
        }
    } else if (block >= from.held_blocks) {
        [[unroll]] for (uint y = 0; y < count; y++) column[y] = tiles[shared_index(from, block, first_row + y, lane)];
    } else {
        // Registers cannot be indexed, so each block has a branch of its own.
        [[unroll]] for (uint i = 0; i < from.held_blocks; i++) {
            if (i != block) continue;
            [[unroll]] for (uint y = 0; y < count; y++) column[y] = subgroupShuffle(held[from.first_held + i * from.rows + y], lane);
        }
    }
}

void multiply(uint filter_size, uint words, uint rows) {
    [[unroll]] for (uint turn = 0; turn < filter_size; turn++) {
        const uint ky = centre_last(turn, filter_size);
        [[unroll]] for (uint i = 0; i < 2 * words; i++) {
            const uvec4 weight = weights[next_weight + turn * 2 * words + i];
            [[unroll]] for (uint j = 0; j < 4 * rows; j++) {
                const uint y = j % rows, sum = y * UNIT_CHANNELS + i % 2 * 4 + j / rows;
                sums[sum] = fma(to_word(column[y + ky][i / 2]), to_word(weight[j / rows]), sums[sum]);
            }
        }
    }
    next_weight += filter_size * 2 * words;
}

// Sends `column` on to the next layer, or out.
void scatter(uint layer, Tile to, uint block, uint first_row) {
    if (layer == LAYERS - 1) {
        [[unroll]] for (uint y = 0; y < to.rows; y++) {
            const uvec2 at = corner + uvec2(gl_SubgroupInvocationID, first_row + y);
            if (gl_SubgroupInvocationID >= COLUMNS || any(greaterThanEqual(at, size))) continue;
            if (HAS_RESIDUAL) column[y] = MERGED_UNIT(column[y], block, at);
            result[pixel_index(result_view, block, at)] = column[y];
        }
    } else if (block >= to.held_blocks) {
        [[unroll]] for (uint y = 0; y < to.rows; y++) tiles[shared_index(to, block, first_row + y, gl_SubgroupInvocationID)] = column[y];
    } else {
        [[unroll]] for (uint i = 0; i < to.held_blocks * to.rows; i++) {
            if (i / to.rows == block) held[to.first_held + i] = column[i % to.rows];
        }
    }
}

void run_layer(uint layer, uint filter_size, uint activation, Tile from, Tile to) {
    const uint first_row = TEAM > 1 ? gl_SubgroupID * to.rows : 0;
    [[dont_unroll]] for (uint block = 0; block < to.blocks; block++) {
        [[unroll]] for (uint i = 0; i < to.rows * UNIT_CHANNELS; i++) sums[i] = word(0);
        [[dont_unroll]] for (uint in_block = 0; in_block < from.blocks; in_block++) {
            [[dont_unroll]] for (uint turn = 0; turn < filter_size; turn++) {
                gather(layer, from, in_block, centre_last(turn, filter_size), first_row, to.rows + filter_size - 1);
                multiply(filter_size, layer == 0 ? WORDS : 4, to.rows);
            }
        }
        const Epilogue epilogue = epilogues[next_ending++];
        [[unroll]] for (uint y = 0; y < to.rows; y++) {
            word words[4];
            [[unroll]] for (uint i = 0; i < 4; i++) words[i] = joined(sums[y * UNIT_CHANNELS + 2 * i], sums[y * UNIT_CHANNELS + 2 * i + 1]);
            column[y] = finished(activation, epilogue, words);
        }
        scatter(layer, to, block, first_row);
    }
    if (TEAM > 1) barrier();
    else subgroupBarrier();
}

void main() {
    corner = gl_WorkGroupID.xy * uvec2(COLUMNS, TEAM * (LAYERS == 1 ? ROWS0 : LAYERS == 2 ? ROWS1 : ROWS2));
    const Tile first = Tile(ROWS0, BLOCKS0, HELD0, 0, 0), second = Tile(ROWS1, BLOCKS1, HELD1, HELD_UNITS0, SHARED_ROWS0);
    run_layer(0, SIZE0, ACTIVATION0, Tile(0, IN_BLOCKS, 0, 0, 0), first);
    if (LAYERS > 1) run_layer(1, SIZE1, ACTIVATION1, first, second);
    if (LAYERS > 2) run_layer(2, SIZE2, ACTIVATION2, second, Tile(ROWS2, BLOCKS2, 0, 0, 0));
}
