// Matrices of 16×16 as NVIDIA spreads them over the 32 lanes of a subgroup. Vulkan promises no such
// layout, so a kernel that counts on it runs only after the self-test has agreed with the CPU.
//
// Four neighbouring lanes share two rows, eight apart. Each has elements 0 to 3 of the first row, and
// 4 to 7 of the second. A lane's four are not neighbouring columns, but a sum does not care about its order,
// so a quad of channels can be loaded straight into them. A right-hand matrix lies likewise by columns.
//
// The `emulated` build spells that layout out through shared memory, so that tests can run the kernels anywhere.

layout(local_size_x_id = 0) in;
layout(constant_id = 19) const uint SUBGROUPS = 4;

#ifdef EMULATED
#define Left float16_t[8]
#define Right float16_t[8]
#define Halves float16_t[8]
#define Floats float[8]
#define LANE (gl_LocalInvocationIndex % 32)
#define SUBGROUP (gl_LocalInvocationIndex / 32)

shared float lefts[256 * SUBGROUPS], rights[256 * SUBGROUPS];

Floats multiply_add(Left left, Right right, Floats sums) {
    barrier();
    EACH(i, 8) lefts[8 * gl_LocalInvocationIndex + i] = left[i], rights[8 * gl_LocalInvocationIndex + i] = right[i];
    barrier();
    [[dont_unroll]] for (uint k = 0; k < 16; k++) EACH(i, 8) {
        const uint column = 2 * (LANE % 4) + i % 2, within = 256 * SUBGROUP + 8 * (k / 4) + k % 4;
        sums[i] += lefts[32 * (LANE / 4) + 4 * (i / 4) + within] * rights[32 * column + 4 * (i / 2 % 2) + within];
    }
    return sums;
}

Halves multiply_add(Left left, Right right, Halves sums) {
    Floats wide;
    EACH(i, 8) wide[i] = sums[i];
    wide = multiply_add(left, right, wide);
    EACH(i, 8) sums[i] = float16_t(wide[i]);
    return sums;
}

float from_lane(float own, uint difference) {
    barrier();
    lefts[gl_LocalInvocationIndex] = own;
    barrier();
    return lefts[gl_LocalInvocationIndex ^ difference];
}

// All subgroups must reach the same barriers here, so they vote together.
bool in_any_lane(bool holds) {
    float some = float(holds);
    [[dont_unroll]] for (uint difference = 1; difference < 32 * SUBGROUPS; difference *= 2) some += from_lane(some, difference);
    return some > 0;
}
#else
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_vote : require
#define Left coopmat<float16_t, gl_ScopeSubgroup, 16, 16, gl_MatrixUseA>
#define Right coopmat<float16_t, gl_ScopeSubgroup, 16, 16, gl_MatrixUseB>
#define Halves coopmat<float16_t, gl_ScopeSubgroup, 16, 16, gl_MatrixUseAccumulator>
#define Floats coopmat<float, gl_ScopeSubgroup, 16, 16, gl_MatrixUseAccumulator>
#define LANE gl_SubgroupInvocationID
#define SUBGROUP gl_SubgroupID
#define multiply_add coopMatMulAdd
#define from_lane subgroupShuffleXor
#define in_any_lane subgroupAny
#endif

// An element's index must come from a loop with fixed bounds and none inside it, or the matrix is kept in memory.
#define ELEMENTS(i) [[unroll]] for (int i = 0; i < 8; i++)
#define PAIR(matrix, i) f16vec2(matrix[2 * int(i)], matrix[2 * int(i) + 1])
#define FILL(matrix, words) { const uvec4 loaded = words; ELEMENTS(e) matrix[e] = unpackFloat2x16(loaded[e / 2])[e % 2]; }

#define WORDS(words, pair) uvec4 words; EACH(i, 4) words[i] = packFloat2x16(pair);

float row_sum(float own) {
    own += from_lane(own, 1);
    return own + from_lane(own, 2);
}

float row_max(float own) {
    own = max(own, from_lane(own, 1));
    return max(own, from_lane(own, 2));
}
