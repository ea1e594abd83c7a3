//! WebP. One crate codes lossless frames and another lossy ones; the file around them is made here.

use std::io::{Cursor, Write};

use gamut_core::{Dimensions, EncodeImage, ImageRef, Rgb8, Rgba8};
use image_webp::{ColorType, WebPDecoder, WebPEncoder};

use super::exif::Exif;
use super::guard::{CUT_OFF, allocate, animated};
use super::xmp::Xmp;
use super::{Cause, Metadata, Picture};
use crate::{Channels, Frame, PixelFormat, Size};

/// `RIFF`, the file's length, and `WEBP`.
const HEADER_BYTES: usize = 12;
/// The VP8X chunk takes this many bytes, with its name and length.
const VP8X_BYTES: usize = 18;
const MOST_MODE_BYTES: usize = 1 << 19;
const TOO_DETAILED: &str =
    "lossy WebP has no room for so large and detailed a picture; AVIF, JPEG, and lossless WebP have";

pub(super) type Decoder<'a> = WebPDecoder<Cursor<&'a [u8]>>;

pub(super) fn open(bytes: &[u8]) -> Result<(Decoder<'_>, Size, PixelFormat, Metadata), Cause> {
    // The lossy decoder would invent the missing part.
    let claimed = u32::from_le_bytes([bytes[4], bytes[5], bytes[6], bytes[7]]);
    if bytes.len() as u64 + 1 < u64::from(claimed) + 8 {
        return Err(CUT_OFF.into());
    }
    check_frames(bytes)?;
    let mut decoder = WebPDecoder::new(Cursor::new(bytes))?;
    let mut metadata = Metadata { exif: decoder.exif_metadata()?.and_then(Exif::new), ..Metadata::default() };
    metadata.xmp = decoder.xmp_metadata().ok().flatten().as_deref().and_then(Xmp::new);
    metadata.colour.icc = decoder.icc_profile()?;
    let (width, height) = decoder.dimensions();
    let format = if decoder.has_alpha() { PixelFormat::RGBA8 } else { PixelFormat::RGB8 };
    Ok((decoder, Size::new(width, height), format, metadata))
}

/// The decoder passes over chunks that it does not know, and a frame whose name is damaged becomes one.
fn check_frames(bytes: &[u8]) -> Result<(), Cause> {
    /// A frame's place, size, delay and flags, which come before its own chunks.
    const FRAME_HEADER_BYTES: usize = 16;
    let mut rest = &bytes[HEADER_BYTES..];
    while let Some((&[a, b, c, d, ref length @ ..], after)) = rest.split_first_chunk::<8>() {
        let (contents, after) =
            after.split_at((u32::from_le_bytes(*length) as usize).next_multiple_of(2).min(after.len()));
        let inner = contents.get(FRAME_HEADER_BYTES..).unwrap_or_default();
        let is_frame = [b"VP8 ", b"VP8L", b"ALPH"].iter().any(|name| inner.starts_with(*name));
        if is_frame && [a, b, c, d] != *b"ANMF" {
            return Err("it is damaged: one of its frames has lost its name".into());
        }
        rest = after;
    }
    Ok(())
}

pub(super) fn decode(bytes: &[u8], max_pixels: u64) -> Result<Picture, Cause> {
    let (mut decoder, size, format, metadata) = open(bytes)?;
    if decoder.num_frames() > 1 {
        return Err(animated());
    }
    let mut frame = allocate(size, format, max_pixels)?;
    decoder.read_image(frame.data_mut())?;
    Ok(Picture { is_lossy: decoder.is_lossy(), ..Picture::new(frame, metadata) })
}

pub(super) fn chunk(name: &[u8; 4], contents: &[u8]) -> Vec<u8> {
    let mut chunk = [name, &(contents.len() as u32).to_le_bytes(), contents].concat();
    chunk.resize(chunk.len().next_multiple_of(2), 0);
    chunk
}

/// WebP counts in three bytes.
pub(super) fn numbers(values: &[u32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes().into_iter().take(3)).collect()
}

/// The chunks that hold one picture. With no `quality` it is lossless.
pub(super) fn code(
    pixels: &[u8],
    size: Size,
    format: PixelFormat,
    quality: Option<u8>,
) -> Result<Vec<u8>, Cause> {
    let (Size { width, height }, mut file) = (size, Vec::new());
    match (quality.map(gamut_webp::WebpEncoder::lossy), format.channels) {
        (None, channels) => {
            let colour = match channels {
                Channels::Grey => ColorType::L8,
                Channels::GreyAlpha => ColorType::La8,
                Channels::Rgb => ColorType::Rgb8,
                Channels::Rgba => ColorType::Rgba8,
            };
            WebPEncoder::new(&mut file).encode(pixels, width, height, colour)?;
        }
        (Some(lossy), Channels::Rgb) => {
            file = lossy.encode_to_vec(ImageRef::<Rgb8>::new(pixels, Dimensions { width, height })?)?
        }
        (Some(lossy), _) => {
            let rgba = Frame::new(width, height, format, pixels.into())?.converted(PixelFormat::RGBA8)?;
            file = lossy.encode_to_vec(ImageRef::<Rgba8>::new(rgba.data(), Dimensions { width, height })?)?;
        }
    }
    // The lossy encoder does not notice when its modes overflow their place, but reading them back does.
    if quality.is_some()
        && file.len() > MOST_MODE_BYTES
        && let Err(cause) = decode(&file, u64::MAX)
    {
        return Err(if cause.is::<image_webp::DecodingError>() { TOO_DETAILED.into() } else { cause });
    }
    let is_extended = file[HEADER_BYTES..].starts_with(b"VP8X");
    file.drain(..HEADER_BYTES + if is_extended { VP8X_BYTES } else { 0 });
    Ok(file)
}

/// `body` is what [`code`] made, or an animation's chunks.
pub(super) fn write(
    body: &[u8],
    size: Size,
    format: PixelFormat,
    metadata: &Metadata,
    mut output: impl Write,
) -> Result<(), Cause> {
    let icc = metadata.colour.icc.as_ref().map(|icc| chunk(b"ICCP", icc));
    let exif = metadata.exif_with_density().map(|exif| chunk(b"EXIF", exif.bytes()));
    let xmp = metadata.xmp.as_ref().map(|xmp| chunk(b"XMP ", xmp.bytes()));
    let features =
        [icc.is_some(), format.has_alpha(), exif.is_some(), xmp.is_some(), body.starts_with(b"ANIM")];
    let flags = features.into_iter().fold(0, |flags, is_set| (flags | u8::from(is_set)) << 1);
    let canvas = [vec![flags, 0, 0, 0], numbers(&[size.width - 1, size.height - 1])].concat();
    let extended = (flags != 0).then(|| chunk(b"VP8X", &canvas));
    let parts = [extended.as_deref(), icc.as_deref(), Some(body), exif.as_deref(), xmp.as_deref()]
        .map(Option::unwrap_or_default);
    let length = u32::try_from(4 + parts.iter().map(|part| part.len()).sum::<usize>())
        .map_err(|_| "WebP holds at most 4 GiB")?;
    output.write_all([*b"RIFF", length.to_le_bytes(), *b"WEBP"].as_flattened())?;
    Ok(parts.into_iter().try_for_each(|part| output.write_all(part))?)
}
