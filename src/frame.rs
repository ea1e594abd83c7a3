//! Pictures in host memory.

use rayon::prelude::*;

use crate::ycbcr::Ycbcr;
use crate::{Error, Result};

/// The channels of a pixel, in the order they are stored. Alpha is straight, not premultiplied.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Channels {
    /// One channel.
    Grey,
    /// Grey, then alpha.
    GreyAlpha,
    /// Red, green, blue.
    Rgb,
    /// Red, green, blue, alpha.
    Rgba,
}

/// The size of one channel of one pixel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Depth {
    /// One byte.
    Eight,
    /// Two bytes, the low one first.
    Sixteen,
    /// Two bytes, the low one first, in which white is 1023.
    Ten,
}

/// How a pixel is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PixelFormat {
    pub(crate) channels: Channels,
    pub(crate) depth: Depth,
    /// If set, the three channels are Y, Cb and Cr.
    pub(crate) coding: Option<Ycbcr>,
}

impl PixelFormat {
    /// Three bytes a pixel.
    pub const RGB8: Self = Self::new(Channels::Rgb, Depth::Eight);
    /// Four bytes a pixel.
    pub const RGBA8: Self = Self::new(Channels::Rgba, Depth::Eight);

    /// The format with these channels at this depth.
    pub const fn new(channels: Channels, depth: Depth) -> Self {
        Self { channels, depth, coding: None }
    }

    /// Which channels a pixel has.
    pub fn channels(self) -> Channels {
        self.channels
    }

    /// How large each channel is.
    pub fn depth(self) -> Depth {
        self.depth
    }

    /// The size of one pixel.
    pub fn bytes(self) -> usize {
        self.channel_count() * self.depth.bytes()
    }

    pub(crate) fn channel_count(self) -> usize {
        1 + 2 * usize::from(self.has_colour()) + usize::from(self.has_alpha())
    }

    pub(crate) fn has_colour(self) -> bool {
        matches!(self.channels, Channels::Rgb | Channels::Rgba)
    }

    pub(crate) fn has_alpha(self) -> bool {
        matches!(self.channels, Channels::GreyAlpha | Channels::Rgba)
    }

    /// One pixel as RGBA in 0..=1.
    pub(crate) fn unpack(self, pixel: &[u8]) -> [f32; 4] {
        let value = |channel| f32::from(self.depth.level(pixel, channel)) / f32::from(self.depth.white());
        let alpha = if self.has_alpha() { value(self.channel_count() - 1) } else { 1.0 };
        if self.has_colour() {
            let stored = [value(0), value(1), value(2)];
            let [red, green, blue] = self.coding.map_or(stored, |coding| coding.decode(self.depth, stored));
            [red, green, blue, alpha]
        } else {
            [value(0), value(0), value(0), alpha]
        }
    }

    pub(crate) fn pack_row(self, rgba: &[[f32; 4]], row: &mut [u8]) {
        if self == Self::RGB8 {
            // The commonest case, which as a constant leaves `pack` no choices to make.
            return row
                .as_chunks_mut::<3>()
                .0
                .iter_mut()
                .zip(rgba)
                .for_each(|(pixel, &rgba)| Self::RGB8.pack(rgba, pixel));
        }
        row.chunks_exact_mut(self.bytes()).zip(rgba).for_each(|(pixel, &rgba)| self.pack(rgba, pixel));
    }

    /// Rounds RGBA into one pixel. A grey format takes red.
    #[inline(always)]
    pub(crate) fn pack(self, mut rgba: [f32; 4], pixel: &mut [u8]) {
        if let (Some(coding), Some(colour)) = (self.coding, rgba.first_chunk_mut()) {
            *colour = coding.encode(self.depth, *colour);
        }
        for channel in 0..self.channel_count() {
            let value = rgba[if self.channels == Channels::GreyAlpha { channel * 3 } else { channel }];
            let level = value.clamp(0.0, 1.0) * f32::from(self.depth.white()) + 0.5;
            self.depth.set_level(pixel, channel, level as u16);
        }
    }
}

impl Depth {
    pub(crate) fn bytes(self) -> usize {
        match self {
            Self::Eight => 1,
            Self::Ten | Self::Sixteen => 2,
        }
    }

    pub(crate) fn white(self) -> u16 {
        match self {
            Self::Eight => u8::MAX.into(),
            Self::Ten => 1023,
            Self::Sixteen => u16::MAX,
        }
    }

    pub(crate) fn level(self, samples: &[u8], index: usize) -> u16 {
        match self {
            Self::Eight => samples[index].into(),
            Self::Ten | Self::Sixteen => u16::from_le_bytes([samples[2 * index], samples[2 * index + 1]]),
        }
    }

    #[inline]
    pub(crate) fn set_level(self, samples: &mut [u8], index: usize, level: u16) {
        match self {
            Self::Eight => samples[index] = level as u8,
            Self::Ten | Self::Sixteen => samples[2 * index..][..2].copy_from_slice(&level.to_le_bytes()),
        }
    }
}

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
            return Err(Error::Usage(format!("{length} bytes are not a {size} picture in {format:?}")));
        }
        Ok(Self { size, format, data })
    }

    pub(crate) fn blank(size: Size, format: PixelFormat) -> Self {
        Self { size, format, data: vec![0; size.area() * format.bytes()] }
    }

    /// For sizes that a file or a user chose.
    pub(crate) fn try_blank(size: Size, format: PixelFormat) -> Result<Self> {
        Ok(Self { size, format, data: crate::memory::zeroed(size.area().saturating_mul(format.bytes()))? })
    }

    pub(crate) fn into_rows(self) -> impl Rows {
        Whole { frame: self, is_taken: false }
    }

    /// In pixels.
    pub fn width(&self) -> u32 {
        self.size.width
    }

    /// In pixels.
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

    pub(crate) fn size(&self) -> Size {
        self.size
    }

    pub(crate) fn row_bytes(&self) -> usize {
        self.size.width as usize * self.format.bytes()
    }

    pub(crate) fn row(&self, y: u32) -> &[u8] {
        &self.data[y as usize * self.row_bytes()..][..self.row_bytes()]
    }

    pub(crate) fn pixel(&self, x: u32, y: u32) -> &[u8] {
        &self.row(y)[x as usize * self.format.bytes()..][..self.format.bytes()]
    }

    /// A picture whose every pixel is the one of this picture that `source` names.
    pub(crate) fn remapped(&self, size: Size, source: impl Fn(u32, u32) -> (u32, u32) + Sync) -> Self {
        let (mut result, bytes) = (Self::blank(size, self.format), self.format.bytes());
        result.data.par_chunks_exact_mut(size.width as usize * bytes).enumerate().for_each(|(y, row)| {
            for (x, pixel) in (0..).zip(row.chunks_exact_mut(bytes)) {
                let (x, y) = source(x, y as u32);
                pixel.copy_from_slice(self.pixel(x, y));
            }
        });
        result
    }

    /// This RGBA8 picture as RGB8, if every pixel's alpha is `level`.
    pub(crate) fn without_alpha_if_all(mut self, level: u8) -> Self {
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

/// A width and a height in pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Size {
    pub width: u32,
    pub height: u32,
}

impl Size {
    pub const fn new(width: u32, height: u32) -> Self {
        Self { width, height }
    }

    pub fn area(self) -> usize {
        (self.width as usize).saturating_mul(self.height as usize)
    }

    pub fn scaled(self, factor: u32) -> Self {
        Self::new(self.width.saturating_mul(factor), self.height.saturating_mul(factor))
    }

    pub fn transposed(self) -> Self {
        Self::new(self.height, self.width)
    }

    /// With `margin` more pixels on every side.
    pub fn grown(self, margin: u32) -> Self {
        Self::new(self.width.saturating_add(2 * margin), self.height.saturating_add(2 * margin))
    }

    pub fn min(self, other: Self) -> Self {
        Self::new(self.width.min(other.width), self.height.min(other.height))
    }
}

impl std::fmt::Display for Size {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{}x{}", self.width, self.height)
    }
}

impl std::str::FromStr for Size {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let side = |text: &str| text.parse().ok().filter(|side| (1..=16384).contains(side));
        text.split_once(['x', 'X', '×'])
            .and_then(|(width, height)| Some(Self::new(side(width)?, side(height)?)))
            .ok_or_else(|| "expected WIDTHxHEIGHT, each from 1 to 16384".into())
    }
}
