#version 460
// The second half of a picture's statistics: adds one tile's sums to the totals, and turns those into
// a gain and a bias for each channel. What the last tile leaves is the whole picture's.
//
// builds: fp32

#include "include/tensor.glsl"
#include "include/activation.glsl"
#include "include/totals.glsl"

const uint INVOCATIONS = 128;

layout(local_size_x = INVOCATIONS) in;
layout(constant_id = 0) const uint CHANNELS = 64;
layout(constant_id = 1) const uint SHARES = 128;
layout(constant_id = 2) const uint HIDDEN = 0; // of a squeeze and excitation; none for a group norm
layout(constant_id = 3) const uint FIRST_ACTIVATION = RELU;
layout(constant_id = 4) const uint SECOND_ACTIVATION = SIGMOID;
layout(constant_id = 5) const uint GROUP_CHANNELS = 16;
layout(constant_id = 6) const float EPSILON = 1e-5;

layout(binding = 0) readonly buffer Partials { uvec2 partials[]; };
// Each layer's weights and then its biases; or a norm's gains and then its biases.
layout(binding = 1) readonly buffer Numbers { float numbers[]; };
// elementwise.comp's `Coefficients`, and then each channel's two totals.
layout(binding = 2) buffer Summary { uint summary[]; };

layout(push_constant) uniform Progress {
    float pixels; // of the whole picture
    bool is_first;
};

const uint TOTALS = (CHANNELS + 3) / 4 * 12;
const uint SECOND_LAYER = HIDDEN * (CHANNELS + 1);

shared vec2 means[CHANNELS]; // of the values and of their squares
shared float hidden[HIDDEN + 1];

vec2 excited(uint channel) {
    float sum = 0;
    for (uint i = 0; i < HIDDEN; i++) sum += numbers[SECOND_LAYER + channel * HIDDEN + i] * hidden[i];
    return vec2(activate(SECOND_ACTIVATION, Channel(numbers[SECOND_LAYER + CHANNELS * HIDDEN + channel], 0, 1, 0), sum), 0);
}

vec2 normalised(uint channel) {
    vec2 mean = vec2(0);
    for (uint i = 0; i < GROUP_CHANNELS; i++) mean += means[channel - channel % GROUP_CHANNELS + i] / GROUP_CHANNELS;
    const float gain = numbers[channel] * inversesqrt(max(mean.y - mean.x * mean.x, 0) + EPSILON);
    return vec2(gain, numbers[CHANNELS + channel] - mean.x * gain);
}

void main() {
    const uint own = gl_LocalInvocationIndex;
    for (uint channel = own; channel < CHANNELS; channel += INVOCATIONS) {
        const uint place = TOTALS + 2 * channel;
        uvec2 total = is_first ? uvec2(0) : uvec2(summary[place], summary[place + 1]);
        for (uint share = 0; share < SHARES; share += 16) {
            [[unroll]] for (uint i = 0; i < 16; i++) total = both(total, partials[(share + i) * CHANNELS + channel]);
        }
        summary[place] = total.x;
        summary[place + 1] = total.y;
        means[channel] = sum_and_squares(total) / pixels;
    }
    barrier();
    for (uint unit = own; unit < HIDDEN; unit += INVOCATIONS) {
        float sum = 0;
        for (uint i = 0; i < CHANNELS; i++) sum += numbers[unit * CHANNELS + i] * means[i].x;
        hidden[unit] = activate(FIRST_ACTIVATION, Channel(numbers[HIDDEN * CHANNELS + unit], 0, 1, 0), sum);
    }
    barrier();
    for (uint channel = own; channel < CHANNELS; channel += INVOCATIONS) {
        const uvec2 gain_and_bias = floatBitsToUint(HIDDEN > 0 ? excited(channel) : normalised(channel));
        summary[channel / 4 * 12 + channel % 4] = gain_and_bias.x;
        summary[channel / 4 * 12 + channel % 4 + 4] = gain_and_bias.y;
    }
}
