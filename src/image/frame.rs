//! Pictures that own their pixels.

use rayon::prelude::*;

use super::{PixelFormat, Rect, Size};
use crate::{Error, Result};

/// A picture: rows of pixels from the top, with no gaps between them.
#[derive(Clone, PartialEq, Eq)]
pub struct Frame {
    size: Size,
    format: PixelFormat,
    data: Vec<u8>,
}

impl Frame {
    /// Wraps `data`, which must hold exactly `width` × `height` pixels, and at least one.
    pub fn new(width: u32, height: u32, format: PixelFormat, data: Vec<u8>) -> Result<Self> {
        let size = Size::new(width, height);
        if data.is_empty() || size.area().checked_mul(format.bytes()) != Some(data.len()) {
            let length = data.len();
            return Err(Error::Usage(message!("{length} bytes are not a {size} picture in {format:?}")));
        }
        Ok(Self { size, format, data })
    }

    pub(crate) fn blank(size: Size, format: PixelFormat) -> Self {
        Self { size, format, data: vec![0; size.area() * format.bytes()] }
    }

    /// Makes a black frame of a size that a file or a user chose, for which there may be no memory.
    pub(crate) fn try_blank(size: Size, format: PixelFormat) -> Result<Self> {
        let data = crate::host::memory::zeroed(size.area().saturating_mul(format.bytes()))?;
        Ok(Self { size, format, data })
    }

    pub(crate) fn into_rows(self) -> impl Rows {
        Whole { frame: self, is_taken: false }
    }

    /// Returns its width in pixels.
    pub fn width(&self) -> u32 {
        self.size.width
    }

    /// Returns its height in pixels.
    pub fn height(&self) -> u32 {
        self.size.height
    }

    /// How each pixel is stored.
    pub fn format(&self) -> PixelFormat {
        self.format
    }

    /// The pixels.
    pub fn data(&self) -> &[u8] {
        &self.data
    }

    /// The pixels, to change in place.
    pub fn data_mut(&mut self) -> &mut [u8] {
        &mut self.data
    }

    /// Gives up the pixels.
    pub fn into_data(self) -> Vec<u8> {
        self.data
    }

    /// Returns its width and height.
    pub fn size(&self) -> Size {
        self.size
    }

    /// Copies the pixels of `part`, which must lie inside it.
    pub fn cropped(&self, part: Rect) -> Result<Self> {
        if !Rect::whole(self.size).contains(part) {
            return Err(Error::Usage(message!("{part:?} is not a part of {self:?}")));
        }
        self.plane().part(part).to_frame()
    }

    pub(crate) fn row_bytes(&self) -> usize {
        self.size.width as usize * self.format.bytes()
    }

    pub(crate) fn pixel(&self, x: u32, y: u32) -> &[u8] {
        self.plane().pixel(x, y)
    }

    /// A picture whose every pixel is the one of this picture that `source` names.
    pub(crate) fn remapped(&self, size: Size, source: impl Fn(u32, u32) -> (u32, u32) + Sync) -> Self {
        let mut result = Self::blank(size, self.format);
        self.plane().remap(&mut result.plane_mut(), source);
        result
    }

    /// `format` must take as many bytes as its own.
    pub(super) fn relabelled(self, format: PixelFormat) -> Self {
        Self { format, ..self }
    }

    /// Adds, repeats or drops channels, and changes the depth.
    pub(crate) fn converted(self, format: PixelFormat) -> Result<Self> {
        if format == self.format {
            return Ok(self);
        }
        let mut result = Self::try_blank(self.size, format)?;
        let pixels = self
            .data
            .par_chunks_exact(self.format.bytes())
            .zip(result.data.par_chunks_exact_mut(format.bytes()));
        pixels.with_min_len(1 << 14).for_each(|(from, to)| format.pack(self.format.unpack(from), to));
        Ok(result)
    }

    /// The mean of each square of `factor` pixels.
    pub(crate) fn shrunk(&self, factor: u32) -> Self {
        if factor <= 1 {
            return self.clone();
        }
        let (format, Size { width, height }) = (self.format, self.size);
        let size = Size::new(width.div_ceil(factor), height.div_ceil(factor));
        let mut small = Self::blank(size, format);
        small.data.par_chunks_exact_mut(format.bytes()).enumerate().for_each(|(index, pixel)| {
            let (left, top) = (index as u32 % size.width * factor, index as u32 / size.width * factor);
            let (columns, rows) = (left..width.min(left + factor), top..height.min(top + factor));
            let (count, mut sum) = ((columns.len() * rows.len()) as f32, [0.0; 4]);
            for (x, y) in rows.flat_map(|y| columns.clone().map(move |x| (x, y))) {
                sum.iter_mut().zip(format.unpack(self.pixel(x, y))).for_each(|(sum, value)| *sum += value);
            }
            format.pack(sum.map(|sum| sum / count), pixel);
        });
        small
    }

    /// Gives each pixel what `change` makes of its red, green, blue and alpha.
    pub(crate) fn change_each(&mut self, change: impl Fn([f32; 4]) -> [f32; 4] + Sync) {
        let format = self.format;
        let pixels = self.data.par_chunks_exact_mut(format.bytes()).with_min_len(1 << 14);
        pixels.for_each(|pixel| format.pack(change(format.unpack(pixel)), pixel));
    }

    /// Returns the places of the four pixels around the one at `index` of this picture at another `size`, the
    /// nearest first.
    pub(crate) fn around(&self, index: usize, size: Size) -> [(u32, u32); 4] {
        let along = |at: usize, from: u32, to: u32| {
            let place = (at as f64 + 0.5) * f64::from(from) / f64::from(to);
            [place, place + if place.fract() < 0.5 { -1.0 } else { 1.0 }]
                .map(|place| (place as u32).min(from - 1))
        };
        let [x, other_x] = along(index % size.width as usize, self.size.width, size.width);
        let [y, other_y] = along(index / size.width as usize, self.size.height, size.height);
        [(x, y), (other_x, y), (x, other_y), (other_x, other_y)]
    }

    /// Divides colours that have been multiplied by their alpha.
    pub(crate) fn unpremultiply(&mut self) {
        self.change_each(
            |rgba @ [red, green, blue, alpha]| {
                if alpha > 0.0 { [red / alpha, green / alpha, blue / alpha, alpha] } else { rgba }
            },
        );
    }

    /// This RGBA8 picture as RGB8, if every pixel's alpha is `level`.
    pub fn without_alpha_if_all(mut self, level: u8) -> Self {
        if self.data.as_chunks::<4>().0.iter().all(|pixel| pixel[3] == level) {
            (0..self.size.area())
                .for_each(|index| self.data.copy_within(4 * index..4 * index + 3, 3 * index));
            self.data.truncate(3 * self.size.area());
            self.format = PixelFormat::RGB8;
        }
        self
    }

    /// The largest difference in any channel between two pictures of one size and format.
    pub(crate) fn max_difference(&self, other: &Self) -> u16 {
        assert_eq!((self.size, self.format), (other.size, other.format));
        let depth = self.format.depth;
        let difference = |i| depth.level(&self.data, i).abs_diff(depth.level(&other.data, i));
        (0..self.data.len() / depth.bytes()).map(difference).max().unwrap_or(0)
    }
}

impl std::fmt::Debug for Frame {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "Frame({} in {:?})", self.size, self.format)
    }
}

/// A picture that arrives from the top, a band of whole rows at a time.
pub(crate) trait Rows {
    fn size(&self) -> Size;
    fn format(&self) -> PixelFormat;
    /// The band is the caller's to spoil until the next call.
    fn next_band(&mut self) -> Result<Option<&mut [u8]>>;
}

struct Whole {
    frame: Frame,
    is_taken: bool,
}

impl Rows for Whole {
    fn size(&self) -> Size {
        self.frame.size
    }

    fn format(&self) -> PixelFormat {
        self.frame.format
    }

    fn next_band(&mut self) -> Result<Option<&mut [u8]>> {
        Ok((!std::mem::replace(&mut self.is_taken, true)).then_some(&mut self.frame.data))
    }
}
