//! Resampling to any size.

use rayon::prelude::*;

use super::{Frame, Plane, PlaneMut, Size};
use crate::{Control, Edge, Result};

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

/// Where a plane's samples lie on a picture. Pairs are across, then down.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Grid {
    pub picture: Size,
    /// Pixels from one sample to the next.
    pub steps: [u32; 2],
    /// How far into its step a sample lies, from 0 to 1.
    pub anchors: [f64; 2],
}

impl Grid {
    pub fn of_pixels(picture: Size) -> Self {
        Self { picture, steps: [1, 1], anchors: [0.5, 0.5] }
    }

    /// In samples.
    pub fn size(self) -> Size {
        Size::new(self.picture.width.div_ceil(self.steps[0]), self.picture.height.div_ceil(self.steps[1]))
    }

    /// How many samples there are along an axis, and how many would span the picture exactly.
    fn lengths(self, axis: usize) -> (u32, f64) {
        let (pixels, step) = ([self.picture.width, self.picture.height][axis], self.steps[axis]);
        (pixels.div_ceil(step), f64::from(pixels) / f64::from(step))
    }
}

/// For each output sample along an axis, the input samples that make it and their weights.
fn taps(from: Grid, to: Grid, axis: usize, edge: Edge) -> Vec<Vec<(u32, f32)>> {
    let ((inputs, input_span), (outputs, output_span)) = (from.lengths(axis), to.lengths(axis));
    let step = input_span / output_span;
    // A filter that shrinks is widened, so that no input pixel is missed.
    let width = step.max(1.0);
    let taps_of = |index: u32| {
        let centre = (f64::from(index) + to.anchors[axis]) * step - from.anchors[axis];
        let reached = (centre - 2.0 * width).ceil() as i64..=(centre + 2.0 * width).floor() as i64;
        let taps: Vec<_> = reached
            .map(|at| (edge.resolve(at, inputs), catmull_rom(((at as f64 - centre) / width) as f32)))
            .filter(|tap| tap.1 != 0.0)
            .collect();
        let total: f32 = taps.iter().map(|tap| tap.1).sum();
        taps.into_iter().map(|(at, weight)| (at, weight / total)).collect()
    };
    (0..outputs).map(taps_of).collect()
}

pub(crate) fn resized(frame: &Frame, size: Size, edge: Edge) -> Result<Frame> {
    let mut result = Frame::try_blank(size, frame.format())?;
    resize(frame.plane(), &mut result.plane_mut(), edge, &Control::default()).map(|()| result)
}

pub(crate) fn resize(picture: Plane, result: &mut PlaneMut, edge: Edge, control: &Control) -> Result<()> {
    regrid(picture, [picture.size, result.size].map(Grid::of_pixels), edge, result, control)
}

/// Each pixel is the one of `picture` that its centre lies in.
pub(crate) fn nearest(picture: Plane, result: &mut PlaneMut) {
    let (from, to) = (picture.size, result.size);
    let source = |at: u32, from: u32, to: u32| {
        ((2 * u64::from(at) + 1) * u64::from(from) / (2 * u64::from(to))) as u32
    };
    picture.remap(result, |x, y| (source(x, from.width, to.width), source(y, from.height, to.height)));
}

/// Keeps `kept` of what `result` holds, and takes the rest from a resampled `picture`.
pub(crate) fn blend(
    picture: Plane,
    kept: f32,
    result: &mut PlaneMut,
    edge: Edge,
    control: &Control,
) -> Result<()> {
    let (depth, grids) = (picture.format.depth, [picture.size, result.size].map(Grid::of_pixels));
    filter(picture, grids, edge, result, control, |row, index, value| {
        depth.set_value(row, index, kept * depth.value(row, index) + (1.0 - kept) * depth.round(value));
    })
}

pub(crate) fn regrid(
    picture: Plane,
    [from, to]: [Grid; 2],
    edge: Edge,
    result: &mut PlaneMut,
    control: &Control,
) -> Result<()> {
    if from == to {
        result.copy_from(picture);
        return Ok(());
    }
    let depth = picture.format.depth;
    filter(picture, [from, to], edge, result, control, |row, index, value| depth.set_value(row, index, value))
}

/// Down first and then across, rounding after each, as the papers on upscaling do.
fn filter(
    picture: Plane,
    [from, to]: [Grid; 2],
    edge: Edge,
    result: &mut PlaneMut,
    control: &Control,
    put: impl Fn(&mut [u8], usize, f32) + Sync,
) -> Result<()> {
    let (depth, channels) = (picture.format.depth, picture.format.channel_count());
    let [across, down] = [0, 1].map(|axis| taps(from, to, axis, edge));
    result.par_rows().zip(down).try_for_each(|(row, taps)| {
        let mut line = vec![0.0; picture.size.width as usize * channels];
        for (y, weight) in taps {
            let source = picture.row(y);
            line.iter_mut().enumerate().for_each(|(index, sum)| *sum += weight * depth.value(source, index));
        }
        line.iter_mut().for_each(|value| *value = depth.round(*value));
        for (x, taps) in across.iter().enumerate() {
            for channel in 0..channels {
                let sum =
                    taps.iter().map(|&(at, weight)| weight * line[at as usize * channels + channel]).sum();
                put(row, x * channels + channel, sum);
            }
        }
        control.check()
    })
}
