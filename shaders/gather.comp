#version 460
// The operations whose pixels depend on the size of the whole picture. Mirrors src/cpu/gather.rs.
//
// builds: fp32 fp16
#include "include/tensor.glsl"
#include "include/positions.glsl"

const uint INTERLEAVE = 0, DEINTERLEAVE = 1, ROLL = 2, MAX_POOL = 3, STRETCH = 4, BLANK = 5, THUMBNAIL = 6;

layout(local_size_x = 128) in;
layout(constant_id = 0) const uint OPERATION = BLANK;
layout(constant_id = 1) const uint CHANNELS = 3;
layout(constant_id = 2) const int PARTS = 8;
layout(constant_id = 3) const int TAPS = 7;
layout(constant_id = 4) const int SPACING = 2;
layout(constant_id = 5) const int STRIDE = 6;
layout(constant_id = 6) const int SPAN = 15;

layout(push_constant) uniform Geometry {
    ivec4 present; // The source has these pixels.
    ivec2 sides;   // This is the size that the operation depends on.
    ivec2 corner;
    uint width;
    uint row_step;
    bool wraps;
    View source_view;
    View result_view;
};

SOURCE(0, source, CHANNELS)
layout(binding = 0) readonly buffer Thumbnail { vec4 thumbnail[]; };
RESULT(1, CHANNELS)

const uint QUADS = (CHANNELS + 4 * BLOCK_QUADS - 1) / (4 * BLOCK_QUADS) * BLOCK_QUADS;

vec4 nearest(uint quad, ivec2 at) {
    return vec4(source(quad, nearest_inside(at, present)));
}

ivec2 permuted(ivec2 at) {
    // GLSL leaves the remainder of a negative number undefined.
    at = (at + (max(-at, 0) / sides + 1) * sides) % sides;
    if (OPERATION == ROLL) return (at + sides - 1) % sides;
    const ivec2 parts = OPERATION == INTERLEAVE ? ivec2(PARTS) : sides / PARTS;
    return at % parts * (sides / parts) + at / parts;
}

ivec2 squares() {
    return max(sides - SPAN, 0) / STRIDE + 1;
}

vec4 largest(uint quad, ivec2 at) {
    if (!wraps && !is_inside(at, ivec4(0, 0, squares()))) return vec4(0);
    vec4 most = vec4(-3e38);
    for (int y = 0; y < TAPS; y++) [[unroll]] for (int x = 0; x < TAPS; x++) most = max(most, nearest(quad, at * STRIDE + ivec2(x, y) * SPACING));
    return most;
}

vec4 stretched(uint quad, ivec2 at) {
    const vec2 count = squares();
    const vec2 position = wraps ? vec2(at - SPAN / 2) / STRIDE : clamp((at + 0.5) * count / sides - 0.5, vec2(0), count - 1);
    const ivec2 first = ivec2(floor(position));
    const vec2 share = position - first;
    const vec4 upper = mix(nearest(quad, first), nearest(quad, first + ivec2(1, 0)), share.x);
    return mix(upper, mix(nearest(quad, first + ivec2(0, 1)), nearest(quad, first + 1), share.x), share.y);
}

void main() {
    if (gl_GlobalInvocationID.x / BLOCK_QUADS >= width) return;
    const ivec2 at = corner + ivec2(gl_GlobalInvocationID.x / BLOCK_QUADS, gl_WorkGroupID.y * row_step);
    const ivec2 from = OPERATION <= ROLL ? permuted(at) : at;
    for (uint quad = gl_GlobalInvocationID.x % BLOCK_QUADS; quad < QUADS; quad += BLOCK_QUADS) {
        if (OPERATION == MAX_POOL) store(quad, at, largest(quad, at));
        else if (OPERATION == STRETCH) store(quad, at, stretched(quad, at));
        else if (OPERATION == THUMBNAIL) store(quad, at, thumbnail[(at.y * sides.x + at.x) * QUADS + quad]);
        else store(quad, at, OPERATION != BLANK || wraps || is_inside(at, ivec4(0, 0, sides)) ? vec4(source(quad, from)) : vec4(0));
    }
}
