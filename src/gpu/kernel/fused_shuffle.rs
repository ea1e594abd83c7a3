//! A last shuffle that needs no dispatch, because `coopmat` stores its sums where it would put them.
//!
//! At ×4, one row of an RGB square is four pixels of four channels: as many as a block of sixteen.
//! So the layer before makes four such blocks, its filters sorted to suit, and only their view differs.

use super::tensor::{Packing, Tensor};
use crate::model::builder::Builder;
use crate::model::graph::Graph;
use crate::model::op::{Op, Shuffle};
use crate::model::shape::Shape;

const FACTOR: u32 = 4;
const COLOURS: u32 = 3;

#[derive(Clone, Copy)]
pub(crate) struct FusedShuffle {
    shuffle: Shuffle,
    /// Whether each pixel of the input is added to its square.
    pub adds_input: bool,
}

impl FusedShuffle {
    /// The picture's packing.
    pub const PACKING: Packing = Packing::Nc4hw4;

    /// If `graph` ends in a convolution and such a shuffle.
    pub fn ending(graph: &Graph, packing: Packing) -> Option<Self> {
        let [before, last] = graph.nodes.last_chunk()?;
        let (Op::Conv(_), &Op::Shuffle(shuffle)) = (&before.op, &last.op) else { return None };
        let suits = packing == Packing::Nc16hw16
            && (shuffle.factor, graph.shapes[graph.output()].channels) == (FACTOR, COLOURS)
            && before.operands.len() == 1
            && last.operands[0] == graph.output() - 1
            && matches!(last.operands[1..], [] | [Builder::INPUT]);
        suits.then_some(Self { shuffle, adds_input: last.operands.len() > 1 })
    }

    /// What the convolution makes in place of `sums`, in the buffer of `picture`.
    pub fn blocks(sums: Tensor, picture: Tensor) -> Tensor {
        let channels = FACTOR * FACTOR * picture.block_size;
        Tensor { buffer: picture.buffer, shape: Shape { channels, ..sums.shape }, ..sums }
    }

    /// The shaders' `View` of `blocks`: each lies one row of the picture below the one before.
    pub(super) fn view(blocks: &Tensor) -> [u32; 3] {
        let [_, pitch, _] = Tensor { stored: blocks.area.scaled(FACTOR), ..*blocks }.view(blocks.area);
        [0, pitch, pitch / FACTOR]
    }

    /// The filter that makes a channel of the blocks. Each pixel's fourth gets one past the last,
    /// whose weights are zero.
    pub(super) fn filter(self, channel: u32) -> u32 {
        let ((colour_step, pixel_step), colour) = (self.shuffle.steps(COLOURS), channel % 4);
        if colour < COLOURS {
            colour * colour_step + channel / 4 * pixel_step
        } else {
            FACTOR * FACTOR * COLOURS
        }
    }
}
