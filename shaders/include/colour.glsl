// BT.601 luma. Written around green so that a grey pixel's luma is exactly its value.
const float RED_SHARE = 0.299, BLUE_SHARE = 0.114;

float luma_of(vec3 rgb) {
    return rgb.g + RED_SHARE * (rgb.r - rgb.g) + BLUE_SHARE * (rgb.b - rgb.g);
}

// Chroma is (red - luma, blue - luma).
vec3 rgb_of(float luma, vec2 chroma) {
    const float green = -dot(chroma, vec2(RED_SHARE, BLUE_SHARE) / (1 - RED_SHARE - BLUE_SHARE));
    return luma + vec3(chroma.x, green, chroma.y);
}
