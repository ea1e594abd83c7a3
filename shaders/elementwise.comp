#version 460
// The operations between convolutions that make each pixel from the same pixel of their operands.
//
// builds: fp32 fp16

#include "include/tensor.glsl"
#include "include/activation.glsl"
#include "include/quads.glsl"

const uint COPY = 0, MAP = 1, ADD = 2, SUBTRACT = 3, MULTIPLY = 4, NORMALISE = 5, SELECT = 6;

layout(constant_id = 7) const uint ACTIVATION = IDENTITY;
layout(constant_id = 8) const float LOW = 0; // or a norm's epsilon
layout(constant_id = 9) const float HIGH = 1;
// `SELECT` takes the channels from this one on, of the first tensor and then the second.
layout(constant_id = 10) const uint FIRST_SELECTED = 0;

struct Coefficients {
    vec4 gains;
    vec4 biases;
    vec4 slopes;
};

layout(binding = 2) readonly buffer Numbers { Coefficients coefficients[]; }; // for each quad

float mean = 0, inverse_deviation = 1;

void begin(uvec2 at) {
    if (OPERATION != NORMALISE) return;
    vec4 sums = vec4(0), squares = vec4(0);
    for (uint quad = 0; 4 * quad < CHANNELS; quad++) sums += real_channels(quad, first_quad(quad, at));
    mean = dot(sums, vec4(1)) / CHANNELS;
    for (uint quad = 0; 4 * quad < CHANNELS; quad++) {
        const vec4 centred = real_channels(quad, first_quad(quad, at) - mean);
        squares += centred * centred;
    }
    inverse_deviation = inversesqrt(dot(squares, vec4(1)) / CHANNELS + LOW);
}

vec4 selected(uint quad, uvec2 at) {
    vec4 values;
    [[unroll]] for (uint i = 0; i < 4; i++) {
        const uint channel = FIRST_SELECTED + min(4 * quad + i, CHANNELS - 1);
        values[i] = channel < FIRST_CHANNELS ? from_first(channel, at) : from_second(channel - FIRST_CHANNELS, at);
    }
    return values;
}

vec4 compute(uint quad, uvec2 at) {
    if (OPERATION == SELECT) return selected(quad, at);
    vec4 values = first_quad(quad, at);
    if (OPERATION == NORMALISE) values = (values - mean) * inverse_deviation;
    if (OPERATION == MAP || OPERATION == NORMALISE) {
        const Coefficients own = coefficients[quad];
        [[unroll]] for (uint i = 0; i < 4; i++) {
            values[i] = activate(ACTIVATION, Channel(own.biases[i], own.slopes[i], LOW, HIGH), own.gains[i] * values[i]);
        }
    }
    if (!HAS_SECOND) return values;
    const vec4 other = second_quad(quad, at);
    return OPERATION == SUBTRACT ? values - other : OPERATION == MULTIPLY ? values * other : values + other;
}
