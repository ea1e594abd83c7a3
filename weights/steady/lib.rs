//! The weights of vkupscale's default model for video.

/// The name, the scale and the ONNX file of each model.
pub static MODELS: &[(&str, u32, &[u8])] = &[
    ("steady", 2, include_bytes!("steady-x2.onnx")),
    ("steady", 3, include_bytes!("steady-x3.onnx")),
    ("steady", 4, include_bytes!("steady-x4.onnx")),
];

/// The file of external data that those share.
pub static SHARED: &[u8] = include_bytes!("steady.weights");
