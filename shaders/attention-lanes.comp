#version 460
// Attention on matrix units, with nothing but registers between the scores and the result.
//
// attention.comp takes every score and every sum through shared memory. Where it is known which lane holds
// which element, none of that is needed. A subgroup keeps BLOCKS matrices of queries and of sums for one head.
// Its scores are made in the very lanes that their shares must be in for the second product, and a row's
// highest score is two shuffles away. The sums are faded only when a score rises well above the highest so
// far, which after the first chunk is rare.
//
// So few subgroups fit on a multiprocessor that none may wait for memory. Each fetches its part of the next
// chunk of keys and values while the workgroup is busy with this one. The values are needed by columns, and
// multiplying an identity by them turns them.
//
// builds: fp16 emulated
#ifndef FP16
#define FP16
#endif

#include "include/tensor.glsl"
#include "include/positions.glsl"
#include "include/lanes.glsl"
#include "include/windows.glsl"

layout(constant_id = 1) const uint BLOCKS = 2; // of 16 queries
layout(constant_id = 2) const uint CHUNK = 2;  // matrices of 16 keys

layout(binding = 0) readonly buffer Queries { uvec2 queries[]; };
layout(binding = 1) readonly buffer Keys { uvec2 keys[]; };
layout(binding = 2) readonly buffer Values { uvec2 values[]; };
layout(binding = 3) writeonly buffer Result { uvec2 result[]; };
// A bias depends only on a distance, so few matrices differ. These are [matrix][head][lane].
layout(binding = 4) readonly buffer Biases { uvec4 biases[]; };
layout(binding = 5) readonly buffer BiasNumbers { uint bias_numbers[]; }; // [16 queries][16 keys]

const uint DEPTH = KEY_WIDTH / 16, OUTPUTS = VALUE_WIDTH / 16;
const uint PARTS = (QUERIES + 16 * BLOCKS * SUBGROUPS - 1) / (16 * BLOCKS * SUBGROUPS); // workgroups to a head of a window
const uint KEY_MATRICES = (KEYS_X * KEYS_Y + 16 * CHUNK - 1) / (16 * CHUNK) * CHUNK;
const float LOG2_E = 1.442695;
// A share may be e to this power before the sums are faded, which half precision has room for.
const float HEADROOM = 5;
// A subgroup fetches TURNS matrices of a chunk's keys, or shares one with the others of its TEAM.
const uint TURNS = (CHUNK + SUBGROUPS - 1) / SUBGROUPS, TEAM = (SUBGROUPS + CHUNK - 1) / CHUNK;
const uint OWN_DEPTH = (DEPTH + TEAM - 1) / TEAM, OWN_OUTPUTS = (OUTPUTS + TEAM - 1) / TEAM;

shared uvec4 staged_keys[CHUNK * DEPTH * 32], staged_values[CHUNK * OUTPUTS * 32];
uvec4 next_keys[TURNS][OWN_DEPTH], next_values[TURNS][OWN_OUTPUTS];
uint next_numbers[BLOCKS][CHUNK];
Left own_queries[BLOCKS][DEPTH];
Floats scores[BLOCKS][CHUNK], sums[BLOCKS][OUTPUTS];
vec2 highest[BLOCKS], total[BLOCKS];

uint quad_index(View view, uint block, ivec2 at) {
    return 4 * pixel_index(view, block, uvec2(at)) + LANE % 4;
}

#define QUAD(tensor, block, row) (is_there[row] ? tensor[quad_index(tensor##_view, block, at[row])] : uvec2(0))
#define QUADS(tensor, block) uvec4(QUAD(tensor, block, 0), QUAD(tensor, block, 1))

void fetch(uint first, uint first_block, uint head, ivec2 corner) {
    EACH(turn, TURNS) {
        ivec2 at[2];
        bool is_there[2];
        EACH(row, 2) {
            const uint key = 16 * (first + turn * SUBGROUPS + SUBGROUP / TEAM) + 8 * row + LANE / 4;
            at[row] = corner + key_offset(key);
            is_there[row] = key < key_count() && is_inside(at[row], present);
        }
        EACH(i, OWN_DEPTH) next_keys[turn][i] = QUADS(keys, head * DEPTH + min(i * TEAM + SUBGROUP % TEAM, DEPTH - 1));
        EACH(i, OWN_OUTPUTS) next_values[turn][i] = QUADS(values, head * OUTPUTS + min(i * TEAM + SUBGROUP % TEAM, OUTPUTS - 1));
    }
    if (HAS_BIAS) EACH(b, BLOCKS) EACH(c, CHUNK) next_numbers[b][c] = bias_numbers[(first_block + b) * KEY_MATRICES + first + c];
}

void stage() {
    // Its rows are sorted so that each lane ends up with a quad of channels.
    Left identity;
    ELEMENTS(e) identity[e] = float16_t(4 * (LANE % 4) + e % 4 == 4 * (LANE / 8) + LANE / 4 % 2 + 2 * (e / 4));
    EACH(turn, TURNS) {
        const uint c = turn * SUBGROUPS + SUBGROUP / TEAM;
        EACH(i, OWN_DEPTH) {
            const uint d = i * TEAM + SUBGROUP % TEAM;
            if (d < DEPTH) staged_keys[(c * DEPTH + d) * 32 + LANE] = next_keys[turn][i];
        }
        EACH(own, OWN_OUTPUTS) {
            Right by_key;
            Halves by_channel;
            FILL(by_key, next_values[turn][own])
            FILL(by_channel, uvec4(0))
            by_channel = multiply_add(identity, by_key, by_channel);
            WORDS(words, PAIR(by_channel, i))
            const uint o = own * TEAM + SUBGROUP % TEAM;
            if (o < OUTPUTS) staged_values[(c * OUTPUTS + o) * 32 + LANE] = words;
        }
    }
}

void mask(uint first, ivec2 corner) {
    EACH(c, CHUNK) {
        bvec4 is_seen;
        EACH(e, 4) {
            const uint key = 16 * (first + c) + 2 * (LANE % 4) + e % 2 + 8 * (e / 2);
            is_seen[e] = key < key_count() && is_inside(corner + key_offset(key), visible);
        }
        EACH(b, BLOCKS) ELEMENTS(e) scores[b][c][e] = is_seen[e % 4] ? scores[b][c][e] : MASKED;
    }
}

void follow_highest() {
    vec2 most[BLOCKS];
    float rise = 0;
    EACH(b, BLOCKS) {
        most[b] = vec2(MASKED);
        EACH(c, CHUNK) ELEMENTS(e) most[b][e / 4] = max(most[b][e / 4], scores[b][c][e]);
        rise = max(rise, max(most[b].x - highest[b].x, most[b].y - highest[b].y));
    }
    if (!in_any_lane(rise > HEADROOM)) return;
    EACH(b, BLOCKS) {
        // Each row decides for itself, so that it rounds alike whichever others a tile has.
        const vec2 own = vec2(row_max(most[b].x), row_max(most[b].y));
        const vec2 risen = mix(highest[b], own, greaterThan(own - highest[b], vec2(HEADROOM)));
        const vec2 fade = exp2((highest[b] - risen) * LOG2_E);
        highest[b] = risen;
        total[b] *= fade;
        EACH(o, OUTPUTS) ELEMENTS(e) sums[b][o][e] *= fade[e / 4];
    }
}

void weigh_values() {
    f16vec2 added[BLOCKS][2];
    EACH(b, BLOCKS) added[b][0] = added[b][1] = f16vec2(0);
    EACH(c, CHUNK) {
        Left shares[BLOCKS];
        EACH(b, BLOCKS) [[unroll]] for (int i = 0; i < 4; i++) {
            const vec2 pair = vec2(scores[b][c][2 * i], scores[b][c][2 * i + 1]);
            const f16vec2 share = f16vec2(exp2(fma(pair, vec2(LOG2_E), vec2(-LOG2_E * highest[b][i / 2]))));
            added[b][i / 2] += share;
            shares[b][2 * i] = share.x;
            shares[b][2 * i + 1] = share.y;
        }
        EACH(o, OUTPUTS) {
            Right own;
            FILL(own, staged_values[(c * OUTPUTS + o) * 32 + LANE])
            EACH(b, BLOCKS) sums[b][o] = multiply_add(shares[b], own, sums[b][o]);
        }
    }
    EACH(b, BLOCKS) total[b] += vec2(added[b][0].x + added[b][0].y, added[b][1].x + added[b][1].y);
}

void main() {
    const uint number = workgroup_number(), head = number / PARTS % HEADS;
    const uint first_block = (number % PARTS * SUBGROUPS + SUBGROUP) * BLOCKS, first_own = 16 * first_block + LANE / 4;
    const ivec4 corner = corners(number / PARTS / HEADS);
    if (corner.y >= wanted.w) return;

    fetch(0, first_block, head, corner.zw);
    EACH(b, BLOCKS) {
        ivec2 at[2];
        const bool is_there[2] = { true, true };
        EACH(row, 2) at[row] = nearest_inside(corner.xy + query_offset(first_own + 16 * b + 8 * row), wanted);
        EACH(d, DEPTH) FILL(own_queries[b][d], QUADS(queries, head * DEPTH + d))
        EACH(o, OUTPUTS) ELEMENTS(e) sums[b][o][e] = 0;
        highest[b] = vec2(BELOW_ALL_SCORES);
        total[b] = vec2(0);
    }

    const bool is_inner = is_inside(corner.zw, visible) && is_inside(corner.zw + key_offset(key_count() - 1), visible);
    [[dont_unroll]] for (uint first = 0; 16 * first < key_count(); first += CHUNK) {
        uvec4 own_biases[BLOCKS][CHUNK];
        EACH(b, BLOCKS) EACH(c, CHUNK) own_biases[b][c] = HAS_BIAS ? biases[(next_numbers[b][c] * HEADS + head) * 32 + LANE] : uvec4(0);
        barrier();
        stage();
        barrier();
        if (16 * (first + CHUNK) < key_count()) fetch(first + CHUNK, first_block, head, corner.zw);
        EACH(c, CHUNK) {
            EACH(b, BLOCKS) FILL(scores[b][c], own_biases[b][c])
            EACH(d, DEPTH) {
                Right own;
                FILL(own, staged_keys[(c * DEPTH + d) * 32 + LANE])
                EACH(b, BLOCKS) scores[b][c] = multiply_add(own_queries[b][d], own, scores[b][c]);
            }
        }
        if (!is_inner || 16 * (first + CHUNK) > key_count()) mask(first, corner.zw);
        follow_highest();
        weigh_values();
    }

    EACH(b, BLOCKS) {
        const vec2 factors = 1 / vec2(row_sum(total[b].x), row_sum(total[b].y));
        EACH(o, OUTPUTS) {
            WORDS(words, f16vec2(factors[i / 2] * vec2(sums[b][o][2 * int(i)], sums[b][o][2 * int(i) + 1])))
            EACH(row, 2) {
                const uint query = first_own + 16 * b + 8 * row;
                const ivec2 at = corner.xy + query_offset(query);
                if (query < QUERIES && is_inside(at, wanted)) result[quad_index(result_view, head * OUTPUTS + o, at)] = row == 0 ? words.xy : words.zw;
            }
        }
    }
}
