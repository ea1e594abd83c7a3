//! Animated GIF, PNG and WebP, a whole frame at a time.

mod apng;
mod gif;
mod gif_writer;
mod webp;

use std::io::{BufRead, BufReader, Seek, Write};
use std::path::Path;

pub(super) use gif::is_whole as is_whole_gif;

use super::guard::{allocate, check_canvas, guarded};
use super::{Cause, Format, Metadata, png};
use crate::image::turn::Turn;
use crate::{Error, Frame, PixelFormat, Result, Size};

/// How long a frame is shown: seconds, as a numerator and a denominator.
pub(crate) type Delay = [u32; 2];

type Frames<'a> = Box<dyn Iterator<Item = Result<(Frame, Delay), Cause>> + 'a>;

/// What is known before any frame.
#[derive(Clone, Copy)]
pub(crate) struct Outline {
    pub size: Size,
    pub pixels: PixelFormat,
    pub frames: u32,
    /// 0 is for ever.
    plays: u32,
    pub is_lossy: bool,
}

pub(crate) struct Animation<'a> {
    pub outline: Outline,
    pub metadata: Metadata,
    name: &'a Path,
    format: Format,
    frames: Frames<'a>,
    turn: Option<Turn>,
}

pub(crate) fn is_animated(format: Format, file: impl BufRead + Seek) -> bool {
    match format {
        Format::Gif => gif::has_two_frames(file),
        Format::Png => {
            ::png::Decoder::new(file).read_info().is_ok_and(|reader| png::is_animated(reader.info()))
        }
        Format::Webp => image_webp::WebPDecoder::new(file).is_ok_and(|decoder| decoder.num_frames() > 1),
        _ => false,
    }
}

pub(crate) fn is_animated_file(path: &Path) -> bool {
    Format::of_file(path).is_some_and(|format| {
        std::fs::File::open(path).is_ok_and(|file| is_animated(format, BufReader::new(file)))
    })
}

impl<'a> Animation<'a> {
    /// `name` is for errors.
    pub fn open(name: &'a Path, bytes: &'a [u8], max_pixels: u64) -> Result<Self> {
        let format = Format::of_content(bytes).filter(|format| format.holds_animation());
        let format = format.ok_or_else(|| Error::file(name, "it is no longer an animation"))?;
        let open = || {
            let (outline, metadata, frames) = match format {
                Format::Gif => gif::open(bytes),
                Format::Png => apng::open(bytes, max_pixels),
                _ => webp::open(bytes),
            }?;
            super::check_claim(outline.size, max_pixels)
                .and_then(|()| check_canvas(outline.size, bytes.len()))?;
            allocate(outline.size, outline.pixels, max_pixels).map(|_| (outline, metadata, frames))
        };
        let (mut outline, mut metadata, frames) =
            guarded(format, open).map_err(|cause| Error::file(name, cause))?;
        metadata.settle(outline.pixels);
        let turn = metadata.take_orientation();
        if turn.is_some_and(Turn::swaps_axes) {
            outline.size = outline.size.transposed();
        }
        Ok(Self { outline, metadata, name, format, frames, turn })
    }

    pub fn next_frame(&mut self) -> Result<(Frame, Delay)> {
        let read = guarded(self.format, || self.frames.next().unwrap_or(Err(super::guard::CUT_OFF.into())));
        let (frame, delay) = read.map_err(|cause| Error::file(self.name, cause))?;
        Ok((self.turn.map(|turn| turn.apply(frame.plane())).unwrap_or(Ok(frame))?, delay))
    }

    /// Writes what `enlarge` makes of each frame, which must be of `size`.
    pub(super) fn write(
        mut self,
        (format, quality, metadata): (Format, Option<u8>, &Metadata),
        (size, pixels): (Size, PixelFormat),
        mut enlarge: impl FnMut(Frame) -> Result<Frame>,
        output: impl Write,
    ) -> Result<(), Cause> {
        let outline = Outline { size, pixels, ..self.outline };
        let was_gif = self.format == Format::Gif;
        let frames: Frames = Box::new((0..outline.frames).map(|_| {
            let (frame, delay) = self.next_frame()?;
            Ok((enlarge(frame)?, delay))
        }));
        match format {
            Format::Gif => gif_writer::write(outline, frames, was_gif, output),
            Format::Png => apng::write(outline, metadata, frames, output),
            _ => webp::write(outline, metadata, quality, frames, output),
        }
    }
}

pub(super) fn write_still_gif(frame: Frame, output: impl Write) -> Result<(), Cause> {
    let outline =
        Outline { size: frame.size(), pixels: frame.format(), frames: 1, plays: 1, is_lossy: false };
    gif_writer::write(outline, Box::new(std::iter::once(Ok((frame, [0, 1])))), true, output)
}

/// Rounds each delay to whole ticks, so that the roundings do not add up.
fn clock(ticks_a_second: f64) -> impl FnMut(Delay) -> u32 {
    let mut elapsed = 0f64;
    move |[above, below]| {
        let before = elapsed.round();
        elapsed += f64::from(above) * ticks_a_second / f64::from(below);
        (elapsed.round() - before) as u32
    }
}
