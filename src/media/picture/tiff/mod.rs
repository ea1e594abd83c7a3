//! TIFF. The `tiff` crate reads the tags, but too few of the forms that scanners store pixels in.

mod chunks;
mod colours;
mod encode;
mod fax;

use std::io::Cursor;

use exif::{Context, In, Tag, Value};
use tiff::TiffError;
use tiff::decoder::{Decoder, ifd};
use tiff::tags::Tag as Own;

pub(super) use encode::encode;

use super::density::Density;
use super::exif::{Exif, density_fields, field, parse, portable_fields};
use super::guard::{CUT_OFF, check_claim};
use super::xmp::Xmp;
use super::{Cause, Metadata, Picture};
use crate::Size;

const ASSOCIATED_ALPHA: u16 = 1;
const STRAIGHT_ALPHA: u16 = 2;
const XMP: Tag = Tag(Context::Tiff, 700);
const IPTC: Tag = Tag(Context::Tiff, 33_723);
const JPEG: u16 = 7;
const PALETTE: u16 = 3;
const REDUCED_COPY: u32 = 1;
const DAMAGED: &str = "its tags and its pixels do not agree";

/// A file, at one of its pages.
type Tags<'a> = Decoder<Cursor<&'a [u8]>>;

fn unsupported(what: &str) -> Cause {
    format!("{what} not supported; save it again as an ordinary 8-bit or 16-bit TIFF").into()
}

pub(super) fn decode(bytes: &[u8], max_pixels: u64) -> Result<Picture, Cause> {
    read(bytes, max_pixels).map_err(|cause| match cause.downcast_ref() {
        Some(TiffError::IoError(_)) => CUT_OFF.into(),
        Some(TiffError::UnsupportedError(_)) => unsupported("the way that it stores its colours is"),
        Some(_) => DAMAGED.into(),
        None => cause,
    })
}

fn read(bytes: &[u8], max_pixels: u64) -> Result<Picture, Cause> {
    crate::host::memory::check_room(bytes.len())?;
    let parsed = parse(bytes.into());
    if is_camera_raw(bytes, parsed.as_ref()) {
        return Err("it is a camera raw file; develop it into a TIFF or a JPEG first".into());
    }
    let [xmp, iptc] = [XMP, IPTC].map(|tag| block(parsed.as_ref()?, tag));
    let mut fields = portable_fields(parsed);
    let mut tags = main_page(bytes)?;
    let size = tags.dimensions().map(|(width, height)| Size::new(width, height))?;
    check_claim(size, max_pixels)?;
    let icc = tags.get_tag_u8_vec(Own::IccProfile).ok();
    let frame = colours::to_frame(bytes, &mut tags, size, icc.as_deref())?;

    let (orientation, density) = (tags.find_tag_unsigned(Own::Orientation)?.unwrap_or(1), density(&mut tags));
    if !fields.is_empty() || orientation != 1 {
        fields.push(field(Tag::Orientation, Value::Short(vec![orientation])));
        fields.extend(density.into_iter().flat_map(density_fields));
    }
    let mut metadata = Metadata { exif: Exif::from_fields(&fields), density, iptc, ..Metadata::default() };
    metadata.colour.icc = icc;
    // The file's own tag alone says how it is turned.
    metadata.xmp = xmp.as_deref().and_then(Xmp::new);
    metadata.xmp.iter_mut().for_each(Xmp::make_upright);
    let is_lossy = tags.find_tag_unsigned(Own::Compression)? == Some(JPEG);
    let has_palette = tags.find_tag_unsigned(Own::PhotometricInterpretation)? == Some(PALETTE);
    Ok(Picture { is_lossy, has_palette, ..Picture::new(frame, metadata) })
}

/// Photoshop calls IPTC's bytes long numbers.
fn block(parsed: &exif::Exif, tag: Tag) -> Option<Vec<u8>> {
    let as_stored = if parsed.little_endian() { u32::to_le_bytes } else { u32::to_be_bytes };
    match &parsed.get_field(tag, In::PRIMARY)?.value {
        Value::Byte(bytes) | Value::Undefined(bytes, _) => Some(bytes.clone()),
        Value::Ascii(lines) => Some(lines.concat()),
        Value::Long(numbers) => Some(numbers.iter().copied().flat_map(as_stored).collect()),
        _ => None,
    }
}

/// Most raw formats are a TIFF whose first page is only a preview.
fn is_camera_raw(bytes: &[u8], parsed: Option<&exif::Exif>) -> bool {
    const SUBFILE_TYPE: u16 = 254;
    const SUB_DIRECTORIES: u16 = 330;
    const DNG_VERSION: u16 = 50_706;
    const SENSOR_PATTERNS: [u32; 2] = [32_803, 34_892];
    let find = |number| parsed?.get_field(Tag(Context::Tiff, number), In::PRIMARY);
    let value = |number| find(number)?.value.get_uint(0);
    bytes.get(8..11) == Some(b"CR\x02")
        || find(DNG_VERSION).is_some()
        || value(Tag::PhotometricInterpretation.number()).is_some_and(|kind| SENSOR_PATTERNS.contains(&kind))
        || find(SUB_DIRECTORIES).is_some() && value(SUBFILE_TYPE) == Some(REDUCED_COPY)
}

/// The only page that is no smaller copy, such as a thumbnail.
fn main_page(bytes: &[u8]) -> Result<Tags<'_>, Cause> {
    let (mut tags, mut main) = (Decoder::new(Cursor::new(bytes))?, None);
    for index in 0.. {
        let is_whole = tags.find_tag_unsigned(Own::NewSubfileType)?.unwrap_or(0) & REDUCED_COPY == 0;
        if is_whole && main.replace(index).is_some() {
            return Err("it has several pages, and only single pictures are supported".into());
        }
        if !tags.more_images() {
            break;
        }
        tags.next_image()?;
    }
    tags.seek_to_image(main.unwrap_or(0))?;
    Ok(tags)
}

fn density(file: &mut Tags) -> Option<Density> {
    let unit: u16 = file.find_tag_unsigned(Own::ResolutionUnit).ok()?.unwrap_or(2);
    let mut value = |tag| match file.get_tag(tag) {
        Ok(ifd::Value::Rational(above, below)) => {
            Some(f64::from(above) / f64::from(below) * if unit == 3 { 2.54 } else { 1.0 })
        }
        _ => None,
    };
    Density::new([value(Own::XResolution)?, value(Own::YResolution)?], unit >= 2)
}
