//! TIFF is written through the EXIF crate, since an EXIF block is a TIFF with no pixels.

use std::io::{Cursor, Write};

use exif::{Context, Tag, Value};
use rayon::prelude::*;
use tiff::tags::Tag as Own;

use super::{IPTC, STRAIGHT_ALPHA, XMP};
use crate::media::picture::exif::{density_fields, field, parse, portable_fields};
use crate::media::picture::{Cause, Metadata};
use crate::{PixelFormat, Size};

const STRIP_BYTES: usize = 1 << 20;

pub(crate) fn encode(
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
    fields.extend(metadata.exif.iter().flat_map(|exif| portable_fields(parse(exif.bytes().into()))));
    fields.extend(metadata.xmp.as_ref().map(|xmp| field(XMP, Value::Byte(xmp.bytes().into()))));
    fields.extend(metadata.iptc.clone().map(|data| field(IPTC, Value::Undefined(data, 0))));
    fields.sort_by_key(|field| field.tag.number());

    let strips: Vec<&[u8]> = strips.iter().map(Vec::as_slice).collect();
    let mut file =
        Cursor::new(Vec::with_capacity(strips.iter().map(|strip| strip.len()).sum::<usize>() + STRIP_BYTES));
    let mut writer = exif::experimental::Writer::new();
    fields.iter().for_each(|field| writer.push_field(field));
    writer.set_strips(&strips, exif::In::PRIMARY);
    writer.write(&mut file, true)?;
    Ok(output.write_all(file.get_ref())?)
}

fn compress(strip: &mut [u8], row_bytes: usize, format: PixelFormat) -> std::io::Result<Vec<u8>> {
    let (depth, channels) = (format.depth, format.channel_count());
    for row in strip.chunks_exact_mut(row_bytes) {
        for index in (channels..row_bytes / depth.bytes()).rev() {
            let step = depth.level(row, index).wrapping_sub(depth.level(row, index - channels));
            depth.set_level(row, index, step);
        }
    }
    let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::new(3));
    encoder.write_all(strip)?;
    encoder.finish()
}
