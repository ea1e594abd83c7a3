#version 460
// Draws the picture into the window, straight from the upscaled pixels, and fills the panels around it.
//
// This is not a fragment shader, because a data-centre GPU runs those on a sliver of its cores.
//
// builds: fp32

layout(local_size_x = 32, local_size_y = 4) in;
layout(constant_id = 0) const bool BLUE_FIRST = false;
// An inset covers only its area, over what has been drawn before.
layout(constant_id = 1) const bool IS_INSET = false;

layout(binding = 0) readonly buffer Overview { uint overview[]; };
layout(binding = 1) readonly buffer Left { uint left[]; };
layout(binding = 2) readonly buffer Right { uint right[]; };
layout(binding = 3) writeonly buffer Window { uint window[]; };

// Pixels in a buffer, and the part of the picture that they show, in input pixels.
struct Layer {
    vec2 corner;
    vec2 extent;
    vec2 size;
};

// Filled in by src/display/scene.rs.
layout(push_constant) uniform Scene {
    Layer layers[3];
    vec2 origins[2]; // of the picture in the window, on each side of the divider
    vec2 window_size;
    float divider;
    float zoom; // window pixels for each input pixel
    float checker_size;
    float difference_gain; // zero unless the difference is what is shown
    float background; // a grey
    uint area[2]; // the corners of what the panels leave free, each as x | y << 16
    uint panel_colour;
};

const uint OVERVIEW = 0, LEFT = 1, RIGHT = 2;
const int MOST_TAPS = 6;

vec2 corner(uint which) {
    return vec2(area[which] & 0xffff, area[which] >> 16);
}

bool is_within(Layer layer, vec2 at) {
    return all(greaterThanEqual(at, layer.corner)) && all(lessThan(at, layer.corner + layer.extent));
}

// Crisp pixels when magnified, and the mean of what a window pixel covers when not. Premultiplied.
vec4 look(uint which, Layer layer, vec2 at) {
    const vec2 density = layer.size / layer.extent;
    const vec2 footprint = density / zoom;
    const float widest = max(footprint.x, footprint.y);
    const int taps = widest < 1.001 ? 1 : min(int(ceil(1.5 * widest)), MOST_TAPS);
    const uint pitch = (uint(layer.size.x) + 3) / 4 * 4;
    vec4 sum = vec4(0);
    for (int y = 0; y < taps; y++) {
        for (int x = 0; x < taps; x++) {
            const vec2 offset = ((vec2(x, y) + 0.5) / taps - 0.5) * footprint;
            const uvec2 pixel = uvec2(clamp((at - layer.corner) * density + offset, vec2(0), layer.size - 1));
            const uint index = pixel.y * pitch + pixel.x;
            const vec4 rgba = unpackUnorm4x8(which == LEFT ? left[index] : which == RIGHT ? right[index] : overview[index]);
            sum += vec4(rgba.rgb, 1) * rgba.a;
        }
    }
    return sum / (taps * taps);
}

// What has not been upscaled yet shows the overview.
vec3 side(uint which, Layer layer, vec2 at) {
    const vec4 pixel = is_within(layer, at) ? look(which, layer, at) : look(OVERVIEW, layers[OVERVIEW], at);
    const uvec2 square = uvec2(vec2(gl_GlobalInvocationID.xy) / checker_size);
    return pixel.rgb + (1 - pixel.a) * ((square.x + square.y) % 2 == 0 ? 0.8 : 0.6);
}

void main() {
    const uvec2 own = gl_GlobalInvocationID.xy + uvec2(IS_INSET ? corner(0) : vec2(0));
    const vec2 centre = vec2(own) + 0.5;
    if (any(greaterThan(centre, IS_INSET ? min(corner(1), window_size) : window_size))) return;

    const bool is_left = centre.x < divider;
    const vec2 at = (centre - (is_left ? origins[0] : origins[1])) / zoom;
    vec3 rgb = vec3(background);
    if (any(lessThan(centre, corner(0))) || any(greaterThan(centre, corner(1)))) {
        rgb = unpackUnorm4x8(panel_colour).rgb;
    } else if (is_within(layers[OVERVIEW], at)) {
        if (difference_gain > 0) rgb = abs(side(LEFT, layers[LEFT], at) - side(RIGHT, layers[RIGHT], at)) * difference_gain;
        else rgb = is_left ? side(LEFT, layers[LEFT], at) : side(RIGHT, layers[RIGHT], at);
    }
    // These bytes are copied to the screen as they are, so no gamma is applied twice.
    const uint index = own.y * uint(window_size.x) + own.x;
    window[index] = packUnorm4x8(vec4(BLUE_FIRST ? rgb.bgr : rgb, 1));
}
