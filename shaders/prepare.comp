#version 460
// Turns stored pixels into the network's input, and sets aside what the network never sees.
//
// builds: fp32 fp16
#include "include/tensor.glsl"
#include "include/colour.glsl"
#include "include/levels.glsl"

layout(local_size_x = 32, local_size_y = 4) in;
layout(constant_id = 2) const bool RGB_MODEL = false;
layout(constant_id = 3) const bool FOR_ALPHA = false; // which goes through the network as a grey picture
layout(constant_id = 4) const uint BLOCK_SIZE = 1;
layout(constant_id = 5) const uint STORED_CHANNELS = 1;
layout(constant_id = 6) const bool TAKES_ALPHA = false; // as its fourth channel
layout(constant_id = 8) const bool FILLS_BYPASS = true;
layout(constant_id = 9) const uint PICTURES = 1; // They lie one below another, and each gets four channels.

layout(binding = 0) readonly buffer Pixels { uint words[]; };
layout(binding = 1) writeonly buffer Features { real features[]; };
layout(binding = 1) writeonly buffer WideFeatures { real4 fours[]; };
layout(binding = 2) writeonly buffer Bypass { vec4 bypass[]; }; // chroma, alpha

layout(push_constant) uniform Geometry {
    Affine to_model;
    uvec2 size;
    float moment; // Each of two pictures gets its share of this as its fourth channel.
};

float load(uint index) {
    if (BITS == 32) return uintBitsToFloat(words[index]);
    const uint PER_WORD = 32 / BITS;
    const uint level = bitfieldExtract(words[index / PER_WORD], int(index % PER_WORD * BITS), int(BITS));
    return float(level) / WHITE;
}

void prepare(uint picture, uvec2 at) {
    const uint first = ((picture * size.y + at.y) * ((size.x + 3) / 4 * 4) + at.x) * CHANNELS;
    const float alpha = load(first + CHANNELS - 1);
    vec3 colour = vec3(FOR_ALPHA ? alpha : load(first));
    if (!FOR_ALPHA) {
        if (CHANNELS >= 3) colour.yz = vec2(load(first + 1), load(first + 2));
        colour = transformed(to_model, colour);
        if (FILLS_BYPASS && picture == 0) bypass[pixel_index(whole(size), 0, at)] = vec4(colour.yz, alpha, 0);
    }
    vec4 values = RGB_MODEL ? vec4(colour, !TAKES_ALPHA ? 0 : CHANNELS % 2 == 0 ? alpha : 1) : vec4(colour.x, 0, 0, 0);
    if (PICTURES == 2) values.w = picture == 0 ? 1 - moment : moment;
    [[unroll]] for (uint channel = 0; channel < STORED_CHANNELS; channel += min(BLOCK_SIZE, 4)) {
        // The last picture fills up its block, so that it can be added to a row of a square: see fused_shuffle.rs.
        if (min(channel / 4, PICTURES - 1) != picture) continue;
        const uint index = element_index(whole(size), BLOCK_SIZE, channel, at);
        if (BLOCK_SIZE == 1) features[index] = real(values[channel % 4]);
        else fours[index / 4] = real4(values);
    }
}

void main() {
    const uvec2 at = gl_GlobalInvocationID.xy;
    if (any(greaterThanEqual(at, size))) return;
    [[unroll]] for (uint picture = 0; picture < PICTURES; picture++) prepare(picture, at);
}
