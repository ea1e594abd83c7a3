//! EXIF blocks, edited in place. Writing one afresh would move the camera maker's private notes,
//! whose inner offsets nobody else can correct.

use std::io::Cursor;

use exif::experimental::Writer;
use exif::{Context, Field, In, Rational, Tag, Value};

use super::density::Density;
use crate::Size;
use crate::image::turn::Turn;

const ENTRY_BYTES: usize = 12;
const SHORT: u32 = 3;
const LONG: u32 = 4;
const RATIONAL: u32 = 5;
const INCH: u32 = 2;
const CENTIMETRE: u32 = 3;

/// The tags of a TIFF's main directory that describe the photograph, not how its pixels are stored.
const DESCRIPTIVE: [Tag; 7] =
    [Tag::ImageDescription, Tag::Make, Tag::Model, Tag::Software, Tag::DateTime, Tag::Artist, Tag::Copyright];

/// A TIFF header and its directories, without the `Exif` that JPEG puts before them.
#[derive(Clone)]
pub(super) struct Exif(Vec<u8>);

pub(super) fn field(tag: Tag, value: Value) -> Field {
    Field { tag, ifd_num: In::PRIMARY, value }
}

fn rational(value: f64) -> Rational {
    let denom = if value.fract() == 0.0 { 1 } else { 1000 };
    Rational { num: (value * f64::from(denom)).round() as u32, denom }
}

pub(super) fn density_fields(density: Density) -> [Field; 3] {
    let [across, down] = density.across_and_down.map(|value| Value::Rational(vec![rational(value)]));
    let unit = Value::Short(vec![1 + u16::from(density.is_per_inch)]);
    [field(Tag::XResolution, across), field(Tag::YResolution, down), field(Tag::ResolutionUnit, unit)]
}

/// The fields of an EXIF block or a TIFF file, as far as they can be read.
pub(super) fn parse(tiff: Vec<u8>) -> Option<exif::Exif> {
    let parsed = exif::Reader::new().continue_on_error(true).read_raw(tiff);
    parsed.or_else(|error| error.distill_partial_result(drop)).ok()
}

/// Returns the fields that still hold in another file.
pub(super) fn portable_fields(parsed: Option<exif::Exif>) -> Vec<Field> {
    let is_portable = |field: &&Field| {
        let is_wanted = field.tag.context() != Context::Tiff || DESCRIPTIVE.contains(&field.tag);
        is_wanted && field.ifd_num == In::PRIMARY && !matches!(field.value, Value::Unknown(..))
    };
    parsed.map(|parsed| parsed.fields().filter(is_portable).cloned().collect()).unwrap_or_default()
}

impl Exif {
    pub fn new(block: Vec<u8>) -> Option<Self> {
        let block = block.strip_prefix(b"Exif\0\0").unwrap_or(&block);
        (block.starts_with(b"II*\0") || block.starts_with(b"MM\0*")).then(|| Self(block.into()))
    }

    pub fn from_fields(fields: &[Field]) -> Option<Self> {
        let (mut writer, mut block) = (Writer::new(), Cursor::new(Vec::new()));
        fields.iter().for_each(|field| writer.push_field(field));
        writer.write(&mut block, true).ok()?;
        Some(Self(block.into_inner()))
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn density(&self) -> Option<Density> {
        let value = |tag| {
            let at = self.rational_at(tag)?;
            Some(f64::from(self.read(at, 4)?) / f64::from(self.read(at + 4, 4)?))
        };
        let unit = self.integer(Tag::ResolutionUnit).unwrap_or(INCH);
        let to_inch = if unit == CENTIMETRE { 2.54 } else { 1.0 };
        Density::new([value(Tag::XResolution)? * to_inch, value(Tag::YResolution)? * to_inch], unit >= INCH)
    }

    /// The turn that makes the picture upright, if the block says.
    pub fn orientation(&self) -> Option<Turn> {
        Turn::of_exif(self.integer(Tag::Orientation)?)
    }

    pub fn make_upright(&mut self) {
        self.set_integer(Tag::Orientation, SHORT, 1);
        // The thumbnail, in the next directory, would now lie on its side.
        let directory = self.read(4, 4).unwrap_or(0) as usize;
        if let Some(entries) = self.read(directory, 2) {
            self.write(directory + 2 + entries as usize * ENTRY_BYTES, 4, 0);
        }
    }

    /// Corrects those of the tags for size and density that the block has.
    pub fn set_size(&mut self, size: Size, density: Option<Density>) {
        for (tags, value) in [
            ([Tag::ImageWidth, Tag::PixelXDimension], size.width),
            ([Tag::ImageLength, Tag::PixelYDimension], size.height),
        ] {
            tags.into_iter().for_each(|tag| self.set_integer(tag, LONG, value));
        }
        let Some(density) = density.filter(|density| density.is_per_inch) else { return };
        self.set_integer(Tag::ResolutionUnit, SHORT, INCH);
        for (tag, value) in [Tag::XResolution, Tag::YResolution].into_iter().zip(density.across_and_down) {
            if let Some(at) = self.rational_at(tag) {
                self.write(at, 4, rational(value).num);
                self.write(at + 4, 4, rational(value).denom);
            }
        }
    }

    /// Finds where a tag's entry starts. It holds a number, a type, a count, and then a value or an offset.
    fn entry(&self, tag: Tag) -> Option<usize> {
        let directory = match tag.context() {
            Context::Tiff => self.read(4, 4)?,
            _ => self.read(self.entry(Tag::ExifIFDPointer)? + 8, 4)?,
        } as usize;
        let mut entries =
            (0..self.read(directory, 2)? as usize).map(|index| directory + 2 + index * ENTRY_BYTES);
        entries.find(|&at| self.read(at, 2) == Some(tag.number().into()) && self.read(at + 4, 4) == Some(1))
    }

    fn rational_at(&self, tag: Tag) -> Option<usize> {
        let entry = self.entry(tag).filter(|entry| self.read(entry + 2, 2) == Some(RATIONAL))?;
        Some(self.read(entry + 8, 4)? as usize)
    }

    fn integer(&self, tag: Tag) -> Option<u32> {
        let entry = self.entry(tag)?;
        self.read(entry + 8, if self.read(entry + 2, 2)? == SHORT { 2 } else { 4 })
    }

    fn set_integer(&mut self, tag: Tag, kind: u32, value: u32) {
        if let Some(entry) = self.entry(tag) {
            self.write(entry + 2, 2, kind);
            self.write(entry + 8, 4, 0);
            self.write(entry + 8, if kind == SHORT { 2 } else { 4 }, value);
        }
    }

    fn is_big_endian(&self) -> bool {
        self.0[0] == b'M'
    }

    fn read(&self, at: usize, length: usize) -> Option<u32> {
        let bytes = self.0.get(at..at.checked_add(length)?)?.iter();
        let append = |value: u32, byte: &u8| value << 8 | u32::from(*byte);
        Some(if self.is_big_endian() { bytes.fold(0, append) } else { bytes.rfold(0, append) })
    }

    fn write(&mut self, at: usize, length: usize, value: u32) {
        let (big, little) = (value.to_be_bytes(), value.to_le_bytes());
        let bytes = if self.is_big_endian() { &big[4 - length..] } else { &little[..length] };
        if let Some(place) = self.0.get_mut(at..at.saturating_add(length)) {
            place.copy_from_slice(bytes);
        }
    }
}
