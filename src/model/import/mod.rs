//! Other programs' model files, read into graphs.

mod convolution;
pub(super) mod ncnn;
pub(super) mod onnx;
#[cfg(test)]
mod tests;
