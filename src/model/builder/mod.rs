//! Builds a graph one checked operation at a time. Whatever a file claims, what leaves here is
//! consistent and of bounded size.

mod attention;
mod motion;

use super::graph::{Graph, INPUT_STEP, Node, ValueId};
use super::op::{Activation, Binary, Conv, Map, Norm, Op, Resize, Shuffle, Statistics};
use super::shape::{Scale, Shape};
use super::tile::{Footprint, Tile};
use super::{fusion, range};
use crate::Size;
use crate::image::tile::Border;
use crate::model::error::ModelError::{self, Malformed, TooLarge, Unsupported};
use crate::model::error::Result;

pub(super) const MAX_CHANNELS: u32 = 2048;
pub(super) const MAX_SCALE: u32 = 16;
pub(super) const MAX_NODES: usize = 4096;
pub(super) const MAX_WEIGHTS: usize = 128 << 20;
/// This limits the halo of a graph that is padded once, and the margin that any other may need.
const MAX_HALO: u32 = 256;
/// A tile of one pixel with its halo may take this many fp32 values.
const MAX_LEAST_MEMORY: usize = 48 << 20;

/// How a network's convolutions treat the picture's border.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Padding {
    /// The picture is continued by the whole halo, and no layer pads.
    Once,
    /// Each layer pads with zeros, as the model's own runtime does. The number is a margin around the
    /// picture, which the layers that do not pad use up.
    Zeros(u32),
}

pub(crate) struct Builder {
    graph: Graph,
    padding: Padding,
    /// Each input picture, with its margin.
    inputs: Vec<ValueId>,
    weights: usize,
}

pub(super) fn check_finite(values: &[f32]) -> Result<()> {
    if values.iter().all(|value| value.is_finite()) {
        Ok(())
    } else {
        Err("some of its numbers are infinite or NaN".into())
    }
}

fn check_conv(conv: &Conv, inputs: u32) -> Result<()> {
    let taps = if conv.is_depthwise { 1 } else { inputs } * conv.size.pow(2);
    if conv.inputs != inputs || conv.weights.len() != conv.bias.len() * taps as usize {
        return Err(ModelError::Misfit { weights: conv.weights.len(), inputs, outputs: conv.outputs });
    }
    if conv.bias.len() != conv.outputs as usize || conv.outputs == 0 {
        return Err("its bias does not match its weights".into());
    }
    check_finite(&conv.weights).and(check_finite(&conv.bias))
}

impl Builder {
    /// The picture itself, without any margin.
    pub const INPUT: ValueId = 0;

    /// Starts a graph that takes one picture and pads it once.
    pub fn new(channels: u32) -> Result<Self> {
        Self::with_inputs(1, channels, Padding::Once)
    }

    /// Starts a graph that takes `count` pictures, each with so many `channels`.
    pub fn with_inputs(count: u32, channels: u32, padding: Padding) -> Result<Self> {
        if ![1, 3, 4].contains(&channels) {
            return Err(Malformed(format!(
                "its input has {channels} channels, not 1 (luma), 3 (RGB) or 4 (RGBA)"
            )));
        }
        let graph = Graph {
            nodes: Vec::new(),
            shapes: vec![Shape::of_picture(if count > 1 { count * INPUT_STEP } else { channels })],
            inputs: count,
            channels,
            border: Border::CLAMP,
            period: 1,
            least_side: 1,
            last_uses: Vec::new(),
            #[cfg(test)]
            unfused: None,
        };
        let mut builder = Self { graph, padding, inputs: Vec::new(), weights: 0 };
        for start in (0..count).map(|index| index * INPUT_STEP) {
            let mut input = Self::INPUT;
            if count > 1 {
                input = builder.push(Op::Slice(start, start + channels), vec![input])?;
            }
            if let Padding::Zeros(margin @ 1..) = padding {
                input = builder.crop(input, [-i64::from(margin); 2])?;
            }
            builder.inputs.push(input);
        }
        Ok(builder)
    }

    /// Returns the input picture of this number, with its margin.
    pub fn input(&self, index: usize) -> ValueId {
        self.inputs[index]
    }

    pub fn pads_with_zeros(&self) -> bool {
        self.padding != Padding::Once
    }

    pub fn shape(&self, value: ValueId) -> Shape {
        self.graph.shapes[value]
    }

    pub fn node(&self, value: ValueId) -> Option<&Node> {
        self.graph.nodes.get(value.checked_sub(1)?)
    }

    pub(super) fn nodes(&self) -> &[Node] {
        &self.graph.nodes
    }

    pub fn set_border(&mut self, border: Border) {
        self.graph.border = border;
    }

    /// Continues the picture up to a multiple of `pixels`, as well as of what the scales need.
    pub fn round_up_to(&mut self, pixels: u32) {
        self.graph.period = num_integer::lcm(self.graph.period, pixels);
    }

    /// What only large networks use runs only as their own runtimes run it.
    pub fn need_zero_padding(&self) -> Result<()> {
        if self.pads_with_zeros() { Ok(()) } else { Err(ModelError::NeedsZeroPadding) }
    }

    fn push(&mut self, op: Op, operands: Vec<ValueId>) -> Result<ValueId> {
        let shape = op.shape(self.shape(operands[0]), self.shape(operands[operands.len() - 1]));
        let Shape { channels, scale, excess, .. } = shape;
        // Motion is found on far smaller copies than any upscaler makes.
        let shrinks_too_far = scale.down > MAX_SCALE && self.graph.inputs == 1;
        if !(1..=MAX_CHANNELS).contains(&channels) || scale.up > MAX_SCALE || shrinks_too_far {
            return Err(TooLarge(format!(
                "it makes {channels} channels at scale {scale}; the limits are {MAX_CHANNELS} and {MAX_SCALE}"
            )));
        }
        // A pooling leaves out what does not fill a square, so the picture need not suit its stride.
        if matches!(op, Op::Unshuffle(_) | Op::Resize(_)) {
            self.round_up_to(scale.down);
        }
        if f64::from(excess).abs() > f64::from(2 * MAX_HALO) * scale.ratio() || self.graph.period > MAX_HALO {
            return Err(TooLarge(format!(
                "it needs more than {MAX_HALO} pixels around the picture, or shrinks it too far"
            )));
        }
        if self.graph.nodes.len() == MAX_NODES || self.weights > MAX_WEIGHTS {
            return Err(TooLarge(format!(
                "the model has more than {MAX_NODES} operations or {MAX_WEIGHTS} weights"
            )));
        }
        let (node, Graph { nodes, shapes, .. }) = (Node { op, operands }, &mut self.graph);
        // A dense block joins the same parts again and again. As one value, they can share their memory.
        if matches!(node.op, Op::Concat | Op::Crop(..))
            && let Some(index) = nodes.iter().rposition(|known| *known == node)
        {
            return Ok(index + 1);
        }
        nodes.push(node);
        shapes.push(shape);
        Ok(nodes.len())
    }

    /// Returns `source` with zeros around it, if the graph pads with zeros.
    pub fn bounded(&mut self, source: ValueId) -> Result<ValueId> {
        self.crop(source, [0, 0])
    }

    /// Takes so many pixels off the start and the end of both axes. Negative numbers add what lies there.
    pub fn crop(&mut self, source: ValueId, [before, after]: [i64; 2]) -> Result<ValueId> {
        let shape = self.shape(source);
        if before.abs().max(after.abs()) > (MAX_HALO * MAX_SCALE).into() {
            return Err(TooLarge("it crops or pads by too much".into()));
        }
        // The halo stands in for even padding of any kind.
        if !self.pads_with_zeros() && before == after || shape.is_bounded && [before, after] == [0, 0] {
            return Ok(source);
        }
        self.need_zero_padding()?;
        self.push(Op::Crop(before as i32, after as i32), vec![source])
    }

    /// Adds pixels before and after both axes: zeros, or, around the picture itself, its `border`.
    pub fn pad(&mut self, source: ValueId, sides: [i64; 2], border: Option<Border>) -> Result<ValueId> {
        let source = match border.filter(|_| self.pads_with_zeros() && sides.iter().all(|&side| side >= 0)) {
            None => self.bounded(source)?,
            Some(_) if self.shape(source).is_bounded && sides != [0, 0] => {
                return Err(Unsupported(
                    "inside a large network, only padding with zeros is supported".into(),
                ));
            }
            Some(border) => {
                self.set_border(border);
                source
            }
        };
        self.crop(source, sides.map(i64::saturating_neg))
    }

    pub fn conv(&mut self, source: ValueId, conv: Conv) -> Result<ValueId> {
        check_conv(&conv, self.shape(source).channels)?;
        let is_pointwise = (conv.size, conv.padding, conv.growth) == (1, 0, 0);
        let source = if is_pointwise { source } else { self.bounded(source)? };
        self.weights += conv.weights.len();
        self.push(Op::Conv(conv), vec![source])
    }

    /// Returns one value for each channel, given one for each or one for all.
    fn per_channel(&self, source: ValueId, values: &[f32]) -> Result<Vec<f32>> {
        let channels = self.shape(source).channels as usize;
        check_finite(values)?;
        match values {
            [one] => Ok(vec![*one; channels]),
            _ if values.len() == channels => Ok(values.into()),
            _ => Err(Malformed(format!("it has {} values for {channels} channels", values.len()))),
        }
    }

    fn map(
        &mut self,
        source: ValueId,
        gains: &[f32],
        bias: &[f32],
        activation: Activation,
    ) -> Result<ValueId> {
        let (gains, bias) = (self.per_channel(source, gains)?, self.per_channel(source, bias)?);
        let map = Map { gains, bias, activation };
        self.push(Op::Map(map), vec![source])
    }

    pub fn affine(&mut self, source: ValueId, gains: &[f32], bias: &[f32]) -> Result<ValueId> {
        self.map(source, gains, bias, Activation::Identity)
    }

    pub fn activate(&mut self, source: ValueId, activation: Activation) -> Result<ValueId> {
        let activation = match activation {
            Activation::Identity => return Ok(source),
            Activation::Slopes(slopes) => Activation::Slopes(self.per_channel(source, &slopes)?),
            Activation::Clip(low, high) if low <= high => {
                Activation::Clip(low.max(f32::MIN), high.min(f32::MAX))
            }
            Activation::Clip(..) => return Err("its lower bound is not below its upper one".into()),
            Activation::Mish | Activation::Gelu => self.need_zero_padding().map(|()| activation)?,
            other => other,
        };
        self.map(source, &[1.0], &[0.0], activation)
    }

    /// `source op constants`, or the other way round if `reversed`.
    pub fn with_constants(
        &mut self,
        op: Binary,
        source: ValueId,
        constants: &[f32],
        reversed: bool,
    ) -> Result<ValueId> {
        let negated: Vec<f32> = self.per_channel(source, constants)?.iter().map(|value| -value).collect();
        match (op, reversed) {
            (Binary::Add, _) => self.affine(source, &[1.0], constants),
            (Binary::Multiply, _) => self.affine(source, constants, &[0.0]),
            (Binary::Subtract, false) => self.affine(source, &[1.0], &negated),
            (Binary::Subtract, true) => self.affine(source, &[-1.0], constants),
        }
    }

    pub fn binary(&mut self, op: Binary, first: ValueId, second: ValueId) -> Result<ValueId> {
        let [shape, other] = [first, second].map(|value| Shape { is_bounded: true, ..self.shape(value) });
        if shape != other {
            return Err("its inputs differ in channels or in size".into());
        }
        self.push(Op::Binary(op), vec![first, second])
    }

    pub fn concat(&mut self, parts: &[ValueId]) -> Result<ValueId> {
        let (&first, rest) = parts.split_first().ok_or("it has no inputs")?;
        rest.iter().try_fold(first, |joined, &part| {
            let (joined, part) = (self.bounded(joined)?, self.bounded(part)?);
            let (left, right) = (self.shape(joined), self.shape(part));
            if (left.scale, left.excess) != (right.scale, right.excess) {
                return Err("its inputs differ in size".into());
            }
            self.push(Op::Concat, vec![joined, part])
        })
    }

    /// The channels from `start` up to `end`.
    pub fn slice(&mut self, source: ValueId, start: i64, end: i64) -> Result<ValueId> {
        let shape = self.shape(source);
        if !(0 <= start && start < end && end <= shape.channels.into()) {
            return Err(Malformed(format!("{} channels have none from {start} to {end}", shape.channels)));
        }
        if end - start == i64::from(shape.channels) {
            return Ok(source);
        }
        self.need_zero_padding()?;
        self.push(Op::Slice(start as u32, end as u32), vec![source])
    }

    /// Each channel `times` times over, as PyTorch's `repeat_interleave`.
    pub fn repeat_channels(&mut self, source: ValueId, times: i64) -> Result<ValueId> {
        let inputs = self.shape(source).channels;
        if !(1..=(MAX_CHANNELS / inputs).into()).contains(&times) {
            return Err(Malformed(format!("{inputs} channels cannot be repeated {times} times")));
        }
        let outputs = inputs * times as u32;
        let picks =
            (0..outputs * inputs).map(|index| f32::from(index / inputs / times as u32 == index % inputs));
        self.conv(source, Conv::new(inputs, 1, picks.collect(), vec![0.0; outputs as usize]))
    }

    /// `whole` with `part` in place of its first channels.
    pub fn replace_first(&mut self, whole: ValueId, part: ValueId) -> Result<ValueId> {
        let [first, end] = [part, whole].map(|value| self.shape(value).channels.into());
        let rest = (first != end).then(|| self.slice(whole, first, end)).transpose()?;
        self.concat(&Vec::from_iter([part].into_iter().chain(rest)))
    }

    pub fn shuffle(&mut self, source: ValueId, shuffle: Shuffle) -> Result<ValueId> {
        let (channels, factor) = (self.shape(source).channels, shuffle.factor);
        if !(1..=MAX_SCALE).contains(&factor) || channels % (factor * factor) != 0 {
            return Err(Malformed(format!("{channels} channels cannot be shuffled by {factor}")));
        }
        self.push(Op::Shuffle(shuffle), vec![source])
    }

    /// A square that the source only partly covers is filled up with zeros.
    pub fn unshuffle(&mut self, source: ValueId, shuffle: Shuffle) -> Result<ValueId> {
        let factor = shuffle.factor;
        if !(1..=MAX_SCALE).contains(&factor) {
            return Err(Malformed(format!("a picture cannot be unshuffled by {factor}")));
        }
        self.need_zero_padding()?;
        self.push(Op::Unshuffle(shuffle), vec![source])
    }

    /// `resize` gives the filter; its ratio is found from `factor`.
    pub fn resize(&mut self, source: ValueId, factor: f32, resize: Resize) -> Result<ValueId> {
        let up = self.shape(source).scale.up;
        let wanted = factor * up as f32;
        let whole = wanted.round() as u32;
        if !(1..=MAX_SCALE).contains(&whole) || (wanted - wanted.round()).abs() > 1e-3 {
            return Err(Malformed(format!(
                "a factor of {factor} does not leave a whole multiple of the input's size"
            )));
        }
        let ratio = Scale::ONE.times(whole, up);
        let resize = Resize { up: ratio.up, down: ratio.down, ..resize };
        resize.phases().try_for_each(|phase| check_finite(&phase.1))?;
        let source = if resize.repeats_pixels() { source } else { self.bounded(source)? };
        self.push(Op::Resize(resize), vec![source])
    }

    /// See [`Op::Sample`].
    pub fn sample(&mut self, source: ValueId, offsets: ValueId, factor: u32, groups: u32) -> Result<ValueId> {
        self.need_zero_padding()?;
        let source = self.bounded(source)?;
        let (shape, other) = (self.shape(source), self.shape(offsets));
        let fits = (1..=MAX_SCALE).contains(&factor)
            && shape.channels.is_multiple_of(groups)
            && (other.channels, other.scale, other.excess)
                == (2 * groups * factor * factor, shape.scale, shape.excess);
        if !fits {
            return Err("its offsets do not match its features".into());
        }
        self.push(Op::Sample { factor, groups }, vec![source, offsets])
    }

    /// Scales `target` by what two layers make of the means of `source`.
    pub fn excite(&mut self, source: ValueId, layers: [Conv; 2], target: ValueId) -> Result<ValueId> {
        check_conv(&layers[0], self.shape(source).channels).and(check_conv(&layers[1], layers[0].outputs))?;
        let is_plain = |layer: &Conv| layer.size == 1 && layer.outputs <= MAX_CHANNELS;
        if !layers.iter().all(is_plain)
            || [source, target].iter().any(|&value| self.shape(value).channels != layers[1].outputs)
        {
            return Err("its gains do not match its channels".into());
        }
        self.modulate(source, Statistics::Excitation(layers.into()), target)
    }

    pub fn group_norm(&mut self, source: ValueId, norm: Norm) -> Result<ValueId> {
        self.modulate(source, Statistics::GroupNorm(self.checked_norm(source, norm)?), source)
    }

    pub fn layer_norm(&mut self, source: ValueId, norm: Norm) -> Result<ValueId> {
        self.need_zero_padding()?;
        self.push(Op::Normalise(self.checked_norm(source, norm)?), vec![source])
    }

    fn checked_norm(&self, source: ValueId, norm: Norm) -> Result<Norm> {
        if !(self.shape(source).channels.is_multiple_of(norm.groups)
            && norm.epsilon > 0.0
            && norm.epsilon.is_finite())
        {
            return Err("its groups do not divide its channels, or its epsilon is not positive".into());
        }
        let (gains, bias) = (self.per_channel(source, &norm.gains)?, self.per_channel(source, &norm.bias)?);
        Ok(Norm { gains, bias, ..norm })
    }

    fn modulate(&mut self, source: ValueId, statistics: Statistics, target: ValueId) -> Result<ValueId> {
        self.need_zero_padding()?;
        let source = self.bounded(source)?;
        let summary = self.push(Op::Statistics(statistics), vec![source])?;
        self.push(Op::Modulate, vec![target, summary])
    }

    /// How many pixels the picture lacks on each side for `output` to be its enlargement.
    pub fn missing_margin(&self, output: ValueId) -> u32 {
        let Shape { scale, excess, .. } = self.shape(output);
        (f64::from(-excess) / 2.0 / scale.ratio()).ceil() as u32
    }

    pub fn finish(mut self, output: ValueId) -> Result<Graph> {
        let inputs = self.graph.channels;
        let Shape { channels: outputs, scale, excess, .. } = self.shape(output);
        if output == Self::INPUT || inputs != outputs {
            return Err(Malformed(format!(
                "it does not make a picture from a picture: {inputs} channels go in and {outputs} come out"
            )));
        }
        if scale.down != 1 || excess % 2 != 0 || self.graph.shapes.iter().any(|shape| shape.excess < 0) {
            return Err("its result is not a whole multiple of the input's size".into());
        }
        let output = if excess > 0 { self.crop(output, [(excess / 2).into(); 2])? } else { output };
        #[cfg(test)]
        let unfused = Some(Box::new(fusion::prune(self.graph.clone(), output)));
        let graph = range::rescale(fusion::fuse(self.graph, output));
        #[cfg(test)]
        let graph = Graph { unfused, ..graph };
        // Folding a gain into weights can overflow them.
        graph.convs().try_for_each(|conv| check_finite(&conv.weights).and(check_finite(&conv.bias)))?;
        if self.padding == Padding::Once && graph.halo() > MAX_HALO {
            return Err(TooLarge(format!("it looks further than {MAX_HALO} pixels around each one")));
        }
        let pixel = Tile::whole(&graph, Size::new(1, 1));
        let least = Footprint::new(&graph, pixel).peak_values(&graph, pixel.section);
        if least > MAX_LEAST_MEMORY {
            let [least, limit] = [least, MAX_LEAST_MEMORY].map(|values| values >> 18);
            return Err(TooLarge(format!(
                "its layers and their halo take {least} MiB for one pixel; the limit is {limit}"
            )));
        }
        Ok(graph)
    }
}
