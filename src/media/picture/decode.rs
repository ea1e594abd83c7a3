//! From a file's bytes to upright pixels.

use std::io::Cursor;

use image::codecs::gif::GifDecoder;
use image::{AnimationDecoder, ColorType, ImageDecoder};

use super::{Cause, Format, Indexed, Metadata, Picture, bmp, dds, heif, jpeg, jxl, png, tga, tiff, webp};
use crate::image::{Channels, Depth, Frame, PixelFormat, Size};

/// The default limit on any picture, coming in or going out.
pub(crate) const MAX_PIXELS: u64 = 2_000_000_000;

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
        picture.frame = turn.apply(picture.frame.plane())?;
        if let Some(indexed) = &mut picture.indexed {
            indexed.indices = turn.apply(indexed.indices.plane())?;
        }
    }
    Ok(picture)
}

/// A fault in a decoder must not take the rest of a folder with it.
pub(super) fn guarded<T>(format: Format, decode: impl FnOnce() -> Result<T, Cause>) -> Result<T, Cause> {
    let was_decoding = IS_DECODING.replace(true);
    let decoded = std::panic::catch_unwind(std::panic::AssertUnwindSafe(decode));
    IS_DECODING.set(was_decoding);
    decoded
        .unwrap_or_else(|_| Err("it is damaged in a way that the decoder cannot get past".into()))
        .map_err(|cause| format!("cannot read this {format} file: {}", explain(&*cause)).into())
}

thread_local! {
    static IS_DECODING: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

/// A decoder's panic becomes its file's error, so its own text would only alarm.
pub(crate) fn keep_quiet_about_caught_panics() {
    let usual = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !IS_DECODING.get() {
            usual(panic);
        }
    }));
}

/// Each decoder has its own words for a file that ends too soon.
fn explain(cause: &dyn std::error::Error) -> String {
    let text = cause.to_string();
    let signs = [
        "end of file",
        "fill whole buffer",
        "unexpected eof",
        "unexpectedeof",
        "exhausted data",
        "truncated",
    ];
    if signs.iter().any(|sign| text.to_lowercase().contains(sign)) {
        CUT_OFF.into()
    } else {
        text.trim().into()
    }
}

pub(super) const CUT_OFF: &str = "it is cut off";

pub(super) fn animated() -> Cause {
    "it is animated, and an animation must be a GIF, PNG or WebP file that is written as one of those".into()
}

pub(crate) fn check_claim(size: Size, max_pixels: u64) -> Result<(), Cause> {
    match size.area() as u64 {
        0 => Err("it has no pixels".into()),
        pixels if pixels > max_pixels => {
            Err(format!("it claims {size} pixels, over the limit of {max_pixels}; --max-pixels raises that")
                .into())
        }
        _ => Ok(()),
    }
}

/// The system commits no memory until it is written, so a false claim within the limit is cheap too.
pub(super) fn allocate(size: Size, format: PixelFormat, max_pixels: u64) -> Result<Frame, Cause> {
    check_claim(size, max_pixels)?;
    // Decoders take as much again for themselves, and abort if they cannot have it.
    crate::host::memory::check_room(size.area().saturating_mul(3 * format.bytes()))?;
    Ok(Frame::try_blank(size, format)?)
}

pub(super) fn with_image_crate(mut decoder: impl ImageDecoder, max_pixels: u64) -> Result<Picture, Cause> {
    let (channels, depth) = match decoder.color_type() {
        ColorType::L8 => (Channels::Grey, Depth::Eight),
        ColorType::La8 => (Channels::GreyAlpha, Depth::Eight),
        ColorType::Rgb8 => (Channels::Rgb, Depth::Eight),
        ColorType::Rgba8 => (Channels::Rgba, Depth::Eight),
        ColorType::L16 => (Channels::Grey, Depth::Sixteen),
        ColorType::La16 => (Channels::GreyAlpha, Depth::Sixteen),
        ColorType::Rgb16 => (Channels::Rgb, Depth::Sixteen),
        ColorType::Rgba16 => (Channels::Rgba, Depth::Sixteen),
        _ => return Err("floating-point samples are not supported".into()),
    };
    let (width, height) = decoder.dimensions();
    let mut frame = allocate(Size::new(width, height), PixelFormat::new(channels, depth), max_pixels)?;
    let mut metadata = Metadata::default();
    metadata.colour.icc = decoder.icc_profile()?;
    decoder.set_limits(image::Limits::no_limits())?;
    decoder.read_image(frame.data_mut())?;
    Ok(Picture::new(frame, metadata))
}

/// For decoders that fill the whole canvas before they find out how little the file holds.
pub(super) fn check_canvas(size: Size, file_bytes: usize) -> Result<(), Cause> {
    const MOST_PIXELS_A_BYTE: usize = 4096;
    const LARGEST_BLANK_CANVAS: usize = 16 << 20;
    if size.area() > file_bytes.saturating_mul(MOST_PIXELS_A_BYTE).max(LARGEST_BLANK_CANVAS) {
        return Err(format!("it claims {size} pixels, far more than it holds").into());
    }
    Ok(())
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
