//! Picture files: their pixels, and all that says how the pixels should look.

mod animation;
mod colour;
mod dds;
mod decode;
mod encode;
mod exif;
mod format;
mod heif;
mod iptc;
mod jpeg;
mod jxl;
mod metadata;
mod png;
mod png_text;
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
pub(crate) use metadata::Metadata;
pub(crate) use series::SeriesWriter;

use super::Cause;
use crate::image::{Frame, Size};
use crate::{Error, Result};

/// A decoded file. Its pixels are upright.
pub(crate) struct Picture {
    pub frame: Frame,
    pub metadata: Metadata,
    pub is_lossy: bool,
    /// What the file held that is not here.
    pub notices: Vec<String>,
}

impl Picture {
    fn new(frame: Frame, metadata: Metadata) -> Self {
        Self { frame, metadata, is_lossy: false, notices: Vec::new() }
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
        source.by_ref().take(32).read_to_end(&mut bytes)?;
        if Format::of_content(&bytes).is_some() {
            source.read_to_end(&mut bytes)?;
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
