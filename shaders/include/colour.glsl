// A change of colour space: a matrix, with an offset in its last column. See src/image/colour.rs.
struct Affine {
    vec4 rows[3];
};

// Exact, so that a pixel's result cannot depend on its place in an invocation.
vec3 transformed(Affine affine, vec3 colour) {
    vec3 result;
    [[unroll]] for (uint i = 0; i < 3; i++) {
        const vec4 row = affine.rows[i];
        result[i] = fma(row.x, colour.x, fma(row.y, colour.y, fma(row.z, colour.z, row.w)));
    }
    return result;
}

// BT.601 luma. Written around green so that a grey pixel's luma is exactly its value.
float luma_of(vec3 rgb) {
    return rgb.g + 0.299 * (rgb.r - rgb.g) + 0.114 * (rgb.b - rgb.g);
}
