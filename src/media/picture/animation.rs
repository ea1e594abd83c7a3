//! Animated GIF in, and animated GIF or PNG out, a frame at a time.

use std::io::{BufReader, Cursor, Write};
use std::path::Path;

use image::codecs::gif::GifDecoder;
use image::{AnimationDecoder, ImageDecoder};

use super::decode::{check_gif_canvas, explain};
use super::{Cause, Format, check_claim};
use crate::image::{Frame, PixelFormat, Size};
use crate::media::destination::Destination;
use crate::media::output::Output;
use crate::{Error, Result};

/// Of 30 settings, where 1 is the slowest and the best.
const QUANTISING_SPEED: i32 = 5;

fn survey(input: impl std::io::Read) -> Result<gif::Decoder<impl std::io::Read>, gif::DecodingError> {
    let mut options = gif::DecodeOptions::new();
    options.skip_frame_decoding(true);
    options.read_info(input)
}

pub(crate) fn is_animated_gif(path: &Path) -> bool {
    let has_two_frames = || {
        let mut decoder = survey(BufReader::new(std::fs::File::open(path).ok()?)).ok()?;
        (0..2).try_for_each(|_| decoder.read_next_frame().ok()?.map(drop))
    };
    Format::of_file(path) == Some(Format::Gif) && has_two_frames().is_some()
}

pub(crate) struct Animation {
    bytes: Vec<u8>,
    pub size: Size,
    /// For each frame, in hundredths of a second.
    pub delays: Vec<u16>,
    repeat: gif::Repeat,
}

fn unreadable(path: &Path, cause: Cause) -> Error {
    Error::file(path, format!("cannot read this GIF file: {}", explain(&*cause)))
}

impl Animation {
    pub fn read(path: &Path, max_pixels: u64) -> Result<Self> {
        let read = || {
            let (bytes, mut delays) = (std::fs::read(path)?, Vec::new());
            let mut decoder = survey(&bytes[..])?;
            let size = Size::new(decoder.width().into(), decoder.height().into());
            check_claim(size, max_pixels).and_then(|()| check_gif_canvas(size, bytes.len()))?;
            while let Some(frame) = decoder.read_next_frame()? {
                delays.push(frame.delay);
            }
            let repeat = decoder.repeat();
            drop(decoder);
            Ok(Self { bytes, size, delays, repeat })
        };
        read().map_err(|cause| unreadable(path, cause))
    }

    /// Writes what `enlarge` makes of each whole frame: RGBA of `size`.
    pub fn write(
        &self,
        input: &Path,
        destination: &Destination,
        format: Format,
        size: Size,
        mut enlarge: impl FnMut(Frame) -> Result<Frame>,
    ) -> Result<()> {
        let mut decoder =
            GifDecoder::new(Cursor::new(&self.bytes)).map_err(|error| unreadable(input, error.into()))?;
        let _ = decoder.set_limits(image::Limits::no_limits());
        let frames = decoder.into_frames().zip(&self.delays).map(|(frame, &delay)| {
            let pixels = frame.map_err(|error| unreadable(input, error.into()))?.into_buffer().into_raw();
            Ok((enlarge(Frame::new(self.size.width, self.size.height, PixelFormat::RGBA8, pixels)?)?, delay))
        });
        let path = &destination.path;
        let mut output = Output::create(destination).map_err(|error| Error::file(path, error))?;
        let written = match format {
            Format::Gif => self.write_gif(&mut output, size, frames),
            _ => self.write_png(&mut output, size, frames),
        };
        output.check().map_err(|error| Error::file(path, error))?;
        written.map_err(|cause| {
            cause.downcast::<Error>().map_or_else(|cause| Error::file(path, cause), |error| *error)
        })?;
        output.commit().map_err(|error| Error::file(path, error))
    }

    fn write_gif(
        &self,
        output: impl Write,
        size: Size,
        frames: impl Iterator<Item = Result<(Frame, u16)>>,
    ) -> Result<(), Cause> {
        let (width, height) = (size.width.try_into()?, size.height.try_into()?);
        let mut encoder = gif::Encoder::new(output, width, height, &[])?;
        encoder.set_repeat(self.repeat)?;
        for frame in frames {
            let (mut frame, delay) = frame?;
            // GIF knows only clear and solid.
            for pixel in frame.data_mut().as_chunks_mut::<4>().0 {
                *pixel = if pixel[3] < 128 { [0; 4] } else { [pixel[0], pixel[1], pixel[2], 255] };
            }
            let indexed = gif::Frame::from_rgba_speed(width, height, frame.data_mut(), QUANTISING_SPEED);
            encoder.write_frame(&gif::Frame {
                delay,
                dispose: gif::DisposalMethod::Background,
                ..indexed
            })?;
        }
        Ok(encoder.into_inner().map(drop)?)
    }

    fn write_png(
        &self,
        output: impl Write,
        size: Size,
        frames: impl Iterator<Item = Result<(Frame, u16)>>,
    ) -> Result<(), Cause> {
        let mut encoder = png::Encoder::new(output, size.width, size.height);
        encoder.set_color(png::ColorType::Rgba);
        encoder.set_compression(png::Compression::Fast);
        // GIF counts repeats, and PNG counts plays.
        let plays = if let gif::Repeat::Finite(repeats) = self.repeat { u32::from(repeats) + 1 } else { 0 };
        encoder.set_animated(self.delays.len().try_into()?, plays)?;
        let mut writer = encoder.write_header()?;
        for frame in frames {
            let (frame, delay) = frame?;
            writer.set_frame_delay(delay, 100)?;
            writer.write_image_data(frame.data())?;
        }
        Ok(writer.finish()?)
    }
}
