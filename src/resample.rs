//! Bicubic resampling to any size.

use rayon::prelude::*;

use crate::frame::{Frame, Size};
use crate::{Edge, Result};

/// Keys' bicubic filter.
pub(crate) fn cubic(a: f32, distance: f32) -> f32 {
    match distance.abs() {
        d @ ..1.0 => ((a + 2.0) * d - (a + 3.0)) * d * d + 1.0,
        d @ ..2.0 => a * (((d - 5.0) * d + 8.0) * d - 4.0),
        _ => 0.0,
    }
}

pub(crate) fn catmull_rom(distance: f32) -> f32 {
    cubic(-0.5, distance)
}

/// For each output pixel along an axis, the input pixels that make it and their weights.
fn taps(from: u32, to: u32, edge: Edge) -> Vec<Vec<(u32, f32)>> {
    let step = f64::from(from) / f64::from(to);
    // A filter that shrinks is widened, so that no input pixel is missed.
    let width = step.max(1.0);
    let taps_of = |index: u32| {
        let centre = (f64::from(index) + 0.5) * step - 0.5;
        let reached = (centre - 2.0 * width).ceil() as i64..=(centre + 2.0 * width).floor() as i64;
        let taps: Vec<_> = reached
            .map(|at| (edge.resolve(at, from), catmull_rom(((at as f64 - centre) / width) as f32)))
            .collect();
        let total: f32 = taps.iter().map(|tap| tap.1).sum();
        taps.into_iter().map(|(at, weight)| (at, weight / total)).collect()
    };
    (0..to).map(taps_of).collect()
}

/// Down first and then across, rounding after each, as the papers on upscaling do.
pub(crate) fn resize(frame: &Frame, size: Size, edge: Edge) -> Result<Frame> {
    let (format, mut result) = (frame.format(), Frame::try_blank(size, frame.format())?);
    let (depth, channels) = (format.depth, format.channel_count());
    let (across, down) = (taps(frame.width(), size.width, edge), taps(frame.height(), size.height, edge));
    let round = |value: f32| (value.clamp(0.0, depth.white().into()) + 0.5) as u16;
    let row_bytes = result.row_bytes();
    result.data_mut().par_chunks_exact_mut(row_bytes).zip(down).for_each(|(row, taps)| {
        let mut line = vec![0.0; frame.width() as usize * channels];
        for (y, weight) in taps {
            let source = frame.row(y);
            line.iter_mut()
                .enumerate()
                .for_each(|(index, sum)| *sum += weight * f32::from(depth.level(source, index)));
        }
        line.iter_mut().for_each(|value| *value = round(*value).into());
        for (x, taps) in across.iter().enumerate() {
            for channel in 0..channels {
                let sum =
                    taps.iter().map(|&(at, weight)| weight * line[at as usize * channels + channel]).sum();
                depth.set_level(row, x * channels + channel, round(sum));
            }
        }
    });
    Ok(result)
}
