//! Puts a page's strips or tiles together, whatever their compression, depth and order.

use std::borrow::Cow;
use std::io::Read;

use tiff::tags::Tag;
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::{DAMAGED, Tags, fax, unsupported};
use crate::host::memory;
use crate::media::picture::Cause;
use crate::media::picture::guard::CUT_OFF;
use crate::{Depth, Rect, Size};

/// No compression packs more bytes into one. A blank fax page comes nearest.
const MOST_EXPANSION: usize = 1 << 13;

enum Compression {
    None,
    Fax(fax::Coding),
    Lzw,
    /// The chunks are JPEG, and share these tables.
    Jpeg(Vec<u8>),
    Deflate,
    PackBits,
}

impl Compression {
    fn of(tags: &mut Tags) -> Result<Self, Cause> {
        const GROUP3_OPTIONS: Tag = Tag::Unknown(292);
        Ok(match tags.find_tag_unsigned::<u16>(Tag::Compression)?.unwrap_or(1) {
            1 => Self::None,
            2 => Self::Fax(fax::Coding::Huffman),
            3 => {
                let options: u32 = tags.find_tag_unsigned(GROUP3_OPTIONS)?.unwrap_or(0);
                Self::Fax(fax::Coding::Group3 { is_two_dimensional: options & 1 == 1 })
            }
            4 => Self::Fax(fax::Coding::Group4),
            5 => Self::Lzw,
            6 => return Err(unsupported("its withdrawn kind of JPEG compression is")),
            7 => Self::Jpeg(tags.get_tag_u8_vec(Tag::JPEGTables).unwrap_or_default()),
            8 | 32_946 => Self::Deflate,
            32_773 => Self::PackBits,
            _ => return Err(unsupported("its kind of compression is")),
        })
    }

    /// Fills `rows`, which are those of a chunk of `size`.
    fn expand(&self, mut data: &[u8], size: Size, rows: &mut [u8]) -> Result<(), Cause> {
        match self {
            Self::None => data.read_exact(rows)?,
            Self::Deflate => flate2::read::ZlibDecoder::new(data).read_exact(rows)?,
            Self::Fax(coding) => fax::decode(data, *coding, size, rows)?,
            Self::Lzw => {
                let mut decoder =
                    weezl::decode::Configuration::with_tiff_size_switch(weezl::BitOrder::Msb, 8)
                        .with_yield_on_full_buffer(true)
                        .build();
                let mut filled = 0;
                while filled < rows.len() {
                    let step = decoder.decode_bytes(data, &mut rows[filled..]);
                    (data, filled) = (&data[step.consumed_in..], filled + step.consumed_out);
                    if filled < rows.len() && !matches!(step.status, Ok(weezl::LzwStatus::Ok)) {
                        return Err(DAMAGED.into());
                    }
                }
            }
            Self::PackBits => {
                let mut rest = rows;
                while !rest.is_empty() {
                    let count = *data.split_off_first().ok_or(CUT_OFF)? as i8;
                    let length = if count == i8::MIN { 0 } else { usize::from(count.unsigned_abs()) + 1 };
                    let run = rest.split_off_mut(..length.min(rest.len())).unwrap_or_default();
                    match count {
                        i8::MIN => {}
                        -127..0 => run.fill(*data.split_off_first().ok_or(CUT_OFF)?),
                        0.. => data.read_exact(run)?,
                    }
                }
            }
            Self::Jpeg(tables) => {
                // The tables end as a picture would, and the chunk starts as one.
                let joined = tables
                    .split_last_chunk::<2>()
                    .zip(data.get(2..))
                    .map(|((tables, _), rest)| [tables, rest].concat());
                let options =
                    DecoderOptions::default().set_max_width(size.width as usize).set_max_height(usize::MAX);
                let mut decoder =
                    JpegDecoder::new_with_options(ZCursor::new(joined.as_deref().unwrap_or(data)), options);
                decoder.decode_headers().map_err(|_| DAMAGED)?;
                // The page's tags say what the channels mean, so they are left as they are.
                decoder
                    .set_options(options.jpeg_set_out_colorspace(decoder.input_colorspace().ok_or(DAMAGED)?));
                memory::check_room(decoder.output_buffer_size().ok_or(DAMAGED)?.saturating_mul(2))?;
                let pixels = decoder.decode().map_err(|_| DAMAGED)?;
                rows.copy_from_slice(pixels.get(..rows.len()).ok_or(DAMAGED)?);
            }
        }
        Ok(())
    }
}

/// Every sample of a page, pixel by pixel, as it is stored.
pub(super) struct Samples {
    pub levels: Vec<u8>,
    /// The depth of `levels`, which may be wider than `bits`.
    pub depth: Depth,
    pub bits: u32,
    pub per_pixel: usize,
}

/// Sample `index` of a row.
fn sample(row: &[u8], index: usize, bits: u32, is_big_endian: bool) -> u16 {
    match bits {
        8 => row[index].into(),
        16 if !is_big_endian => Depth::Sixteen.level(row, index),
        _ => {
            let first_bit = index * bits as usize;
            let byte = |offset: usize| row.get(first_bit / 8 + offset).copied().unwrap_or(0);
            let window = u32::from_be_bytes([byte(0), byte(1), byte(2), 0]);
            (window << (first_bit % 8) >> (32 - bits)) as u16
        }
    }
}

pub(super) fn read(bytes: &[u8], tags: &mut Tags, size: Size) -> Result<Samples, Cause> {
    let first = |values: Option<Vec<u32>>| values.and_then(|values| values.first().copied()).unwrap_or(1);
    let bits = first(tags.find_tag_unsigned_vec(Tag::BitsPerSample)?);
    if bits > 16 || ![1, 4].contains(&first(tags.find_tag_unsigned_vec(Tag::SampleFormat)?)) {
        return Err(unsupported("floating-point, signed and 32-bit samples are"));
    }
    let compression = Compression::of(tags)?;
    let mut number = |tag| tags.find_tag_unsigned::<u16>(tag).map(|value| value.unwrap_or(1));
    let per_pixel = usize::from(number(Tag::SamplesPerPixel)?);
    let planes = if number(Tag::PlanarConfiguration)? == 2 { per_pixel } else { 1 };
    let is_reversed = number(Tag::FillOrder)? == 2 && !matches!(compression, Compression::Jpeg(_));
    let holds_differences = number(Tag::Predictor)? == 2
        && matches!(compression, Compression::Lzw | Compression::Deflate | Compression::None);
    let (width, height) = tags.chunk_dimensions();
    let (offsets, lengths) = match tags.find_tag(Tag::TileOffsets)? {
        Some(offsets) => (offsets.into_u64_vec()?, tags.get_tag_u64_vec(Tag::TileByteCounts)?),
        None => (tags.get_tag_u64_vec(Tag::StripOffsets)?, tags.get_tag_u64_vec(Tag::StripByteCounts)?),
    };
    let (depth, together) = (if bits > 8 { Depth::Sixteen } else { Depth::Eight }, per_pixel / planes);
    let row_bytes = (width as usize * together * bits as usize).div_ceil(8);
    if row_bytes.saturating_mul(size.height as usize * planes) / MOST_EXPANSION > bytes.len() {
        return Err(CUT_OFF.into());
    }

    let mut levels = memory::zeroed(size.area().saturating_mul(per_pixel * depth.bytes()))?;
    let places = (0..planes)
        .flat_map(|plane| Rect::whole(size).tiles(Size::new(width, height)).map(move |rect| (plane, rect)));
    let (mut rows, is_big_endian, mask) = (Vec::new(), bytes[0] == b'M', u16::MAX >> (16 - bits));
    for ((plane, place), (offset, length)) in places.zip(offsets.into_iter().zip(lengths)) {
        let rest = bytes.get(offset as usize..).ok_or(CUT_OFF)?;
        let uncompressed = matches!(compression, Compression::None).then_some(rest);
        let mut data = Cow::from(rest.get(..length as usize).or(uncompressed).ok_or(CUT_OFF)?);
        if is_reversed {
            data.to_mut().iter_mut().for_each(|byte| *byte = byte.reverse_bits());
        }
        memory::resize(&mut rows, row_bytes * place.size.height as usize)?;
        compression.expand(&data, Size { width, ..place.size }, &mut rows)?;
        for (y, row) in (place.y as usize..).zip(rows.chunks_exact(row_bytes)) {
            let start = (y * size.width as usize + place.x as usize) * per_pixel + plane;
            for x in 0..place.size.width as usize {
                for channel in 0..together {
                    let at = start + x * per_pixel + channel;
                    let before =
                        if holds_differences && x > 0 { depth.level(&levels, at - per_pixel) } else { 0 };
                    let stored = sample(row, x * together + channel, bits, is_big_endian);
                    depth.set_level(&mut levels, at, stored.wrapping_add(before) & mask);
                }
            }
        }
    }
    Ok(Samples { levels, depth, bits, per_pixel })
}
