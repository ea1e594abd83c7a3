//! The weights of vkupscale's network for the frames between two others.

/// They are a safetensors file.
pub static WEIGHTS: &[u8] = include_bytes!("between.safetensors");
