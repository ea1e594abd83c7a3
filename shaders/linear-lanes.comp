#version 460
// A layer norm and up to two linear layers in one dispatch, on matrix units.
//
// A linear layer has no neighbours to share its loads with, so alone it waits for memory. Here a subgroup
// loads all the channels of BLOCKS rows of 16 pixels once, and normalises them where they lie. The weights
// then stream past, TOGETHER matrices of outputs at a time. If a second layer follows, those outputs are
// multiplied into its sums at once, and an MLP's wide middle is never stored.
//
// The weights fit in no cache nearer than the second, and few subgroups are there to hide that wait. So the
// workgroup fetches each batch of them while it works on the one before, and shares it out through shared memory.
//
// The norm's gains and biases are folded into the first layer. The weights lie in the order of their use.
//
// builds: fp16 emulated
#ifndef FP16
#define FP16
#endif

#include "include/tensor.glsl"
#include "include/activation.glsl"
#include "include/merge.glsl"
#include "include/positions.glsl"
#include "include/lanes.glsl"

layout(constant_id = 1) const uint BLOCKS = 2;
layout(constant_id = 2) const uint LAYERS = 1;
layout(constant_id = 3) const uint INPUTS = 180; // channels
layout(constant_id = 4) const uint FIRST_OUTPUTS = 24; // matrices
layout(constant_id = 5) const uint SECOND_OUTPUTS = 1;
layout(constant_id = 6) const uint FIRST_ACTIVATION = IDENTITY;
layout(constant_id = 7) const uint SECOND_ACTIVATION = IDENTITY;
layout(constant_id = 8) const float NEGATIVE_SLOPE = 0;
layout(constant_id = 9) const bool NORMALISES = false;
layout(constant_id = 10) const float EPSILON = 1e-5;
layout(constant_id = 11) const uint TOGETHER = 2;

layout(binding = 0) readonly buffer Source { uvec2 source[]; };
layout(binding = 1) readonly buffer Weights { uvec4 weights[]; };
// These are the first layer's biases and then the second's, or a lone norm's gains and then its biases.
layout(binding = 2) readonly buffer Numbers { uvec2 numbers[]; };
layout(binding = 3) readonly buffer Residual { uvec2 residual[]; };
layout(binding = 4) writeonly buffer Result { uvec2 result[]; };
layout(binding = 5) readonly buffer Outer { uvec2 outer[]; };

layout(push_constant) uniform Geometry {
    LAYER_GEOMETRY
};

const uint DEPTH = (INPUTS + 15) / 16, TURNS = (FIRST_OUTPUTS + TOGETHER - 1) / TOGETHER;
// A turn has a batch of so many matrices for each layer.
const uint FIRST_BATCH = TOGETHER * DEPTH, SECOND_BATCH = LAYERS == 2 ? TOGETHER * SECOND_OUTPUTS : 0;
const uint FETCHES = ((FIRST_BATCH > SECOND_BATCH ? FIRST_BATCH : SECOND_BATCH) + SUBGROUPS - 1) / SUBGROUPS;

shared uvec4 staged[LAYERS == 0 ? 1 : FETCHES * SUBGROUPS * 32];
uvec4 fetched[FETCHES];
uvec2 corner;
Left tokens[BLOCKS][DEPTH];

// It may read past the batch. The weights end in enough zeros for that.
void fetch(uint first, uint count) {
    EACH(i, FETCHES) if (i * SUBGROUPS < count) fetched[i] = weights[32 * (first + i * SUBGROUPS + SUBGROUP) + LANE];
}

void stage(uint count) {
    barrier();
    EACH(i, FETCHES) if (i * SUBGROUPS < count) staged[32 * (i * SUBGROUPS + SUBGROUP) + LANE] = fetched[i];
    barrier();
}

uint quad_index(View view, uint block, uint row) {
    return 4 * pixel_index(view, block, corner + uvec2(0, row)) + LANE;
}

// Rows and pixels past the edge are junk from the tensor's slack, and reach only results that are past it too.
#define QUADS(tensor, block, row) uvec4(tensor[quad_index(tensor##_view, block, row)], tensor[quad_index(tensor##_view, block, row) + 32])
#define NUMBERS(matrix) numbers[4 * (matrix) + LANE % 4].xyxy

void normalise() {
    EACH(b, BLOCKS) {
        vec2 sums = vec2(0), squares = vec2(0);
        EACH(d, DEPTH) ELEMENTS(e) {
            const bool is_real = 16 * (d + 1) <= INPUTS || 16 * d + 4 * (LANE % 4) + e % 4 < INPUTS;
            const float value = is_real ? float(tokens[b][d][e]) : 0;
            sums[e / 4] += value;
            squares[e / 4] = fma(value, value, squares[e / 4]);
        }
        const vec2 means = vec2(row_sum(sums.x), row_sum(sums.y)) / INPUTS;
        const vec2 gains = inversesqrt(max(vec2(row_sum(squares.x), row_sum(squares.y)) / INPUTS - means * means, 0) + EPSILON);
        const f16vec2 factors = f16vec2(gains), shifts = f16vec2(-means * gains);
        EACH(d, DEPTH) {
            WORDS(words, fma(PAIR(tokens[b][d], i), f16vec2(factors[i / 2]), f16vec2(shifts[i / 2])))
            FILL(tokens[b][d], words)
        }
    }
}

f16vec2 activated(uint activation, f16vec2 x) {
    if (activation == SLOPE) return fma(min(x, 0.0hf), f16vec2(NEGATIVE_SLOPE), max(x, 0.0hf));
    if (activation == SIGMOID) return 1.0hf / (1.0hf + exp2(min(-1.442695hf * x, 15.0hf)));
    return activation == GELU ? quick_gelu(x) : x;
}

uvec4 finished(uint block, uint row, uvec4 words, uvec4 first) {
    const uvec4 second = HAS_OUTER ? QUADS(outer, block, row) : uvec4(0);
    if (HAS_RESIDUAL) EACH(i, 4) {
        f16vec2 pair = unpackFloat2x16(words[i]);
        EACH(j, 2) pair[j] = merged(pair[j], unpackFloat2x16(first[i])[j], unpackFloat2x16(second[i])[j]);
        words[i] = packFloat2x16(pair);
    }
    return words;
}

void store(uint block, uint row, uvec4 words) {
    if (corner.y + row >= size.y) return;
    result[quad_index(result_view, block, row)] = words.xy;
    result[quad_index(result_view, block, row) + 32] = words.zw;
}

// A barrier waits for all stores that are under way. So a turn's results leave only after the next turn's barriers.
uvec4 leaving[BLOCKS][TOGETHER];

void store_turn(uint turn) {
    EACH(o, TOGETHER) if (turn * TOGETHER + o < FIRST_OUTPUTS) EACH(b, BLOCKS) store(turn * TOGETHER + o, b, leaving[b][o]);
}

void main() {
    const uint across = (size.x + 15) / 16, number = workgroup_number() * SUBGROUPS + SUBGROUP;
    corner = uvec2(number % across * 16, min(number / across * BLOCKS, size.y));
    if (LAYERS > 0) fetch(0, FIRST_BATCH);
    EACH(b, BLOCKS) EACH(d, DEPTH) FILL(tokens[b][d], QUADS(source, d, b))
    if (NORMALISES) normalise();
    if (LAYERS == 0) {
        EACH(d, DEPTH) EACH(b, BLOCKS) {
            WORDS(words, fma(PAIR(tokens[b][d], i), unpackFloat2x16(NUMBERS(d)[i]), unpackFloat2x16(NUMBERS(DEPTH + d)[i])))
            store(d, b, words);
        }
        return;
    }

    Halves second[BLOCKS][SECOND_OUTPUTS];
    if (LAYERS == 2) EACH(o, SECOND_OUTPUTS) EACH(b, BLOCKS) FILL(second[b][o], NUMBERS(TURNS * TOGETHER + o))
    [[dont_unroll]] for (uint turn = 0; turn < TURNS; turn++) {
        const uint start = turn * (FIRST_BATCH + SECOND_BATCH);
        Right filters;
        Halves first[BLOCKS][TOGETHER];
        EACH(o, TOGETHER) EACH(b, BLOCKS) FILL(first[b][o], NUMBERS(turn * TOGETHER + o))
        stage(FIRST_BATCH);
        fetch(start + FIRST_BATCH, LAYERS == 2 ? SECOND_BATCH : FIRST_BATCH);
        if (LAYERS == 1 && turn > 0) store_turn(turn - 1);
        uvec4 merging[BLOCKS][TOGETHER];
        EACH(o, TOGETHER) EACH(b, BLOCKS) {
            merging[b][o] = LAYERS == 1 && HAS_RESIDUAL ? QUADS(residual, min(turn * TOGETHER + o, FIRST_OUTPUTS - 1), b) : uvec4(0);
        }
        EACH(d, DEPTH) EACH(o, TOGETHER) {
            FILL(filters, staged[32 * (d * TOGETHER + o) + LANE])
            EACH(b, BLOCKS) first[b][o] = multiply_add(tokens[b][d], filters, first[b][o]);
        }
        if (LAYERS == 2) {
            stage(SECOND_BATCH);
            fetch(start + FIRST_BATCH + SECOND_BATCH, FIRST_BATCH);
        }
        EACH(o, TOGETHER) {
            Left hidden[BLOCKS];
            EACH(b, BLOCKS) {
                WORDS(words, activated(FIRST_ACTIVATION, PAIR(first[b][o], i)))
                FILL(hidden[b], words)
                if (LAYERS == 1) leaving[b][o] = finished(min(turn * TOGETHER + o, FIRST_OUTPUTS - 1), b, words, merging[b][o]);
            }
            if (LAYERS == 2) EACH(p, SECOND_OUTPUTS) {
                FILL(filters, staged[32 * (o * SECOND_OUTPUTS + p) + LANE])
                EACH(b, BLOCKS) second[b][p] = multiply_add(hidden[b], filters, second[b][p]);
            }
        }
    }
    if (LAYERS == 1) store_turn(TURNS - 1);
    if (LAYERS == 1) return;
    // A block's residuals are loaded ahead of its stores, into the registers that the tokens have left.
    EACH(b, BLOCKS) {
        uvec4 merging[SECOND_OUTPUTS];
        EACH(o, SECOND_OUTPUTS) merging[o] = HAS_RESIDUAL ? QUADS(residual, o, b) : uvec4(0);
        EACH(o, SECOND_OUTPUTS) {
            WORDS(words, activated(SECOND_ACTIVATION, PAIR(second[b][o], i)))
            store(o, b, finished(o, b, words, merging[o]));
        }
    }
}
