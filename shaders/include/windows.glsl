// Where attention's windows and their keys lie. Mirrors `Windows` in src/model/attention.rs.

layout(constant_id = 21) const uint HEADS = 6;
layout(constant_id = 22) const uint KEY_WIDTH = 32; // channels of a head
layout(constant_id = 23) const uint VALUE_WIDTH = 32;
layout(constant_id = 24) const uint WINDOW_X = 8;
layout(constant_id = 25) const uint WINDOW_Y = 8;
layout(constant_id = 26) const uint KEY_STEP = 1;
layout(constant_id = 27) const uint KEYS_X = 8; // 0 for a thumbnail, whose size the picture decides
layout(constant_id = 28) const uint KEYS_Y = 8;
layout(constant_id = 29) const bool HAS_BIAS = true;

layout(push_constant) uniform Geometry {
    ivec4 wanted;  // The result has these pixels.
    ivec4 present; // The other keys and values are zeros.
    ivec4 visible; // The other keys are masked.
    ivec2 first_query; // These are the corners of the first window.
    ivec2 first_key;
    uvec2 thumbnail;
    uint windows_across;
    uint inverse_width; // This is 2^20 over the thumbnail's width, rounded up.
    View queries_view;
    View keys_view;
    View values_view;
    View result_view;
};

const uint QUERIES = WINDOW_X * WINDOW_Y;
const float MASKED = -1e30, BELOW_ALL_SCORES = -1e20;

uint key_count() {
    return KEYS_X > 0 ? KEYS_X * KEYS_Y : thumbnail.x * thumbnail.y;
}

ivec2 query_offset(uint query) {
    return ivec2(query % WINDOW_X, query / WINDOW_X);
}

ivec2 key_offset(uint key) {
    const uint y = KEYS_X > 0 ? key / max(KEYS_X, 1) : key * inverse_width >> 20;
    return ivec2(key - y * (KEYS_X > 0 ? KEYS_X : thumbnail.x), y);
}

// Returns a window's first pixel, and then its first key.
ivec4 corners(uint window) {
    const ivec2 offset = ivec2(window % windows_across * WINDOW_X, window / windows_across * WINDOW_Y);
    return ivec4(first_query + offset, first_key + (KEYS_X > 0 ? offset / int(KEY_STEP) : ivec2(0)));
}
