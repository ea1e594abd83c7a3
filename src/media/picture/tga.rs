//! TGA.

use std::io::{BufReader, Cursor, Write};
use std::path::Path;

use image::codecs::tga::{TgaDecoder, TgaEncoder};
use image::{ExtendedColorType, ImageDecoder};

use super::decoded::with_image_crate;
use super::{Cause, Indexed, Picture};
use crate::{PixelFormat, Size};

const HEADER_BYTES: usize = 18;
const HAS_PALETTE: usize = 1;
const KIND: usize = 2;
/// A grey picture's kind is this much above that of one with a palette, with or without run-length codes.
const GREY_AFTER_INDEXED: u8 = 2;
/// The first entry's number, the count of entries, and the bits in each.
const PALETTE: std::ops::Range<usize> = 3..8;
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
    let indexed = indexed(bytes, picture.frame.format().has_alpha());
    Ok(Picture { has_palette: bytes[HAS_PALETTE] == 1, indexed, ..picture })
}

/// The decoder gives only colours, so it is shown the file as a grey picture with no palette.
fn indexed(bytes: &[u8], has_alpha: bool) -> Option<Indexed> {
    let ([1, 1 | 9], &[0, 0, low, high, bits @ (24 | 32)]) =
        ([bytes[HAS_PALETTE], bytes[KIND]], &bytes[PALETTE])
    else {
        return None;
    };
    let (start, entry) = (HEADER_BYTES + usize::from(bytes[0]), usize::from(bits / 8));
    let (palette, pixels) =
        bytes.get(start..)?.split_at_checked(usize::from(u16::from_le_bytes([low, high])) * entry)?;
    let mut grey = [&bytes[..start], pixels].concat();
    (grey[HAS_PALETTE], grey[KIND], grey[DESCRIPTOR]) =
        (0, grey[KIND] + GREY_AFTER_INDEXED, grey[DESCRIPTOR] & 0xf0);
    grey[PALETTE].fill(0);
    let indices = with_image_crate(TgaDecoder::new(Cursor::new(grey)).ok()?, u64::MAX).ok()?.frame;
    let colours = Vec::from_iter(palette.chunks(entry).flat_map(|entry| [entry[2], entry[1], entry[0]]));
    let alphas =
        Vec::from_iter(palette.chunks(entry).filter_map(|entry| entry.get(3).filter(|_| has_alpha).copied()));
    Indexed::new(indices.size(), indices.into_data(), &colours, &alphas)
}

pub(super) fn encode_indexed(picture: &Indexed, mut output: impl Write) -> Result<(), Cause> {
    let (mut file, has_alpha) = (Vec::new(), picture.palette.iter().any(|colour| colour[3] < u8::MAX));
    encode(picture.indices.data(), picture.indices.size(), ExtendedColorType::L8, &mut file)?;
    let (entry, [low, high]) = (3 + usize::from(has_alpha), (picture.palette.len() as u16).to_le_bytes());
    (file[HAS_PALETTE], file[KIND]) = (1, file[KIND] - GREY_AFTER_INDEXED);
    file[PALETTE].copy_from_slice(&[0, 0, low, high, 8 * entry as u8]);
    file[DESCRIPTOR] |= 8 * u8::from(has_alpha);
    let palette = picture
        .palette
        .iter()
        .flat_map(|&[red, green, blue, alpha]| [blue, green, red, alpha].into_iter().take(entry));
    file.splice(HEADER_BYTES..HEADER_BYTES, palette);
    Ok(output.write_all(&file)?)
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
