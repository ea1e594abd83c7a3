#version 460
// Finds the weights of attention between channels, in three steps that are each a dispatch.
//
// PRODUCTS: an invocation has a cell, which is a quad of queries and a quad of keys. It sums their products and
// their squares over its share of a group's rows. TOTALS adds the shares up. WEIGHTS turns the totals into
// cosines, and takes their softmax.
//
// Each tile carries on the sums that the ones before it left, in the order that the whole picture would have.
// Any other rounding of the weights would grow through the network, to several levels.
//
// builds: fp32 fp16
#include "include/tensor.glsl"
#include "include/positions.glsl"

const uint PRODUCTS = 0, TOTALS = 1, WEIGHTS = 2;

layout(local_size_x = 64) in;
layout(constant_id = 0) const uint STEP = PRODUCTS;
layout(constant_id = 1) const uint HEADS = 6;
layout(constant_id = 2) const uint WIDTH = 32;
layout(constant_id = 3) const uint USED = 30;
layout(constant_id = 4) const uint SIDE = 1;
layout(constant_id = 5) const bool IN_WINDOWS = false; // If not, a group's pixels lie SIDE apart.

layout(push_constant) uniform Geometry {
    ivec4 area;
    uint groups_across;
    uint groups;
    uint shares;
    View pairs_view;
};

SOURCE(0, pairs, 2 * HEADS * WIDTH)
layout(binding = 1) readonly buffer Temperatures { float temperatures[]; };
// This has the weights as [group][head][quad of inputs][output], then the totals as [group][entry][cell], and
// then each share in the same form.
layout(binding = 2) buffer Summary { vec4 summary[]; };

const uint QUADS = WIDTH / 4, CELLS = HEADS * QUADS * QUADS;
// A cell's entries are the products of each of its queries, the queries' squares and the keys' squares.
const uint QUERY_SQUARES = 4, KEY_SQUARES = 5, ENTRIES = 6, BATCH = 8;

uint total_index(uint group, uint entry, uint cell) {
    return (4 * groups + group * ENTRIES + entry) * CELLS + cell;
}

void sum_products(uint number) {
    const uint cell = number % CELLS, group = number / CELLS % groups, share = number / CELLS / groups;
    if (share >= shares) return;
    const ivec2 own = ivec2(group % groups_across, group / groups_across), side = ivec2(SIDE);
    const ivec2 start = IN_WINDOWS ? area.xy + own * side : area.xy + (own + side - area.xy % side) % side;
    const ivec2 end = IN_WINDOWS ? start + side : area.zw;
    const int spacing = IN_WINDOWS ? 1 : int(SIDE), period = int(shares) * spacing;
    const int top = IN_WINDOWS ? start.y : area.y + (own.y + int(share) * spacing + period - area.y % period) % period;
    if (top >= end.y || start.x >= end.x) return;
    const uint query_quad = cell / QUADS, key_quad = (HEADS + cell / QUADS / QUADS) * QUADS + cell % QUADS;
    const uint place = IN_WINDOWS ? group : (share + 1) * groups + group;
    const bool is_first = IN_WINDOWS || start.x < spacing && top < period;
    vec4 sums[ENTRIES];
    EACH(entry, ENTRIES) sums[entry] = is_first ? vec4(0) : summary[total_index(place, entry, cell)];
    for (int y = top; y < end.y; y += period) {
        [[dont_unroll]] for (int x = start.x; x < end.x; x += int(BATCH) * spacing) {
            real4 queries[BATCH], keys[BATCH];
            EACH(i, BATCH) {
                const ivec2 at = ivec2(x + int(i) * spacing, y);
                queries[i] = at.x < end.x ? pairs(query_quad, at) : real4(0);
                keys[i] = at.x < end.x ? pairs(key_quad, at) : real4(0);
            }
            EACH(i, BATCH) {
                const vec4 query = vec4(queries[i]), key = vec4(keys[i]);
                EACH(entry, 4) sums[entry] = fma(vec4(query[entry]), key, sums[entry]);
                sums[QUERY_SQUARES] = fma(query, query, sums[QUERY_SQUARES]);
                sums[KEY_SQUARES] = fma(key, key, sums[KEY_SQUARES]);
            }
        }
    }
    EACH(entry, ENTRIES) summary[total_index(place, entry, cell)] = sums[entry];
}

void add_up(uint number) {
    const uint count = groups * ENTRIES * CELLS, index = total_index(0, 0, number);
    if (number >= count) return;
    vec4 total = vec4(0);
    for (uint share = 0; share < shares; share += 16) {
        EACH(i, 16) total += summary[index + (min(share + i, shares - 1) + 1) * count] * float(share + i < shares);
    }
    summary[index] = total;
}

vec4 inverse_lengths(vec4 squares) {
    return inversesqrt(max(squares, 1e-24));
}

void weigh(uint number) {
    const uint row = number % WIDTH, head = number / WIDTH % HEADS, group = number / WIDTH / HEADS;
    if (group >= groups) return;
    const uint first_cell = (head * QUADS + row / 4) * QUADS;
    const float gain = temperatures[head] * inverse_lengths(summary[total_index(group, QUERY_SQUARES, first_cell)])[row % 4];
    vec4 scores[QUADS], most = vec4(-1e30);
    EACH(quad, QUADS) {
        const vec4 cosines = summary[total_index(group, row % 4, first_cell + quad)] * inverse_lengths(summary[total_index(group, KEY_SQUARES, first_cell + quad)]);
        scores[quad] = mix(vec4(-1e30), gain * cosines, lessThan(4 * quad + uvec4(0, 1, 2, 3), uvec4(USED)));
        most = max(most, scores[quad]);
    }
    float total = 0;
    EACH(quad, QUADS) {
        scores[quad] = exp(max(scores[quad] - max(max(most.x, most.y), max(most.z, most.w)), -80));
        total += dot(scores[quad], vec4(1));
    }
    EACH(quad, QUADS) summary[((group * HEADS + head) * QUADS + quad) * WIDTH + row] = row < USED ? scores[quad] / total : vec4(0);
}

void main() {
    const uint number = 64 * workgroup_number() + gl_LocalInvocationIndex;
    if (STEP == PRODUCTS) sum_products(number);
    if (STEP == TOTALS) add_up(number);
    if (STEP == WEIGHTS) weigh(number);
}
