// The frame of the shaders between convolutions, which make a tensor four channels (a quad) at a time.
// Invocations follow the order of the result's memory, so that writes merge whatever the layout.

layout(local_size_x = 128) in;
layout(constant_id = 0) const uint OPERATION = 0;
layout(constant_id = 1) const uint CHANNELS = 1;
layout(constant_id = 2) const uint BLOCK_SIZE = 1;
layout(constant_id = 3) const uint FIRST_CHANNELS = 1;
layout(constant_id = 4) const uint FIRST_BLOCK_SIZE = 1;
layout(constant_id = 5) const uint SECOND_BLOCK_SIZE = 1;
layout(constant_id = 6) const bool HAS_SECOND = false;

layout(binding = 0) readonly buffer First { real first[]; };
layout(binding = 0) readonly buffer FirstQuads { real4 first_quads[]; };
layout(binding = 1) readonly buffer Second { real second[]; };
layout(binding = 1) readonly buffer SecondQuads { real4 second_quads[]; };
layout(binding = 3) writeonly buffer Result { real result[]; };
layout(binding = 3) writeonly buffer ResultQuads { real4 result_quads[]; };

layout(push_constant) uniform Geometry {
    uvec2 size; // of the result
    uvec2 skipped; // pixels of the first square or period that lie outside the result
    ivec2 lowest;  // the first tensor's own bounds, for operations that repeat its border
    ivec2 highest;
    View first_view;
    View second_view;
    View result_view;
};

float from_first(uint channel, uvec2 at) {
    return float(first[element_index(first_view, FIRST_BLOCK_SIZE, min(channel, FIRST_CHANNELS - 1), at)]);
}

float from_second(uint channel, uvec2 at) {
    return float(second[element_index(second_view, SECOND_BLOCK_SIZE, channel, at)]);
}

vec4 first_quad(uint quad, uvec2 at) {
    if (FIRST_BLOCK_SIZE > 1) return vec4(first_quads[element_index(first_view, FIRST_BLOCK_SIZE, 4 * quad, at) / 4]);
    vec4 values;
    [[unroll]] for (uint i = 0; i < 4; i++) values[i] = from_first(4 * quad + i, at);
    return values;
}

// Of a tensor with the result's channels.
vec4 second_quad(uint quad, uvec2 at) {
    if (SECOND_BLOCK_SIZE > 1) return vec4(second_quads[element_index(second_view, SECOND_BLOCK_SIZE, 4 * quad, at) / 4]);
    vec4 values;
    [[unroll]] for (uint i = 0; i < 4; i++) values[i] = from_second(min(4 * quad + i, CHANNELS - 1), at);
    return values;
}

// Zeroes what lies past the last channel.
vec4 real_channels(uint quad, vec4 values) {
    return CHANNELS % 4 == 0 ? values : mix(vec4(0), values, lessThan(4 * quad + uvec4(0, 1, 2, 3), uvec4(CHANNELS)));
}

// The shader defines these. The first is called once for each pixel.
void begin(uvec2 at);
vec4 compute(uint quad, uvec2 at);

void store(uint quad, uvec2 at, vec4 values) {
    if (BLOCK_SIZE > 1) result_quads[element_index(result_view, BLOCK_SIZE, 4 * quad, at) / 4] = real4(values);
    else [[unroll]] for (uint i = 0; i < 4; i++) {
        if (4 * quad + i < CHANNELS) result[pixel_index(result_view, 4 * quad + i, at)] = real(values[i]);
    }
}

const uint BLOCK_QUADS = BLOCK_SIZE > 1 ? BLOCK_SIZE / 4 : 1;
const uint STEPS = (CHANNELS + 4 * BLOCK_QUADS - 1) / (4 * BLOCK_QUADS);
const uint BATCH = STEPS % 4 == 0 ? 4 : STEPS % 3 == 0 ? 3 : STEPS % 2 == 0 ? 2 : 1; // loads under way at once

void main() {
    const uvec2 at = uvec2(gl_GlobalInvocationID.x / BLOCK_QUADS, gl_GlobalInvocationID.y);
    if (at.x >= size.x) return;
    begin(at);
    [[dont_unroll]] for (uint step = 0; step < STEPS; step += BATCH) {
        const uint own = step * BLOCK_QUADS + gl_GlobalInvocationID.x % BLOCK_QUADS;
        vec4 values[BATCH];
        [[unroll]] for (uint i = 0; i < BATCH; i++) {
            const uint quad = own + i * BLOCK_QUADS;
            const bool is_real = CHANNELS % (4 * BLOCK_QUADS) == 0 || 4 * quad < CHANNELS;
            values[i] = is_real ? real_channels(quad, compute(quad, at)) : vec4(0);
        }
        [[unroll]] for (uint i = 0; i < BATCH; i++) store(own + i * BLOCK_QUADS, at, values[i]);
    }
}
