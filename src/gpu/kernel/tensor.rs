//! Feature maps in device memory. Mirrors `shaders/include/tensor.glsl`.

use super::Binding;
use crate::Size;
use crate::image::Area;
use crate::model::shape::Shape;

/// The widest load, and what matrix loads are aligned to.
pub(super) const UNIT_BYTES: u32 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Element {
    F32,
    F16,
}

impl Element {
    pub fn bytes(self) -> u32 {
        match self {
            Self::F32 => 4,
            Self::F16 => 2,
        }
    }
}

/// How channels are grouped into blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Packing {
    Nchw,
    Nc4hw4,
    /// Blocks of [`UNIT_BYTES`].
    Units,
    /// Blocks as wide as the widest matrix.
    Nc16hw16,
}

impl Packing {
    pub fn block_size(self, element: Element) -> u32 {
        match self {
            Self::Nchw => 1,
            Self::Nc4hw4 => 4,
            Self::Units => UNIT_BYTES / element.bytes(),
            Self::Nc16hw16 => 16,
        }
    }
}

/// A window on a buffer, which may hold more channels and more pixels than this.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tensor {
    pub buffer: Binding,
    pub element: Element,
    pub shape: Shape,
    pub block_size: u32,
    pub area: Area,
    pub stored: Area,
    pub first_block: u32,
}

impl Tensor {
    /// Kernels may read this many rows past a tensor's last, and ignore what they find.
    pub const SLACK_ROWS: u32 = 16;
    /// A kernel that does not overrun leaves at least so many columns past a tensor's last alone.
    pub const SPARED_COLUMNS: i64 = 32;

    /// Makes a tensor that has its buffer to itself.
    pub fn new(buffer: Binding, element: Element, packing: Packing, shape: Shape, area: Area) -> Self {
        let block_size = packing.block_size(element);
        Self { buffer, element, shape, block_size, area, stored: area, first_block: 0 }
    }

    pub fn size(&self) -> Size {
        self.area.size()
    }

    pub fn over(self, area: Area) -> Self {
        Self { area, ..self }
    }

    pub fn blocks(&self) -> u32 {
        self.shape.channels.div_ceil(self.block_size)
    }

    /// Every kernel writes the channels that fill up the last block too: they meet zero weights,
    /// but zero times a stray NaN would not be zero.
    pub fn stored_channels(&self) -> u32 {
        self.blocks() * self.block_size
    }

    /// How many of a unit's four words can hold real channels.
    pub(super) fn words_in_use(&self) -> u32 {
        (self.shape.channels * self.element.bytes()).div_ceil(4).min(4)
    }

    /// Pixels from one row to the next. Past the last there is room for 64 more.
    fn pitch(&self) -> u64 {
        (u64::from(self.stored.x.length()) + 64).next_multiple_of(16)
    }

    /// Returns the bytes of its blocks in the buffer, with `more_rows` after them.
    pub fn stored_bytes(&self, more_rows: u32) -> u64 {
        let rows = u64::from(self.stored.y.length()) * u64::from(self.blocks()) + u64::from(more_rows);
        self.pitch().saturating_mul(rows).saturating_mul((self.block_size * self.element.bytes()).into())
    }

    /// Returns the bytes of its own pixels.
    pub fn bytes(&self) -> u64 {
        Self { stored: self.area, ..*self }.stored_bytes(0)
    }

    /// The shaders' `View` of this tensor, from the first pixel of `area`.
    pub fn view(&self, area: Area) -> [u32; 3] {
        let ([x, y], [left, top], pitch) = (area.corner(), self.stored.corner(), self.pitch() as i64);
        let plane = pitch * i64::from(self.stored.y.length());
        [i64::from(self.first_block) * plane + (y - top) * pitch + x - left, pitch, plane]
            .map(|pixels| pixels as u32)
    }

    /// Push constants: this tensor's size, then `rest`.
    pub fn geometry(&self, rest: &[&[u32]]) -> Vec<u32> {
        [&[self.size().width, self.size().height][..], &rest.concat()].concat()
    }
}

/// How many workgroups of `width` × `height` cover `size`.
pub(super) fn cover(size: Size, [width, height]: [u32; 2]) -> [u32; 2] {
    [size.width.div_ceil(width), size.height.div_ceil(height)]
}
