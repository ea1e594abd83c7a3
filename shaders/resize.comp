#version 460
// Resamples stored pixels on the device. With the right taps it also crops, continues a border, joins
// and splits a video's planes, blends, and converts for the screen.
//
// An invocation makes four pixels of a row, which fill whole words and share the columns that they read.
// Its sums are those of `Resampling::apply` in src/image/resample.rs, in the same order, so the bytes are too.
//
// builds: fp32
#extension GL_EXT_control_flow_attributes : require
#include "include/colour.glsl"
#include "include/levels.glsl"

layout(local_size_x = 32, local_size_y = 4) in;
layout(constant_id = 2) const uint SOURCE_CHANNELS = 3;
layout(constant_id = 3) const uint SOURCE_BITS = 8;
layout(constant_id = 4) const float SOURCE_WHITE = 255;
// It reads COUNT channels from FIRST_READ on, and writes as many from FIRST_WRITTEN on.
layout(constant_id = 5) const uint COUNT = 3;
layout(constant_id = 6) const uint FIRST_READ = 0;
layout(constant_id = 8) const uint FIRST_WRITTEN = 0;
layout(constant_id = 9) const bool ROUNDS_BETWEEN = true;
layout(constant_id = 10) const bool BLENDS = false;
layout(constant_id = 11) const bool CONVERTS = false; // If so, it writes RGBA.

layout(binding = 0) readonly buffer Source { uint source[]; };
// These tables hold a column for each invocation, and a row for each tap's position and each of its weights.
layout(binding = 1) readonly buffer Across { uint across[]; };
layout(binding = 2) readonly buffer Down { uint down[]; };
layout(binding = 3) buffer Result { uint words[]; };

layout(push_constant) uniform Geometry {
    Affine conversion;
    uvec2 invocations;
    uvec2 taps;
    uint source_start; // This and the next count pixels.
    uint source_pitch;
    uint first_row;
    float old_gain, new_gain, blend_offset;
};

const uint WORDS = 4 * CHANNELS * BITS / 32;

float level(uint word, uint bit, uint bits) {
    return bits == 32 ? uintBitsToFloat(word) : float(bitfieldExtract(word, int(bit % 32), int(bits)));
}

vec4 load(uint x, uint y) {
    vec4 values = vec4(0);
    [[unroll]] for (uint i = 0; i < COUNT; i++) {
        const uint index = (source_start + y * source_pitch + x) * SOURCE_CHANNELS + FIRST_READ + i;
        values[i] = level(source[index / (32 / SOURCE_BITS)], index * SOURCE_BITS, SOURCE_BITS);
    }
    return values;
}

vec4 rounded(vec4 values, uint bits, float white) {
    values = clamp(values, 0, white);
    return bits == 32 ? values : floor(values + 0.5);
}

vec4 converted(vec4 values) {
    const float alpha = COUNT % 2 == 0 ? values[COUNT - 1] : 1;
    return vec4(transformed(conversion, COUNT < 3 ? values.rrr : values.rgb), alpha);
}

void main() {
    const uvec2 at = gl_GlobalInvocationID.xy;
    if (any(greaterThanEqual(at, invocations))) return;

    precise vec4 sums[4] = {vec4(0), vec4(0), vec4(0), vec4(0)};
    for (uint i = 0; i < taps.x; i++) {
        const uint x = across[5 * i * invocations.x + at.x];
        precise vec4 column = vec4(0);
        for (uint j = 0; j < taps.y; j++) {
            const uint tap = 2 * j * invocations.y + at.y;
            column += uintBitsToFloat(down[tap + invocations.y]) * load(x, down[tap]);
        }
        if (ROUNDS_BETWEEN) column = rounded(column, SOURCE_BITS, SOURCE_WHITE);
        [[unroll]] for (uint pixel = 0; pixel < 4; pixel++) {
            sums[pixel] += uintBitsToFloat(across[(5 * i + 1 + pixel) * invocations.x + at.x]) * column;
        }
    }

    const uint first = ((first_row + at.y) * invocations.x + at.x) * WORDS;
    const uint WRITTEN = CONVERTS ? 4 : COUNT;
    uint packed[WORDS];
    [[unroll]] for (uint i = 0; i < WORDS; i++) packed[i] = BLENDS || WRITTEN < CHANNELS ? words[first + i] : 0;
    [[unroll]] for (uint pixel = 0; pixel < 4; pixel++) {
        vec4 values = rounded(sums[pixel], SOURCE_BITS, SOURCE_WHITE);
        if (CONVERTS) values = converted(values / SOURCE_WHITE) * WHITE;
        [[unroll]] for (uint i = 0; i < WRITTEN; i++) {
            const uint bit = (pixel * CHANNELS + FIRST_WRITTEN + i) * BITS, word = packed[bit / 32];
            precise float value = values[i];
            if (BLENDS) value = old_gain * level(word, bit, BITS) + new_gain * value + blend_offset;
            value = rounded(vec4(value), BITS, WHITE).x;
            packed[bit / 32] = BITS == 32 ? floatBitsToUint(value) : bitfieldInsert(word, uint(value), int(bit % 32), int(BITS));
        }
    }
    [[unroll]] for (uint i = 0; i < WORDS; i++) words[first + i] = packed[i];
}
