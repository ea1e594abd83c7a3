#version 460
// Joins the network's output with bicubic chroma and with alpha, and rounds it to pixels.
//
// An invocation makes SCALE rows of four pixels. Four pixels of any format fill whole words, and
// the rows share one window of chroma.
//
// builds: fp32 fp16
#include "include/tensor.glsl"
#include "include/colour.glsl"
#include "include/levels.glsl"

layout(local_size_x = 32, local_size_y = 4) in;
layout(constant_id = 2) const bool RGB_MODEL = false;
layout(constant_id = 3) const bool ADDS_CHROMA = true;
layout(constant_id = 4) const bool HAS_ALPHA = false;
layout(constant_id = 5) const uint BLOCK_SIZE = 1;
layout(constant_id = 6) const uint SCALE = 3;
layout(constant_id = 8) const bool MAKES_ALPHA = false; // as its fourth channel

layout(binding = 0) readonly buffer Colour { real colour_features[]; };
layout(binding = 1) readonly buffer Alpha { real alpha_features[]; };
layout(binding = 2) readonly buffer Bypass { vec4 bypass[]; };
layout(binding = 3) writeonly buffer Pixels { uint words[]; };

layout(push_constant) uniform Geometry {
    Affine from_model;
    uvec2 size; // in input pixels
    View bypass_view; // starts REACH pixels above and left of the picture
};

const uint REACH = 2;
const uint WINDOW_HEIGHT = 2 * REACH + 1;
const uint WINDOW_WIDTH = 2 * REACH + (SCALE == 1 ? 4 : 2);
const float STEEP_ALPHA = 0.25;
const float HARD_ALPHA = 0.85;
const uint WORDS = 4 * CHANNELS * BITS / 32;

// Catmull-Rom's weight for an input pixel, seen from an output pixel. Both count from the same
// corner, and the distance is exact, so the result cannot depend on where a tile begins.
float cubic(int input_pixel, uint output_pixel) {
    const int half_pixels = (2 * input_pixel + 1) * int(SCALE) - (2 * int(output_pixel) + 1);
    precise const float d = float(abs(half_pixels)) * (0.5 / float(SCALE));
    precise const float near = fma(fma(1.5, d, -2.5), d * d, 1);
    precise const float far = fma(fma(fma(-0.5, d, 2.5), d, -4), d, 2);
    return d < 1 ? near : d < 2 ? far : 0;
}

vec4 load_bypass(uvec2 at) {
    return bypass[pixel_index(bypass_view, 0, min(at, size + 2 * REACH - 1))];
}

vec3 network_output(bool for_alpha, uvec2 at) {
    vec3 rgb;
    [[unroll]] for (uint channel = 0; channel < 3; channel++) {
        const uint index = element_index(whole(size * SCALE), BLOCK_SIZE, RGB_MODEL ? channel : 0, at);
        rgb[channel] = float(for_alpha ? alpha_features[index] : colour_features[index]);
    }
    return rgb;
}

// Alpha may not leave the range of its neighbours, so clear and solid areas stay exactly so.
// Beside a steep edge networks ring, so there it also keeps near to a bilinear enlargement,
// and beside a hard one it is clear or solid all through that enlargement's fringe.
float alpha_at(uvec2 at) {
    if (MAKES_ALPHA) return float(colour_features[element_index(whole(size * SCALE), BLOCK_SIZE, 3, at)]);
    const vec2 place = (vec2(at % SCALE) + 0.5) / float(SCALE) + 0.5;
    float low = 1, high = 0;
    precise float bilinear = 0;
    [[unroll]] for (uint i = 0; i < 9; i++) {
        const float neighbour = load_bypass(at / SCALE + REACH - 1 + uvec2(i % 3, i / 3)).z;
        const vec2 weights = max(1 - abs(vec2(i % 3, i / 3) - place), 0);
        low = min(low, neighbour);
        high = max(high, neighbour);
        bilinear += weights.x * weights.y * neighbour;
    }
    float alpha = luma_of(network_output(true, at));
    if (high - low > STEEP_ALPHA) {
        const float fringe = max(high - low - HARD_ALPHA, 0);
        const float slope = (high - low) / (0.5 * (high - low) - fringe);
        alpha = max(alpha, high - slope * (high - bilinear - fringe));
        alpha = min(alpha, low + slope * (bilinear - low - fringe));
    }
    return clamp(alpha, low, high);
}

void main() {
    const uvec2 corner = gl_GlobalInvocationID.xy * uvec2(4, SCALE);
    const uvec2 last = size * SCALE - 1;
    if (any(greaterThan(corner, last))) return;

    // Across first: four output columns on each of the window's rows.
    precise vec2 columns[WINDOW_HEIGHT][4];
    [[unroll]] for (uint y = 0; y < WINDOW_HEIGHT; y++) {
        [[unroll]] for (uint i = 0; i < 4; i++) columns[y][i] = vec2(0);
    }
    if (ADDS_CHROMA) {
        [[unroll]] for (uint x = 0; x < WINDOW_WIDTH; x++) {
            vec4 across;
            [[unroll]] for (uint i = 0; i < 4; i++) across[i] = cubic(int(x - REACH), corner.x % SCALE + i);
            [[unroll]] for (uint y = 0; y < WINDOW_HEIGHT; y++) {
                const vec2 chroma = load_bypass(corner / SCALE + uvec2(x, y)).xy;
                [[unroll]] for (uint i = 0; i < 4; i++) columns[y][i] = fma(vec2(across[i]), chroma, columns[y][i]);
            }
        }
    }

    [[unroll]] for (uint row = 0; row < SCALE; row++) {
        uint packed[WORDS];
        [[unroll]] for (uint i = 0; i < WORDS; i++) packed[i] = 0;
        [[unroll]] for (uint i = 0; i < 4; i++) {
            const uvec2 at = min(corner + uvec2(i, row), last);
            precise vec3 colour = network_output(false, at);
            if (!RGB_MODEL) colour.yz = vec2(0);
            if (ADDS_CHROMA) {
                [[unroll]] for (uint y = 0; y < WINDOW_HEIGHT; y++) {
                    colour.yz = fma(vec2(cubic(int(y - REACH), row)), columns[y][i], colour.yz);
                }
            }
            const vec4 rgba = clamp(vec4(transformed(from_model, colour), HAS_ALPHA || MAKES_ALPHA ? alpha_at(at) : 1), 0, 1);
            const uvec4 levels = BITS == 32 ? floatBitsToUint(rgba) : uvec4(fma(rgba, vec4(WHITE), vec4(0.5)));
            [[unroll]] for (uint channel = 0; channel < CHANNELS; channel++) {
                const uint bit = (i * CHANNELS + channel) * BITS;
                packed[bit / 32] |= levels[CHANNELS == 2 ? channel * 3 : channel] << bit % 32;
            }
        }
        const uint first = ((corner.y + row) * (last.x / 4 + 1) + gl_GlobalInvocationID.x) * WORDS;
        [[unroll]] for (uint i = 0; i < WORDS; i++) words[first + i] = packed[i];
    }
}
