//! Filters and compresses a PNG's rows in strips, and joins those into one zlib stream.

use std::io::Write;

use super::Cause;
use super::png::swap_bytes;
use super::strips::{in_strips, strip_height};
use crate::PixelFormat;
use crate::host::vectorised;
use crate::image::Rows;

const ZLIB_HEADER: [u8; 2] = [0x78, 0x01];
/// This empty block is the stream's last.
const LAST_BLOCK: [u8; 2] = [0x03, 0x00];
const PAETH: u8 = 4;
const ADLER_MODULUS: u64 = 65_521;

struct Strip {
    /// These are whole blocks, of which none is the last.
    blocks: Vec<u8>,
    /// The Adler-32 of the filtered rows, and their length.
    checksum: u32,
    length: usize,
}

pub(super) fn write(rows: &mut dyn Rows, writer: &mut png::Writer<impl Write>) -> Result<(), Cause> {
    let (format, height, [mut low, mut high]) = (rows.format(), strip_height(rows, 1), [1, 0]);
    writer.write_chunk(png::chunk::IDAT, &ZLIB_HEADER)?;
    let add = |strip: std::io::Result<Strip>| {
        let Strip { blocks, checksum, length } = strip?;
        let before = low + ADLER_MODULUS - 1;
        high = (high + u64::from(checksum >> 16) + before * length as u64) % ADLER_MODULUS;
        low = (before + u64::from(checksum & 0xffff)) % ADLER_MODULUS;
        Ok(writer.write_chunk(png::chunk::IDAT, &blocks)?)
    };
    in_strips(rows, height, |above, strip| compressed(above, strip, format), add)?;
    let checksum = ((high << 16 | low) as u32).to_be_bytes();
    Ok(writer.write_chunk(png::chunk::IDAT, &[&LAST_BLOCK[..], &checksum].concat())?)
}

fn compressed(above: &[u8], strip: &[u8], format: PixelFormat) -> std::io::Result<Strip> {
    // The next level of compression takes over twenty times as long.
    let mut compressor = fdeflate::Compressor::new(Vec::with_capacity(strip.len()))?;
    let (mut filtered, rows) = (vec![PAETH; 1 + above.len()], strip.chunks_exact(above.len()));
    for (above, row) in [above].into_iter().chain(rows.clone()).zip(rows.clone()) {
        paeth(above, row, format.bytes(), &mut filtered[1..]);
        // Each byte is filtered against its like, so their order can be changed afterwards.
        swap_bytes(&mut filtered[1..], format.depth);
        compressor.write_data(&filtered)?;
    }
    let mut blocks = compressor.finish()?.split_off(ZLIB_HEADER.len());
    let checksum = u32::from_be_bytes(*blocks.last_chunk().expect("a stream ends in its checksum"));
    blocks.truncate(blocks.len() - 4);
    // The compressor makes one block and marks it as the last. An empty stored block after it brings the stream
    // to a whole byte. Its header is three zeros, for which the padding may have room: the block's end mark ends in a one.
    blocks[0] &= !1;
    let has_room = blocks[blocks.len() - 1].leading_zeros() >= 3;
    blocks.extend(&[0, 0, 0, 0xff, 0xff][usize::from(has_room)..]);
    Ok(Strip { blocks, checksum, length: rows.len() * filtered.len() })
}

/// Takes from each byte that one of its three neighbours which is nearest to where they point.
fn paeth(above: &[u8], row: &[u8], pixel_bytes: usize, filtered: &mut [u8]) {
    let (first, rest) = filtered.split_at_mut(pixel_bytes);
    first.iter_mut().zip(row).zip(above).for_each(|((byte, own), up)| *byte = own.wrapping_sub(*up));
    let neighbours = row.iter().zip(&above[pixel_bytes..]).zip(above);
    vectorised(
        #[inline(always)]
        || {
            for ((byte, own), ((&left, &up), &corner)) in
                rest.iter_mut().zip(&row[pixel_bytes..]).zip(neighbours)
            {
                let (down, across) = (i16::from(left) - i16::from(corner), i16::from(up) - i16::from(corner));
                let (to_left, to_up, to_corner) = (across.abs(), down.abs(), (across + down).abs());
                let other = if to_up <= to_corner { up } else { corner };
                *byte = own.wrapping_sub(if to_left <= to_up.min(to_corner) { left } else { other });
            }
        },
    );
}
