//! Pixels that are borrowed, in rows that may have gaps between them.

use rayon::prelude::*;

use super::tile::BYTES_A_THREAD;
use super::{Channels, Frame, PixelFormat, Rect, Size};
use crate::{Error, Result};

/// A picture, or one plane of a video's frame, to read.
#[derive(Clone, Copy)]
pub struct Plane<'a> {
    pub(crate) size: Size,
    pub(crate) format: PixelFormat,
    stride: usize,
    data: &'a [u8],
}

/// A picture, or one plane of a video's frame, to write. What lies between its rows is left alone.
pub struct PlaneMut<'a> {
    pub(crate) size: Size,
    pub(crate) format: PixelFormat,
    stride: usize,
    data: &'a mut [u8],
}

/// Returns the bytes from the first pixel to the end of the last, if so many are `available`.
fn span(size: Size, format: PixelFormat, stride: usize, available: usize) -> Result<usize> {
    let row = (size.width as usize).saturating_mul(format.bytes());
    let span = stride.saturating_mul(size.height.saturating_sub(1) as usize).saturating_add(row);
    if size.area() == 0 || stride < row || span > available {
        return Err(Error::Usage(message!(
            "{available} bytes in rows {stride} apart are not a {size} picture in {format:?}"
        )));
    }
    Ok(span)
}

impl<'a> Plane<'a> {
    /// `stride` is the number of bytes from one row's start to the next's.
    pub fn new(width: u32, height: u32, format: PixelFormat, stride: usize, data: &'a [u8]) -> Result<Self> {
        let size = Size::new(width, height);
        Ok(Self { size, format, stride, data: &data[..span(size, format, stride, data.len())?] })
    }

    pub(crate) fn row(&self, y: u32) -> &'a [u8] {
        &self.data[y as usize * self.stride..][..self.size.width as usize * self.format.bytes()]
    }

    pub(crate) fn pixel(&self, x: u32, y: u32) -> &'a [u8] {
        &self.row(y)[x as usize * self.format.bytes()..][..self.format.bytes()]
    }

    pub(crate) fn part(self, place: Rect) -> Self {
        let start = place.y as usize * self.stride + place.x as usize * self.format.bytes();
        Self { size: place.size, data: &self.data[start..], ..self }
    }

    pub(crate) fn to_frame(self) -> Result<Frame> {
        let mut frame = Frame::try_blank(self.size, self.format)?;
        frame.plane_mut().copy_from(self);
        Ok(frame)
    }

    /// Copies one of its channels, as a grey picture.
    pub(crate) fn channel(self, channel: usize) -> Result<Frame> {
        let (depth, channels) = (self.format.depth, self.format.channel_count());
        let mut grey = Frame::try_blank(self.size, PixelFormat::new(Channels::Grey, depth))?;
        grey.plane_mut().par_rows().enumerate().for_each(|(y, row)| {
            let samples = self.row(y as u32).chunks_exact(depth.bytes()).skip(channel).step_by(channels);
            row.chunks_exact_mut(depth.bytes()).zip(samples).for_each(|(to, from)| to.copy_from_slice(from));
        });
        Ok(grey)
    }

    /// Fills `result` with the pixels of this one that `source` names.
    pub(crate) fn remap(self, result: &mut PlaneMut, source: impl Fn(u32, u32) -> (u32, u32) + Sync) {
        result.par_rows().enumerate().for_each(|(y, row)| {
            for (x, pixel) in (0..).zip(row.chunks_exact_mut(self.format.bytes())) {
                let (x, y) = source(x, y as u32);
                pixel.copy_from_slice(self.pixel(x, y));
            }
        });
    }
}

impl<'a> PlaneMut<'a> {
    /// `stride` is the number of bytes from one row's start to the next's.
    pub fn new(
        width: u32,
        height: u32,
        format: PixelFormat,
        stride: usize,
        data: &'a mut [u8],
    ) -> Result<Self> {
        let size = Size::new(width, height);
        let span = span(size, format, stride, data.len())?;
        Ok(Self { size, format, stride, data: &mut data[..span] })
    }

    pub(crate) fn par_rows(&mut self) -> impl IndexedParallelIterator<Item = &mut [u8]> {
        let length = self.size.width as usize * self.format.bytes();
        self.data.par_chunks_mut(self.stride).map(move |row| &mut row[..length])
    }

    /// Lends it for a shorter time.
    pub(crate) fn reborrow(&mut self) -> PlaneMut<'_> {
        PlaneMut { data: self.data, ..*self }
    }

    /// Fills `place` from rows that are `pitch` bytes apart, or as much of it as they reach.
    pub(crate) fn paste(&mut self, place: Rect, pixels: &[u8], pitch: usize) {
        let [start, length] = [place.x, place.size.width].map(|count| count as usize * self.format.bytes());
        let rows = self.data[place.y as usize * self.stride..]
            .par_chunks_mut(self.stride)
            .zip(pixels.par_chunks(pitch));
        rows.take(place.size.height as usize)
            .with_min_len(BYTES_A_THREAD / length + 1)
            .for_each(|(row, source)| row[start..][..length].copy_from_slice(&source[..length]));
    }

    /// Pastes tiles whose rows have no gaps. Each alone would be too small to share among the threads.
    pub(crate) fn paste_all(&mut self, tiles: &[(Rect, &[u8])]) {
        let bytes = self.format.bytes();
        let rows_of = |place: &Rect| place.y as usize..(place.y + place.size.height) as usize;
        let top = tiles.iter().map(|(place, _)| rows_of(place).start).min().unwrap_or(0);
        let bottom = tiles.iter().map(|(place, _)| rows_of(place).end).max().unwrap_or(0);
        let fewest_rows = BYTES_A_THREAD / self.stride + 1;
        self.par_rows().enumerate().take(bottom).skip(top).with_min_len(fewest_rows).for_each(|(y, row)| {
            for (place, pixels) in tiles.iter().filter(|(place, _)| rows_of(place).contains(&y)) {
                let length = place.size.width as usize * bytes;
                let source = &pixels[(y - place.y as usize) * length..][..length];
                row[place.x as usize * bytes..][..length].copy_from_slice(source);
            }
        });
    }

    /// The reverse of [`Plane::channel`].
    pub(crate) fn set_channel(&mut self, channel: usize, grey: Plane) {
        let (bytes, channels) = (self.format.depth.bytes(), self.format.channel_count());
        self.par_rows().enumerate().for_each(|(y, row)| {
            let samples = row.chunks_exact_mut(bytes).skip(channel).step_by(channels);
            samples
                .zip(grey.row(y as u32).chunks_exact(bytes))
                .for_each(|(to, from)| to.copy_from_slice(from));
        });
    }

    pub(crate) fn copy_from(&mut self, source: Plane) {
        self.paste(Rect::whole(source.size), source.data, source.stride);
    }
}

impl Frame {
    /// Borrows all of it.
    pub fn plane(&self) -> Plane<'_> {
        Plane { size: self.size(), format: self.format(), stride: self.row_bytes(), data: self.data() }
    }

    /// Borrows all of it, to write.
    pub fn plane_mut(&mut self) -> PlaneMut<'_> {
        PlaneMut { size: self.size(), format: self.format(), stride: self.row_bytes(), data: self.data_mut() }
    }
}
