// What happens to a channel's sum before it is stored. Mirrors src/gpu/kernel/epilogue.rs.

const uint IDENTITY = 0, RELU = 1, SLOPE = 2, SIGMOID = 3, SILU = 4, TANH = 5, CLIP = 6, MISH = 7, GELU = 8;

struct Channel {
    float bias;
    float slope;
    float low; // or a SiLU's sharpness
    float high;
};

float sigmoid(float x) {
    return 1 / (1 + exp(min(-x, 80)));
}

// A sum that has overflowed half precision would turn into NaN at its next product with zero.
float finite(float x) {
#ifdef FP16
    return clamp(x, -65504, 65504);
#else
    return x;
#endif
}

// x * tanh(softplus(x)), with one exponential.
float mish(float x) {
    const float power = exp(min(x, 20)), square = power * (power + 2);
    return x * square / (square + 2);
}

// With Abramowitz and Stegun's error function 7.1.26.
float gelu(float x) {
    const float t = 1 / (1 + 0.2316419 * abs(x));
    const float series = ((((1.0614054 * t - 1.4531521) * t + 1.4214138) * t - 0.28449672) * t + 0.2548296) * t;
    return max(x, 0) - 0.5 * abs(x) * series * exp(-0.5 * x * x);
}

#ifdef FP16
// This is x times the sigmoid of a polynomial, which is as close to GELU as half precision can tell.
f16vec2 quick_gelu(f16vec2 x) {
    const f16vec2 square = min(x * x, 36.0hf);
    const f16vec2 slope = fma(fma(square, f16vec2(0.001014), f16vec2(-0.106776)), square, f16vec2(-2.301122));
    return x / (1.0hf + exp2(x * slope));
}

// Twice the sigmoid of x, less one. NVIDIA's GPUs have an instruction for tanh, where a sigmoid takes two.
f16vec2 centred_sigmoid(f16vec2 x, float sharpness) {
    return tanh(clamp(float16_t(0.5 * sharpness) * x, -5.0hf, 5.0hf));
}

f16vec2 halved(f16vec2 x) {
    return clamp(0.5hf * x, -32752.0hf, 32752.0hf);
}

f16vec2 quick_silu(f16vec2 x, float sharpness) {
    return fma(halved(x), centred_sigmoid(x, sharpness), halved(x));
}

// Mish is SiLU times 1 + (1 - t²) / (5 - 2t + t²), where t is the centred sigmoid. A cubic stands for the divisor.
f16vec2 quick_mish(f16vec2 x) {
    const f16vec2 t = centred_sigmoid(x, 1), silu = quick_silu(x, 1);
    const f16vec2 inverse = fma(fma(fma(t, f16vec2(-0.02010), f16vec2(-0.01029)), t, f16vec2(0.08044)), t, f16vec2(0.20010));
    return fma(silu * fma(-t, t, f16vec2(1)), inverse, silu);
}
#endif

float activate(uint activation, Channel channel, float sum) {
    const float x = sum + channel.bias;
    switch (activation) {
    case RELU: return max(x, 0);
    case SLOPE: return x < 0 ? x * channel.slope : x;
    case SIGMOID: return sigmoid(x);
    case SILU: return finite(x) * sigmoid(channel.low * x);
    case MISH: return mish(x);
    case GELU: return gelu(x);
    // Some drivers build tanh from exp, and give NaN once that overflows.
    case TANH: return tanh(clamp(x, -15, 15));
    case CLIP: return clamp(x, channel.low, channel.high);
    default: return x;
    }
}
