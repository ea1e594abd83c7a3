// How a pixel is stored.
layout(constant_id = 0) const uint CHANNELS = 3; // grey, grey and alpha, colour, or colour and alpha
layout(constant_id = 1) const uint BITS = 8;     // 32 are a float
layout(constant_id = 7) const float WHITE = 255;
