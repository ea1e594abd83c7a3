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
    /// For negative values, one for each channel: PReLU and leaky ReLU.
    Slopes(Vec<f32>),
    Sigmoid,
    Silu,
    Tanh,
    Clip(f32, f32),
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

/// Each channel times its gain, plus its bias, and then activated.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Map {
    pub gains: Vec<f32>,
    pub bias: Vec<f32>,
    pub activation: Activation,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Binary {
    Add,
    Subtract,
    Multiply,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Filter {
    /// This is added to a position before it is rounded down.
    Nearest(f32),
    Linear,
    /// With Keys' parameter `a`.
    Cubic(f32),
}

/// Makes `up` pixels from every `down`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Resize {
    pub up: u32,
    pub down: u32,
    pub filter: Filter,
    /// Whether the two grids share their outer edges, rather than their first pixels' centres.
    pub is_centred: bool,
}

impl Resize {
    /// How far any filter reaches beyond the pixels that a period is made from.
    pub const REACH: u32 = 2;

    pub fn new(filter: Filter, is_centred: bool) -> Self {
        Self { up: 1, down: 1, filter, is_centred }
    }

    /// For each pixel of a period: its first of four taps, counted from [`Self::REACH`] before the
    /// period's start, and their weights.
    pub fn phases(self) -> impl Iterator<Item = (usize, [f32; 4])> {
        (0..self.up).map(move |phase| {
            let shift = if self.is_centred { 0.5 } else { 0.0 };
            let position = (phase as f32 + shift) * self.down as f32 / self.up as f32 - shift;
            let first = position.floor() - 1.0;
            let weight = |tap: f32| match (self.filter, (tap - position).abs()) {
                (Filter::Nearest(rounding), _) => f32::from(tap == (position + rounding).floor()),
                (Filter::Linear, distance) => (1.0 - distance).max(0.0),
                (Filter::Cubic(a), distance) => crate::image::resample::cubic(a, distance),
            };
            ((first + Self::REACH as f32) as usize, [0.0, 1.0, 2.0, 3.0].map(|tap| weight(first + tap)))
        })
    }

    /// Whether each pixel merely becomes a square.
    pub fn repeats_pixels(self) -> bool {
        let takes_own = |(first, weights): (usize, [f32; 4])| weights[Self::REACH as usize - first] == 1.0;
        self.down == 1 && matches!(self.filter, Filter::Nearest(_)) && self.phases().all(takes_own)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Op {
    /// A second operand is added after the activation.
    Conv(Conv),
    /// A second operand, of the source's size, is added to every pixel of its square.
    Shuffle(Shuffle),
    Map(Map),
    Binary(Binary),
    /// Of two operands' channels.
    Concat,
    Resize(Resize),
}

impl Op {
    /// The margin that operand `index` must have for the result to have `margin`.
    pub fn margin_needed(&self, index: usize, margin: u32) -> u32 {
        match self {
            Self::Conv(conv) if index == 0 => margin + conv.size / 2,
            Self::Conv(_) | Self::Map(_) | Self::Binary(_) | Self::Concat => margin,
            Self::Resize(resize) => margin.div_ceil(resize.up) * resize.down + Resize::REACH,
            Self::Shuffle(shuffle) => margin.div_ceil(shuffle.factor),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Node {
    pub op: Op,
    pub operands: Vec<ValueId>,
}

impl std::fmt::Display for Node {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let (name, activation) = match &self.op {
            Op::Conv(conv) => (format!("conv {0}x{0}", conv.size), &conv.activation),
            Op::Map(map) => ("per channel".into(), &map.activation),
            Op::Shuffle(_) => ("shuffle".into(), &Activation::Identity),
            Op::Binary(op) => return formatter.write_str(&format!("{op:?}").to_lowercase()),
            Op::Concat => return formatter.write_str("concat"),
            Op::Resize(_) => return formatter.write_str("resize"),
        };
        let activation = match activation {
            Activation::Identity => "",
            Activation::Relu => ", ReLU",
            Activation::Slopes(_) => ", PReLU",
            Activation::Sigmoid => ", sigmoid",
            Activation::Silu => ", SiLU",
            Activation::Tanh => ", tanh",
            Activation::Clip(..) => ", clip",
        };
        write!(formatter, "{name}{activation}{}", if self.operands.len() > 1 { ", add" } else { "" })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shape {
    pub channels: u32,
    /// Pixels across for each input pixel.
    pub scale: u32,
    pub margin: u32,
}

/// Made by [`super::builder::Builder`], which checks it. The last value is the output.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Graph {
    pub nodes: Vec<Node>,
    pub shapes: Vec<Shape>,
    /// As it was built, so that the oracle can catch a fault in the fusing.
    #[cfg(test)]
    pub unfused: Option<Box<Graph>>,
}

impl Graph {
    pub(super) fn new(nodes: Vec<Node>, shapes: Vec<Shape>) -> Self {
        Self {
            nodes,
            shapes,
            #[cfg(test)]
            unfused: None,
        }
    }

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

    /// The most values that are alive at once for a tile of this size, margins included.
    pub fn peak_values(&self, tile: crate::image::Size) -> usize {
        let values =
            |shape: &Shape| tile.scaled(shape.scale).grown(shape.margin).area() * shape.channels as usize;
        let (mut is_alive, mut alive, mut peak) = (vec![false; self.shapes.len()], 0, 0);
        for (index, node) in self.nodes.iter().enumerate().rev() {
            for value in node.operands.iter().copied().chain([index + 1]) {
                alive += if std::mem::replace(&mut is_alive[value], true) {
                    0
                } else {
                    values(&self.shapes[value])
                };
            }
            peak = peak.max(alive);
            alive -= values(&self.shapes[index + 1]);
        }
        peak
    }

    /// The last node that reads `value`.
    pub fn last_use(&self, value: ValueId) -> Option<usize> {
        self.nodes.iter().rposition(|node| node.operands.contains(&value))
    }
}
