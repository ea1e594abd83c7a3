#version 460
// One triangle that covers the window. The scissor cuts it down to a pane.
//
// builds: fp32

void main() {
    gl_Position = vec4(vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 4 - 1, 0, 1);
}
