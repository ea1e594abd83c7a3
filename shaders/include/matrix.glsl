// Matrix units multiply M pixels of K channels by the weights from K channels to N.
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require

layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint SUBGROUP = 32;
layout(constant_id = 2) const uint M = 16;
layout(constant_id = 3) const uint N = 16;
layout(constant_id = 4) const uint K = 16;

#define Pixels coopmat<float16_t, gl_ScopeSubgroup, M, K, gl_MatrixUseA>
#define Filters coopmat<float16_t, gl_ScopeSubgroup, K, N, gl_MatrixUseB>
#ifdef MIXED
#define Sums coopmat<float, gl_ScopeSubgroup, M, N, gl_MatrixUseAccumulator>
#else
#define Sums coopmat<float16_t, gl_ScopeSubgroup, M, N, gl_MatrixUseAccumulator>
#endif
#define BY_ROW gl_CooperativeMatrixLayoutRowMajor
#define BY_COLUMN gl_CooperativeMatrixLayoutColumnMajor

// Matrices load from 16-byte boundaries, so memory is declared and counted in units of 8 halves.
const uint UNIT = 8;
const uint K_UNITS = K / UNIT;
const uint N_UNITS = N / UNIT;
const uint FILTER_UNITS = N * K_UNITS;

#ifndef MIXED
Sums relu(Sums sums) {
    [[unroll]] for (int i = 0; i < sums.length(); i++) sums[i] = max(sums[i], 0.0hf);
    return sums;
}
#endif
