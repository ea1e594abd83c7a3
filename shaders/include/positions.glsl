// Reads and writes four channels (a quad) at a time, at positions in the whole picture. The views of such
// shaders start at the picture's corner, which may lie outside their buffers. A box is (left, top, right, bottom).

layout(constant_id = 20) const uint BLOCK_SIZE = 16;

const uint BLOCK_QUADS = BLOCK_SIZE > 1 ? BLOCK_SIZE / 4 : 1;

#define EACH(i, count) [[unroll]] for (uint i = 0; i < (count); i++)

// Declares a tensor of so many channels, and a function of the same name that reads it.
#define SOURCE(number, name, channels) \
    layout(binding = number) readonly buffer name##_by_value { real name##_values[]; }; \
    layout(binding = number) readonly buffer name##_by_quad { real4 name##_quads[]; }; \
    real4 name(uint quad, ivec2 at) { \
        if (BLOCK_SIZE > 1) return name##_quads[pixel_index(name##_view, quad / BLOCK_QUADS, uvec2(at)) * BLOCK_QUADS + quad % BLOCK_QUADS]; \
        real4 loaded; \
        EACH(i, 4) loaded[i] = name##_values[pixel_index(name##_view, min(4 * quad + i, (channels) - 1), uvec2(at))]; \
        return loaded; \
    }

// Declares the result, and the function `store`.
#define RESULT(number, channels) \
    layout(binding = number) writeonly buffer result_by_value { real result_values[]; }; \
    layout(binding = number) writeonly buffer result_by_quad { real4 result_quads[]; }; \
    void store(uint quad, ivec2 at, vec4 made) { \
        if (BLOCK_SIZE > 1) result_quads[pixel_index(result_view, quad / BLOCK_QUADS, uvec2(at)) * BLOCK_QUADS + quad % BLOCK_QUADS] = real4(made); \
        else EACH(i, 4) if (4 * quad + i < (channels)) result_values[pixel_index(result_view, 4 * quad + i, uvec2(at))] = real(made[i]); \
    }

bool is_inside(ivec2 at, ivec4 box) {
    return at.x >= box.x && at.y >= box.y && at.x < box.z && at.y < box.w;
}

ivec2 nearest_inside(ivec2 at, ivec4 box) {
    return clamp(at, box.xy, box.zw - 1);
}

// A long list of workgroups is folded into rows, because each axis has room for only 65,535.
uint workgroup_number() {
    return gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x;
}
