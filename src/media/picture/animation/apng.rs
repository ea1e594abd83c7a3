//! Animated PNG. Its frames are laid on each other here, since the `image` crate does that only for 8 bits.

use std::io::Write;

use ::png::{BlendOp, DisposeOp};

use super::{Cause, Delay, Frames, Metadata, Outline, png};
use crate::media::video::nearest_ratio;
use crate::{Channels, Frame, PixelFormat, Rect, Size};

pub(super) fn open(bytes: &[u8], max_pixels: u64) -> Result<(Outline, Metadata, Frames<'_>), Cause> {
    let (mut reader, size, own) = png::open(bytes, max_pixels)?;
    let control = reader.info().animation_control.ok_or("it is not animated")?;
    let channels = if own.has_colour() { Channels::Rgba } else { Channels::GreyAlpha };
    let pixels = PixelFormat { channels, ..own };
    let outline =
        Outline { size, pixels, frames: control.num_frames, plays: control.num_plays, is_lossy: false };
    let metadata = png::metadata(bytes, reader.info());
    let (mut canvas, mut patch) = (Frame::try_blank(size, pixels)?, Frame::try_blank(size, own)?);
    let frames = std::iter::repeat_with(move || next(&mut reader, &mut patch, &mut canvas));
    Ok((outline, metadata, Box::new(frames)))
}

/// `patch` is room for a frame as it is stored.
fn next(reader: &mut png::Reader, patch: &mut Frame, canvas: &mut Frame) -> Result<(Frame, Delay), Cause> {
    let (read, control) = loop {
        let read = reader.next_frame(patch.data_mut())?;
        // One with no control is only for readers that cannot animate.
        if let Some(control) = reader.info().frame_control {
            break (read, control);
        }
    };
    let (own, format, mut shown) = (patch.format(), canvas.format(), canvas.clone());
    png::swap_bytes(&mut patch.data_mut()[..read.buffer_size()], own.depth);
    let place = Rect { x: control.x_offset, y: control.y_offset, size: Size::new(read.width, read.height) };
    let rows = shown.data_mut().chunks_exact_mut(canvas.row_bytes()).skip(place.y as usize);
    for (row, source) in rows.zip(patch.data()[..read.buffer_size()].chunks_exact(read.line_size)) {
        let pixels = row.chunks_exact_mut(format.bytes()).skip(place.x as usize);
        for (pixel, top) in pixels.zip(source.chunks_exact(own.bytes()).map(|pixel| own.unpack(pixel))) {
            format.pack(
                if control.blend_op == BlendOp::Over { over(top, format.unpack(pixel)) } else { top },
                pixel,
            );
        }
    }
    if control.dispose_op != DisposeOp::Previous {
        canvas.clone_from(&shown);
    }
    if control.dispose_op == DisposeOp::Background {
        let clear = Frame::try_blank(place.size, format)?;
        canvas.plane_mut().paste(place, clear.data(), clear.row_bytes());
    }
    let below = if control.delay_den == 0 { 100 } else { control.delay_den };
    Ok((shown, [control.delay_num.into(), below.into()]))
}

fn over(top: [f32; 4], under: [f32; 4]) -> [f32; 4] {
    let through = under[3] * (1.0 - top[3]);
    let alpha = top[3] + through;
    let mixed =
        |channel: usize| (top[channel] * top[3] + under[channel] * through) / alpha.max(f32::MIN_POSITIVE);
    [mixed(0), mixed(1), mixed(2), alpha]
}

pub(super) fn write(
    outline: Outline,
    metadata: &Metadata,
    frames: Frames,
    output: impl Write,
) -> Result<(), Cause> {
    let Outline { size, pixels, frames: count, plays, .. } = outline;
    let mut writer = png::begin(png::layout(size, pixels), metadata, Some([count, plays]), output)?;
    for frame in frames {
        let (mut frame, mut delay) = frame?;
        if delay[0] > u16::MAX.into() {
            delay = nearest_ratio(delay.map(u64::from), u16::MAX.into());
        }
        writer.set_frame_delay(delay[0].try_into()?, delay[1].try_into()?)?;
        png::swap_bytes(frame.data_mut(), pixels.depth);
        writer.write_image_data(frame.data())?;
    }
    Ok(writer.finish()?)
}
