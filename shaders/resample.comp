#version 460
// The operations between convolutions that take each pixel from other places. Each makes UP pixels
// across from every DOWN. The first tensor's view starts at the period of the result's first pixel.
//
// builds: fp32 fp16

#include "include/tensor.glsl"
#include "include/quads.glsl"

const uint SHUFFLE = 0, UNSHUFFLE = 1, RESIZE = 2, SAMPLE = 3, WARP = 4, BLEND = 5;

layout(constant_id = 7) const uint UP = 1;
layout(constant_id = 8) const uint DOWN = 1;
// How far apart, among the many channels, are the few channels and a square's pixels. With no step
// between pixels, a shuffle repeats them.
layout(constant_id = 9) const uint CHANNEL_STEP = 1;
layout(constant_id = 10) const uint PIXEL_STEP = 0;
layout(constant_id = 11) const bool SECOND_IS_LARGE = false; // as the result, and not the source
layout(constant_id = 12) const uint GROUPS = 1;
layout(constant_id = 13) const float REACH = 2;
layout(constant_id = 14) const bool MOVES_QUADS = false; // if those steps keep four channels together
layout(constant_id = 15) const bool IS_CUBIC = true;     // or only the middle two of four taps count
layout(constant_id = 16) const float MOTION_GAIN = 1;

struct Phase {
    float first_tap;
    float weights[4];
};

layout(binding = 2) readonly buffer Phases { Phase phases[]; };

uvec2 period, phase;

void begin(uvec2 at) {
    period = (at + skipped) / UP;
    phase = (at + skipped) % UP;
}

// Before the view's start the coordinates wrap, and so does the index that is made of them.
uvec2 clamped(ivec2 at) {
    return uvec2(clamp(at, lowest, highest));
}

vec4 shuffled(uint quad, uvec2 at) {
    const uint start = (phase.y * UP + phase.x) * PIXEL_STEP;
    vec4 values;
    if (MOVES_QUADS) values = first_quad(start / 4 + quad, period);
    else [[unroll]] for (uint i = 0; i < 4; i++) values[i] = from_first(start + (4 * quad + i) * CHANNEL_STEP, period);
    return HAS_SECOND ? values + second_quad(quad, SECOND_IS_LARGE ? at : period) : values;
}

vec4 unshuffled(uint quad, uvec2 at) {
    vec4 values;
    [[unroll]] for (uint i = 0; i < 4; i++) {
        const uint channel = (4 * quad + i) / CHANNEL_STEP % FIRST_CHANNELS;
        const uint pixel = (4 * quad + i) / max(PIXEL_STEP, 1) % (DOWN * DOWN);
        const uvec2 from = at * DOWN + uvec2(pixel % DOWN, pixel / DOWN);
        if (MOVES_QUADS) return first_quad(channel / 4, from);
        values[i] = from_first(channel, from);
    }
    return values;
}

bool is_counted(uint tap) {
    return IS_CUBIC || tap % 4 - 1 < 2 && tap / 4 - 1 < 2;
}

vec4 resized(uint quad) {
    const ivec2 start = ivec2(period * DOWN) + ivec2(phases[phase.x].first_tap - REACH, phases[phase.y].first_tap - REACH);
    precise vec4 sum = vec4(0);
    [[unroll]] for (uint tap = 0; tap < 16; tap++) {
        if (!is_counted(tap)) continue;
        const float weight = phases[phase.x].weights[tap % 4] * phases[phase.y].weights[tap / 4];
        sum = fma(vec4(weight), first_quad(quad, clamped(start + ivec2(tap % 4, tap / 4))), sum);
    }
    return sum;
}

// DySample: the second tensor displaces each group of channels.
vec4 sampled(uint quad) {
    vec4 values;
    [[unroll]] for (uint i = 0; i < 4; i++) {
        const uint channel = min(4 * quad + i, CHANNELS - 1);
        const uint index = (channel / (CHANNELS / GROUPS) * UP + phase.y) * UP + phase.x;
        const vec2 offset = clamp(vec2(from_second(index, period), from_second(GROUPS * UP * UP + index, period)), -REACH, REACH);
        const ivec2 start = ivec2(period) + ivec2(floor(offset));
        vec4 taps;
        [[unroll]] for (uint tap = 0; tap < 4; tap++) taps[tap] = from_first(channel, clamped(start + ivec2(tap % 2, tap / 2)));
        const vec2 share = offset - floor(offset), rows = mix(taps.xz, taps.yw, share.x);
        values[i] = mix(rows.x, rows.y, share.y);
    }
    return values;
}

vec4 tap_weights(float share) {
    if (!IS_CUBIC) return vec4(0, 1 - share, share, 0);
    const vec2 near = vec2(share, 1 - share), inner = (1.25 * near - 2.25) * near * near + 1;
    const vec2 outer = -0.75 * near * near.yx * near.yx;
    return vec4(outer.x, inner, outer.y);
}

// Reads the first or the second frame where the pixel is at that frame's time. See `Warp` in src/model/op.rs.
vec4 warped(uint frame, uvec2 at, float moment) {
    const vec4 motions = MOTION_GAIN * second_quad(0, at);
    const vec2 offset = clamp(frame == 0 ? -moment * motions.xy : (1 - moment) * motions.zw, -REACH, REACH);
    const ivec2 start = ivec2(at) + ivec2(floor(offset)) - 1;
    const vec4 across = tap_weights(offset.x - floor(offset.x)), down = tap_weights(offset.y - floor(offset.y));
    vec4 sum = vec4(0);
    [[unroll]] for (uint tap = 0; tap < 16; tap++) {
        if (!is_counted(tap)) continue;
        const ivec2 place = start + ivec2(tap % 4, tap / 4);
        const bool counts = OPERATION == BLEND || ivec2(clamped(place)) == place;
        sum += (counts ? across[tap % 4] * down[tap / 4] : 0) * first_quad(frame, clamped(place));
    }
    return sum;
}

vec4 blended(uvec2 at, float moment) {
    const float later = moment * exp(clamp(from_second(4, at), -30, 30));
    return mix(warped(0, at, moment), warped(1, at, moment), later / (later + 1 - moment));
}

vec4 compute(uint quad, uvec2 at) {
    switch (OPERATION) {
        case SHUFFLE: return shuffled(quad, at);
        case UNSHUFFLE: return unshuffled(quad, at);
        case RESIZE: return resized(quad);
        case WARP: return warped(quad, at, from_first(7, at));
        case BLEND: return blended(at, from_first(7, at));
        default: return sampled(quad);
    }
}
