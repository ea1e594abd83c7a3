//! The many kinds of convolution in files, rewritten as the graph's one: dense, square and odd.

use crate::model::builder::{Builder, MAX_CHANNELS, MAX_SCALE, MAX_WEIGHTS, MISFIT};
use crate::model::graph::{Activation, Conv, Shuffle, ShuffleOrder, ValueId};

const MAX_SIZE: i64 = 9;

/// A filter as a file describes it. Pairs are (down, across).
pub(super) struct Convolution<'a> {
    /// `[output][input in its group][ky][kx]`, unless `inputs_first`.
    pub weights: &'a [f32],
    pub inputs_first: bool,
    pub bias: Option<&'a [f32]>,
    pub outputs: i64,
    pub groups: i64,
    pub size: [i64; 2],
    pub dilation: [i64; 2],
    pub stride: [i64; 2],
    /// Before and after, on each axis.
    pub padding: [[i64; 2]; 2],
}

/// What "same" padding adds along one axis, in two parts, the smaller first.
pub(super) fn same_padding(size: i64, dilation: i64, stride: i64) -> [i64; 2] {
    let total = (size - 1) * dilation + 1 - stride;
    [total / 2, total - total / 2]
}

impl Convolution<'_> {
    pub fn convolve(&self, builder: &mut Builder, source: ValueId) -> Result<ValueId, String> {
        self.check()?;
        if self.stride != [1, 1] {
            return Err("a convolution with a stride is not supported".into());
        }
        let lead = [self.lead(0, 1)?, self.lead(1, 1)?];
        let conv = self.dense(builder, source, 1, |axis, tap| (tap - lead[axis], 0))?;
        builder.conv(source, conv)
    }

    /// Each output pixel of a square meets its own few taps, so this is a convolution and a shuffle.
    pub fn upsample(&self, builder: &mut Builder, source: ValueId) -> Result<ValueId, String> {
        self.check()?;
        let stride = self.stride[0];
        if self.stride[1] != stride || !(1..=MAX_SCALE.into()).contains(&stride) || self.groups != 1 {
            return Err(format!(
                "its strides must be equal and at most {MAX_SCALE}, and it may have no groups"
            ));
        }
        let lead = [self.lead(0, stride)?, self.lead(1, stride)?];
        let conv = self.dense(builder, source, stride, |axis, tap| {
            (-(tap - lead[axis]).div_euclid(stride), (tap - lead[axis]).rem_euclid(stride))
        })?;
        let squares = builder.conv(source, conv)?;
        builder.shuffle(squares, Shuffle { factor: stride as u32, order: ShuffleOrder::ChannelFirst })
    }

    fn check(&self) -> Result<(), String> {
        let is_small = |values: &[i64], least: i64| values.iter().all(|value| (least..=64).contains(value));
        let is_sound = is_small(&self.size, 1)
            && is_small(&self.dilation, 1)
            && is_small(self.padding.as_flattened(), -64);
        let has_channels = (1..=MAX_CHANNELS.into()).contains(&self.outputs)
            && self.groups >= 1
            && self.outputs % self.groups == 0;
        if is_sound && has_channels {
            Ok(())
        } else {
            Err("its channels, filter size, dilation or padding are out of range".into())
        }
    }

    /// How many taps lie before the centre. Padding that keeps the size says so; any other
    /// padding, or none, only crops, which the halo replaces.
    fn lead(&self, axis: usize, stride: i64) -> Result<i64, String> {
        let overhang = (self.size[axis] - 1) * self.dilation[axis] + 1 - stride;
        match self.padding[axis] {
            [before, after] if before + after == overhang => Ok(before),
            [before, after] if before == after => Ok(overhang.div_euclid(2)),
            _ => Err("its padding shifts the picture".into()),
        }
    }

    /// `place` takes an axis and a tap's position, and gives the input's offset and the pixel
    /// within a square of `factor`.
    fn dense(
        &self,
        builder: &Builder,
        source: ValueId,
        factor: i64,
        place: impl Fn(usize, i64) -> (i64, i64),
    ) -> Result<Conv, String> {
        let inputs = i64::from(builder.shape(source).channels);
        let (own_inputs, taps) = (inputs / self.groups, self.size[0] * self.size[1]);
        if inputs % self.groups != 0 || self.weights.len() as i64 != self.outputs * own_inputs * taps {
            return Err(format!(
                "its {} {MISFIT} {inputs} inputs and {} outputs",
                self.weights.len(),
                self.outputs
            ));
        }
        let places = [0, 1].map(|axis| {
            (0..self.size[axis]).map(|tap| place(axis, tap * self.dilation[axis])).collect::<Vec<_>>()
        });
        let reach = places.iter().flatten().map(|place| place.0.abs()).max().unwrap_or(0);
        let (size, outputs) = (2 * reach + 1, self.outputs * factor * factor);
        if size > MAX_SIZE || outputs * inputs * size * size > MAX_WEIGHTS as i64 {
            return Err(format!("its filter is larger than {MAX_SIZE}x{MAX_SIZE}, or has too many weights"));
        }

        let mut weights = vec![0.0; (outputs * inputs * size * size) as usize];
        for (index, &weight) in (0..).zip(self.weights) {
            let (pair, tap) = (index / taps, index % taps);
            let (output, input) = if self.inputs_first {
                (pair % self.outputs, pair / self.outputs)
            } else {
                (pair / own_inputs, pair % own_inputs)
            };
            let input = input + output / (self.outputs / self.groups) * own_inputs;
            let ((y, row), (x, column)) =
                (places[0][(tap / self.size[1]) as usize], places[1][(tap % self.size[1]) as usize]);
            let output = (output * factor + row) * factor + column;
            weights[(((output * inputs + input) * size + y + reach) * size + x + reach) as usize] = weight;
        }
        let bias = match self.bias {
            Some(bias) if bias.len() as i64 != self.outputs => {
                return Err("its bias does not match its weights".into());
            }
            Some(bias) => bias.iter().flat_map(|&bias| vec![bias; (factor * factor) as usize]).collect(),
            None => vec![0.0; outputs as usize],
        };
        Ok(Conv {
            inputs: inputs as u32,
            outputs: outputs as u32,
            size: size as u32,
            weights,
            bias,
            activation: Activation::Identity,
        })
    }
}
