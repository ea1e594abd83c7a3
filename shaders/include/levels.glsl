// What a pixel's stored levels mean. Mirrors src/ycbcr.rs.
layout(constant_id = 7) const float WHITE = 255;
layout(constant_id = 8) const bool IS_YCBCR = false; // and not RGB
layout(constant_id = 9) const float CODED_RED_SHARE = 0.299;
layout(constant_id = 10) const float CODED_BLUE_SHARE = 0.114;
layout(constant_id = 11) const float BLACK = 0;
layout(constant_id = 12) const float LUMA_SPAN = 1;
layout(constant_id = 13) const float GREY = 0.5;
layout(constant_id = 14) const float CHROMA_SPAN = 1;

vec3 decoded(vec3 coded) {
    if (!IS_YCBCR) return coded;
    const vec2 shares = vec2(CODED_RED_SHARE, CODED_BLUE_SHARE);
    const vec2 chroma = (coded.zy - GREY) / CHROMA_SPAN * 2 * (1 - shares);
    return (coded.x - BLACK) / LUMA_SPAN + vec3(chroma.x, -dot(shares, chroma) / (1 - shares.x - shares.y), chroma.y);
}

vec3 encoded(vec3 rgb) {
    if (!IS_YCBCR) return rgb;
    const vec2 shares = vec2(CODED_RED_SHARE, CODED_BLUE_SHARE);
    const float luma = rgb.g + dot(shares, rgb.rb - rgb.g);
    return vec3(BLACK + LUMA_SPAN * luma, (GREY + CHROMA_SPAN * (rgb.rb - luma) / (2 * (1 - shares))).yx);
}
