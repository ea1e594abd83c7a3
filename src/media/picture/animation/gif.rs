//! Animated GIF.

use std::io::{Cursor, Read, Write};

use image::codecs::gif::GifDecoder;
use image::{AnimationDecoder, ImageDecoder};

use super::{Cause, Frames, Metadata, Outline, clock};
use crate::image::{Frame, PixelFormat, Size};

/// Of 30 settings, where 1 is the slowest and the best.
const QUANTISING_SPEED: i32 = 5;

fn survey(input: impl Read) -> Result<gif::Decoder<impl Read>, gif::DecodingError> {
    let mut options = gif::DecodeOptions::new();
    options.skip_frame_decoding(true);
    options.read_info(input)
}

pub(super) fn has_two_frames(file: impl Read) -> bool {
    survey(file).is_ok_and(|mut decoder| (0..2).all(|_| matches!(decoder.read_next_frame(), Ok(Some(_)))))
}

pub(super) fn open(bytes: &[u8]) -> Result<(Outline, Metadata, Frames<'_>), Cause> {
    let (mut surveyor, mut delays) = (survey(bytes)?, Vec::new());
    let size = Size::new(surveyor.width().into(), surveyor.height().into());
    while let Some(frame) = surveyor.read_next_frame()? {
        delays.push([frame.delay.into(), 100]);
    }
    // GIF counts repeats, and the others count plays.
    let plays = if let gif::Repeat::Finite(repeats) = surveyor.repeat() { u32::from(repeats) + 1 } else { 0 };
    let outline = Outline {
        size,
        pixels: PixelFormat::RGBA8,
        frames: delays.len().try_into()?,
        plays,
        is_lossy: false,
    };
    let mut decoder = GifDecoder::new(Cursor::new(bytes))?;
    decoder.set_limits(image::Limits::no_limits())?;
    let frames = decoder.into_frames().zip(delays).map(move |(frame, delay)| {
        Ok((Frame::new(size.width, size.height, PixelFormat::RGBA8, frame?.into_buffer().into_raw())?, delay))
    });
    Ok((outline, Metadata::default(), Box::new(frames)))
}

pub(super) fn write(outline: Outline, frames: Frames, output: impl Write) -> Result<(), Cause> {
    let (width, height) = (outline.size.width.try_into()?, outline.size.height.try_into()?);
    let (mut encoder, mut hundredths) = (gif::Encoder::new(output, width, height, &[])?, clock(100.0));
    let repeats = outline.plays.checked_sub(1).and_then(|repeats| repeats.try_into().ok());
    encoder.set_repeat(repeats.map_or(gif::Repeat::Infinite, gif::Repeat::Finite))?;
    for frame in frames {
        let (frame, delay) = frame?;
        let mut frame = frame.converted(PixelFormat::RGBA8)?;
        // GIF knows only clear and solid.
        for pixel in frame.data_mut().as_chunks_mut::<4>().0 {
            *pixel = if pixel[3] < 128 { [0; 4] } else { [pixel[0], pixel[1], pixel[2], 255] };
        }
        let indexed = gif::Frame::from_rgba_speed(width, height, frame.data_mut(), QUANTISING_SPEED);
        let delay = hundredths(delay).try_into().unwrap_or(u16::MAX);
        encoder.write_frame(&gif::Frame { delay, dispose: gif::DisposalMethod::Background, ..indexed })?;
    }
    Ok(encoder.into_inner().map(drop)?)
}
