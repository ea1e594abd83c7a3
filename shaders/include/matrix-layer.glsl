// What both of stage 8's shaders read and write, and what follows their sums.

#include "activation.glsl"
#include "merge.glsl"

layout(constant_id = 5) const uint FILTER_SIZE = 3;
layout(constant_id = 6) const uint IN_UNITS = 8; // of a pixel
layout(constant_id = 7) const uint OUT_UNITS = 8;
layout(constant_id = 14) const uint ACTIVATION = IDENTITY;
layout(constant_id = 16) const float LOW = 0;
layout(constant_id = 17) const float HIGH = 1;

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

float16_t activated(float16_t x, float16_t slope_less_one) {
    if (ACTIVATION == IDENTITY) return x;
    if (ACTIVATION == RELU) return max(x, 0.0hf);
    if (ACTIVATION == SLOPE) return fma(min(x, 0.0hf), slope_less_one, x);
    return float16_t(activate(ACTIVATION, Channel(0, 0, LOW, HIGH), x));
}
