//! Picture files: their pixels, and all that says how the pixels should look.

mod animation;
mod colour;
mod decode;
mod encode;
mod exif;
mod format;
mod jpeg;
mod metadata;
mod png;
mod tiff;

use std::path::{Path, PathBuf};

pub(crate) use animation::{Animation, is_animated_gif};
pub(crate) use decode::{MAX_PIXELS, check_claim, decode};
pub(crate) use encode::{Encoder, Encoding};
pub(crate) use format::{Format, is_picture};
pub(crate) use metadata::Metadata;

use crate::frame::Frame;
use crate::{Error, Result};

/// Why a file cannot be read or written. The caller adds its name.
type Cause = Box<dyn std::error::Error + Send + Sync>;

/// A decoded file. Its pixels are upright.
pub(crate) struct Picture {
    pub frame: Frame,
    pub metadata: Metadata,
}

impl Picture {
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

/// The pictures directly in a folder, by name.
pub(crate) fn pictures_in(folder: &Path) -> Result<Vec<PathBuf>> {
    crate::store::files_in(folder, is_picture)
}
