//! A network as data: a list of operations on feature maps.
//!
//! No operation pads. A value either goes on beyond the picture, made from the picture's own
//! continuation, or is bounded: it ends where the model's own runtime ends it, and is zero outside.

use super::attention::Attention;
use super::op::{Conv, Op, Shuffle, ShuffleOrder};
use super::shape::Shape;
use crate::image::Area;
use crate::image::tile::Border;

/// Value 0 holds the inputs, and node `i` makes value `i + 1`.
pub(crate) type ValueId = usize;

/// Chroma is resampled from the same window as the network's input, and reaches this far.
pub(crate) const CHROMA_REACH: u32 = 2;
/// In value 0, each of several inputs has this many channels. The last is its share of the moment that is made.
pub(crate) const INPUT_STEP: u32 = 4;
/// No kernel stores channels in larger blocks.
pub(super) const WIDEST_BLOCK: u32 = 16;
/// This shuffle keeps each pixel's channels together.
pub(super) const SQUARES_OF_BLOCKS: Shuffle = Shuffle { factor: 2, order: ShuffleOrder::PixelFirst };

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Node {
    pub op: Op,
    pub operands: Vec<ValueId>,
}

impl Node {
    /// Whether it is a dense layer on each pixel by itself.
    pub fn is_linear(&self) -> bool {
        matches!(self.op, Op::Conv(Conv { size: 1, padding: 0, growth: 0, is_depthwise: false, .. }))
    }
}

/// A graph is made and checked by [`super::builder::Builder`]. Its last value is the output.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Graph {
    pub nodes: Vec<Node>,
    pub shapes: Vec<Shape>,
    /// How many pictures it takes. They have one size and format, and the first supplies chroma and alpha.
    pub inputs: u32,
    /// The channels of each input and of the output: 1 for luma, 3 for RGB or 4 for RGBA.
    pub channels: u32,
    pub border: Border,
    /// The picture is continued up to a multiple of this, so that every scale has whole pixels.
    pub period: u32,
    /// A smaller picture is continued up to this side first.
    pub least_side: u32,
    /// For each value, the last node that reads it. The output counts as read after the last node.
    pub(super) last_uses: Vec<usize>,
    /// Tests keep the graph as it was built, so that the oracle can catch a fault in the fusing.
    #[cfg(test)]
    pub unfused: Option<Box<Graph>>,
}

impl Graph {
    pub fn output(&self) -> ValueId {
        self.nodes.len()
    }

    pub fn scale(&self) -> u32 {
        self.shapes[self.output()].scale.up
    }

    /// Whether the network takes colour. If not, it sees only luma.
    pub fn is_rgb(&self) -> bool {
        self.channels >= 3
    }

    /// Whether alpha is a fourth channel, and needs no pass of its own.
    pub fn takes_alpha(&self) -> bool {
        self.channels == 4
    }

    /// Whether a pixel's result depends on the whole picture, as it does through a mean or a norm.
    pub fn sees_whole_picture(&self) -> bool {
        (1..=self.output()).any(|value| self.is_barrier(value))
    }

    /// Whether the nodes up to `value` must have seen the whole picture before the next can start.
    pub fn is_barrier(&self, value: ValueId) -> bool {
        self.is_statistics(value)
            || self.nodes.get(value).is_some_and(|next| matches!(next.op, Op::Permute(_)))
    }

    pub fn has_attention(&self) -> bool {
        self.nodes.iter().any(|node| matches!(node.op, Op::Attention(_)))
    }

    /// Returns the nodes that make and read `value`, if the one follows the other and has it as its source alone.
    fn maker_and_reader(&self, value: ValueId) -> Option<[&Node; 2]> {
        let [maker, reader] = self.nodes.get(value.checked_sub(1)?..=value)? else { return None };
        let is_source = reader.operands[0] == value && !reader.operands[1..].contains(&value);
        (is_source && self.last_use(value) == value).then_some([maker, reader])
    }

    /// Whether some kernel can keep `value` out of memory, so that no section should end there.
    pub fn is_transient(&self, value: ValueId) -> bool {
        self.joins_linear_layers(value) || self.is_unshuffled_source(value) || self.is_shuffled_result(value)
    }

    /// Whether `value` passes from a norm or a linear layer to a linear layer, and to nothing else.
    pub fn joins_linear_layers(&self, value: ValueId) -> bool {
        self.maker_and_reader(value).is_some_and(|[maker, reader]| {
            (maker.is_linear() && maker.operands.len() == 1 || matches!(maker.op, Op::Normalise(_)))
                && reader.is_linear()
        })
    }

    /// Whether `value` is an unshuffle by two of whole blocks of channels, which only a linear layer reads.
    pub fn is_unshuffled_source(&self, value: ValueId) -> bool {
        self.maker_and_reader(value).is_some_and(|[maker, reader]| {
            maker.op == Op::Unshuffle(SQUARES_OF_BLOCKS)
                && reader.is_linear()
                && self.holds_squares_of_blocks(value)
        })
    }

    /// Whether `value` is a convolution's result, which is only shuffled by two into whole blocks of channels.
    pub fn is_shuffled_result(&self, value: ValueId) -> bool {
        self.maker_and_reader(value).is_some_and(|[maker, reader]| {
            let is_dense =
                matches!(&maker.op, Op::Conv(conv) if !conv.is_depthwise) && maker.operands.len() == 1;
            let adds_alike = reader.operands[1..]
                .iter()
                .all(|&added| self.shapes[added].scale == self.shapes[value + 1].scale);
            is_dense
                && reader.op == Op::Shuffle(SQUARES_OF_BLOCKS)
                && adds_alike
                && self.holds_squares_of_blocks(value)
        })
    }

    fn holds_squares_of_blocks(&self, value: ValueId) -> bool {
        self.shapes[value].channels.is_multiple_of(4 * WIDEST_BLOCK)
    }

    /// Whether a tile is computed in the same way wherever it lies. Zeros at the border, a period and
    /// statistics each prevent that.
    pub fn is_shift_invariant(&self) -> bool {
        self.period == 1 && !self.shapes.iter().any(|shape| shape.is_bounded) && !self.sees_whole_picture()
    }

    pub fn convs(&self) -> impl Iterator<Item = &Conv> {
        self.nodes.iter().filter_map(|node| if let Op::Conv(conv) = &node.op { Some(conv) } else { None })
    }

    /// Counts the multiply-adds that one pixel of the picture costs.
    pub fn multiply_adds(&self) -> u64 {
        let cost = |(node, shape): (&Node, &Shape)| {
            node.op.multiply_adds(Attention::TYPICAL_THUMBNAIL) as f64 * shape.pixels()
        };
        self.nodes.iter().zip(&self.shapes[1..]).map(cost).sum::<f64>() as u64
    }

    pub fn last_use(&self, value: ValueId) -> usize {
        self.last_uses[value]
    }

    pub fn is_statistics(&self, value: ValueId) -> bool {
        value > 0 && matches!(self.nodes[value - 1].op, Op::Statistics(_))
    }

    /// Returns what node `index` reads of its operand at `position` to make `area`.
    pub fn needed(&self, index: usize, position: usize, area: Area) -> Area {
        let node = &self.nodes[index];
        let is_rescaled = self.shapes[node.operands[position]].scale != self.shapes[index + 1].scale;
        node.op.reads(position, is_rescaled, area)
    }
}
