//! From pixels to a file, giving up only what its format cannot hold, and saying so.

use std::io::Write;

use image::ExtendedColorType;
use rayon::prelude::*;

use super::colour::{self, ColourSpace, Conversion};
use super::density::Density;
use super::{Cause, Format, Indexed, Metadata, animation, bmp, dds, heif, jpeg, png, tga, tiff, webp};
use crate::host::memory;
use crate::image::Rows;
use crate::{Channels, Depth, Frame, Message, PixelFormat, Result, Size};

const JPEG_QUALITY: u8 = 92;
const AVIF_QUALITY: u8 = 80;
const ROUNDED_FOR_GIF: &str = "GIF holds 256 colours a frame, so the others were rounded";

impl Format {
    /// Returns the quality when none is asked for, where `None` loses nothing.
    pub fn usual_quality(self) -> Option<u8> {
        match self {
            Self::Jpeg => Some(JPEG_QUALITY),
            Self::Avif => Some(AVIF_QUALITY),
            _ => None,
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct PictureSettings {
    pub format: Format,
    /// The quality is from 1 to 100. `None` is the format's usual one, and for WebP no loss at all.
    pub quality: Option<u8>,
    /// Write no metadata. The colours stay right, by being converted to sRGB.
    pub strip: bool,
    /// A density to state even then.
    pub dpi: Option<f64>,
    /// Whether alpha is a picture of its own, and no opacity.
    pub has_separate_channels: bool,
    pub is_normal_map: bool,
    /// Whether the pixels' values matter more than their look, so that no colours are converted.
    pub keeps_values: bool,
    /// How a DDS file stores its pixels, if not as its input did.
    pub dds: Option<dds::DdsKind>,
}

impl From<Format> for PictureSettings {
    fn from(format: Format) -> Self {
        let (quality, strip, dpi, has_separate_channels, is_normal_map, keeps_values, dds) =
            Default::default();
        Self { format, quality, strip, dpi, has_separate_channels, is_normal_map, keeps_values, dds }
    }
}

pub(crate) struct PictureEncoder {
    pub(super) settings: PictureSettings,
    pub(super) metadata: Metadata,
    conversion: Option<Conversion>,
    pub(super) stored: PixelFormat,
    /// What the user should know about the file.
    pub notices: Vec<Message>,
}

impl PictureEncoder {
    pub fn new(settings: PictureSettings, pixels: PixelFormat, metadata: Metadata) -> Self {
        let mut encoder = Self { settings, metadata, conversion: None, stored: pixels, notices: Vec::new() };
        encoder.fit_colours();
        encoder.fit_samples();
        encoder.fit_tags();
        encoder
    }

    fn fit_colours(&mut self) {
        let (format, pixels, colour) = (self.settings.format, self.stored, &mut self.metadata.colour);
        let loses_profile = self.settings.strip || !format.holds_profile(pixels);
        // Most viewers would show HDR nearly black by a profile that was made from its codes.
        let needs_tone_mapping =
            colour.hdr_codes().is_some() && (loses_profile || colour.cicp.is_some() && !format.holds_hdr());
        if loses_profile && self.settings.keeps_values {
            *colour = ColourSpace::default();
        } else if needs_tone_mapping {
            self.conversion = colour::to_srgb(&std::mem::take(colour), pixels);
            self.notices.push("the input is HDR, and was tone-mapped to sRGB; PNG and AVIF keep HDR".into());
        } else if loses_profile {
            self.conversion = colour::to_srgb(&std::mem::take(colour), pixels);
            let notice = "the file holds no colour profile, so its colours were converted to sRGB";
            self.notices.extend(self.conversion.is_some().then(|| notice.into()));
        } else if format == Format::Avif && colour.cicp.is_some() {
            *colour = ColourSpace { cicp: colour.cicp, ..ColourSpace::default() };
        } else if format != Format::Png {
            *colour = ColourSpace { icc: colour.as_icc(pixels), ..ColourSpace::default() };
        }
    }

    fn fit_samples(&mut self) {
        let (format, stored) = (self.settings.format, &mut self.stored);
        if stored.depth == Depth::Sixteen && !format.holds_depth() {
            stored.depth = Depth::Eight;
            self.notices.push(message!("{format} holds 8 bits a channel, so the 16 were rounded"));
        } else if stored.depth == Depth::Sixteen && format == Format::Avif {
            self.notices
                .push("it was stored with 10 bits a channel, the most that all AVIF readers take".into());
        }
        if stored.has_alpha() && format == Format::Jpeg {
            stored.channels = if stored.has_colour() { Channels::Rgb } else { Channels::Grey };
            self.notices.push(match self.settings.has_separate_channels {
                true => "JPEG holds no alpha channel, so that was left out".into(),
                false => "JPEG holds no transparency, so the picture was flattened on white".into(),
            });
        } else if stored.has_alpha() && matches!(format, Format::Bmp | Format::Dds) {
            stored.channels = Channels::Rgba;
        }
        if format == Format::Gif && stored.has_colour() {
            self.notices.push(ROUNDED_FOR_GIF.into());
        }
        if let Some(kind) = self.settings.dds.filter(|_| format == Format::Dds) {
            self.metadata.texture = Some(kind.header(self.metadata.texture.as_ref()));
            self.notices.extend(kind.loss(*stored).map(Message::from));
        }
    }

    fn fit_tags(&mut self) {
        let (PictureSettings { format, strip, dpi, .. }, metadata) = (self.settings, &mut self.metadata);
        if strip {
            let density = dpi.and_then(|dpi| Density::per_inch([dpi; 2]));
            *metadata = Metadata { density, texture: metadata.texture.take(), ..Metadata::default() };
        }
        let [exif_room, xmp_room, iptc_room] = match format {
            Format::Jpeg => [jpeg::MAX_EXIF_BYTES, jpeg::MAX_XMP_BYTES, jpeg::MAX_IPTC_BYTES],
            Format::Webp | Format::Avif => [usize::MAX, usize::MAX, 0],
            _ => [if format.holds_tags() { usize::MAX } else { 0 }; 3],
        };
        let left_out = [
            ("EXIF data", metadata.exif.take_if(|exif| exif.bytes().len() > exif_room).is_some()),
            ("XMP data", metadata.xmp.take_if(|xmp| xmp.bytes().len() > xmp_room).is_some()),
            ("IPTC data", metadata.iptc.take_if(|iptc| iptc.len() > iptc_room).is_some()),
            ("PNG text", format != Format::Png && metadata.png_text.iter().any(|text| !text.is_routine())),
            ("print size", dpi.is_some() && !format.holds_density()),
        ];
        let names = left_out.into_iter().filter_map(|(name, is_left_out)| is_left_out.then_some(name));
        self.notices
            .extend(names.map(|name| message!("{format} has no room for the {name}, so it was left out")));
    }

    /// What a texture of `size` cannot keep.
    pub fn texture_notice(&self, size: Size) -> Option<String> {
        let header = self.metadata.texture.as_ref().filter(|_| self.settings.format == Format::Dds)?;
        let is_in_blocks = size.width.is_multiple_of(4) && size.height.is_multiple_of(4);
        match dds::kept_format(header, size).map(|format| format.encoding_support()?.split_height()) {
            None => Some("its kind of compression cannot be written, so it was stored with none".into()),
            Some(Some(rows)) if rows.get() == 4 && !is_in_blocks => Some(format!(
                "Direct3D wants a compressed texture's sides in multiples of 4, and it is {size}"
            )),
            Some(_) => None,
        }
    }

    /// `frame` as the file will hold it.
    pub(super) fn fit(&self, mut frame: Frame) -> Result<Frame> {
        self.conversion.iter().for_each(|convert| convert(frame.data_mut()));
        frame.converted(self.stored)
    }

    /// Finds whether the file can hold `picture` as it is, in which case no colours will be rounded.
    pub fn takes_indexed(&mut self, picture: &Indexed) -> bool {
        let alphas =
            Vec::from_iter(picture.palette.iter().map(|colour| colour[3]).filter(|&alpha| alpha < u8::MAX));
        let fits = matches!(
            (self.settings.format, &alphas[..]),
            (Format::Png | Format::Tga, _) | (Format::Bmp, []) | (Format::Gif, [] | [0])
        );
        let takes = fits && self.conversion.is_none();
        self.notices.retain(|notice| !takes || &**notice != ROUNDED_FOR_GIF);
        takes
    }

    /// Writes what `enlarge` makes of each frame, which must be of `size`.
    pub fn encode_animation(
        &self,
        animation: animation::Animation,
        size: Size,
        mut enlarge: impl FnMut(Frame) -> Result<Frame>,
        output: impl Write,
    ) -> Result<(), Cause> {
        let file = (self.settings.format, self.settings.quality, &self.metadata);
        animation.write(file, (size, self.stored), |frame| self.fit(enlarge(frame)?), output)
    }

    pub fn encode_indexed(&self, picture: &Indexed, output: impl Write) -> Result<(), Cause> {
        match self.settings.format {
            Format::Png => return png::encode_indexed(picture, &self.metadata, output),
            Format::Gif => return picture.write_gif(output),
            Format::Tga => return tga::encode_indexed(picture, output),
            _ => {}
        }
        let (indices, palette) = (&picture.indices, Some(picture.colours()));
        let (kind, palette) = (ExtendedColorType::L8, palette.as_deref());
        bmp::encode(indices.data(), indices.size(), kind, palette, &self.metadata, output)
    }

    pub fn encode(&self, rows: &mut dyn Rows, output: impl Write) -> Result<(), Cause> {
        let PictureSettings { format, quality, .. } = self.settings;
        let (size, stored, metadata) = (rows.size(), self.stored, &self.metadata);
        let rows = &mut Fitted { rows, encoder: self, band: Vec::new() };
        match format {
            Format::Png => return png::encode(rows, metadata, output),
            Format::Jpeg => return jpeg::encode(rows, metadata, quality.unwrap_or(JPEG_QUALITY), output),
            _ => {}
        }
        let (length, mut gathered) = (size.area() * stored.bytes(), Vec::new());
        let pixels = loop {
            match rows.next_band()? {
                Some(band) if band.len() == length => break band,
                Some(band) => {
                    memory::check_room(length - gathered.capacity().min(length))?;
                    gathered
                        .try_reserve_exact(length - gathered.len())
                        .map_err(|_| memory::shortage(length))?;
                    gathered.extend_from_slice(band);
                }
                None => break &mut gathered[..],
            }
        };
        let room = format.encoder_bytes(size, stored);
        memory::check_room(room)?;
        let colour = match stored.channels {
            Channels::Grey => ExtendedColorType::L8,
            Channels::GreyAlpha => ExtendedColorType::La8,
            Channels::Rgb => ExtendedColorType::Rgb8,
            Channels::Rgba => ExtendedColorType::Rgba8,
        };
        match format {
            Format::Tiff => tiff::encode(pixels, size, stored, metadata, output)?,
            Format::Tga => tga::encode(pixels, size, colour, output)?,
            Format::Webp => {
                webp::write(&webp::code(pixels, size, stored, quality)?, size, stored, metadata, output)?
            }
            Format::Dds => dds::encode(pixels, size, stored, metadata, self.settings, output)?,
            Format::Avif => {
                let picture = Frame::new(size.width, size.height, stored, pixels.into())?;
                heif::encode(picture, metadata, quality.unwrap_or(AVIF_QUALITY), output)?;
            }
            Format::Bmp => bmp::encode(pixels, size, colour, None, metadata, output)?,
            Format::Gif => animation::write_still_gif(
                Frame::new(size.width, size.height, stored, pixels.into())?,
                output,
            )?,
            Format::Png | Format::Jpeg | Format::Jxl | Format::Heic => {
                return Err(format!("{format} cannot be written").into());
            }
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
        let flattens = !to.has_alpha() && !self.encoder.settings.has_separate_channels;
        memory::resize(&mut self.band, band.len() / from.bytes() * to.bytes())?;
        self.band.par_chunks_exact_mut(to.bytes()).zip(band.par_chunks_exact(from.bytes())).for_each(
            |(target, source)| {
                let rgba = from.unpack(source);
                to.pack(
                    if flattens { rgba.map(|value| value * rgba[3] + (1.0 - rgba[3])) } else { rgba },
                    target,
                );
            },
        );
        Ok(Some(&mut self.band))
    }
}
