#version 460
// Draws one pane of the window straight from the upscaled images.
//
// builds: fp32

layout(constant_id = 0) const bool SRGB_TARGET = false;

layout(binding = 0) uniform sampler2D overview;
layout(binding = 1) uniform sampler2D left;
layout(binding = 2) uniform sampler2D right;

// Filled in by src/vk/draw/pane_pipeline.rs. Regions are (x, y, width, height) in input pixels.
layout(push_constant) uniform Placement {
    vec4 left_region;
    vec4 right_region;
    vec2 picture_size;
    vec2 origin; // of the picture, in the window
    float zoom;  // window pixels for each input pixel
    float checker_size;
    uint content;
};

layout(location = 0) out vec4 colour;

const uint LEFT = 0, RIGHT = 1, DIFFERENCE = 2;
const float DIFFERENCE_GAIN = 8;

// Crisp pixels when magnified, and the mean of what a window pixel covers when not.
vec4 look(sampler2D image, vec4 region, vec2 at) {
    const vec2 size = textureSize(image, 0);
    const vec2 position = (at - region.xy) / region.zw;
    const float footprint = size.x / (region.z * zoom);
    if (footprint < 1.001) return texelFetch(image, ivec2(min(position * size, size - 1)), 0);

    const int taps = min(int(ceil(footprint - 0.25)), 4);
    vec4 sum = vec4(0);
    for (int i = 0; i < taps * taps; i++) {
        const vec2 offset = (vec2(i % taps, i / taps) + 0.5) / taps - 0.5;
        sum += textureLod(image, position + offset * footprint / size, 0);
    }
    return sum / (taps * taps);
}

bool is_within(vec4 region, vec2 at) {
    return all(greaterThanEqual(at, region.xy)) && all(lessThan(at, region.xy + region.zw));
}

// What has not been upscaled yet shows the overview.
vec3 side(sampler2D image, vec4 region, vec2 at) {
    const vec4 pixel = is_within(region, at) ? look(image, region, at) : look(overview, vec4(0, 0, picture_size), at);
    const ivec2 square = ivec2(gl_FragCoord.xy / checker_size);
    return mix(vec3((square.x + square.y) % 2 == 0 ? 0.8 : 0.6), pixel.rgb, pixel.a);
}

void main() {
    const vec2 at = (gl_FragCoord.xy - origin) / zoom;
    if (!is_within(vec4(0, 0, picture_size), at)) discard;

    vec3 rgb = content == LEFT ? side(left, left_region, at) : side(right, right_region, at);
    if (content == DIFFERENCE) rgb = abs(rgb - side(left, left_region, at)) * DIFFERENCE_GAIN;
    // The pixels are sRGB already. A target that encodes them again must be handed linear light.
    if (SRGB_TARGET) rgb = mix(rgb / 12.92, pow((rgb + 0.055) / 1.055, vec3(2.4)), greaterThan(rgb, vec3(0.04045)));
    colour = vec4(rgb, 1);
}
