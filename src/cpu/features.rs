//! Feature maps in host memory, as `[y][x][channel]`.

use std::ops::{Deref, DerefMut, Range};
use std::sync::Arc;

use rayon::prelude::*;

use crate::host::memory;
use crate::image::{Area, Span};
use crate::{Result, Size};

pub(super) struct Features {
    pub channels: usize,
    pub area: Area,
    values: Aligned,
}

/// Numbers that start on a line of the cache, since a vector that straddles two takes twice as long to load.
struct Aligned(Vec<f32>);

impl Aligned {
    const SLACK: usize = 16;

    fn range(&self) -> Range<usize> {
        let start = self.0.as_ptr().align_offset(64);
        start..start + self.0.len() - Self::SLACK
    }
}

impl Deref for Aligned {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        &self.0[self.range()]
    }
}

impl DerefMut for Aligned {
    fn deref_mut(&mut self) -> &mut [f32] {
        let range = self.range();
        &mut self.0[range]
    }
}

/// Memory that features have given up. The system hands out fresh memory slowly.
#[derive(Default)]
pub(super) struct Spare(Vec<Aligned>);

impl Spare {
    /// They may start out holding junk.
    pub fn features(&mut self, channels: usize, area: Area) -> Result<Features> {
        let length = area.size().area().saturating_mul(channels);
        let closest = (0..self.0.len())
            .min_by_key(|&index| (self.0[index].len() < length, self.0[index].len().abs_diff(length)));
        let reused = closest.map(|index| self.0.swap_remove(index)).filter(|values| values.len() >= length);
        let fresh = || memory::zeroed(length.saturating_add(Aligned::SLACK)).map(Aligned);
        Ok(Features { channels, area, values: reused.map_or_else(fresh, Ok)? })
    }

    /// Keeps the memory of those that nothing else refers to.
    pub fn take_back(&mut self, features: impl IntoIterator<Item = Arc<Features>>) {
        self.0.extend(features.into_iter().filter_map(Arc::into_inner).map(|features| features.values));
    }
}

impl Features {
    pub fn size(&self) -> Size {
        self.area.size()
    }

    fn pitch(&self) -> usize {
        (self.size().width as usize * self.channels).max(1)
    }

    pub fn par_rows(&mut self) -> impl IndexedParallelIterator<Item = (usize, &mut [f32])> {
        let (pitch, height) = (self.pitch(), self.size().height);
        self.values.par_chunks_exact_mut(pitch).take(height as usize).enumerate()
    }

    /// Cuts the rows into bands of `height`, of which one would start at row `origin`. Each comes with the row
    /// where it would start and the rows that it has, since the first and the last may lack some.
    pub fn par_bands(
        &mut self,
        origin: i64,
        height: usize,
    ) -> impl ParallelIterator<Item = (i64, Span, &mut [f32])> {
        let (pitch, all, mut bands) = (self.pitch(), self.area.y, Vec::new());
        let mut rest = &mut self.values[..];
        for top in (all.start - (all.start - origin).rem_euclid(height as i64)..all.end).step_by(height) {
            let rows = Span::new(top, top + height as i64).within(all);
            bands.extend(
                rest.split_off_mut(..rows.length() as usize * pitch).map(|values| (top, rows, values)),
            );
        }
        bands.into_par_iter()
    }

    /// Calls `fill` with each pixel's position, counted from the first, and its channels.
    pub fn fill(&mut self, fill: impl Fn(usize, usize, &mut [f32]) + Sync) {
        let channels = self.channels;
        self.par_rows().for_each(|(y, row)| {
            row.chunks_exact_mut(channels).enumerate().for_each(|(x, pixel)| fill(x, y, pixel));
        });
    }

    /// Does the same as [`Self::fill`], with positions in the picture.
    pub fn fill_at(&mut self, fill: impl Fn([i64; 2], &mut [f32]) + Sync) {
        let [left, top] = self.area.corner();
        self.fill(|x, y, pixel| fill([left + x as i64, top + y as i64], pixel));
    }

    fn index_of(&self, [x, y]: [i64; 2]) -> usize {
        (y - self.area.y.start) as usize * self.pitch() + (x - self.area.x.start) as usize * self.channels
    }

    /// Returns the pixel at a position in the picture, if it has that.
    pub fn at(&self, at: [i64; 2]) -> Option<&[f32]> {
        self.area.contains(at).then(|| &self.values[self.index_of(at)..][..self.channels])
    }

    pub fn at_mut(&mut self, at: [i64; 2]) -> &mut [f32] {
        let start = self.index_of(at);
        &mut self.values[start..][..self.channels]
    }

    /// Copies in the pixels of `area` that both have, to the channels from `first` on.
    pub fn paste(&mut self, source: &Self, area: Area, first: usize) {
        let (area, own, channels) = (area.within(self.area).within(source.area), self.area, self.channels);
        if area.is_empty() {
            return;
        }
        let (from, Size { width, height }) = (source.view(area), area.size());
        let rows = self.par_rows().skip((area.y.start - own.y.start) as usize).take(height as usize);
        rows.map(|row| row.1).enumerate().for_each(|(y, row)| {
            let pixels = row[(area.x.start - own.x.start) as usize * channels..].chunks_exact_mut(channels);
            for (x, pixel) in pixels.take(width as usize).enumerate() {
                pixel[first..][..source.channels].copy_from_slice(from.pixel(x, y));
            }
        });
    }

    pub fn largest(&self) -> f32 {
        let values = &self.values[..self.pitch() * self.size().height as usize];
        values.iter().fold(0.0, |largest, value| value.abs().max(largest))
    }

    /// Counted from the first pixel of `area`, which must be among these.
    pub fn view(&self, area: Area) -> View<'_> {
        let all = View { values: &self.values, pitch: self.pitch(), channels: self.channels };
        let (x, y) = (area.x.start - self.area.x.start, area.y.start - self.area.y.start);
        View { values: all.from(x as usize, y as usize), ..all }
    }
}

/// A value: the channels of several feature maps one after another, and zero where they end.
#[derive(Clone, Default)]
pub(super) struct Joined(pub Vec<Arc<Features>>);

impl Joined {
    /// As one map that holds all of `area`.
    pub fn over(&self, area: Area, spare: &mut Spare) -> Result<Arc<Features>> {
        match &self.0[..] {
            [one] if one.area.within(area) == area => Ok(one.clone()),
            _ => self.copy(area, spare).map(Arc::new),
        }
    }

    pub fn copy(&self, area: Area, spare: &mut Spare) -> Result<Features> {
        let (mut all, mut first) = (spare.features(self.0.iter().map(|part| part.channels).sum(), area)?, 0);
        if self.0.iter().any(|part| part.area.within(area) != area) {
            all.par_rows().for_each(|(_, row)| row.fill(0.0));
        }
        for part in &self.0 {
            all.paste(part, area, first);
            first += part.channels;
        }
        Ok(all)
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
