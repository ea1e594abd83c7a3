//! The kinds of attention, and where their windows lie.
//!
//! A window's shift, its partition and its mask are all addressing here. PyTorch rolls the picture and masks
//! what wraps around; that is the same as moving the grid of windows and cutting it off at the picture's edge.

use std::ops::Range;

use crate::image::{Area, Span};

/// A head's channels are filled up with zeros to a multiple of this, which is as wide as any matrix.
pub(crate) const HEAD_STEP: u32 = 16;

/// Each pixel becomes a mean of the values, weighted by the softmax of its query's products with their keys.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Attention {
    pub heads: u32,
    /// The channels of one head's queries and keys.
    pub key_width: u32,
    /// The channels of one head's values.
    pub value_width: u32,
    /// Without these, the keys are a thumbnail, and each pixel attends to all of it.
    pub windows: Option<Windows>,
    /// This is added to the products, by `[head]` and [`Windows::bias_index`]. It may be empty.
    pub bias: Vec<f32>,
}

/// A grid of windows, in each of which the pixels attend to the same keys. Pairs are (across, down).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Windows {
    pub size: [u32; 2],
    /// Where a window starts.
    pub shift: [u32; 2],
    /// There is one key for so many pixels along each axis.
    pub key_step: u32,
    /// So many keys from around the window join it on each side. Beyond the picture they are zeros.
    pub overlap: u32,
    /// Keys of zeros continue the picture up to a multiple of this, before the mask begins.
    pub padded_to: u32,
}

impl Windows {
    /// Makes windows that are shifted by half their size, if at all.
    pub fn new(size: [u32; 2], is_shifted: bool) -> Self {
        let shift = size.map(|side| if is_shifted { side / 2 } else { 0 });
        Self { size, shift, key_step: 1, overlap: 0, padded_to: 1 }
    }

    /// Returns how many keys a window has along each axis.
    pub fn keys(self) -> [u32; 2] {
        self.size.map(|side| side / self.key_step + 2 * self.overlap)
    }

    /// Returns the numbers of the windows that `area` lies in, along each axis.
    pub fn over(self, area: Area) -> [Range<i64>; 2] {
        [(area.x, 0), (area.y, 1)].map(|(span, axis)| {
            let number = |at: i64| (at - i64::from(self.shift[axis])).div_euclid(self.size[axis].into());
            number(span.start)..number(span.end - 1) + 1
        })
    }

    /// Returns the pixels of the window with these numbers.
    pub fn queries_of(self, window: [i64; 2]) -> Area {
        let [x, y] = [0, 1].map(|axis| {
            let start = window[axis] * i64::from(self.size[axis]) + i64::from(self.shift[axis]);
            Span::new(start, start + i64::from(self.size[axis]))
        });
        Area { x, y }
    }

    /// Returns the keys of the window with these numbers.
    pub fn keys_of(self, window: [i64; 2]) -> Area {
        let step = i64::from(self.key_step);
        let first = |at: i64| (at + step - 1).div_euclid(step);
        let own = self.queries_of(window).map(|span| Span::new(first(span.start), first(span.end)));
        own.grown(self.overlap.into())
    }

    /// Returns the keys that the pixels of `area` attend to.
    pub fn keys_for(self, area: Area) -> Area {
        let [x, y] = self.over(area);
        let keys = self.keys_of([x.start, y.start]).around(self.keys_of([x.end - 1, y.end - 1]));
        if area.is_empty() { Area::default() } else { keys }
    }

    /// Returns the keys that are not masked, given those that there are. A picture that `wraps` has no edge.
    pub fn visible(self, extent: Area, wraps: bool) -> Area {
        let padded = extent.divided(self.padded_to).scaled(self.padded_to);
        if wraps || self.overlap > 0 { padded.grown(1 << 20) } else { padded }
    }

    /// Returns how many distances there are from a pixel to a key, along each axis.
    pub fn distances(self) -> [u32; 2] {
        [0, 1].map(|axis| self.size[axis] / self.key_step + self.keys()[axis] - 1)
    }

    /// Returns the place in a head's biases for a pixel and a key, each counted from its window's corner.
    pub fn bias_index(self, query: [u32; 2], key: [u32; 2]) -> usize {
        let [x, y] = [0, 1].map(|axis| key[axis] + (self.size[axis] - 1 - query[axis]) / self.key_step);
        (y * self.distances()[0] + x) as usize
    }
}

impl Attention {
    /// A thumbnail has about this many pixels.
    pub const TYPICAL_THUMBNAIL: u32 = 1024;

    /// Returns the windows that the work is divided into. Those of a thumbnail all have the same keys.
    pub fn grid(&self) -> Windows {
        self.windows.unwrap_or(Windows::new([16, 16], false))
    }
}

/// Each channel becomes a mean of its head's channels, weighted by the softmax of how alike its queries are to
/// their keys over a group of pixels.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ChannelAttention {
    /// Each head's cosines are multiplied by one of these.
    pub temperatures: Vec<f32>,
    /// The channels that a head takes up.
    pub width: u32,
    /// How many of those are real.
    pub used: u32,
    pub groups: Groups,
}

impl ChannelAttention {
    pub fn heads(&self) -> u32 {
        self.temperatures.len() as u32
    }
}

/// The pixels that share their weights in attention between channels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Groups {
    /// Each square of this side is a group.
    Windows(u32),
    /// A group has the pixels of the whole picture that lie a multiple of this apart.
    Phases(u32),
}
