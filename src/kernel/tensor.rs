//! Feature maps in device memory. Mirrors `shaders/include/tensor.glsl`.

use crate::frame::Size;
use crate::model::graph::Shape;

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
    Planes,
    Vec4,
    /// One block of all channels, filled up to a whole number of any matrix.
    Interleaved,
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
            Packing::Planes => 1,
            Packing::Vec4 => 4,
            Packing::Interleaved => shape.channels.next_multiple_of(16),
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

    pub fn bytes(&self) -> u64 {
        (self.size.area() as u64).saturating_mul((self.stored_channels() * self.element.bytes()).into())
    }

    /// The shaders' `View` of this tensor, cut down to `margin`.
    pub fn view(&self, margin: u32) -> [u32; 3] {
        let (skipped, pitch) = (self.shape.margin - margin, self.size.width);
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
