//! How a pixel is stored.

use super::colour::Ycbcr;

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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
#[non_exhaustive]
pub enum Depth {
    /// One byte.
    Eight,
    /// Two bytes, the low one first.
    Sixteen,
    /// Two bytes, the low one first, in which white is 1023.
    Ten,
    /// A little-endian `f32`, in which white is 1.
    Float,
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

    /// One pixel's three colour channels and its alpha, in 0..=1.
    pub(crate) fn unpack(self, pixel: &[u8]) -> [f32; 4] {
        let value = |channel| self.depth.value(pixel, channel) / self.depth.full_scale();
        let alpha = if self.has_alpha() { value(self.channel_count() - 1) } else { 1.0 };
        if self.has_colour() {
            [value(0), value(1), value(2), alpha]
        } else {
            [value(0), value(0), value(0), alpha]
        }
    }

    /// Rounds RGBA into one pixel. A grey format takes red.
    #[inline(always)]
    pub(crate) fn pack(self, rgba: [f32; 4], pixel: &mut [u8]) {
        for channel in 0..self.channel_count() {
            let value = rgba[if self.channels == Channels::GreyAlpha { channel * 3 } else { channel }];
            self.depth.set_value(pixel, channel, value * self.depth.full_scale());
        }
    }
}

impl Depth {
    pub(crate) fn bytes(self) -> usize {
        match self {
            Self::Eight => 1,
            Self::Ten | Self::Sixteen => 2,
            Self::Float => 4,
        }
    }

    /// White's value.
    #[inline(always)]
    pub(crate) fn full_scale(self) -> f32 {
        match self {
            Self::Eight => 255.0,
            Self::Ten => 1023.0,
            Self::Sixteen => 65_535.0,
            Self::Float => 1.0,
        }
    }

    /// From 0 to [`Self::full_scale`].
    #[inline(always)]
    pub(crate) fn value(self, samples: &[u8], index: usize) -> f32 {
        match self {
            Self::Float => f32::from_le_bytes(samples.as_chunks().0[index]),
            _ => self.level(samples, index).into(),
        }
    }

    /// The nearest value that can be stored.
    #[inline(always)]
    pub(crate) fn round(self, value: f32) -> f32 {
        let value = value.clamp(0.0, self.full_scale());
        if self == Self::Float { value } else { f32::from((value + 0.5) as u16) }
    }

    #[inline(always)]
    pub(crate) fn set_value(self, samples: &mut [u8], index: usize, value: f32) {
        let value = value.clamp(0.0, self.full_scale());
        match self {
            Self::Float => samples.as_chunks_mut().0[index] = value.to_le_bytes(),
            _ => self.set_level(samples, index, (value + 0.5) as u16),
        }
    }

    /// For whole numbers only.
    #[inline(always)]
    pub(crate) fn level(self, samples: &[u8], index: usize) -> u16 {
        if self == Self::Eight {
            samples[index].into()
        } else {
            u16::from_le_bytes(samples.as_chunks().0[index])
        }
    }

    #[inline(always)]
    pub(crate) fn set_level(self, samples: &mut [u8], index: usize, level: u16) {
        if self == Self::Eight {
            samples[index] = level as u8;
        } else {
            samples.as_chunks_mut().0[index] = level.to_le_bytes();
        }
    }
}
