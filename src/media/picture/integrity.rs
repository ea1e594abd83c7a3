//! Where a picture's file ends, found without decoding it where the format allows.

use std::path::Path;

use super::{Format, MAX_PIXELS, decode, jpeg, png_chunks, webp};

/// Whether a file holds all of its picture or animation.
pub(crate) fn is_whole(path: &Path) -> bool {
    let Ok(bytes) = std::fs::read(path) else { return false };
    match Format::of_content(&bytes) {
        Some(Format::Png) => png_chunks::is_whole(&bytes),
        Some(Format::Jpeg) => jpeg::trailer(&bytes).is_some(),
        Some(Format::Webp) => webp::open(&bytes).is_ok(),
        Some(Format::Gif) => super::animation::is_whole_gif(&bytes),
        _ => decode(&bytes, MAX_PIXELS).is_ok(),
    }
}

/// Whether a second picture follows the first, as `ffmpeg -f image2pipe` and `cat` send them.
pub(super) fn holds_another(bytes: &[u8]) -> bool {
    let stated = |at: usize| Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize);
    let rest = match Format::of_content(bytes) {
        Some(Format::Png) => png_chunks::trailer(bytes),
        Some(Format::Jpeg) => jpeg::trailer(bytes).filter(|_| !jpeg::announces_more_pictures(bytes)),
        Some(Format::Webp) => stated(4).and_then(|length| bytes.get(length + 8..)),
        Some(Format::Bmp) => stated(2).filter(|&length| length > 0).and_then(|length| bytes.get(length..)),
        _ => None,
    };
    rest.and_then(Format::of_content).is_some_and(|format| format != Format::Tga)
}
