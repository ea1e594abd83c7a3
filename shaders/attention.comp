#version 460
// Attention in windows, on any device.
//
// PyTorch writes every score to memory, reads it to add the bias, and again for the softmax and for the
// values. That is several times the traffic of all the features. Here a score never leaves the chip. An
// invocation has one pixel and one head, and takes the keys a chunk at a time from shared memory. It keeps
// only the highest score so far, the sum of the shares and the weighted sum of the values; when the
// highest rises, it fades both sums to match. This is the online softmax of Milakov and Gimelshein (2018).
//
// The `mixed` build hands the two products to the matrix units. Vulkan does not say which lane holds
// which element of a matrix, so scores and sums pass through shared memory to reach their invocations.
//
// builds: fp32 fp16 mixed
#ifdef MIXED
#define FP16
#endif

#include "include/tensor.glsl"
#ifdef MIXED
#include "include/matrix.glsl"
#else
layout(local_size_x_id = 0) in;
#endif
#include "include/positions.glsl"
#include "include/windows.glsl"

layout(constant_id = 5) const uint CHUNK = 32; // keys
layout(constant_id = 6) const uint SLICE = 32; // A wide head's values are shared among workgroups, this many to each.

SOURCE(0, queries, HEADS * KEY_WIDTH)
SOURCE(1, keys, HEADS * KEY_WIDTH)
SOURCE(2, values, HEADS * VALUE_WIDTH)
RESULT(3, HEADS * VALUE_WIDTH)
layout(binding = 4) readonly buffer Biases { float biases[]; }; // They lie as [head][down][across].

const uint INVOCATIONS = 64, PARTS = (QUERIES + INVOCATIONS - 1) / INVOCATIONS, SLICES = VALUE_WIDTH / SLICE;
const uint KEY_QUADS = KEY_WIDTH / 4, SLICE_QUADS = SLICE / 4;
const uint DISTANCES_X = WINDOW_X / KEY_STEP + KEYS_X - 1, DISTANCES_Y = WINDOW_Y / KEY_STEP + KEYS_Y - 1;
#define OWN gl_LocalInvocationIndex

// This is each key's part of the index of a bias, or -1 if the key is masked.
shared int bias_places[CHUNK];
vec4 scores[CHUNK / 4], sums[SLICE_QUADS];

#ifdef MIXED
// Memory is counted in units of two quads. One more in each row keeps neighbouring rows in different banks.
#define Staged uvec4
#define STAGED_QUADS 2
#define STAGED(tensor, quad, at) uvec4(packed(tensor(quad, at)), packed(tensor((quad) + 1, at)))
const uint KEY_PITCH = KEY_QUADS / 2 + 1, VALUE_PITCH = SLICE_QUADS / 2 + 1, SHARE_PITCH = CHUNK / UNIT + 1;
const uint PRODUCT_PITCH = (CHUNK > SLICE ? CHUNK : SLICE) / 4 + 1;
shared uvec4 staged_queries[INVOCATIONS * KEY_PITCH], shares[INVOCATIONS * SHARE_PITCH];
shared vec4 products[INVOCATIONS * PRODUCT_PITCH];

uvec2 packed(f16vec4 quad) {
    return uvec2(packFloat2x16(quad.xy), packFloat2x16(quad.zw));
}
#else
#define Staged vec4
#define STAGED_QUADS 1
#define STAGED(tensor, quad, at) vec4(tensor(quad, at))
const uint KEY_PITCH = KEY_QUADS + 1, VALUE_PITCH = SLICE_QUADS + 1;
#endif
shared Staged staged_keys[CHUNK * KEY_PITCH], staged_values[CHUNK * VALUE_PITCH];

void stage(uint first, ivec2 corner, uint key_quad, uint value_quad) {
    const uint key = OWN % CHUNK;
    const ivec2 offset = key_offset(first + key), at = corner + offset;
    const bool is_seen = first + key < key_count() && is_inside(at, visible), is_there = is_seen && is_inside(at, present);
    if (OWN < CHUNK) bias_places[key] = is_seen ? offset.y * int(DISTANCES_X) + offset.x : -1;
    for (uint i = OWN / CHUNK; i < KEY_QUADS / STAGED_QUADS; i += INVOCATIONS / CHUNK) {
        staged_keys[key * KEY_PITCH + i] = is_there ? STAGED(keys, key_quad + STAGED_QUADS * i, at) : Staged(0);
    }
    for (uint i = OWN / CHUNK; i < SLICE_QUADS / STAGED_QUADS; i += INVOCATIONS / CHUNK) {
        staged_values[key * VALUE_PITCH + i] = is_there ? STAGED(values, value_quad + STAGED_QUADS * i, at) : Staged(0);
    }
}

#ifdef MIXED
// Multiplies the rows of `left` by `right`, and leaves each invocation's row among the products.
#define MULTIPLY(left, left_pitch, depth, right, right_index, right_pitch, right_order, columns) \
    barrier(); \
    [[dont_unroll]] for (uint row = gl_SubgroupID * M; row < INVOCATIONS; row += gl_NumSubgroups * M) { \
        EACH(column, (columns) / N) { \
            Sums product = Sums(0); \
            [[dont_unroll]] for (uint step = 0; step < (depth) / K; step++) { \
                Pixels first; \
                Filters second; \
                coopMatLoad(first, left, row * left_pitch + step * K_UNITS, left_pitch, BY_ROW); \
                coopMatLoad(second, right, right_index, right_pitch, right_order); \
                product = coopMatMulAdd(first, second, product); \
            } \
            coopMatStore(product, products, row * PRODUCT_PITCH + column * N / 4, PRODUCT_PITCH, BY_ROW); \
        } \
    } \
    barrier();

void score(uint key_quad, ivec2 at) {
    MULTIPLY(staged_queries, KEY_PITCH, KEY_WIDTH, staged_keys, column * N * KEY_PITCH + step * K_UNITS, KEY_PITCH, BY_COLUMN, CHUNK)
    EACH(i, CHUNK / 4) scores[i] = products[OWN * PRODUCT_PITCH + i];
}

void weigh_values() {
    EACH(i, CHUNK / UNIT) shares[OWN * SHARE_PITCH + i] = uvec4(packed(f16vec4(scores[2 * i])), packed(f16vec4(scores[2 * i + 1])));
    MULTIPLY(shares, SHARE_PITCH, CHUNK, staged_values, step * K * VALUE_PITCH + column * N_UNITS, VALUE_PITCH, BY_ROW, SLICE)
    EACH(i, SLICE_QUADS) sums[i] += products[OWN * PRODUCT_PITCH + i];
}
#else
// The query comes from the cache again for each chunk, so that a head of any width fits in the registers.
void score(uint key_quad, ivec2 at) {
    barrier();
    EACH(i, CHUNK / 4) scores[i] = vec4(0);
    [[dont_unroll]] for (uint quad = 0; quad < KEY_QUADS; quad++) {
        const vec4 query = vec4(queries(key_quad + quad, at));
        EACH(key, CHUNK) {
            const vec4 own = staged_keys[key * KEY_PITCH + quad];
            EACH(i, 4) scores[key / 4][key % 4] = fma(query[i], own[i], scores[key / 4][key % 4]);
        }
    }
}

void weigh_values() {
    EACH(key, CHUNK) EACH(i, SLICE_QUADS) sums[i] = fma(vec4(scores[key / 4][key % 4]), staged_values[key * VALUE_PITCH + i], sums[i]);
}
#endif

void main() {
    const uint number = workgroup_number(), slice = number % SLICES, part = number / SLICES % PARTS;
    const uint head = number / SLICES / PARTS % HEADS, query = min(part * INVOCATIONS + OWN, QUERIES - 1);
    const ivec4 corner = corners(number / SLICES / PARTS / HEADS);
    if (corner.y >= wanted.w) return;
    const ivec2 at = corner.xy + query_offset(query), readable = nearest_inside(at, wanted);
    const uint key_quad = head * KEY_QUADS, value_quad = (head * SLICES + slice) * SLICE_QUADS;
    const uvec2 from_end = (uvec2(WINDOW_X, WINDOW_Y) - 1 - uvec2(query_offset(query))) / KEY_STEP;
    const uint first_bias = (head * DISTANCES_Y + from_end.y) * DISTANCES_X + from_end.x;
#ifdef MIXED
    for (uint i = 0; i < KEY_QUADS / 2; i++) staged_queries[OWN * KEY_PITCH + i] = STAGED(queries, key_quad + 2 * i, readable);
#endif

    float highest = BELOW_ALL_SCORES, total = 0;
    EACH(i, SLICE_QUADS) sums[i] = vec4(0);
    [[dont_unroll]] for (uint first = 0; first < key_count(); first += CHUNK) {
        barrier();
        stage(first, corner.zw, key_quad, value_quad);
        score(key_quad, readable);
        float most = highest;
        EACH(key, CHUNK) {
            const int place = bias_places[key];
            const float biased = scores[key / 4][key % 4] + (HAS_BIAS ? biases[first_bias + max(place, 0)] : 0);
            most = max(most, scores[key / 4][key % 4] = place < 0 ? MASKED : biased);
        }
        const float fade = exp(max(highest - most, -80));
        highest = most;
        total *= fade;
        EACH(i, SLICE_QUADS) sums[i] *= fade;
        EACH(i, CHUNK / 4) {
            scores[i] = exp(max(scores[i] - most, -80));
            total += dot(scores[i], vec4(1));
        }
        weigh_values();
    }
    if (part * INVOCATIONS + OWN < QUERIES && at == readable) EACH(i, SLICE_QUADS) store(value_quad + i, at, sums[i] / total);
}
