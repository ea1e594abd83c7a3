//! JPEG.

use std::io::Write;

use libjpeg_turbo_rs::{Encoder, PixelFormat as Layout, Subsampling};
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::density::Density;
use super::exif::Exif;
use super::guard::{CUT_OFF, allocate, check_canvas};
use super::strips::{in_strips, strip_height};
use super::xmp::Xmp;
use super::{Cause, Metadata, Picture, colour, iptc};
use crate::image::Rows;
use crate::{Channels, Depth, Frame, Message, PixelFormat, Size};

const JFIF: u8 = 0xe0;
const APP1: u8 = 0xe1;
const APP2: u8 = 0xe2;
const APP13: u8 = 0xed;
const ADOBE: u8 = 0xee;
const BASELINE_FRAME: u8 = 0xc0;
const FIRST_RESTART: u8 = 0xd0;
const RESTART_INTERVAL: u8 = 0xdd;
const START_OF_IMAGE: u8 = 0xd8;
const END_OF_IMAGE: u8 = 0xd9;
const SCAN: u8 = 0xda;
const PROGRESSIVE_FRAMES: [u8; 2] = [0xc2, 0xca];
const ARITHMETIC_FRAMES: [u8; 2] = [0xc9, 0xca];
/// What fits in one segment, after its length and its name.
pub(super) const MAX_EXIF_BYTES: usize = 65_527;
pub(super) const MAX_XMP_BYTES: usize = 65_504;
pub(super) const MAX_IPTC_BYTES: usize = 65_506;
const XMP: &[u8] = b"http://ns.adobe.com/xap/1.0/\0";
const EXTENDED_XMP: &[u8] = b"http://ns.adobe.com/xmp/extension/\0";
const PHOTOSHOP: &[u8] = b"Photoshop 3.0\0";

/// A marker and its contents.
type Segment<'a> = (u8, &'a [u8]);

/// Returns the segments, and what follows the picture's end mark if it has one.
fn segments(mut rest: &[u8]) -> (Vec<Segment<'_>>, Option<&[u8]>) {
    let mut segments = Vec::new();
    let mut to_end = || loop {
        // Compressed data holds no marker, other than restarts.
        let at = rest
            .windows(2)
            .position(|pair| pair[0] == 0xff && !matches!(pair[1], 0 | 1 | 0xd0..=0xd8 | 0xff))?;
        if rest[at + 1] == END_OF_IMAGE {
            return Some(&rest[at + 2..]);
        }
        let end = at + 2 + usize::from(u16::from_be_bytes(*rest[at + 2..].first_chunk()?));
        segments.push((rest[at + 1], rest.get(at + 4..end)?));
        rest = &rest[end..];
    };
    let trailer = to_end();
    (segments, trailer)
}

pub(super) fn trailer(bytes: &[u8]) -> Option<&[u8]> {
    segments(bytes).1
}

/// Whether it says that pictures of its own follow it, such as a preview or a gain map.
pub(super) fn announces_more_pictures(bytes: &[u8]) -> bool {
    segments(bytes).0.iter().any(|&(marker, contents)| marker == APP2 && contents.starts_with(b"MPF\0"))
}

/// Whether a progressive file's scans bring every coefficient to its last bit. Any other file has nothing to refine.
fn has_all_scans(segments: &[Segment]) -> bool {
    let Some(&(_, header)) = segments.iter().find(|segment| PROGRESSIVE_FRAMES.contains(&segment.0)) else {
        return true;
    };
    let finished = segments.iter().filter(|segment| segment.0 == SCAN).map(|scan| match *scan.1 {
        [components, .., first, last, bits] if bits & 0x0f == 0 => {
            usize::from(components) * (first..=last).len()
        }
        _ => 0,
    });
    header.get(5).is_some_and(|&components| finished.sum::<usize>() >= 64 * usize::from(components))
}

/// The pixels as grey, as RGB, or as inks in the sense that the file stores them, with any profile.
type Samples = (Frame, Option<Vec<u8>>);

/// The quick way, for nearly all files.
fn decode_usual(bytes: &[u8], max_pixels: u64) -> Result<Samples, Cause> {
    // Harmless faults in the headers are common, but damaged pixels must not be passed off as grey.
    let options = DecoderOptions::default().set_max_width(usize::MAX).set_max_height(usize::MAX);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), options.set_strict_mode(false));
    decoder.decode_headers()?;
    let (space, channels) = match decoder.input_colorspace() {
        Some(ColorSpace::Luma) => (ColorSpace::Luma, Channels::Grey),
        Some(ColorSpace::CMYK | ColorSpace::YCCK) => (ColorSpace::CMYK, Channels::Rgba),
        _ => (ColorSpace::RGB, Channels::Rgb),
    };
    decoder.set_options(options.set_strict_mode(true).jpeg_set_out_colorspace(space));
    let size = decoder
        .info()
        .map(|info| Size::new(info.width.into(), info.height.into()))
        .ok_or("it has no frame header")?;
    let mut frame = allocate(size, PixelFormat::new(channels, Depth::Eight), max_pixels)?;
    // Each block of 64 pixels takes at least one bit.
    if size.area() / 64 > bytes.len() * 8 {
        return Err(CUT_OFF.into());
    }
    decoder.decode_into(frame.data_mut())?;
    Ok((frame, decoder.icc_profile()))
}

/// This decoder knows arithmetic coding, and tells a missing end mark from missing pixels.
fn decode_unusual(bytes: &[u8], max_pixels: u64) -> Result<Samples, Cause> {
    let mut decoder = libjpeg_turbo_rs::Decoder::new(bytes)?;
    let header = decoder.header();
    let size = Size::new(header.width.into(), header.height.into());
    let (layout, channels) = match header.components.len() {
        1 => (Layout::Grayscale, Channels::Grey),
        4 => (Layout::Cmyk, Channels::Rgba),
        _ => (Layout::Rgb, Channels::Rgb),
    };
    check_canvas(size, bytes.len())?;
    let format = allocate(size, PixelFormat::new(channels, Depth::Eight), max_pixels)?.format();
    decoder.set_output_format(layout);
    let decoded = decoder.decode_image()?;
    Ok((Frame::new(size.width, size.height, format, decoded.data)?, decoded.icc_profile))
}

pub(super) fn decode(bytes: &[u8], max_pixels: u64) -> Result<Picture, Cause> {
    let (segments, trailer) = segments(bytes);
    let is_arithmetic = segments.iter().any(|segment| ARITHMETIC_FRAMES.contains(&segment.0));
    let (mut frame, icc) = match trailer {
        Some(_) if is_arithmetic => decode_unusual(bytes, max_pixels)?,
        Some(_) => decode_usual(bytes, max_pixels)?,
        // Arithmetic coding reads on past its data by design, so only the end mark shows that it is all there.
        None if is_arithmetic || !has_all_scans(&segments) => return Err(CUT_OFF.into()),
        None => {
            // Decoders differ by a level or two, and the result must be the one that the whole file gives.
            let ended = [bytes, &[0xff, END_OF_IMAGE]].concat();
            decode_unusual(&ended, max_pixels).map_err(|_| CUT_OFF)?;
            decode_usual(&ended, max_pixels)?
        }
    };
    let segment = |marker, name: &[u8]| {
        segments.iter().find_map(|&(own, contents)| contents.strip_prefix(name).filter(|_| own == marker))
    };
    // Some editors add a block of their own, before or after the camera's.
    let blocks =
        segments.iter().filter(|segment| segment.0 == APP1).filter_map(|segment| Exif::new(segment.1.into()));
    let exif = blocks.min_by_key(|exif| exif.orientation().is_none());
    let resources = segments
        .iter()
        .filter_map(|segment| segment.1.strip_prefix(PHOTOSHOP).filter(|_| segment.0 == APP13));
    let iptc = iptc::from_resources(&Vec::from_iter(resources).concat());
    let mut metadata =
        Metadata { exif, xmp: segment(APP1, XMP).and_then(Xmp::new), iptc, ..Metadata::default() };
    metadata.colour.icc = icc;
    if frame.format().channel_count() == 4 {
        let mut inks = frame;
        frame = Frame::try_blank(inks.size(), PixelFormat::RGB8)?;
        // Adobe's files, which nearly all are, count 0 as full ink.
        if segment(ADOBE, b"Adobe").is_some() {
            inks.data_mut().iter_mut().for_each(|ink| *ink = !*ink);
        }
        colour::cmyk_to_rgb(inks.data(), metadata.colour.icc.take().as_deref(), &mut frame);
    }
    if let Some(&[_, _, unit, x0, x1, y0, y1, ..]) = segment(JFIF, b"JFIF\0") {
        let to_inch = if unit == 2 { 2.54 } else { 1.0 };
        metadata.density = Density::new(
            [[x0, x1], [y0, y1]].map(|value| f64::from(u16::from_be_bytes(value)) * to_inch),
            unit != 0,
        );
    }
    let extended =
        segment(APP1, EXTENDED_XMP).map(|_| "the input's extended XMP, such as a depth map, was left out");
    let notices = left_behind(trailer.unwrap_or_default()).chain(extended).map(Message::from).collect();
    Ok(Picture { is_lossy: true, notices, ..Picture::new(frame, metadata) })
}

/// Phones append more to a photograph.
fn left_behind(trailer: &[u8]) -> impl Iterator<Item = &'static str> {
    let holds =
        |signs: &[&str]| signs.iter().any(|sign| memchr::memmem::find(trailer, sign.as_bytes()).is_some());
    let clip = holds(&["ftypiso", "ftypmp4", "ftypqt "])
        .then_some("the input is a motion photo, and its clip was left out");
    let gain_map = holds(&["hdr-gain-map", "HDRGainMap", "iso:ts:21496"])
        .then_some("the input's HDR gain map was left out");
    clip.into_iter().chain(gain_map)
}

/// Each strip of the eight-bit grey or RGB `rows` is coded as a file of its own, and their scans are joined by restart markers.
pub(super) fn encode(
    rows: &mut dyn Rows,
    metadata: &Metadata,
    quality: u8,
    mut output: impl Write,
) -> Result<(), Cause> {
    let (size, format) = (rows.size(), rows.format());
    let layout = if format.has_colour() { Layout::Rgb } else { Layout::Grayscale };
    // Upscaled chroma has no detail at the output's size, so halving it loses next to nothing.
    let (subsampling, unit) =
        if quality >= 95 || !format.has_colour() { (Subsampling::S444, 8) } else { (Subsampling::S420, 16) };
    let (width, height) = (size.width as usize, strip_height(rows, unit).min(8192));
    let code = |_: &[u8], pixels: &[u8]| {
        let mut encoder = Encoder::new(pixels, width, pixels.len() / width / format.bytes(), layout)
            .quality(quality)
            .force_baseline(true)
            .subsampling(subsampling);
        if let Some(density) = metadata.density {
            let [across, down] = density.across_and_down.map(|value| (value.round() as u16).max(1));
            encoder = encoder.density(density.is_per_inch.into(), across, down);
        }
        if let Some(exif) = &metadata.exif {
            encoder = encoder.exif_data(exif.bytes());
        }
        if let Some(icc) = &metadata.colour.icc {
            encoder = encoder.icc_profile(icc);
        }
        encoder.encode()
    };
    let interval = (size.height as usize > height).then_some(width.div_ceil(unit) * height / unit);
    let mut done = 0;
    in_strips(rows, height, code, |file| {
        let file = file?;
        let (mut header, mut scan) = (Vec::new(), &file[2..file.len() - 2]);
        while header.last().is_none_or(|last: &Segment| last.0 != SCAN) {
            let (segment, rest) = scan.split_at(2 + usize::from(u16::from_be_bytes([scan[2], scan[3]])));
            header.push((segment[1], &segment[4..]));
            scan = rest;
        }
        match done {
            0 => write_header(&header, size, interval, metadata, &mut output)?,
            _ => output.write_all(&[0xff, FIRST_RESTART + ((done - 1) % 8) as u8])?,
        }
        done += 1;
        Ok(output.write_all(scan)?)
    })?;
    Ok(output.write_all(&[0xff, END_OF_IMAGE])?)
}

/// Writes the first strip's `header` as that of the whole picture, whose scan restarts after each `interval` of units.
fn write_header(
    header: &[Segment],
    size: Size,
    interval: Option<usize>,
    metadata: &Metadata,
    mut output: impl Write,
) -> Result<(), Cause> {
    let mut segments = Vec::from_iter(header.iter().map(|&(marker, contents)| (marker, contents.to_vec())));
    let frame = segments
        .iter_mut()
        .find(|segment| segment.0 == BASELINE_FRAME)
        .ok_or("the encoder wrote no frame")?;
    frame.1[1..3].copy_from_slice(&u16::try_from(size.height)?.to_be_bytes());
    if let Some(interval) = interval {
        segments
            .insert(segments.len() - 1, (RESTART_INTERVAL, u16::try_from(interval)?.to_be_bytes().into()));
    }
    // Readers expect JFIF and EXIF first.
    let first = segments.iter().take_while(|segment| matches!(segment.0, JFIF | APP1)).count();
    let xmp = metadata.xmp.as_ref().map(|xmp| (APP1, [XMP, xmp.bytes()].concat()));
    let iptc = metadata.iptc.as_ref().map(|data| (APP13, [PHOTOSHOP, &iptc::to_resources(data)].concat()));
    segments.splice(first..first, xmp.into_iter().chain(iptc));
    output.write_all(&[0xff, START_OF_IMAGE])?;
    for (marker, contents) in segments {
        output.write_all(
            &[&[0xff, marker], &u16::try_from(contents.len() + 2)?.to_be_bytes(), &contents[..]].concat(),
        )?;
    }
    Ok(())
}
