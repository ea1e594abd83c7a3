//! TIFF. It is written through the EXIF crate, since an EXIF block is a TIFF with no pixels.

use std::io::{Cursor, Write};

use exif::{Context, Tag, Value};
use rayon::prelude::*;
use tiff::ColorType;
use tiff::decoder::{Decoder, Limits, ifd};
use tiff::tags::Tag as Own;

use super::decode::{allocate, check_claim, with_image_crate};
use super::exif::{Exif, density_fields, field, portable_fields};
use super::metadata::Density;
use super::{Cause, Metadata, Picture, colour};
use crate::frame::{Channels, Depth, Frame, PixelFormat, Size};

const ASSOCIATED_ALPHA: u16 = 1;
const STRAIGHT_ALPHA: u16 = 2;
const STRIP_BYTES: usize = 1 << 20;

pub(super) fn decode(bytes: &[u8], max_pixels: u64) -> Result<Picture, Cause> {
    let mut file = Decoder::new(Cursor::new(bytes))?;
    let size = file.dimensions().map(|(width, height)| Size::new(width, height))?;
    check_claim(size, max_pixels)?;
    if has_more_pages(Decoder::new(Cursor::new(bytes))?)? {
        return Err("it has several pages, and only single pictures are supported".into());
    }
    let icc = file.get_tag_u8_vec(Own::IccProfile).ok();
    let is_premultiplied = file.find_tag_unsigned_vec(Own::ExtraSamples)? == Some(vec![ASSOCIATED_ALPHA]);
    let orientation = file.find_tag_unsigned(Own::Orientation)?.unwrap_or(1);
    let is_interleaved = file.find_tag_unsigned(Own::PlanarConfiguration)?.unwrap_or(1u16) == 1;
    let density = density(&mut file);

    let kind = file.colortype()?;
    let samples = |count: usize| -> Result<Vec<u8>, Cause> {
        let mut samples = bytemuck::allocation::try_zeroed_vec(size.area() * count)
            .map_err(|()| "it does not fit in memory")?;
        let mut unlimited = Decoder::new(Cursor::new(bytes))?.with_limits(Limits::unlimited());
        unlimited.read_image_bytes(&mut samples)?;
        Ok(samples)
    };
    let mut frame = match kind {
        ColorType::CMYK(8) if is_interleaved => {
            let mut frame = allocate(size, PixelFormat::RGB8, max_pixels)?;
            colour::cmyk_to_rgb(&samples(4)?, icc.as_deref(), frame.data_mut());
            frame
        }
        ColorType::Multiband { bit_depth: bits @ (8 | 16), num_samples: 2 } if is_interleaved => {
            let format =
                PixelFormat::new(Channels::GreyAlpha, if bits == 8 { Depth::Eight } else { Depth::Sixteen });
            Frame::new(size.width, size.height, format, samples(format.bytes())?)?
        }
        _ => with_image_crate(image::codecs::tiff::TiffDecoder::new(Cursor::new(bytes))?, max_pixels)?.frame,
    };
    let format = frame.format();
    if is_premultiplied && format.has_alpha() {
        frame.data_mut().par_chunks_exact_mut(format.bytes()).for_each(|pixel| {
            let [red, green, blue, alpha] = format.unpack(pixel);
            let straight = |value: f32| value / alpha.max(f32::MIN_POSITIVE);
            format.pack([straight(red), straight(green), straight(blue), alpha], pixel);
        });
    }

    let mut fields = portable_fields(bytes.into());
    if !fields.is_empty() || orientation != 1 {
        fields.push(field(Tag::Orientation, Value::Short(vec![orientation])));
        fields.extend(density.into_iter().flat_map(density_fields));
    }
    let mut metadata = Metadata { exif: Exif::from_fields(&fields), density, ..Metadata::default() };
    metadata.colour.icc = icc;
    Ok(Picture { frame, metadata })
}

/// Smaller copies of the first page, such as thumbnails, do not count.
fn has_more_pages(mut file: Decoder<Cursor<&[u8]>>) -> Result<bool, Cause> {
    const REDUCED_COPY: u32 = 1;
    while file.more_images() {
        file.next_image()?;
        if file.find_tag_unsigned(Own::NewSubfileType)?.unwrap_or(0) & REDUCED_COPY == 0 {
            return Ok(true);
        }
    }
    Ok(false)
}

fn density(file: &mut Decoder<Cursor<&[u8]>>) -> Option<Density> {
    let unit: u16 = file.find_tag_unsigned(Own::ResolutionUnit).ok()?.unwrap_or(2);
    let mut value = |tag| match file.get_tag(tag) {
        Ok(ifd::Value::Rational(above, below)) => {
            Some(f64::from(above) / f64::from(below) * if unit == 3 { 2.54 } else { 1.0 })
        }
        _ => None,
    };
    Density::new([value(Own::XResolution)?, value(Own::YResolution)?], unit >= 2)
}

pub(super) fn encode(
    pixels: &mut [u8],
    size: Size,
    format: PixelFormat,
    metadata: &Metadata,
    mut output: impl Write,
) -> Result<(), Cause> {
    const DEFLATE: u16 = 8;
    const HORIZONTAL_DIFFERENCES: u16 = 2;
    let row_bytes = size.width as usize * format.bytes();
    let strip_rows = STRIP_BYTES.div_ceil(row_bytes);
    let strips = pixels
        .par_chunks_mut(strip_rows * row_bytes)
        .map(|strip| compress(strip, row_bytes, format))
        .collect::<Result<Vec<_>, _>>()?;

    let short = |value: usize| Value::Short(vec![value as u16]);
    let numbered = |tag: Own| Tag(Context::Tiff, tag.to_u16());
    let mut fields = vec![
        field(Tag::ImageWidth, Value::Long(vec![size.width])),
        field(Tag::ImageLength, Value::Long(vec![size.height])),
        field(
            Tag::BitsPerSample,
            Value::Short(vec![8 * format.depth.bytes() as u16; format.channel_count()]),
        ),
        field(Tag::Compression, short(DEFLATE.into())),
        field(Tag::PhotometricInterpretation, short(1 + usize::from(format.has_colour()))),
        field(Tag::SamplesPerPixel, short(format.channel_count())),
        field(Tag::RowsPerStrip, Value::Long(vec![strip_rows as u32])),
        field(numbered(Own::Predictor), short(HORIZONTAL_DIFFERENCES.into())),
    ];
    fields
        .extend(format.has_alpha().then(|| field(numbered(Own::ExtraSamples), short(STRAIGHT_ALPHA.into()))));
    fields.extend(
        metadata.colour.icc.clone().map(|icc| field(numbered(Own::IccProfile), Value::Undefined(icc, 0))),
    );
    fields.extend(metadata.density.into_iter().flat_map(density_fields));
    fields.extend(metadata.exif.iter().flat_map(|exif| portable_fields(exif.bytes().into())));
    fields.sort_by_key(|field| field.tag.number());

    let strips: Vec<&[u8]> = strips.iter().map(Vec::as_slice).collect();
    let (mut writer, mut file) = (exif::experimental::Writer::new(), Cursor::new(Vec::new()));
    fields.iter().for_each(|field| writer.push_field(field));
    writer.set_strips(&strips, exif::In::PRIMARY);
    writer.write(&mut file, true)?;
    Ok(output.write_all(file.get_ref())?)
}

fn compress(strip: &mut [u8], row_bytes: usize, format: PixelFormat) -> std::io::Result<Vec<u8>> {
    let (depth, channels) = (format.depth, format.channel_count());
    for row in strip.chunks_exact_mut(row_bytes) {
        for index in (channels..row_bytes / depth.bytes()).rev() {
            depth.set_level(
                row,
                index,
                depth.level(row, index).wrapping_sub(depth.level(row, index - channels)),
            );
        }
    }
    let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::new(3));
    encoder.write_all(strip)?;
    encoder.finish()
}
