//! The many kinds of convolution in files, rewritten as the graph's: square, odd, and dense or depthwise.

use crate::model::builder::{Builder, MAX_CHANNELS, MAX_SCALE, MAX_WEIGHTS};
use crate::model::error::ModelError::{self, TooLarge, Unsupported};
use crate::model::error::Result;
use crate::model::graph::ValueId;
use crate::model::op::{Conv, Shuffle, ShuffleOrder};

const MAX_SIZE: i64 = 21;
/// A filter in a graph that is padded once may be this large.
const MAX_SMALL_SIZE: i64 = 9;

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
    /// The padding before and after, on each axis.
    pub padding: [[i64; 2]; 2],
}

/// What "same" padding adds along one axis, in two parts, the smaller first.
pub(super) fn same_padding(size: i64, dilation: i64, stride: i64) -> [i64; 2] {
    let total = (size - 1) * dilation + 1 - stride;
    [total / 2, total - total / 2]
}

/// The places where a tap reads and writes, along one axis.
struct Place {
    /// The distance from the result's pixel to the source's.
    offset: i64,
    /// The phases are places within the square that a stride skips, and within the one that a transposed
    /// stride fills.
    source_phase: i64,
    result_phase: i64,
}

impl Convolution<'_> {
    /// Adds the convolution. With a stride, it becomes an unshuffle and a smaller filter.
    pub fn convolve(&self, builder: &mut Builder, source: ValueId) -> Result<ValueId> {
        let stride = self.check()?;
        let (inputs, excess) = (builder.shape(source).channels, builder.shape(source).excess);
        let lead = [self.lead(builder, 0, 1)?, self.lead(builder, 1, 1)?];
        let conv = self.dense(builder, inputs, [stride, 1], |axis, tap| {
            let from = tap - lead[axis];
            Place { offset: from.div_euclid(stride), source_phase: from.rem_euclid(stride), result_phase: 0 }
        })?;
        let mut source = builder.bounded(source)?;
        if stride > 1 {
            source = builder
                .unshuffle(source, Shuffle { factor: stride as u32, order: ShuffleOrder::PixelFirst })?;
        }
        let wanted = self.same_both_ways(builder, |padding, reach| {
            (i64::from(excess) + padding - reach).div_euclid(stride) + 1
        })?;
        let growth = wanted as i32 - builder.shape(source).excess;
        builder.conv(source, Conv { growth, ..conv })
    }

    /// Each output pixel of a square meets its own few taps, so this is a convolution and a shuffle.
    pub fn upsample(&self, builder: &mut Builder, source: ValueId) -> Result<ValueId> {
        let stride = self.check()?;
        if self.groups != 1 {
            return Err(Unsupported("it may have no groups".into()));
        }
        let lead = [self.lead(builder, 0, stride)?, self.lead(builder, 1, stride)?];
        let conv = self.dense(builder, builder.shape(source).channels, [1, stride], |axis, tap| {
            let to = tap - lead[axis];
            Place { offset: -to.div_euclid(stride), source_phase: 0, result_phase: to.rem_euclid(stride) }
        })?;
        let growth = self.same_both_ways(builder, |padding, reach| reach - stride - padding)?;
        let squares = builder.conv(source, Conv { growth: -(-growth).div_euclid(stride) as i32, ..conv })?;
        let large =
            builder.shuffle(squares, Shuffle { factor: stride as u32, order: ShuffleOrder::ChannelFirst })?;
        builder.crop(large, [0, (-growth).rem_euclid(stride)])
    }

    /// What `size` makes of an axis's total padding and its filter's extent; 0 if the halo replaces padding.
    fn same_both_ways(&self, builder: &Builder, size: impl Fn(i64, i64) -> i64) -> Result<i64> {
        match [0, 1].map(|axis| {
            size(self.padding[axis].iter().sum(), (self.size[axis] - 1) * self.dilation[axis] + 1)
        }) {
            _ if !builder.pads_with_zeros() => Ok(0),
            [down, across] if down == across => Ok(down),
            _ => Err("it changes the height and the width by different amounts".into()),
        }
    }

    /// Returns the stride.
    fn check(&self) -> Result<i64> {
        let is_small = |values: &[i64], least: i64| values.iter().all(|value| (least..=64).contains(value));
        let is_sound = is_small(&self.size, 1)
            && is_small(&self.dilation, 1)
            && is_small(self.padding.as_flattened(), -64);
        let has_channels = (1..=MAX_CHANNELS.into()).contains(&self.outputs)
            && self.groups >= 1
            && self.outputs % self.groups == 0;
        let stride = self.stride[0];
        if self.stride[1] != stride || !(1..=MAX_SCALE.into()).contains(&stride) {
            Err(Unsupported(format!("its strides must be equal and at most {MAX_SCALE}")))
        } else if is_sound && has_channels {
            Ok(stride)
        } else {
            Err("its channels, filter size, dilation or padding are out of range".into())
        }
    }

    /// How many taps lie before the pixel. Where the picture is padded once, padding that does not
    /// keep the size only crops, which the halo replaces.
    fn lead(&self, builder: &Builder, axis: usize, stride: i64) -> Result<i64> {
        let overhang = (self.size[axis] - 1) * self.dilation[axis] + 1 - stride;
        match self.padding[axis] {
            [before, after] if builder.pads_with_zeros() || before + after == overhang => Ok(before),
            [before, after] if before == after => Ok(overhang.div_euclid(2)),
            _ => Err("its padding shifts the picture".into()),
        }
    }

    /// `place` takes an axis and a tap's position. The factors are those of the unshuffle before and the shuffle after.
    fn dense(
        &self,
        builder: &Builder,
        inputs: u32,
        [before, after]: [i64; 2],
        place: impl Fn(usize, i64) -> Place,
    ) -> Result<Conv> {
        let inputs = i64::from(inputs);
        let (own_inputs, taps) = (inputs / self.groups, self.size[0] * self.size[1]);
        if inputs % self.groups != 0 || self.weights.len() as i64 != self.outputs * own_inputs * taps {
            let (weights, inputs, outputs) = (self.weights.len(), inputs as u32, self.outputs as u32);
            return Err(ModelError::Misfit { weights, inputs, outputs });
        }
        let places = [0, 1].map(|axis| {
            Vec::from_iter((0..self.size[axis]).map(|tap| place(axis, tap * self.dilation[axis])))
        });
        let offsets = || places.iter().flatten().map(|place| place.offset);
        let (first, last) = (offsets().min().unwrap_or(0), offsets().max().unwrap_or(0));
        let padding = if builder.pads_with_zeros() { -first } else { last.max(-first) };
        let size = if builder.pads_with_zeros() { (last - first + 1) | 1 } else { 2 * padding + 1 };
        let is_depthwise = inputs > 1 && [self.groups, self.outputs] == [inputs; 2] && before * after == 1;
        let (all_inputs, outputs) = (inputs * before * before, self.outputs * after * after);
        let stored_inputs = if is_depthwise { 1 } else { all_inputs };
        if size > MAX_SIZE || outputs * all_inputs * size * size > MAX_WEIGHTS as i64 {
            return Err(TooLarge(format!(
                "its filter is larger than {MAX_SIZE}x{MAX_SIZE}, or has too many weights"
            )));
        }
        if size > MAX_SMALL_SIZE {
            builder.need_zero_padding()?;
        }

        let offset_of = |(y, x): (&Place, &Place)| {
            let output = y.result_phase * after + x.result_phase;
            let input = (y.source_phase * before + x.source_phase) * inputs;
            (((output * all_inputs + input) * size + y.offset + padding) * size + x.offset + padding) as usize
        };
        let tap_offsets: Vec<_> =
            places[0].iter().flat_map(|y| places[1].iter().map(move |x| (y, x))).map(offset_of).collect();
        let mut weights = vec![0.0; (outputs * stored_inputs * size * size) as usize];
        for (pair, filter) in (0..).zip(self.weights.chunks_exact(taps as usize)) {
            let (output, input) = if self.inputs_first {
                (pair % self.outputs, pair / self.outputs)
            } else {
                (pair / own_inputs, pair % own_inputs)
            };
            let group = if is_depthwise { 0 } else { output / (self.outputs / self.groups) };
            let start = ((output * after * after * stored_inputs + group * own_inputs + input) * size * size)
                as usize;
            filter.iter().zip(&tap_offsets).for_each(|(&weight, offset)| weights[start + offset] = weight);
        }
        let bias = match self.bias {
            Some(bias) if bias.len() as i64 != self.outputs => {
                return Err("its bias does not match its weights".into());
            }
            Some(bias) => bias.iter().flat_map(|&bias| vec![bias; (after * after) as usize]).collect(),
            None => vec![0.0; outputs as usize],
        };
        let conv = Conv::new(all_inputs as u32, size as u32, weights, bias);
        Ok(Conv { padding: padding as i32, is_depthwise, ..conv })
    }
}
