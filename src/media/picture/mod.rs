//! Picture files: their pixels, and all that says how the pixels should look.

mod animation;
mod bmp;
mod colour;
mod dds;
mod decode;
mod encode;
mod exif;
mod format;
mod hdr;
mod heif;
mod indexed;
mod integrity;
mod iptc;
mod jpeg;
mod jxl;
mod metadata;
mod png;
mod png_chunks;
mod png_text;
mod regions;
mod series;
mod tga;
mod tiff;
mod webp;
mod xmp;

use std::path::{Path, PathBuf};

pub(crate) use animation::{Animation, is_animated, is_animated_file};
pub(crate) use decode::{MAX_PIXELS, check_claim, decode, keep_quiet_about_caught_panics};
pub(crate) use encode::{PictureEncoder, PictureSettings};
pub(crate) use format::{Format, is_picture, is_stand_in};
pub(crate) use indexed::Indexed;
pub(crate) use integrity::is_whole;
pub(crate) use metadata::Metadata;
pub(crate) use series::SeriesWriter;

use super::Cause;
use crate::image::{Channels, Frame, PixelFormat, Size};
use crate::{Error, Result};

/// A decoded file. Its pixels are upright.
pub(crate) struct Picture {
    pub frame: Frame,
    pub metadata: Metadata,
    pub is_lossy: bool,
    has_palette: bool,
    /// The same pixels as numbers in their palette, where the format's reader gives those.
    pub indexed: Option<Indexed>,
    /// What the file held that is not here.
    pub notices: Vec<String>,
}

impl Picture {
    fn new(frame: Frame, metadata: Metadata) -> Self {
        Self { frame, metadata, is_lossy: false, has_palette: false, indexed: None, notices: Vec::new() }
    }

    /// A picture with a palette of greys becomes a grey one, so that no model can tint it.
    pub fn with_grey_palette_as_grey(mut self) -> Result<Self> {
        let format = self.frame.format();
        let is_grey = |pixel: &[u8]| matches!(format.unpack(pixel), [red, green, blue, _] if red == green && green == blue);
        if !(self.has_palette
            && format.has_colour()
            && self.frame.data().chunks_exact(format.bytes()).all(is_grey))
        {
            return Ok(self);
        }
        // A profile for RGB does not describe a grey picture.
        if self.metadata.colour.icc.is_some() {
            let convert = colour::to_srgb(&std::mem::take(&mut self.metadata.colour), format);
            convert.iter().for_each(|convert| convert(self.frame.data_mut()));
        }
        let channels = if format.has_alpha() { Channels::GreyAlpha } else { Channels::Grey };
        Ok(Self { frame: self.frame.converted(PixelFormat { channels, ..format })?, ..self })
    }

    /// The pixels as a display that assumes sRGB should get them.
    pub fn into_srgb(mut self) -> Frame {
        if let Some(convert) = colour::to_srgb(&self.metadata.colour, self.frame.format()) {
            convert(self.frame.data_mut());
        }
        self.frame
    }
}

/// `-` is standard input.
pub(crate) fn read(path: &Path, max_pixels: u64) -> Result<Picture> {
    use std::io::Read;
    let read = || -> Result<Picture, Cause> {
        let mut source: Box<dyn Read> =
            if path == "-" { Box::new(std::io::stdin()) } else { Box::new(std::fs::File::open(path)?) };
        // What is no picture may be huge or endless, so its start is judged first.
        let mut bytes = Vec::new();
        source.by_ref().take(super::document::START_BYTES).read_to_end(&mut bytes)?;
        if Format::of_content(&bytes).is_some() {
            source.read_to_end(&mut bytes)?;
        }
        if path == "-" && integrity::holds_another(&bytes) {
            return Err(
                "it holds several pictures, and only one can come this way; save them as files, or send Y4M"
                    .into(),
            );
        }
        decode(&bytes, max_pixels)
    };
    read().map_err(|cause| Error::file(path, cause))
}

/// What a file's header says, before any turn.
pub(crate) fn stated_size(path: &Path) -> Option<Size> {
    if Format::of_file(path)? == Format::Tga {
        return tga::stated_size(path);
    }
    imagesize::size(path).ok().and_then(to_size)
}

/// The same for a file in memory.
pub(crate) fn size_stated_in(file: &[u8]) -> Option<Size> {
    imagesize::blob_size(file).ok().and_then(to_size)
}

fn to_size(size: imagesize::ImageSize) -> Option<Size> {
    Some(Size::new(size.width.try_into().ok()?, size.height.try_into().ok()?))
}

/// The pictures directly in a folder, by name.
pub(crate) fn pictures_in(folder: &Path) -> Result<Vec<PathBuf>> {
    crate::host::files_in(folder, is_picture)
}
