//! Animated WebP.

use std::io::Write;

use image_webp::LoopCount;

use super::{Cause, Frames, Metadata, Outline, clock};
use crate::Frame;
use crate::host::memory;
use crate::media::picture::webp::{self, chunk, numbers};

const LONGEST_DELAY: u32 = (1 << 24) - 1;
/// A frame replaces what is under it, clear pixels included.
const NO_BLENDING: u8 = 2;

pub(super) fn open(bytes: &[u8]) -> Result<(Outline, Metadata, Frames<'_>), Cause> {
    let (mut decoder, size, pixels, metadata) = webp::open(bytes)?;
    let plays = if let LoopCount::Times(plays) = decoder.loop_count() { plays.get().into() } else { 0 };
    let outline = Outline { size, pixels, frames: decoder.num_frames(), plays, is_lossy: decoder.is_lossy() };
    let next = move || {
        let mut frame = Frame::try_blank(size, pixels)?;
        let milliseconds = decoder.read_frame(frame.data_mut())?;
        Ok((frame, [milliseconds, 1000]))
    };
    Ok((outline, metadata, Box::new(std::iter::repeat_with(next))))
}

/// The file's length comes first, so its compressed frames are held until the last.
pub(super) fn write(
    outline: Outline,
    metadata: &Metadata,
    quality: Option<u8>,
    frames: Frames,
    output: impl Write,
) -> Result<(), Cause> {
    let (Outline { size, pixels, plays, .. }, mut milliseconds) = (outline, clock(1000.0));
    let background = [0; 4];
    let mut body =
        chunk(b"ANIM", &[&background[..], &u16::try_from(plays).unwrap_or(0).to_le_bytes()].concat());
    for frame in frames {
        let (frame, delay) = frame?;
        let place = numbers(&[0, 0, size.width - 1, size.height - 1, milliseconds(delay).min(LONGEST_DELAY)]);
        let coded = chunk(
            b"ANMF",
            &[place, vec![NO_BLENDING], webp::code(frame.data(), size, pixels, quality)?].concat(),
        );
        body.try_reserve(coded.len()).map_err(|_| memory::shortage(coded.len()))?;
        body.extend(coded);
    }
    webp::write(&body, size, pixels, metadata, output)
}
