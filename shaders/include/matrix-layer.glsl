// What both of stage 8's shaders read and write, and what follows their sums.

#include "activation.glsl"
#include "merge.glsl"

layout(constant_id = 5) const uint FILTER_SIZE = 3;
layout(constant_id = 6) const uint IN_UNITS = 8; // of a pixel
layout(constant_id = 7) const uint OUT_UNITS = 8;
layout(constant_id = 14) const uint ACTIVATION = IDENTITY;
layout(constant_id = 16) const float LOW = 0;
layout(constant_id = 17) const float HIGH = 1;
// What is made past the result's edge is stored this far beyond it, in the row's slack and clear of any ring.
layout(constant_id = 21) const uint SPARED_COLUMNS = 0;

layout(binding = 0) readonly buffer Source { uvec4 source[]; };
layout(binding = 1) readonly buffer Weights { uvec4 weights[]; };
layout(binding = 2) readonly buffer Channels { uvec4 channels[]; }; // [layer][biases, slopes less one]
layout(binding = 3) readonly buffer Residual { uvec4 residual[]; };
layout(binding = 4) writeonly buffer Result { uvec4 result[]; };
layout(binding = 5) readonly buffer Outer { uvec4 outer[]; };

const uint REACH = FILTER_SIZE - 1;
const uint DEPTH = IN_UNITS / K_UNITS;

// A block of 16 channels is two units. Stored in those, a matrix is one unbroken run of memory.
uint unit_index(View view, uint unit, uvec2 at) {
    return 2 * pixel_index(view, unit / 2, at) + unit % 2;
}

f16vec2 activated(f16vec2 x, f16vec2 slopes_less_one) {
    if (ACTIVATION == IDENTITY) return x;
    if (ACTIVATION == RELU) return max(x, 0.0hf);
    if (ACTIVATION == SLOPE) return fma(min(x, 0.0hf), slopes_less_one, x);
    if (ACTIVATION == SIGMOID) return fma(centred_sigmoid(x, 1), f16vec2(0.5), f16vec2(0.5));
    if (ACTIVATION == SILU) return quick_silu(x, LOW);
    if (ACTIVATION == MISH) return quick_mish(x);
    const Channel plain = Channel(0, 0, LOW, HIGH);
    return f16vec2(activate(ACTIVATION, plain, x.x), activate(ACTIVATION, plain, x.y));
}

f16vec2 merged(f16vec2 x, f16vec2 first, f16vec2 second) {
    if (MERGE == ADD) return x + first;
    if (MERGE == MULTIPLY) return x * first;
    if (MERGE == ATTENTION) return halved(x + first) * centred_sigmoid(x, MERGE_GAIN);
    return f16vec2(merged(x.x, first.x, second.x), merged(x.y, first.y, second.y));
}
