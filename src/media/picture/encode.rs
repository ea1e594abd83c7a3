//! From pixels to a file, giving up only what its format cannot hold, and saying so.

use std::io::Write;

use image::codecs::{bmp::BmpEncoder, webp::WebPEncoder};
use image::{ExtendedColorType, ImageEncoder};
use rayon::prelude::*;

use super::colour::{self, ColourSpace, Conversion};
use super::decode::BMP_DENSITY;
use super::exif::{Exif, density_fields};
use super::{Cause, Format, Metadata, jpeg, png, tga, tiff};
use crate::host::memory;
use crate::image::{Channels, Depth, PixelFormat, Rows, Size};
use crate::media::destination::Destination;
use crate::media::output::Output;
use crate::{Error, Result};

#[derive(Clone, Copy)]
pub(crate) struct PictureSettings {
    pub format: Format,
    /// For JPEG, from 1 to 100.
    pub quality: u8,
    /// Write no metadata. The colours stay right, by being converted to sRGB.
    pub strip: bool,
}

pub(crate) struct PictureEncoder {
    encoding: PictureSettings,
    metadata: Metadata,
    conversion: Option<Conversion>,
    stored: PixelFormat,
    /// What the user should know about the file.
    pub notices: Vec<String>,
}

impl PictureEncoder {
    pub fn new(encoding: PictureSettings, pixels: PixelFormat, mut metadata: Metadata) -> Self {
        let (format, mut stored, mut notices) = (encoding.format, pixels, Vec::new());
        if pixels.depth == Depth::Sixteen && !format.holds_sixteen_bits() {
            stored.depth = Depth::Eight;
            notices.push(format!("{format} holds 8 bits a channel, so the 16 were rounded"));
        }
        if pixels.has_alpha() && format == Format::Jpeg {
            stored.channels = if pixels.has_colour() { Channels::Rgb } else { Channels::Grey };
            notices.push("JPEG holds no transparency, so the picture was flattened on white".into());
        } else if pixels.has_alpha() && format == Format::Bmp {
            stored.channels = Channels::Rgba;
        }

        let mut conversion = None;
        if encoding.strip || !format.holds_profile(pixels) {
            conversion = colour::to_srgb(&std::mem::take(&mut metadata.colour), pixels);
            notices.extend(
                conversion.is_some().then(|| {
                    "the file holds no colour profile, so its colours were converted to sRGB".into()
                }),
            );
        } else if format != Format::Png {
            metadata.colour = ColourSpace { icc: metadata.colour.as_icc(pixels), ..ColourSpace::default() };
        }
        if encoding.strip {
            metadata = Metadata::default();
        }
        let exif_room = match format {
            Format::Bmp | Format::Tga => 0,
            Format::Jpeg => jpeg::MAX_EXIF_BYTES,
            _ => usize::MAX,
        };
        if metadata.exif.take_if(|exif| exif.bytes().len() > exif_room).is_some() {
            notices.push(format!("{format} has no room for the EXIF data, so it was left out"));
        }
        Self { encoding, metadata, conversion, stored, notices }
    }

    /// The file appears whole or not at all. `-` is standard output.
    pub fn write(&self, destination: &Destination, rows: &mut dyn Rows) -> Result<()> {
        let mut write = || -> Result<(), Cause> {
            let mut output = Output::create(destination)?;
            let encoded = self.encode(&mut Fitted { rows, encoder: self, band: Vec::new() }, &mut output);
            // A full disk says more than an encoder's account of it.
            output.check()?;
            encoded?;
            Ok(output.commit()?)
        };
        // An error from the rows is the device's, not the file's.
        write().map_err(|cause| {
            cause
                .downcast::<Error>()
                .map_or_else(|cause| Error::file(&destination.path, cause), |error| *error)
        })
    }

    fn encode(&self, rows: &mut dyn Rows, mut output: impl Write) -> Result<(), Cause> {
        let (size, stored, metadata) = (rows.size(), self.stored, &self.metadata);
        if self.encoding.format == Format::Png {
            return png::encode(rows, metadata, output);
        }
        let (length, mut gathered) = (size.area() * stored.bytes(), Vec::new());
        let pixels = loop {
            match rows.next_band()? {
                Some(band) if band.len() == length => break band,
                Some(band) => {
                    gathered
                        .try_reserve_exact(length - gathered.len())
                        .map_err(|_| memory::shortage(length))?;
                    gathered.extend_from_slice(band);
                }
                None => break &mut gathered[..],
            }
        };
        let room = self.encoding.format.encoder_bytes(size, stored);
        memory::check_room(room)?;
        let colour = match stored.channels {
            Channels::Grey => ExtendedColorType::L8,
            Channels::GreyAlpha => ExtendedColorType::La8,
            Channels::Rgb => ExtendedColorType::Rgb8,
            Channels::Rgba => ExtendedColorType::Rgba8,
        };
        match self.encoding.format {
            Format::Jpeg => jpeg::encode(pixels, size, stored, metadata, self.encoding.quality, output)?,
            Format::Tiff => tiff::encode(pixels, size, stored, metadata, output)?,
            Format::Tga => tga::encode(pixels, size, colour, output)?,
            Format::Webp => {
                let mut encoder = WebPEncoder::new_lossless(output);
                metadata.colour.icc.clone().map(|icc| encoder.set_icc_profile(icc)).transpose()?;
                // WebP has no other place for a density.
                let exif =
                    metadata.exif.clone().or_else(|| Exif::from_fields(&density_fields(metadata.density?)));
                exif.map(|exif| encoder.set_exif_metadata(exif.bytes().into())).transpose()?;
                encoder.write_image(pixels, size.width, size.height, colour)?;
            }
            Format::Bmp => {
                let mut file = Vec::with_capacity(room + (1 << 11));
                BmpEncoder::new(&mut file).write_image(pixels, size.width, size.height, colour)?;
                if let Some(density) = metadata.density.filter(|density| density.is_per_inch) {
                    file[BMP_DENSITY].copy_from_slice(density.metric().map(u32::to_le_bytes).as_flattened());
                }
                output.write_all(&file)?;
            }
            format @ (Format::Png | Format::Gif) => return Err(format!("{format} cannot be written").into()),
        }
        Ok(())
    }
}

/// Rows as the file will hold them.
struct Fitted<'a> {
    rows: &'a mut dyn Rows,
    encoder: &'a PictureEncoder,
    band: Vec<u8>,
}

impl Rows for Fitted<'_> {
    fn size(&self) -> Size {
        self.rows.size()
    }

    fn format(&self) -> PixelFormat {
        self.encoder.stored
    }

    fn next_band(&mut self) -> Result<Option<&mut [u8]>> {
        let (from, to) = (self.rows.format(), self.encoder.stored);
        let Some(band) = self.rows.next_band()? else { return Ok(None) };
        self.encoder.conversion.iter().for_each(|convert| convert(band));
        if from == to {
            return Ok(Some(band));
        }
        memory::resize(&mut self.band, band.len() / from.bytes() * to.bytes())?;
        self.band.par_chunks_exact_mut(to.bytes()).zip(band.par_chunks_exact(from.bytes())).for_each(
            |(target, source)| {
                let rgba = from.unpack(source);
                to.pack(
                    if to.has_alpha() { rgba } else { rgba.map(|value| value * rgba[3] + (1.0 - rgba[3])) },
                    target,
                );
            },
        );
        Ok(Some(&mut self.band))
    }
}
