//! Resampling to any size.

use rayon::prelude::*;

use super::tile::Border;
use super::{Area, Frame, Plane, PlaneMut, Size, Span};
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

/// The places of a plane's samples on a picture. Pairs are across, then down.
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

    /// Returns the samples that cover `area` of the picture.
    pub fn samples_in(self, area: Area) -> Area {
        Area { x: area.divided(self.steps[0]).x, y: area.divided(self.steps[1]).y }
    }

    /// Returns its size in samples.
    pub fn size(self) -> Size {
        Size::new(self.picture.width.div_ceil(self.steps[0]), self.picture.height.div_ceil(self.steps[1]))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Resampler {
    Nearest,
    #[default]
    Bicubic,
}

/// How the samples along one axis of a result are made from those of a source.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Axis {
    resampler: Resampler,
    border: Border,
    /// How many samples span the picture, in the source and in the result. Chroma's may be fractions.
    lengths: [f64; 2],
    anchors: [f64; 2],
    /// The samples of the result that are made. They may lie beyond it.
    made: Span,
    /// The source's first sample that is at hand.
    first: i64,
}

impl Axis {
    /// Lists the positions in the source, perhaps beyond its border, that make sample `index`, with their weights.
    fn weights(self, index: i64) -> Vec<(i64, f32)> {
        if self.resampler == Resampler::Nearest {
            let [from, to] = self.lengths.map(|length| length.ceil() as i64);
            return vec![(((2 * index + 1) * from).div_euclid(2 * to), 1.0)];
        }
        let step = self.lengths[0] / self.lengths[1];
        // A filter that shrinks is widened, so that no input pixel is missed.
        let (width, centre) = (step.max(1.0), (index as f64 + self.anchors[1]) * step - self.anchors[0]);
        let reached = (centre - 2.0 * width).ceil() as i64..=(centre + 2.0 * width).floor() as i64;
        let taps = reached.map(|at| (at, catmull_rom(((at as f64 - centre) / width) as f32)));
        let total: f32 = taps.clone().map(|tap| tap.1).sum();
        taps.filter(|tap| tap.1 != 0.0).map(|(at, weight)| (at, weight / total)).collect()
    }

    /// Lists [`Self::weights`] for each sample that is made.
    pub fn taps(self) -> impl Iterator<Item = Vec<(i64, f32)>> {
        self.made.range().map(move |index| self.weights(index))
    }

    /// Returns which of the samples at hand stands at `position`.
    pub fn resolve(self, position: i64) -> u32 {
        (i64::from(self.border.resolve(position, self.lengths[0].ceil() as u32)) - self.first) as u32
    }
}

/// A separable filter from one grid to another, as data that the host and a GPU apply alike.
#[derive(Clone, Copy)]
pub(crate) struct Resampling {
    pub axes: [Axis; 2],
    /// Whether values are rounded between the pass down and the pass across, as the papers on upscaling do.
    pub rounds_between: bool,
    /// If set, it reads only the first of these channels, and writes only the second.
    pub channels: Option<[usize; 2]>,
    pub blend: Option<Blend>,
}

/// How new values meet those that the result holds already: each is multiplied, and the offset is added.
#[derive(Clone, Copy)]
pub(crate) struct Blend {
    pub old: f32,
    pub new: f32,
    pub offset: f32,
    /// Whether alpha is left as it is. Only the host heeds this.
    pub spares_alpha: bool,
}

impl Blend {
    /// Keeps this share of the old values.
    pub fn keeping(share: f32) -> Self {
        Self { old: share, new: 1.0 - share, offset: 0.0, spares_alpha: false }
    }
}

impl Resampling {
    pub fn new(resampler: Resampler, grids: [Grid; 2], edge: Edge) -> Self {
        let sides = |size: Size, axis: usize| [size.width, size.height][axis];
        let axes = [0, 1].map(|axis| Axis {
            resampler: if grids[0] == grids[1] { Resampler::Nearest } else { resampler },
            border: Border::Edge(edge),
            lengths: grids.map(|grid| f64::from(sides(grid.picture, axis)) / f64::from(grid.steps[axis])),
            anchors: grids.map(|grid| grid.anchors[axis]),
            made: Span::new(0, sides(grids[1].size(), axis).into()),
            first: 0,
        });
        Self { axes, rounds_between: true, channels: None, blend: None }
    }

    pub fn between(resampler: Resampler, sizes: [Size; 2], edge: Edge) -> Self {
        Self::new(resampler, sizes.map(Grid::of_pixels), edge)
    }

    /// Copies a picture of `size`, which continues as `border` says.
    pub fn copy(size: Size, border: Border) -> Self {
        let copy = Self::between(Resampler::Nearest, [size; 2], Edge::Clamp);
        Self { axes: copy.axes.map(|axis| Axis { border, ..axis }), ..copy }
    }

    /// Makes only `area` of the result.
    pub fn making(mut self, area: Area) -> Self {
        (self.axes[0].made, self.axes[1].made) = (area.x, area.y);
        self
    }

    /// Reads a part of the source, which starts at `corner`.
    pub fn reading_from(mut self, corner: [i64; 2]) -> Self {
        [self.axes[0].first, self.axes[1].first] = corner;
        self
    }

    /// Returns the part of the source that it reads, which may reach beyond the border.
    pub fn needed(&self) -> Area {
        let [x, y] = self.axes.map(|axis| {
            let [start, end] = [axis.made.start, axis.made.end - 1].map(|index| axis.weights(index));
            // An end sample's outermost weight may be zero where its neighbour's is not.
            Span::new(start[0].0 - 2, end[end.len() - 1].0 + 3)
        });
        Area { x, y }
    }

    pub fn repeats_pixels(&self) -> bool {
        self.axes[0].resampler == Resampler::Nearest
    }

    pub fn apply(&self, picture: Plane, result: &mut PlaneMut, control: &Control) -> Result<()> {
        let [across, down] = self.axes.map(|axis| {
            let resolved =
                |taps: Vec<(i64, f32)>| Vec::from_iter(taps.iter().map(|tap| (axis.resolve(tap.0), tap.1)));
            Vec::from_iter(axis.taps().map(resolved))
        });
        if self.repeats_pixels() && self.channels.is_none() && self.blend.is_none() {
            picture.remap(result, |x, y| (across[x as usize][0].0, down[y as usize][0].0));
            return control.check();
        }
        let depth = picture.format.depth;
        let [read, written] = [picture.format, result.format].map(|format| format.channel_count());
        let ([from, to], count) = self.channels.map_or(([0, 0], read), |pair| (pair, 1));
        let step = read / count;
        let made = count
            - usize::from(picture.format.has_alpha() && self.blend.is_some_and(|blend| blend.spares_alpha));
        result.par_rows().zip(down).try_for_each(|(row, taps)| {
            let mut line = vec![0.0; picture.size.width as usize * count];
            for (y, weight) in taps {
                let source = picture.row(y);
                let sums = line.iter_mut().enumerate();
                sums.for_each(|(index, sum)| *sum += weight * depth.value(source, index * step + from));
            }
            if self.rounds_between {
                line.iter_mut().for_each(|value| *value = depth.round(*value));
            }
            for (x, taps) in across.iter().enumerate() {
                for channel in 0..made {
                    let index = x * written + to + channel;
                    let mut value =
                        taps.iter().map(|&(at, weight)| weight * line[at as usize * count + channel]).sum();
                    if let Some(Blend { old, new, offset, .. }) = self.blend {
                        value = old * depth.value(row, index) + new * depth.round(value) + offset;
                    }
                    depth.set_value(row, index, value);
                }
            }
            control.check()
        })
    }
}

pub(crate) fn resized(frame: &Frame, size: Size, resampler: Resampler) -> Result<Frame> {
    let mut result = Frame::try_blank(size, frame.format())?;
    let resampling = Resampling::between(resampler, [frame.size(), size], Edge::Clamp);
    resampling.apply(frame.plane(), &mut result.plane_mut(), &Control::default()).map(|()| result)
}
