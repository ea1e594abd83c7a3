// How a layer's activated sums meet other tensors on their way out. Mirrors `Merge` in src/model/op.rs.

const uint NO_MERGE = 0, ADD = 1, MULTIPLY = 2, BLEND = 3, ATTENTION = 4;

layout(constant_id = 40) const uint MERGE = NO_MERGE;
layout(constant_id = 41) const float MERGE_GAIN = 1; // a blend's gain, or attention's sharpness

const bool HAS_RESIDUAL = MERGE != NO_MERGE;
const bool HAS_OUTER = MERGE == BLEND; // the outer residual of a residual in a residual

// The push constants that every layer starts with. The size is the result's.
#define LAYER_GEOMETRY uvec2 size; View source_view; View residual_view; View outer_view; View result_view;

real merged(real x, real residual, real outer) {
    if (MERGE == ADD) return x + residual;
    if (MERGE == MULTIPLY) return x * residual;
    const float sum = float(x) + float(residual);
    if (MERGE == BLEND) return real(fma(sum, MERGE_GAIN, float(outer)));
    return real(finite(sum) * (sigmoid(MERGE_GAIN * float(x)) - 0.5));
}

real4 merged(real4 x, real4 residual, real4 outer) {
    [[unroll]] for (uint i = 0; i < 4; i++) x[i] = merged(x[i], residual[i], outer[i]);
    return x;
}
