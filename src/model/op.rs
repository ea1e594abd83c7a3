//! The operations that networks are made of.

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

/// What a network learns from the whole picture: a gain and a bias for each channel.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Statistics {
    /// Squeeze and excitation: two 1×1 layers make the gains from the channels' means.
    Excitation(Box<[Conv; 2]>),
    GroupNorm(Norm),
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
    Map(Map),
    Binary(Binary),
    /// Joins the channels of two operands.
    Concat,
    /// Keeps the channels from the first number up to the second.
    Slice(u32, u32),
    /// Takes so many pixels off the start and the end of both axes, and is zero beyond what is left.
    Crop(i32, i32),
    Resize(Resize),
    /// Its value is not a feature map, and only `Modulate` reads it.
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
}

impl Op {
    /// `Sample` follows a displacement up to this far. Trained ones stay within a pixel or two.
    pub const SAMPLE_REACH: u32 = 8;
}
