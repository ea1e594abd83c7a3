//! TGA.

use std::io::{BufReader, Cursor, Write};
use std::path::Path;

use image::codecs::tga::{TgaDecoder, TgaEncoder};
use image::{ExtendedColorType, ImageDecoder};

use super::decoded::with_image_crate;
use super::{Cause, Picture};
use crate::{PixelFormat, Size};

const HEADER_BYTES: usize = 18;
const HAS_PALETTE: usize = 1;
const HEIGHT: std::ops::Range<usize> = 14..16;
const DESCRIPTOR: usize = 17;

pub(super) fn stated_size(path: &Path) -> Option<Size> {
    let (width, height) = TgaDecoder::new(BufReader::new(std::fs::File::open(path).ok()?)).ok()?.dimensions();
    Some(Size::new(width, height))
}

pub(super) fn decode(bytes: &[u8], max_pixels: u64) -> Result<Picture, Cause> {
    let mut picture = with_image_crate(TgaDecoder::new(Cursor::new(bytes))?, max_pixels)?;
    // Where the header counts no alpha bits, some writers still store alpha, and the rest store zeros.
    if picture.frame.format() == PixelFormat::RGBA8 && bytes[DESCRIPTOR] & 0x0f == 0 {
        picture.frame = picture.frame.without_alpha_if_all(0);
    }
    Ok(Picture { has_palette: bytes[HAS_PALETTE] == 1, ..picture })
}

/// A row at a time, because the encoder lets runs cross rows, which other readers refuse.
pub(super) fn encode(
    pixels: &[u8],
    size: Size,
    colour: ExtendedColorType,
    mut output: impl Write,
) -> Result<(), Cause> {
    let mut file = Vec::new();
    for (y, row) in pixels.chunks_exact(pixels.len() / size.height as usize).enumerate() {
        file.clear();
        TgaEncoder::new(&mut file).encode(row, size.width, 1, colour)?;
        file[HEIGHT].copy_from_slice(&u16::try_from(size.height)?.to_le_bytes());
        output.write_all(&file[if y == 0 { 0 } else { HEADER_BYTES }..])?;
    }
    Ok(())
}
