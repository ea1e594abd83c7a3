// A channel's total in two words: the sum of its values and that of their squares, as floats.
//
// Where only the mean of fp16 values is wanted, the words are one integer in fixed point instead. That sum is
// the same in any order, so tiles cannot change it.

layout(constant_id = 20) const bool IS_FIXED = false;

const float FIXED_ONE = 16384;

uvec2 total_of(float value) {
    if (!IS_FIXED) return floatBitsToUint(vec2(value, value * value));
    const int steps = int(roundEven(value * FIXED_ONE));
    return uvec2(steps, steps >> 31);
}

uvec2 both(uvec2 first, uvec2 second) {
    if (!IS_FIXED) return floatBitsToUint(uintBitsToFloat(first) + uintBitsToFloat(second));
    uint carry;
    const uint low = uaddCarry(first.x, second.x, carry);
    return uvec2(low, first.y + second.y + carry);
}

vec2 sum_and_squares(uvec2 total) {
    if (!IS_FIXED) return uintBitsToFloat(total);
    // The low word is read with a sign, so that a small negative sum keeps its digits.
    return vec2((4294967296.0 * int(total.y + (total.x >> 31)) + int(total.x)) / FIXED_ONE, 0);
}
