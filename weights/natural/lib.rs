//! The weights of vkupscale's default model for pictures.

/// The name, the scale and the ONNX file of each model.
pub static MODELS: &[(&str, u32, &[u8])] = &[
    ("natural", 2, include_bytes!("natural-x2.onnx")),
    ("natural", 3, include_bytes!("natural-x3.onnx")),
    ("natural", 4, include_bytes!("natural-x4.onnx")),
];

/// The file of external data that those share.
pub static SHARED: &[u8] = include_bytes!("natural.weights");
