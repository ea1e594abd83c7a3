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
pub use dds::DdsKind;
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

/// Reads a picture, or an animation's frame at `index` or else its last. Also returns the number of frames.
pub(crate) fn read_frame(path: &Path, index: usize, max_pixels: u64) -> Result<(Picture, usize)> {
    if !is_animated_file(path) {
        return Ok((read(path, max_pixels)?, 1));
    }
    let bytes = std::fs::read(path).map_err(|error| Error::file(path, error))?;
    let mut animation = Animation::open(path, &bytes, max_pixels)?;
    let count = (animation.outline.frames as usize).max(1);
    (0..index.min(count - 1)).try_for_each(|_| animation.next_frame().map(drop))?;
    Ok((Picture::new(animation.next_frame()?.0, animation.metadata), count))
}

/// Decodes a picture, or the first frame of an animation. `name` is for errors.
pub(crate) fn decode_first(name: &Path, bytes: &[u8], max_pixels: u64) -> Result<Picture> {
    if !Format::of_content(bytes).is_some_and(|format| is_animated(format, std::io::Cursor::new(bytes))) {
        return decode(bytes, max_pixels).map_err(|cause| Error::file(name, cause));
    }
    let mut animation = Animation::open(name, bytes, max_pixels)?;
    Ok(Picture::new(animation.next_frame()?.0, animation.metadata))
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

/// Reads from a file's header the size that it has when it is upright, for the formats in which that is plain.
pub(crate) fn upright_size(path: &Path) -> Option<Size> {
    Format::of_file(path)
        .filter(|own| !matches!(own, Format::Avif | Format::Heic | Format::Jxl | Format::Tiff))?;
    let tags = ::exif::Reader::new()
        .read_from_container(&mut std::io::BufReader::new(std::fs::File::open(path).ok()?));
    let orientation = tags
        .ok()
        .and_then(|tags| tags.get_field(::exif::Tag::Orientation, ::exif::In::PRIMARY)?.value.get_uint(0));
    let is_turned =
        orientation.and_then(crate::image::turn::Turn::of_exif).is_some_and(|turn| turn.swaps_axes());
    stated_size(path).map(|size| if is_turned { size.transposed() } else { size })
}

/// Reads the size that the header of a file in memory states.
pub(crate) fn size_stated_in(file: &[u8]) -> Option<Size> {
    imagesize::blob_size(file).ok().and_then(to_size)
}

/// A header that states no pixels is left for the decoder to refuse.
fn to_size(size: imagesize::ImageSize) -> Option<Size> {
    Some(Size::new(size.width.try_into().ok()?, size.height.try_into().ok()?)).filter(|size| size.area() > 0)
}

/// The pictures directly in a folder, by name.
pub fn pictures_in(folder: &Path) -> Result<Vec<PathBuf>> {
    crate::host::files_in(folder, is_picture)
}
