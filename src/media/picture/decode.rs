//! From a file's bytes to upright pixels.

use std::io::Cursor;

use image::codecs::gif::GifDecoder;
use image::{AnimationDecoder, ImageDecoder};

use super::decoded::with_image_crate;
use super::guard::{animated, check_canvas, guarded};
use super::{Cause, Format, Indexed, Picture, bmp, dds, heif, jpeg, jxl, png, tga, tiff, webp};
use crate::Size;

pub(crate) fn decode(bytes: &[u8], max_pixels: u64) -> Result<Picture, Cause> {
    let format = match Format::of_content(bytes) {
        Some(format) => format,
        None if bytes.is_empty() => return Err("the file is empty".into()),
        None if let Some(cause) = crate::media::document::refusal(bytes) => return Err(cause.into()),
        None => {
            return Err(
                "not a PNG, JPEG, WebP, AVIF, JPEG XL, HEIC, TIFF, BMP, GIF, TGA or DDS picture".into()
            );
        }
    };
    let mut picture = guarded(format, || match format {
        Format::Png => png::decode(bytes, max_pixels),
        Format::Jpeg => jpeg::decode(bytes, max_pixels),
        Format::Tiff => tiff::decode(bytes, max_pixels),
        Format::Webp => webp::decode(bytes, max_pixels),
        Format::Bmp => bmp::decode(bytes, max_pixels),
        Format::Gif => gif(bytes, max_pixels),
        Format::Tga => tga::decode(bytes, max_pixels),
        Format::Avif | Format::Heic => heif::decode(bytes, max_pixels),
        Format::Jxl => jxl::decode(bytes, max_pixels),
        Format::Dds => dds::decode(bytes, max_pixels),
    })?;
    picture.metadata.settle(picture.frame.format());
    if let Some(turn) = picture.metadata.take_orientation() {
        picture.change_pixels(|frame| turn.apply(frame.plane()))?;
    }
    Ok(picture)
}

fn gif(bytes: &[u8], max_pixels: u64) -> Result<Picture, Cause> {
    let decoder = GifDecoder::new(Cursor::new(bytes))?;
    check_canvas(Size::new(decoder.dimensions().0, decoder.dimensions().1), bytes.len())?;
    let mut picture = with_image_crate(decoder, max_pixels)?;
    if GifDecoder::new(Cursor::new(bytes))?.into_frames().nth(1).transpose()?.is_some() {
        return Err(animated());
    }
    // The decoder gives every GIF an alpha channel.
    picture.frame = picture.frame.without_alpha_if_all(u8::MAX);
    Ok(Picture { has_palette: true, indexed: gif_indices(bytes, picture.frame.size()), ..picture })
}

/// `None` unless its frame fills the whole of `size`.
fn gif_indices(bytes: &[u8], size: Size) -> Option<Indexed> {
    let mut decoder = gif::Decoder::new(bytes).ok()?;
    let frame = decoder.read_next_frame().ok()??.clone();
    let alphas = frame
        .transparent
        .map(|clear| Vec::from_iter((0..=clear).map(|index| if index == clear { 0 } else { u8::MAX })));
    let colours = frame.palette.as_deref().or(decoder.global_palette())?;
    let fills = (frame.left, frame.top, u32::from(frame.width)) == (0, 0, size.width);
    Indexed::new(size, frame.buffer.into(), colours, &alphas.unwrap_or_default()).filter(|_| fills)
}
