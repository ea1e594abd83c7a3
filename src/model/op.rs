//! The operations that networks are made of.

use super::attention::{Attention, ChannelAttention};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Activation {
    Identity,
    Relu,
    /// Negative values are multiplied by their channel's slope, as in PReLU and leaky ReLU.
    Slopes(Vec<f32>),
    Sigmoid,
    /// `x * sigmoid(sharpness * x)`, where the sharpness is 1 unless the values were rescaled.
    Silu(f32),
    Mish,
    Gelu,
    Tanh,
    Clip(f32, f32),
}

/// How a convolution's activated sum `x` meets its further operands `a` and `b`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Merge {
    None,
    /// `x + a`
    Add,
    /// `x * a`
    Multiply,
    /// `(x + a) * gain + b`, which ends a residual in a residual.
    Blend(f32),
    /// `(x + a) * (sigmoid(sharpness * x) - 0.5)`, which ends a block of SPAN.
    Attention(f32),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Conv {
    pub inputs: u32,
    pub outputs: u32,
    /// The filter's width and height, which are odd and equal.
    pub size: u32,
    /// Whether each output reads only the input of its own number.
    pub is_depthwise: bool,
    /// They are stored as `[output][input][ky][kx]`, with one input for each output if it is depthwise.
    pub weights: Vec<f32>,
    pub bias: Vec<f32>,
    /// How many of a row's taps lie before the pixel that it makes.
    pub padding: i32,
    /// How many pixels wider and taller than its source the result is.
    pub growth: i32,
    pub activation: Activation,
    pub merge: Merge,
}

impl Conv {
    /// Makes a centred filter with one output for each bias, and nothing after its sums.
    pub fn new(inputs: u32, size: u32, weights: Vec<f32>, bias: Vec<f32>) -> Self {
        let (outputs, padding) = (bias.len() as u32, size as i32 / 2);
        let (activation, merge) = (Activation::Identity, Merge::None);
        Self {
            inputs,
            outputs,
            size,
            weights,
            bias,
            padding,
            growth: 0,
            is_depthwise: false,
            activation,
            merge,
        }
    }

    /// Returns a weight, or zero beyond the real channels, so that packers can round their counts up.
    pub fn weight(&self, output: u32, input: u32, ky: u32, kx: u32) -> f32 {
        if output >= self.outputs || input >= self.inputs || self.is_depthwise && input != output {
            return 0.0;
        }
        let filter = if self.is_depthwise { output } else { output * self.inputs + input };
        self.weights[((filter * self.size + ky) * self.size + kx) as usize]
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
    /// The filter is cubic, with Keys' parameter `a`.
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

    /// Lists for each pixel of a period its first of four taps, counted from [`Self::REACH`] before the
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

/// What a network learns from the whole picture. The first two give a gain and a bias for each channel.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Statistics {
    /// Squeeze and excitation: two 1×1 layers make the gains from the channels' means.
    Excitation(Box<[Conv; 2]>),
    GroupNorm(Norm),
    /// How alike the channels of the queries are to those of the keys, which follow them in the operand.
    Affinities(ChannelAttention),
    /// The picture, shrunk again and again by a depthwise filter of 4×4 with a stride of 4.
    Thumbnail(Shrinking),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Shrinking {
    /// They are stored as `[channel][ky][kx]`.
    pub weights: Vec<f32>,
    pub bias: Vec<f32>,
}

impl Shrinking {
    /// A thumbnail's sides are shorter than this.
    pub const MOST_PIXELS: u32 = 64;

    /// Returns how often a picture with this longer side is shrunk.
    pub fn rounds(side: u32) -> u32 {
        (side / 16).max(16).ilog(4)
    }
}

/// A way to move pixels from anywhere in the picture, alike on both axes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Permutation {
    /// Cuts an axis into so many parts, and takes a pixel from each in turn.
    Interleave(u32),
    /// Undoes the interleaving of so many parts.
    Deinterleave(u32),
    /// Moves each pixel one further, and the last to the start.
    Roll,
}

impl Permutation {
    /// Returns where the pixel at `position` comes from, on an axis of this `length`.
    pub fn source(self, position: i64, length: u32) -> i64 {
        let (position, length) = (position.rem_euclid(length.into()), i64::from(length));
        let parts = match self {
            Self::Interleave(parts) => i64::from(parts),
            Self::Deinterleave(parts) => length / i64::from(parts),
            Self::Roll => return (position + length - 1) % length,
        };
        position % parts * (length / parts) + position / parts
    }
}

/// Squares that lie `stride` pixels apart, each with `taps` pixels along a side.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Pooling {
    pub taps: u32,
    /// The distance from one tap to the next.
    pub spacing: u32,
    pub stride: u32,
    /// A square counts only if so many pixels from its start on lie in the picture.
    pub span: u32,
}

impl Pooling {
    /// Returns how many squares an axis of this `length` has.
    pub fn count(self, length: u32) -> u32 {
        length.saturating_sub(self.span) / self.stride + 1
    }

    /// Returns where a pixel lies among the squares. In a picture that wraps, they go on without end.
    pub fn position(self, at: i64, length: Option<u32>) -> f64 {
        let Some(length) = length else {
            return (at - i64::from(self.span / 2)) as f64 / f64::from(self.stride);
        };
        let count = f64::from(self.count(length));
        ((at as f64 + 0.5) * count / f64::from(length) - 0.5).clamp(0.0, count - 1.0)
    }
}

/// Reads each of two frames where a pixel's motion puts it at their times.
///
/// The first operand has both, as four channels each: a colour, and the frame's share of the moment between
/// them. The second has the motion from the first frame to the second, across and down, once for each frame.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Warp {
    /// The motion is in pixels that are this many times smaller than the frames'.
    pub shrink: u32,
    /// If so, it reads bicubically, repeats the border, and mixes the two colours by their shares and by the
    /// second operand's fifth channel. Otherwise it reads bilinearly, and gives all eight channels.
    pub blends: bool,
}

impl Warp {
    /// The parameter of the bicubic filter that PyTorch has.
    pub const CUBIC: f32 = -0.75;

    /// Returns how far it follows a motion, in the frames' pixels.
    pub fn reach(self) -> u32 {
        256 / self.shrink
    }
}

/// Brings each group of channels to a mean of 0 and a variance of 1, and then scales and shifts each channel.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Norm {
    pub groups: u32,
    pub epsilon: f32,
    pub gains: Vec<f32>,
    pub bias: Vec<f32>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Op {
    /// Further operands meet the activated sums as its [`Merge`] says.
    Conv(Conv),
    /// A second operand is added: pixel to pixel, or, if it has the source's size, to each pixel of its square.
    Shuffle(Shuffle),
    /// A shuffle's inverse.
    Unshuffle(Shuffle),
    /// A second operand is added.
    Map(Map),
    Binary(Binary),
    /// Joins the channels of two operands.
    Concat,
    /// Keeps the channels from the first number up to the second.
    Slice(u32, u32),
    /// Takes so many pixels off the start and the end of both axes, and is zero beyond what is left.
    Crop(i32, i32),
    Resize(Resize),
    /// Its value is not a feature map, and only `Modulate`, `Mix` and `Thumbnail` read it.
    Statistics(Statistics),
    /// Applies the second operand's statistics. A third operand is added.
    Modulate,
    /// Layer norm: over the channels of each pixel, as one group.
    Normalise(Norm),
    /// DySample: enlarges bilinearly, from positions that the second operand displaces. Its channels
    /// are `[x, y][group][dy][dx]`, in source pixels.
    Sample {
        factor: u32,
        groups: u32,
    },
    Warp(Warp),
    /// Its operands are the queries, the keys and the values.
    Attention(Attention),
    /// Attention between the channels of the values. The second operand has the queries and the keys if the
    /// groups are windows, and otherwise their statistics.
    Mix(ChannelAttention),
    /// Gives the thumbnail that its operand's statistics hold, as a feature map.
    Thumbnail,
    Permute(Permutation),
    /// Takes the largest value in each square, and is zero beyond the last.
    MaxPool(Pooling),
    /// Stretches the squares of a pooling bilinearly, to cover the picture again.
    Stretch(Pooling),
    /// Zeroes what lies beyond the picture itself, where it is continued up to the graph's period.
    Blank,
}

impl Op {
    /// `Sample` follows a displacement up to this far. Trained ones stay within a pixel or two.
    pub const SAMPLE_REACH: u32 = 8;
}
