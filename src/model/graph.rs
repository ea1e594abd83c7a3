//! A network as data: a list of operations on feature maps.
//!
//! No operation pads. Each value instead has a margin, the pixels it holds beyond the picture on
//! every side, worked out backwards from the output so that every filter finds what it reaches.

/// Value 0 is the input, and node `i` makes value `i + 1`.
pub(crate) type ValueId = usize;

/// Chroma is resampled from the same window as the network's input, and reaches this far.
pub(crate) const CHROMA_REACH: u32 = 2;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Activation {
    Identity,
    Relu,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Conv {
    pub inputs: u32,
    pub outputs: u32,
    /// Odd, and the same both ways.
    pub size: u32,
    /// `[output][input][ky][kx]`
    pub weights: Vec<f32>,
    pub bias: Vec<f32>,
    pub activation: Activation,
}

impl Conv {
    /// Zero beyond the real channels, so that packers can round their counts up.
    pub fn weight(&self, output: u32, input: u32, ky: u32, kx: u32) -> f32 {
        if output >= self.outputs || input >= self.inputs {
            return 0.0;
        }
        self.weights[(((output * self.inputs + input) * self.size + ky) * self.size + kx) as usize]
    }

    pub fn bias(&self, output: u32) -> f32 {
        self.bias.get(output as usize).copied().unwrap_or(0.0)
    }
}

/// Which of the source's channels become one channel's square of pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ShuffleOrder {
    /// `[channel][dy][dx]`: PyTorch's pixel shuffle, ONNX's CRD.
    ChannelFirst,
    /// `[dy][dx][channel]`: TensorFlow's depth to space, ONNX's DCR.
    PixelFirst,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shuffle {
    pub factor: u32,
    pub order: ShuffleOrder,
}

impl Shuffle {
    /// The distance among the source's channels between result channels, and between pixels.
    pub fn steps(self, result_channels: u32) -> (u32, u32) {
        match self.order {
            ShuffleOrder::ChannelFirst => (self.factor * self.factor, 1),
            ShuffleOrder::PixelFirst => (1, result_channels),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Op {
    Conv(Conv),
    Shuffle(Shuffle),
}

impl Op {
    /// The margin that operand `index` must have for the result to have `margin`.
    pub fn margin_needed(&self, index: usize, margin: u32) -> u32 {
        match self {
            Self::Conv(conv) if index == 0 => margin + conv.size / 2,
            Self::Conv(_) => margin,
            Self::Shuffle(shuffle) => margin.div_ceil(shuffle.factor),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Node {
    pub op: Op,
    pub operands: Vec<ValueId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shape {
    pub channels: u32,
    /// Pixels across for each input pixel.
    pub scale: u32,
    pub margin: u32,
}

/// Made by [`super::builder::Builder`], which checks it. The last value is the output.
#[derive(Debug, PartialEq)]
pub(crate) struct Graph {
    pub nodes: Vec<Node>,
    pub shapes: Vec<Shape>,
}

impl Graph {
    pub fn output(&self) -> ValueId {
        self.nodes.len()
    }

    pub fn scale(&self) -> u32 {
        self.shapes[self.output()].scale
    }

    pub fn halo(&self) -> u32 {
        self.shapes[0].margin
    }

    /// Otherwise it works on luma alone.
    #[cfg(test)]
    pub fn is_rgb(&self) -> bool {
        self.shapes[0].channels == 3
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
        self.convs().map(|(conv, shape)| conv.weights.len() as u64 * u64::from(shape.scale).pow(2)).sum()
    }

    /// The last node that reads `value`.
    pub fn last_use(&self, value: ValueId) -> Option<usize> {
        self.nodes.iter().rposition(|node| node.operands.contains(&value))
    }
}
