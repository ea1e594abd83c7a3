//! Feature maps in device memory. Mirrors `shaders/include/tensor.glsl`.

use crate::image::Size;
use crate::model::graph::Shape;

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

#[derive(Clone, Copy, Debug)]
pub(crate) struct Tensor {
    pub buffer: usize,
    pub element: Element,
    pub shape: Shape,
    /// Margins included.
    pub size: Size,
    pub block_size: u32,
}

impl Tensor {
    pub fn new(buffer: usize, element: Element, packing: Packing, shape: Shape, tile: Size) -> Self {
        let block_size = match packing {
            Packing::Nchw => 1,
            Packing::Nc4hw4 => 4,
            Packing::Units => UNIT_BYTES / element.bytes(),
            Packing::Nc16hw16 => 16,
        };
        Self { buffer, element, shape, size: tile.scaled(shape.scale).grown(shape.margin), block_size }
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
        (u64::from(self.size.width) + 64).next_multiple_of(16)
    }

    pub fn bytes(&self) -> u64 {
        let pixel_bytes = self.stored_channels() * self.element.bytes();
        self.pitch().saturating_mul(self.size.height.into()).saturating_mul(pixel_bytes.into())
    }

    /// The shaders' `View` of this tensor, cut down to `margin`.
    pub fn view(&self, margin: u32) -> [u32; 3] {
        let (skipped, pitch) = (self.shape.margin - margin, self.pitch() as u32);
        [skipped * pitch + skipped, pitch, pitch * self.size.height]
    }

    /// Push constants: this tensor's size, then `views`.
    pub fn geometry(&self, views: &[[u32; 3]]) -> Vec<u32> {
        [&[self.size.width, self.size.height], views.as_flattened()].concat()
    }
}

/// How many workgroups of `width` × `height` cover `size`.
pub(super) fn cover(size: Size, [width, height]: [u32; 2]) -> [u32; 2] {
    [size.width.div_ceil(width), size.height.div_ceil(height)]
}
