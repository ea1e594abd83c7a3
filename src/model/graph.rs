//! A network as data: a list of operations on feature maps.
//!
//! No operation pads. A value either goes on beyond the picture, made from the picture's own
//! continuation, or is bounded: it ends where the model's own runtime ends it, and is zero outside.

use super::op::{Activation, Conv, Merge, Op, Resize, Statistics};
use crate::image::tile::Border;
use crate::image::{Area, Span};

/// Value 0 is the input, and node `i` makes value `i + 1`.
pub(crate) type ValueId = usize;

/// Chroma is resampled from the same window as the network's input, and reaches this far.
pub(crate) const CHROMA_REACH: u32 = 2;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Node {
    pub op: Op,
    pub operands: Vec<ValueId>,
}

impl std::fmt::Display for Node {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let added = |own: usize| if self.operands.len() > own { ", add" } else { "" };
        let activation = |activation: &Activation| match activation {
            Activation::Identity => "",
            Activation::Relu => ", ReLU",
            Activation::Slopes(_) => ", PReLU",
            Activation::Sigmoid => ", sigmoid",
            Activation::Silu(_) => ", SiLU",
            Activation::Mish => ", Mish",
            Activation::Gelu => ", GELU",
            Activation::Tanh => ", tanh",
            Activation::Clip(..) => ", clip",
        };
        let merge = |merge: Merge| match merge {
            Merge::None => "",
            Merge::Add => ", add",
            Merge::Multiply => ", multiply",
            Merge::Blend(_) => ", add, scale, add",
            Merge::Attention(_) => ", attention",
        };
        formatter.write_str(&match &self.op {
            Op::Conv(conv) => {
                format!("conv {0}x{0}{1}{2}", conv.size, activation(&conv.activation), merge(conv.merge))
            }
            Op::Map(map) => format!("per channel{}", activation(&map.activation)),
            Op::Shuffle(_) => format!("shuffle{}", added(1)),
            Op::Modulate => format!("modulate{}", added(2)),
            Op::Binary(op) => format!("{op:?}").to_lowercase(),
            Op::Unshuffle(_) => "unshuffle".into(),
            Op::Concat => "concat".into(),
            Op::Slice(_) => "slice".into(),
            Op::Crop(_) => "crop".into(),
            Op::Resize(_) => "resize".into(),
            Op::Statistics(Statistics::Excitation(_)) => "squeeze and excitation".into(),
            Op::Statistics(Statistics::GroupNorm(_)) => "group norm".into(),
            Op::Normalise(_) => "layer norm".into(),
            Op::Sample { .. } => "DySample".into(),
        })
    }
}

/// `up` pixels across for each `down` of the picture's, in lowest terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Scale {
    pub up: u32,
    pub down: u32,
}

impl Scale {
    pub const ONE: Self = Self { up: 1, down: 1 };

    pub fn times(self, up: u32, down: u32) -> Self {
        let (up, down) = (self.up * up, self.down * down);
        let common = (1..=down).rfind(|&n| up.is_multiple_of(n) && down.is_multiple_of(n)).unwrap_or(1);
        Self { up: up / common, down: down / common }
    }

    /// Where a position in the picture lies at this scale, rounded down.
    pub fn of(self, position: i64) -> i64 {
        (position * i64::from(self.up)).div_euclid(self.down.into())
    }

    pub fn ratio(self) -> f64 {
        f64::from(self.up) / f64::from(self.down)
    }
}

impl std::fmt::Display for Scale {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        if self.down == 1 {
            write!(formatter, "{}", self.up)
        } else {
            write!(formatter, "{}/{}", self.up, self.down)
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shape {
    pub channels: u32,
    pub scale: Scale,
    /// How many pixels wider and taller than the scaled picture it is.
    pub excess: i32,
    pub is_bounded: bool,
}

impl Shape {
    /// Of the picture's own size.
    pub fn of_picture(channels: u32) -> Self {
        Self { channels, scale: Scale::ONE, excess: 0, is_bounded: false }
    }

    /// For each pixel of the picture.
    pub fn values(self) -> f64 {
        f64::from(self.channels) * self.scale.ratio().powi(2)
    }
}

/// Made by [`super::builder::Builder`], which checks it. The last value is the output.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Graph {
    pub nodes: Vec<Node>,
    pub shapes: Vec<Shape>,
    /// Whether it has its own runtime's borders, and so may be run in stages. If not, the picture is
    /// padded once, no value is bounded, and each tile goes through all of it.
    pub is_exact: bool,
    pub border: Border,
    /// The picture is continued up to a multiple of this, so that every scale has whole pixels.
    pub multiple: u32,
    /// For each value, the last node that reads it; for the output, one past the last.
    pub(super) last_uses: Vec<usize>,
    /// As it was built, so that the oracle can catch a fault in the fusing.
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

    /// Otherwise it works on luma alone.
    pub fn is_rgb(&self) -> bool {
        self.shapes[0].channels >= 3
    }

    /// Whether alpha is a fourth channel, and needs no pass of its own.
    pub fn takes_alpha(&self) -> bool {
        self.shapes[0].channels == 4
    }

    /// Each convolution, with the shape of its result.
    pub fn convs(&self) -> impl Iterator<Item = (&Conv, Shape)> {
        self.nodes.iter().zip(&self.shapes[1..]).filter_map(|(node, &shape)| match &node.op {
            Op::Conv(conv) => Some((conv, shape)),
            _ => None,
        })
    }

    /// For each input pixel.
    pub fn multiply_adds(&self) -> u64 {
        self.convs().map(|(conv, shape)| conv.weights.len() as f64 * shape.scale.ratio().powi(2)).sum::<f64>()
            as u64
    }

    pub fn last_use(&self, value: ValueId) -> usize {
        self.last_uses[value]
    }

    pub fn is_statistics(&self, value: ValueId) -> bool {
        value > 0 && matches!(self.nodes[value - 1].op, Op::Statistics(_))
    }

    /// What node `index` reads of its operand at `position` to make `area`. Statistics aside, that is.
    pub fn needed(&self, index: usize, position: usize, area: Area) -> Area {
        let node = &self.nodes[index];
        let is_smaller = self.shapes[node.operands[position]].scale != self.shapes[index + 1].scale;
        match (&node.op, position) {
            (Op::Conv(conv), 0) => area
                .shifted((-conv.padding).into())
                .map(|span| Span::new(span.start, span.end + i64::from(conv.size) - 1)),
            (Op::Shuffle(shuffle), _) if is_smaller => area.divided(shuffle.factor),
            (Op::Unshuffle(shuffle), _) => area.scaled(shuffle.factor),
            (&Op::Crop(shift), _) => area.shifted(shift.into()),
            (Op::Resize(resize), _) if resize.repeats_pixels() => area.divided(resize.up),
            (Op::Resize(resize), _) => {
                area.divided(resize.up).scaled(resize.down).grown(Resize::REACH.into())
            }
            (&Op::Sample { factor, .. }, 0) => area.divided(factor).grown((Op::SAMPLE_REACH + 1).into()),
            (&Op::Sample { factor, .. }, _) => area.divided(factor),
            (Op::Statistics(_), _) | (Op::Modulate, 1) => Area::default(),
            _ => area,
        }
    }
}
