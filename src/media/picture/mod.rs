//! Picture files: their pixels, and all that says how the pixels should look.

mod animation;
mod bmp;
mod colour;
mod dds;
mod decode;
mod decoded;
mod density;
mod encode;
mod exif;
mod format;
mod guard;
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
mod png_rows;
mod png_text;
mod regions;
mod series;
mod strips;
mod tga;
mod tiff;
mod webp;
mod xmp;

use std::path::{Path, PathBuf};

pub(crate) use animation::{Animation, is_animated, is_animated_file};
pub(crate) use decode::decode;
pub(crate) use decoded::Picture;
pub(crate) use encode::{PictureEncoder, PictureSettings};
pub use format::Format;
pub(crate) use format::{is_picture, is_stand_in};
pub use guard::keep_quiet_about_caught_panics;
pub(crate) use guard::{MAX_PIXELS, check_claim};
pub(crate) use indexed::Indexed;
pub(crate) use integrity::is_whole;
pub(crate) use metadata::Metadata;
pub(crate) use series::SeriesWriter;

use super::Cause;
use crate::{Error, Frame, Result, Size};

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

/// Reads a picture's pixels, turned upright, in the colour space that its file has.
pub fn read_pixels(path: &Path) -> Result<Frame> {
    Ok(read(path, MAX_PIXELS)?.frame)
}

/// Writes `frame` with no metadata, in the format that `path` names or else as PNG.
pub fn write(frame: Frame, path: &Path, quality: Option<u8>) -> Result<()> {
    let settings = PictureSettings { quality, ..Format::of_name(path).unwrap_or(Format::Png).into() };
    let encoder = PictureEncoder::new(settings, frame.format(), Metadata::default());
    super::output::Sink::File(&path.into()).fill(|output| encoder.encode(&mut frame.into_rows(), output))
}

/// What a file's header says, before any turn.
pub(crate) fn stated_size(path: &Path) -> Option<Size> {
    if Format::of_file(path)? == Format::Tga {
        return tga::stated_size(path);
    }
    imagesize::size(path).ok().and_then(to_size)
}

/// Reads the size that the header of a file in memory states.
pub(crate) fn size_stated_in(file: &[u8]) -> Option<Size> {
    imagesize::blob_size(file).ok().and_then(to_size)
}

fn to_size(size: imagesize::ImageSize) -> Option<Size> {
    Some(Size::new(size.width.try_into().ok()?, size.height.try_into().ok()?))
}

/// The pictures directly in a folder, by name.
pub fn pictures_in(folder: &Path) -> Result<Vec<PathBuf>> {
    crate::host::files_in(folder, is_picture)
}
