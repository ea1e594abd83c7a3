//! The same picture, only bigger: every kind of file through the real program.

#[path = "../common/mod.rs"]
mod common;
mod framing;
mod kinds;
mod metadata;
mod pixels;
mod refusals;
mod sizes;
mod textures;
mod writers;

/// Those that can be written.
const EXTENSIONS: [&str; 6] = ["png", "jpg", "webp", "tiff", "bmp", "tga"];
