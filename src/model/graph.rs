//! A network as data: a list of operations on feature maps.
//!
//! No operation pads. A value either goes on beyond the picture, made from the picture's own
//! continuation, or is bounded: it ends where the model's own runtime ends it, and is zero outside.

use super::op::{Conv, Op};
use super::shape::Shape;
use crate::image::Area;
use crate::image::tile::Border;

/// Value 0 holds the inputs, and node `i` makes value `i + 1`.
pub(crate) type ValueId = usize;

/// Chroma is resampled from the same window as the network's input, and reaches this far.
pub(crate) const CHROMA_REACH: u32 = 2;
/// In value 0, each input starts this many channels after the one before.
pub(crate) const INPUT_STEP: u32 = 4;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Node {
    pub op: Op,
    pub operands: Vec<ValueId>,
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

    /// Whether a pixel's result depends on the whole picture, through a mean or a norm.
    pub fn has_statistics(&self) -> bool {
        (1..=self.output()).any(|value| self.is_statistics(value))
    }

    /// Whether a tile is computed in the same way wherever it lies. Zeros at the border, a period and
    /// statistics each prevent that.
    pub fn is_shift_invariant(&self) -> bool {
        self.period == 1 && !self.shapes.iter().any(|shape| shape.is_bounded) && !self.has_statistics()
    }

    pub fn convs(&self) -> impl Iterator<Item = &Conv> {
        self.nodes.iter().filter_map(|node| if let Op::Conv(conv) = &node.op { Some(conv) } else { None })
    }

    /// Counts the multiply-adds that one pixel of the picture costs.
    pub fn multiply_adds(&self) -> u64 {
        let cost =
            |(node, shape): (&Node, &Shape)| node.op.multiply_adds() as f64 * shape.scale.ratio().powi(2);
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
