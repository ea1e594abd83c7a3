//! Feature maps in host memory, as `[y][x][channel]`.

use rayon::prelude::*;

use crate::frame::Size;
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
