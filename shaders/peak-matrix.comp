#version 460
// The ceiling for the matrix kernels: independent matrix multiplies that never leave registers.
//
// builds: fp16
#include "include/tensor.glsl"
#include "include/matrix.glsl"

layout(constant_id = 5) const uint CHAINS = 8;

layout(binding = 0) readonly buffer Seeds { uvec4 seeds[]; };
layout(binding = 1) writeonly buffer Result { uvec4 result[]; };
layout(push_constant) uniform Length { uint rounds; };

void main() {
    Pixels pixels;
    Filters filters;
    Sums chains[CHAINS];
    coopMatLoad(pixels, seeds, 0, K_UNITS, BY_ROW);
    coopMatLoad(filters, seeds, M * K_UNITS, K_UNITS, BY_COLUMN);
    [[unroll]] for (uint i = 0; i < CHAINS; i++) coopMatLoad(chains[i], seeds, i * N_UNITS, N_UNITS, BY_ROW);
    for (uint turn = 0; turn < rounds; turn++) {
        [[unroll]] for (uint i = 0; i < CHAINS; i++) chains[i] = coopMatMulAdd(pixels, filters, chains[i]);
    }
    Sums sum = chains[0];
    [[unroll]] for (uint i = 1; i < CHAINS; i++) sum += chains[i];
    const uint subgroup = gl_WorkGroupID.x * gl_NumSubgroups + gl_SubgroupID;
    coopMatStore(sum, result, subgroup * M * N_UNITS, N_UNITS, BY_ROW);
}
