// What happens to a channel's sum before it is stored. Mirrors src/gpu/kernel/epilogue.rs.

const uint IDENTITY = 0, RELU = 1, SLOPE = 2, SIGMOID = 3, SILU = 4, TANH = 5, CLIP = 6;

struct Channel {
    float gain; // a convolution's is in its weights
    float bias;
    float slope;
    float low;
    float high;
};

float activate(uint activation, Channel channel, float sum) {
    const float x = sum + channel.bias;
    switch (activation) {
    case RELU: return max(x, 0);
    case SLOPE: return x < 0 ? x * channel.slope : x;
    case SIGMOID: return 1 / (1 + exp(min(-x, 80)));
    case SILU: return x / (1 + exp(min(-x, 80)));
    // Some drivers build tanh from exp, and give NaN once that overflows.
    case TANH: return tanh(clamp(x, -15, 15));
    case CLIP: return clamp(x, channel.low, channel.high);
    default: return x;
    }
}
