// Brings a subgroup's weights into registers. Needs `weights` and `line` to be declared.
//
// Loaded straight from a buffer, a matrix arrives two bytes at a time. From shared memory it takes
// one instruction, so each lane fetches its units whole and passes them through `line`.

const uint LANE_UNITS = (FILTER_UNITS + SUBGROUP - 1) / SUBGROUP;

uvec4 passing[PASSING_MATRICES * LANE_UNITS];

uint lane_unit(uint turn) {
    return min(turn * SUBGROUP + gl_SubgroupInvocationID, FILTER_UNITS - 1);
}

void fetch_weights(uint first_matrix) {
    [[unroll]] for (uint i = 0; i < PASSING_MATRICES * LANE_UNITS; i++) {
        passing[i] = weights[(first_matrix + i / LANE_UNITS) * FILTER_UNITS + lane_unit(i % LANE_UNITS)];
    }
}

// Take them in order. Two places take turns, so one barrier a matrix is enough.
Filters fetched_weights(uint matrix) {
    const uint place = (2 * gl_SubgroupID + matrix % 2) * FILTER_UNITS;
    [[unroll]] for (uint i = 0; i < LANE_UNITS; i++) line[place + lane_unit(i)] = passing[matrix * LANE_UNITS + i];
    subgroupBarrier();
    Filters filters;
    coopMatLoad(filters, line, place, K_UNITS, BY_COLUMN);
    return filters;
}
