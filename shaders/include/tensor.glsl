// How a layer's features lie in memory. Channels are grouped in blocks, and a block is stored as
// a whole picture: [block][y][x][channel in block]. Blocks of 1 give planes, blocks of 4 give
// vec4 pixels, and blocks of 16 give the rows of a matrix.
#extension GL_EXT_control_flow_attributes : require

#ifdef FP16
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#extension GL_EXT_shader_16bit_storage : require
#define real float16_t
#define real2 f16vec2
#define real4 f16vec4
#else
#define real float
#define real2 vec2
#define real4 vec4
#endif

// The part of a tensor that a dispatch reads or writes, measured in pixels. No layer pads: a view holds
// every pixel that a filter reaches, be it the continued picture's or a zero from ring.comp.
struct View {
    uint origin;
    uint pitch;
    uint plane;
};

uint pixel_index(View view, uint block, uvec2 at) {
    return view.origin + block * view.plane + at.y * view.pitch + at.x;
}

uint element_index(View view, uint block_size, uint channel, uvec2 at) {
    return pixel_index(view, channel / block_size, at) * block_size + channel % block_size;
}

// A view of all of a tensor. Each row ends in at least 64 pixels of slack, so that a kernel can
// write a run of them without testing each against the edge.
View whole(uvec2 size) {
    const uint pitch = (size.x + 79) / 16 * 16;
    return View(0, pitch, pitch * size.y);
}
