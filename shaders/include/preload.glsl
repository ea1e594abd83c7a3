// A workgroup's pixels, with the border that its filters reach, held in shared memory.

// The workgroup's size again, since MoltenVK before 1.4 sizes no array from gl_WorkGroupSize.
layout(constant_id = 9) const uint COLUMNS = 8;
layout(constant_id = 10) const uint ROWS = 8;

const uint TILE_WIDTH = COLUMNS + FILTER_SIZE - 1;
const uint TILE_HEIGHT = ROWS + FILTER_SIZE - 1;
const uint TILE_PIXELS = TILE_WIDTH * TILE_HEIGHT;

shared real4 tile[IN_BLOCKS * TILE_PIXELS];

// Neighbouring invocations copy neighbouring pixels, so that their loads merge.
void preload() {
    const uvec2 corner = gl_WorkGroupID.xy * gl_WorkGroupSize.xy;
    const uvec2 last = size + FILTER_SIZE - 2;
    const uint invocations = gl_WorkGroupSize.x * gl_WorkGroupSize.y * gl_WorkGroupSize.z;
    for (uint i = gl_LocalInvocationIndex; i < IN_BLOCKS * TILE_PIXELS; i += invocations) {
        const uvec2 at = corner + uvec2(i % TILE_WIDTH, i % TILE_PIXELS / TILE_WIDTH);
        tile[i] = source[pixel_index(source_view, i / TILE_PIXELS, min(at, last))];
    }
    barrier();
}

real4 fetch(uint block, uvec2 tap) {
    const uvec2 at = gl_LocalInvocationID.xy + tap;
    return tile[block * TILE_PIXELS + at.y * TILE_WIDTH + at.x];
}
