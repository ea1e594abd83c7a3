//! Feature maps in host memory, as `[y][x][channel]`.

use rayon::prelude::*;

use crate::image::Size;
use crate::model::graph::Shape;

pub(super) struct Features {
    pub shape: Shape,
    /// Margins included.
    pub size: Size,
    pub values: Vec<f32>,
}

impl Features {
    /// Takes its memory from `spare` if it can, in which case it starts out holding junk.
    pub fn new(shape: Shape, tile: Size, spare: &mut Vec<Vec<f32>>) -> Self {
        let size = tile.scaled(shape.scale).grown(shape.margin);
        let length = size.area() * shape.channels as usize;
        let mut values = spare.pop().unwrap_or_default();
        if values.len() < length {
            values = vec![0.0; length];
        }
        Self { shape, size, values }
    }

    fn pitch(&self) -> usize {
        self.size.width as usize * self.shape.channels as usize
    }

    pub fn par_rows(&mut self) -> impl IndexedParallelIterator<Item = (usize, &mut [f32])> {
        let pitch = self.pitch();
        self.values.par_chunks_exact_mut(pitch).take(self.size.height as usize).enumerate()
    }

    /// The rows two by two, each pair with the number of its lower one. The first `missing`, 0 or 1,
    /// lie above the top, and the last pair may also lack one.
    pub fn par_row_pairs(
        &mut self,
        missing: usize,
    ) -> impl ParallelIterator<Item = (usize, [Option<&mut [f32]>; 2])> {
        let pitch = self.pitch();
        let (first, rest) = self.values[..pitch * self.size.height as usize].split_at_mut(missing * pitch);
        let pairs = rest.par_chunks_mut(2 * pitch).enumerate().map(move |(index, rows)| {
            let (upper, lower) = rows.split_at_mut(pitch);
            (missing + 2 * index + 1, [Some(upper), Some(lower).filter(|row| !row.is_empty())])
        });
        (missing > 0).then_some((0, [None, Some(first)])).into_par_iter().chain(pairs)
    }

    /// Calls `fill` with each pixel's position and channels.
    pub fn fill(&mut self, fill: impl Fn(usize, usize, &mut [f32]) + Sync) {
        let channels = self.shape.channels as usize;
        self.par_rows().for_each(|(y, row)| {
            row.chunks_exact_mut(channels).enumerate().for_each(|(x, pixel)| fill(x, y, pixel));
        });
    }

    pub fn largest(&self) -> f32 {
        self.values[..self.pitch() * self.size.height as usize]
            .iter()
            .fold(0.0, |largest, value| value.abs().max(largest))
    }

    /// These features cut down to `margin`.
    pub fn view(&self, margin: u32) -> View<'_> {
        let (pitch, channels) = (self.pitch(), self.shape.channels as usize);
        let skipped = (self.shape.margin - margin) as usize;
        View { values: &self.values[skipped * (pitch + channels)..], pitch, channels }
    }
}

#[derive(Clone, Copy)]
pub(super) struct View<'a> {
    values: &'a [f32],
    pitch: usize,
    channels: usize,
}

impl<'a> View<'a> {
    pub fn of_row(values: &'a [f32], channels: usize) -> Self {
        Self { values, pitch: values.len(), channels }
    }

    /// Everything from this pixel on.
    #[inline(always)]
    pub fn from(&self, x: usize, y: usize) -> &'a [f32] {
        &self.values[y * self.pitch + x * self.channels..]
    }

    #[inline(always)]
    pub fn pixel(&self, x: usize, y: usize) -> &'a [f32] {
        &self.from(x, y)[..self.channels]
    }
}
