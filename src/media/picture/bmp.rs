//! BMP.

use std::collections::HashMap;
use std::io::{Cursor, Write};
use std::ops::Range;

use image::codecs::bmp::{BmpDecoder, BmpEncoder};
use image::{ExtendedColorType, ImageDecoder};

use super::decoded::with_image_crate;
use super::density::{Density, INCHES_A_METRE};
use super::{Cause, Indexed, Metadata, Picture};
use crate::{Frame, Size};

const HEADER_LENGTH: usize = 14;
/// A header of 40 bytes or more keeps its compression, its two densities in pixels a metre, and its count of
/// colours at these offsets.
const COMPRESSION: usize = 30;
const DENSITY: Range<usize> = 38..46;
const COLOUR_COUNT: usize = 46;

pub(super) fn decode(bytes: &[u8], max_pixels: u64) -> Result<Picture, Cause> {
    let decoder = BmpDecoder::new(Cursor::new(bytes))?;
    let has_palette = decoder.get_palette().is_some();
    let mut picture = with_image_crate(decoder, max_pixels)?;
    if let Some(&[x, y]) =
        bytes.get(DENSITY).filter(|_| bytes[HEADER_LENGTH] >= 40).map(|field| field.as_chunks().0)
    {
        picture.metadata.density =
            Density::per_inch([x, y].map(|value| f64::from(i32::from_le_bytes(value)) / INCHES_A_METRE));
    }
    let indexed = has_palette.then(|| indexed(bytes, &picture.frame)).flatten();
    Ok(Picture { has_palette, indexed, ..picture })
}

fn indexed(bytes: &[u8], frame: &Frame) -> Option<Indexed> {
    let mut decoder = BmpDecoder::new(Cursor::new(bytes)).ok()?;
    // The decoder fills every palette up to 256 entries.
    let stated = bytes.get(COLOUR_COUNT..)?.first_chunk().map(|&count| u32::from_le_bytes(count));
    let count = stated.filter(|&count| count > 0 && bytes[HEADER_LENGTH] >= 40).unwrap_or(256);
    let colours = decoder.get_palette()?.get(..count as usize)?.concat();
    let (width, height) = decoder.dimensions();
    let mut indices = crate::host::memory::zeroed(frame.size().area()).ok()?;
    if bytes[HEADER_LENGTH] >= 40 && bytes[COMPRESSION] != 0 {
        // The decoder gives the indices of run-length codes only as colours.
        let places: HashMap<&[u8], u8> = colours.chunks(3).zip(0..=u8::MAX).collect();
        for (index, pixel) in indices.iter_mut().zip(frame.data().chunks(frame.format().bytes())) {
            *index = *places.get(pixel)?;
        }
    } else {
        decoder.set_indexed_color(true);
        decoder.read_image(&mut indices).ok()?;
    }
    Indexed::new(Size::new(width, height), indices, &colours, &[])
}

pub(super) fn encode(
    pixels: &[u8],
    size: Size,
    colour: ExtendedColorType,
    palette: Option<&[[u8; 3]]>,
    metadata: &Metadata,
    mut output: impl Write,
) -> Result<(), Cause> {
    let mut file = Vec::with_capacity(pixels.len() + 4 * size.height as usize + (1 << 11));
    BmpEncoder::new(&mut file).encode_with_palette(pixels, size.width, size.height, colour, palette)?;
    if let Some(density) = metadata.density.filter(|density| density.is_per_inch) {
        file[DENSITY].copy_from_slice(density.metric().map(u32::to_le_bytes).as_flattened());
    }
    Ok(output.write_all(&file)?)
}
