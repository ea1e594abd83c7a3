//! Reads an animated GIF.

use std::io::{Cursor, Read};

use image::codecs::gif::GifDecoder;
use image::{AnimationDecoder, ImageDecoder};

use super::{Cause, Frames, Metadata, Outline};
use crate::{Channels, Depth, Frame, PixelFormat, Size};

fn survey(input: impl Read) -> Result<gif::Decoder<impl Read>, gif::DecodingError> {
    let mut options = gif::DecodeOptions::new();
    options.skip_frame_decoding(true);
    options.read_info(input)
}

pub(super) fn has_two_frames(file: impl Read) -> bool {
    survey(file).is_ok_and(|mut decoder| (0..2).all(|_| matches!(decoder.read_next_frame(), Ok(Some(_)))))
}

pub(crate) fn is_whole(bytes: &[u8]) -> bool {
    survey(bytes).is_ok_and(|mut decoder| {
        loop {
            match decoder.read_next_frame() {
                Ok(Some(_)) => {}
                end => break end.is_ok(),
            }
        }
    })
}

fn is_grey(palette: Option<&[u8]>) -> bool {
    palette.unwrap_or_default().as_chunks().0.iter().all(|&[red, green, blue]| red == green && green == blue)
}

pub(super) fn open(bytes: &[u8]) -> Result<(Outline, Metadata, Frames<'_>), Cause> {
    let (mut surveyor, mut delays) = (survey(bytes)?, Vec::new());
    let size = Size::new(surveyor.width().into(), surveyor.height().into());
    let mut has_colour = !is_grey(surveyor.global_palette());
    while let Some(frame) = surveyor.read_next_frame()? {
        has_colour |= !is_grey(frame.palette.as_deref());
        delays.push([frame.delay.into(), 100]);
    }
    // GIF counts repeats, and the others count plays.
    let plays = if let gif::Repeat::Finite(repeats) = surveyor.repeat() { u32::from(repeats) + 1 } else { 0 };
    let pixels =
        PixelFormat::new(if has_colour { Channels::Rgba } else { Channels::GreyAlpha }, Depth::Eight);
    let outline = Outline { size, pixels, frames: delays.len().try_into()?, plays, is_lossy: false };
    let mut decoder = GifDecoder::new(Cursor::new(bytes))?;
    decoder.set_limits(image::Limits::no_limits())?;
    let frames = decoder.into_frames().zip(delays).map(move |(frame, delay)| {
        let data = frame?.into_buffer().into_raw();
        Ok((Frame::new(size.width, size.height, PixelFormat::RGBA8, data)?.converted(pixels)?, delay))
    });
    Ok((outline, Metadata::default(), Box::new(frames)))
}
