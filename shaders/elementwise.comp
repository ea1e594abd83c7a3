#version 460
// The operations between convolutions. One invocation makes one channel of one pixel, in the
// order of the result's memory, so that writes merge whatever the layout.
//
// builds: fp32 fp16
#include "include/tensor.glsl"
#include "include/activation.glsl"

const uint MAP = 0, ADD = 1, SUBTRACT = 2, MULTIPLY = 3, CONCAT = 4, RESIZE = 5;

layout(local_size_x = 128) in;
layout(constant_id = 0) const uint OPERATION = MAP;
layout(constant_id = 1) const uint CHANNELS = 1;
layout(constant_id = 2) const uint BLOCKS = 1;
layout(constant_id = 3) const uint BLOCK_SIZE = 1;
layout(constant_id = 4) const uint FIRST_CHANNELS = 1;
layout(constant_id = 5) const uint FIRST_BLOCK_SIZE = 1;
layout(constant_id = 6) const uint SECOND_BLOCK_SIZE = 1;
layout(constant_id = 7) const uint ACTIVATION = IDENTITY;
// A resize makes UP pixels from every DOWN.
layout(constant_id = 8) const uint UP = 1;
layout(constant_id = 9) const uint DOWN = 1;

struct Phase {
    float first_tap;
    float weights[4];
};

layout(binding = 0) readonly buffer First { real first[]; };
layout(binding = 1) readonly buffer Second { real second[]; };
layout(binding = 2) readonly buffer Channels { Channel channels[]; };
layout(binding = 3) readonly buffer Phases { Phase phases[]; };
layout(binding = 4) writeonly buffer Result { real result[]; };

layout(push_constant) uniform Geometry {
    uvec2 size; // of the result
    View first_view;
    View second_view;
    uint skipped; // pixels of a resize's first period that lie outside the result
};

float from_first(uint channel, uvec2 at) {
    return float(first[element_index(first_view, FIRST_BLOCK_SIZE, channel, at)]);
}

float from_second(uint channel, uvec2 at) {
    return float(second[element_index(second_view, SECOND_BLOCK_SIZE, channel, at)]);
}

float resized(uint channel, uvec2 at) {
    const uvec2 phase = (at + skipped) % UP;
    const uvec2 start = (at + skipped) / UP * DOWN + uvec2(phases[phase.x].first_tap, phases[phase.y].first_tap);
    float sum = 0;
    [[unroll]] for (uint tap = 0; tap < 16; tap++) {
        const float weight = phases[phase.x].weights[tap % 4] * phases[phase.y].weights[tap / 4];
        sum += weight * from_first(channel, start + uvec2(tap % 4, tap / 4));
    }
    return sum;
}

float compute(uint channel, uvec2 at) {
    switch (OPERATION) {
    case ADD: return from_first(channel, at) + from_second(channel, at);
    case SUBTRACT: return from_first(channel, at) - from_second(channel, at);
    case MULTIPLY: return from_first(channel, at) * from_second(channel, at);
    case CONCAT: return channel < FIRST_CHANNELS ? from_first(channel, at) : from_second(channel - FIRST_CHANNELS, at);
    case RESIZE: return resized(channel, at);
    default: return activate(ACTIVATION, channels[channel], channels[channel].gain * from_first(channel, at));
    }
}

void main() {
    // A wide row has more elements than a dispatch may have invocations across.
    for (uint i = gl_GlobalInvocationID.x; i < size.x * BLOCK_SIZE; i += gl_NumWorkGroups.x * gl_WorkGroupSize.x) {
        const uvec2 at = uvec2(i / BLOCK_SIZE, gl_GlobalInvocationID.y);
        for (uint block = 0; block < BLOCKS; block++) {
            const uint channel = block * BLOCK_SIZE + i % BLOCK_SIZE;
            result[element_index(whole(size), BLOCK_SIZE, channel, at)] = real(channel < CHANNELS ? compute(channel, at) : 0);
        }
    }
}
