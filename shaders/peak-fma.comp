#version 460
// The ceiling for kernels without matrix units: independent multiply-adds that never leave registers.
//
// builds: fp32 fp16
#include "include/tensor.glsl"

layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint CHAINS = 8;
layout(constant_id = 2) const uint REPEATS = 16;

layout(binding = 0) readonly buffer Seeds { real4 seeds[]; };
layout(binding = 1) writeonly buffer Result { real4 result[]; };
layout(push_constant) uniform Length { uint rounds; };

void main() {
    const uint id = gl_LocalInvocationIndex;
#ifdef FP16
    const real4 factor = seeds[id], addend = seeds[id + 1];
#else
    // Three different registers for every instruction would be more than their banks can deliver.
    const real4 factor = seeds[id].xxxx, addend = seeds[id + 1].xxxx;
#endif
    real4 chains[CHAINS];
    [[unroll]] for (uint i = 0; i < CHAINS; i++) chains[i] = seeds[id + 2 + i];
    for (uint turn = 0; turn < rounds; turn++) {
        [[unroll]] for (uint i = 0; i < REPEATS * CHAINS; i++) {
            chains[i % CHAINS] = fma(chains[i % CHAINS], factor, addend);
        }
    }
    real4 sum = real4(0);
    [[unroll]] for (uint i = 0; i < CHAINS; i++) sum += chains[i];
    result[gl_GlobalInvocationID.x] = sum;
}
