//! PNG, which is written as its rows arrive.

use std::borrow::Cow;
use std::io::{Cursor, Write};

use png::{BitDepth, ColorType, PixelDimensions, Unit};

use super::colour::ColourSpace;
use super::density::{Density, INCHES_A_METRE};
use super::exif::Exif;
use super::guard::{allocate, animated, check_claim};
use super::{Cause, Indexed, Metadata, Picture, png_chunks, png_rows, png_text};
use crate::image::Rows;
use crate::{Channels, Depth, PixelFormat, Size};

const CHANNELS: [(ColorType, Channels); 4] = [
    (ColorType::Grayscale, Channels::Grey),
    (ColorType::GrayscaleAlpha, Channels::GreyAlpha),
    (ColorType::Rgb, Channels::Rgb),
    (ColorType::Rgba, Channels::Rgba),
];

/// PNG stores the high byte first.
pub(super) fn swap_bytes(samples: &mut [u8], depth: Depth) {
    if depth == Depth::Sixteen {
        samples.as_chunks_mut::<2>().0.iter_mut().for_each(|sample| sample.reverse());
    }
}

pub(super) type Reader<'a> = png::Reader<Cursor<&'a [u8]>>;

fn decoder(bytes: &[u8]) -> png::Decoder<Cursor<&[u8]>> {
    let mut decoder = png::Decoder::new_with_limits(Cursor::new(bytes), png::Limits { bytes: 1 << 28 });
    decoder.set_ignore_text_chunk(true);
    decoder
}

pub(super) fn open(bytes: &[u8], max_pixels: u64) -> Result<(Reader<'_>, Size, PixelFormat), Cause> {
    png_chunks::check_frames(bytes)?;
    let mut decoder = decoder(bytes);
    decoder.set_transformations(png::Transformations::EXPAND);
    let size = decoder.read_header_info().map(|info| Size::new(info.width, info.height))?;
    check_claim(size, max_pixels)?;
    let reader = decoder.read_info()?;
    let (colour, bits) = reader.output_color_type();
    let channels = CHANNELS.iter().find(|pair| pair.0 == colour).ok_or("its palette is missing")?.1;
    let depth = if bits == BitDepth::Sixteen { Depth::Sixteen } else { Depth::Eight };
    Ok((reader, size, PixelFormat::new(channels, depth)))
}

/// Whether it holds more than one picture. The first need not be part of the animation.
pub(super) fn is_animated(info: &png::Info) -> bool {
    info.animation_control.is_some_and(|control| control.num_frames > 1 || info.frame_control.is_none())
}

pub(super) fn decode(bytes: &[u8], max_pixels: u64) -> Result<Picture, Cause> {
    let (mut reader, size, format) = open(bytes, max_pixels)?;
    if is_animated(reader.info()) {
        return Err(animated());
    }
    let mut frame = allocate(size, format, max_pixels)?;
    reader.next_frame(frame.data_mut())?;
    reader.finish()?; // EXIF may follow the pixels.
    swap_bytes(frame.data_mut(), format.depth);
    let has_palette = reader.info().color_type == ColorType::Indexed;
    let indexed = has_palette.then(|| indexed(bytes, size)).flatten();
    Ok(Picture { has_palette, indexed, ..Picture::new(frame, metadata(bytes, reader.info())) })
}

fn indexed(bytes: &[u8], size: Size) -> Option<Indexed> {
    let mut reader = decoder(bytes).read_info().ok()?;
    let mut rows = crate::host::memory::zeroed(reader.output_buffer_size()?).ok()?;
    let read = reader.next_frame(&mut rows).ok()?;
    let bits = read.bit_depth as usize;
    let index = |row: &[u8], x: usize| row[x * bits / 8] << (x * bits % 8) >> (8 - bits);
    let indices = rows
        .chunks_exact(read.line_size)
        .flat_map(|row| (0..size.width as usize).map(move |x| index(row, x)));
    let png::Info { palette, trns, .. } = reader.info();
    Indexed::new(size, indices.collect(), palette.as_ref()?, trns.as_deref().unwrap_or_default())
}

pub(super) fn metadata(bytes: &[u8], info: &png::Info) -> Metadata {
    let cicp = info.coding_independent_code_points.map(|codes| {
        let is_full = codes.is_video_full_range_image.into();
        [codes.color_primaries, codes.transfer_function, codes.matrix_coefficients, is_full]
    });
    let (icc, srgb) = (info.icc_profile.as_deref().map(Vec::from), info.srgb);
    let colour = ColourSpace { cicp, icc, srgb, gamma: info.gama_chunk, chromaticities: info.chrm_chunk };
    let density = info.pixel_dims.and_then(|PixelDimensions { xppu, yppu, unit }| match unit {
        Unit::Meter => Density::per_inch([xppu, yppu].map(|value| from_metric(value.into()))),
        Unit::Unspecified => Density::new([xppu, yppu].map(f64::from), false),
    });
    let exif = info.exif_metadata.as_deref().and_then(|block| Exif::new(block.into()));
    let mut metadata = Metadata { colour, exif, density, ..Metadata::default() };
    png_text::read(bytes, &mut metadata);
    metadata
}

/// 300 to the inch is stored as 11,811 to the metre, and should come back as 300.
fn from_metric(per_metre: f64) -> f64 {
    let exact = per_metre / INCHES_A_METRE;
    if (exact.round() * INCHES_A_METRE - per_metre).abs() < 1.0 { exact.round() } else { exact }
}

/// The header's account of a picture's size and samples.
pub(super) fn layout(size: Size, format: PixelFormat) -> png::Info<'static> {
    let mut info = png::Info::with_size(size.width, size.height);
    info.color_type =
        CHANNELS.iter().find(|pair| pair.1 == format.channels).expect("PNG holds every layout").0;
    info.bit_depth = if format.depth == Depth::Sixteen { BitDepth::Sixteen } else { BitDepth::Eight };
    info
}

/// Writes all that comes before the pixels. An `animation` is a count of frames and one of plays.
pub(super) fn begin<'a, W: Write>(
    mut info: png::Info<'a>,
    metadata: &'a Metadata,
    animation: Option<[u32; 2]>,
    output: W,
) -> Result<png::Writer<W>, Cause> {
    let colour = &metadata.colour;
    info.icc_profile = colour.icc.as_deref().map(Cow::from);
    info.srgb = colour.srgb.filter(|_| colour.icc.is_none());
    (info.source_gamma, info.source_chromaticities) = (colour.gamma, colour.chromaticities);
    info.exif_metadata = metadata.exif.as_ref().map(|exif| exif.bytes().into());
    info.pixel_dims = metadata.density.map(|density| {
        let [xppu, yppu] = density.metric();
        let unit = if density.is_per_inch { Unit::Meter } else { Unit::Unspecified };
        PixelDimensions { xppu, yppu, unit }
    });
    let mut encoder = png::Encoder::with_info(output, info)?;
    // The next level takes over twenty times as long.
    encoder.set_compression(png::Compression::Fast);
    animation.map(|[frames, plays]| encoder.set_animated(frames, plays)).transpose()?;
    let mut writer = encoder.write_header()?;
    if let Some(codes) = colour.cicp {
        writer.write_chunk(png::chunk::cICP, &codes)?;
    }
    png_text::write(&mut writer, metadata)?;
    Ok(writer)
}

pub(super) fn encode(rows: &mut dyn Rows, metadata: &Metadata, output: impl Write) -> Result<(), Cause> {
    let mut writer = begin(layout(rows.size(), rows.format()), metadata, None, output)?;
    png_rows::write(rows, &mut writer)?;
    Ok(writer.finish()?)
}

pub(super) fn encode_indexed(
    picture: &Indexed,
    metadata: &Metadata,
    output: impl Write,
) -> Result<(), Cause> {
    let mut info = layout(picture.indices.size(), picture.indices.format());
    (info.color_type, info.palette) = (ColorType::Indexed, Some(picture.colours().concat().into()));
    let last_clear = picture.palette.iter().rposition(|colour| colour[3] < u8::MAX);
    info.trns = last_clear.map(|last| picture.palette[..=last].iter().map(|colour| colour[3]).collect());
    let mut writer = begin(info, metadata, None, output)?;
    writer.write_image_data(picture.indices.data())?;
    Ok(writer.finish()?)
}
