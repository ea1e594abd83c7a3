// What the layer-by-layer stages have in common. Define BLOCK as the type of one channel block.
#include "activation.glsl"
#include "merge.glsl"

layout(local_size_x_id = 0, local_size_y_id = 1, local_size_z_id = 2) in;
layout(constant_id = 3) const uint FILTER_SIZE = 3;
layout(constant_id = 4) const uint IN_BLOCKS = 1;
layout(constant_id = 5) const uint OUT_BLOCKS = 1;
layout(constant_id = 6) const uint ACTIVATION = IDENTITY;
layout(constant_id = 8) const bool UNROLLS_TAPS = true;

layout(binding = 0) readonly buffer Source { BLOCK source[]; };
layout(binding = 1) readonly buffer Weights { BLOCK weights[]; };
layout(binding = 2) readonly buffer Channels { Channel channels[]; };
layout(binding = 3) readonly buffer Residual { BLOCK residual[]; };
layout(binding = 4) writeonly buffer Result { BLOCK result[]; };
layout(binding = 5) readonly buffer Outer { BLOCK outer[]; };

layout(push_constant) uniform Geometry {
    LAYER_GEOMETRY
};

void store(uint block, uvec2 at, BLOCK value) {
    if (HAS_RESIDUAL) {
        const BLOCK second = HAS_OUTER ? outer[pixel_index(outer_view, block, at)] : BLOCK(0);
        value = merged(value, residual[pixel_index(residual_view, block, at)], second);
    }
    result[pixel_index(result_view, block, at)] = value;
}
