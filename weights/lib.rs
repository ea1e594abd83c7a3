//! The weights of vkupscale's smaller models.

/// The name, the scale and the ONNX file of each model.
pub static MODELS: &[(&str, u32, &[u8])] = &[
    ("fast", 2, include_bytes!("fast-x2.onnx")),
    ("fast", 3, include_bytes!("fast-x3.onnx")),
    ("fast", 4, include_bytes!("fast-x4.onnx")),
    ("quality", 2, include_bytes!("quality-x2.onnx")),
    ("quality", 3, include_bytes!("quality-x3.onnx")),
    ("quality", 4, include_bytes!("quality-x4.onnx")),
    ("restore", 2, include_bytes!("restore-x2.onnx")),
    ("restore", 4, include_bytes!("restore-x4.onnx")),
    ("photo", 4, include_bytes!("photo-x4.onnx")),
    ("art", 4, include_bytes!("art-x4.onnx")),
    ("video", 2, include_bytes!("video-x2.onnx")),
    ("video", 3, include_bytes!("video-x3.onnx")),
    ("video", 4, include_bytes!("video-x4.onnx")),
];
