// Stages 6 and 7 move features in units of 16 bytes, the widest load there is. A unit is four words,
// and a word is what one multiply-add works on: two halves, or one float.
#include "activation.glsl"
#include "merge.glsl"

#ifdef FP16
#define word f16vec2
#define to_word unpackFloat2x16
#define to_bits packFloat2x16
#define word_of(low, high) f16vec2(low, high)
#define channel_of(unit, channel) to_word((unit)[(channel) / 2])[(channel) % 2]
const uint WORD_CHANNELS = 2;
#else
#define word float
#define to_word uintBitsToFloat
#define to_bits floatBitsToUint
#define word_of(low, high) (low)
#define channel_of(unit, channel) to_word((unit)[channel])
const uint WORD_CHANNELS = 1;
#endif
const uint UNIT_CHANNELS = 4 * WORD_CHANNELS;

// The centre tap is often as large as the result itself. Added last, it rounds the others least.
uint centre_last(uint turn, uint size) {
    return (turn + size / 2 + 1) % size;
}

// A filter's sum is kept as one word, whose halves hold its even and its odd input channels. That
// spares every multiply a broadcast, which would halve its rate on some chips. Takes two such sums.
word joined(word first, word second) {
#ifdef FP16
    return word(first.x, second.x) + word(first.y, second.y);
#else
    return first;
#endif
}

// For `CLIP`, `slopes` are the lower bounds, and for `SILU` the sharpness.
word activated(uint activation, word x, word slopes, word highs) {
    if (activation == IDENTITY) return x;
    if (activation == RELU) return max(x, word(0));
    if (activation == SLOPE) return fma(min(x, word(0)), slopes, max(x, word(0)));
    if (activation == CLIP) return min(max(x, slopes), highs);
    const Channel plain = Channel(0, 0, slopes.x, 0);
#ifdef FP16
    return word(activate(activation, plain, x.x), activate(activation, plain, x.y));
#else
    return activate(activation, plain, x);
#endif
}

// What follows a unit's sums. Mirrors `epilogue::table`.
struct Epilogue {
    uvec4 biases;
    uvec4 slopes;
    uvec4 highs;
};

uvec4 finished(uint activation, Epilogue epilogue, word sums[4]) {
    uvec4 unit;
    [[unroll]] for (uint i = 0; i < 4; i++) {
        const word biased = sums[i] + to_word(epilogue.biases[i]);
        unit[i] = to_bits(activated(activation, biased, to_word(epilogue.slopes[i]), to_word(epilogue.highs[i])));
    }
    return unit;
}

uvec4 merged_unit(uvec4 unit, uvec4 residual, uvec4 outer) {
    [[unroll]] for (uint i = 0; i < 4; i++) {
        const word x = to_word(unit[i]), a = to_word(residual[i]), b = to_word(outer[i]);
#ifdef FP16
        unit[i] = to_bits(MERGE == ADD ? x + a : word(merged(x.x, a.x, b.x), merged(x.y, a.y, b.y)));
#else
        unit[i] = to_bits(merged(x, a, b));
#endif
    }
    return unit;
}

#define MERGED_UNIT(unit, block, at) \
    merged_unit(unit, residual[pixel_index(residual_view, block, at)], HAS_OUTER ? outer[pixel_index(outer_view, block, at)] : uvec4(0))
