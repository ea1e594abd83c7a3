//! The operations that work on each pixel by itself.

use rayon::prelude::*;

use super::features::{Features, View};
use super::kernel::Kernel;
use super::math::{exp, sum};
use crate::host::vectorised;
use crate::model::op::{Activation, Binary, Conv, Map, Merge, Norm, Op};

pub(super) fn kernel(op: &Op) -> Option<Kernel> {
    let takes = matches!(op, Op::Map(_) | Op::Modulate | Op::Binary(_) | Op::Normalise(_) | Op::Slice(..));
    takes.then_some(Box::new(|site, result, spare| {
        let modulation = site.statistics.and_then(|(statistics, totals)| totals.modulation(statistics));
        site.with_operands(0, spare, |_, views, _| match (site.op, &modulation) {
            (Op::Map(own), _) | (_, Some(own)) => map(own, views[0], views.get(1).copied(), result),
            (Op::Binary(op), _) => binary(*op, views[0], views[1], result),
            (Op::Normalise(norm), _) => normalise(norm, views[0], result),
            (&Op::Slice(start, end), _) => result.fill(|x, y, pixel| {
                pixel.copy_from_slice(&views[0].pixel(x, y)[start as usize..end as usize])
            }),
            _ => unreachable!("it takes no others"),
        })
    }))
}

/// Turns the sums in row `y` of a convolution's result into its values.
pub(super) fn epilogue(conv: &Conv, merged: &[View], y: usize, row: &mut [f32]) {
    vectorised(
        #[inline(always)]
        || {
            for pixel in row.chunks_exact_mut(conv.outputs as usize) {
                activate(pixel, &conv.bias, &conv.activation);
            }
            if let (Some(first), Some(last)) = (merged.first(), merged.last()) {
                merge(conv.merge, row, first.from(0, y), last.from(0, y));
            }
        },
    );
}

#[inline(always)]
fn sigmoid(x: f32) -> f32 {
    1.0 / (1.0 + exp(-x))
}

/// `x * tanh(softplus(x))`, with one exponential.
#[inline(always)]
fn mish(x: f32) -> f32 {
    let power = exp(x.min(20.0));
    let square = power * (power + 2.0);
    x * square / (square + 2.0)
}

/// With Abramowitz and Stegun's error function 7.1.26, which is within 1.5e-7.
#[inline(always)]
fn gelu(x: f32) -> f32 {
    let t = 1.0 / (1.0 + 0.231_641_9 * x.abs());
    let series = [1.061_405_4, -1.453_152_1, 1.421_413_8, -0.284_496_72, 0.254_829_6]
        .iter()
        .fold(0.0, |sum, term| (sum + term) * t);
    x.max(0.0) - 0.5 * x.abs() * series * exp(-0.5 * x * x)
}

#[inline(always)]
pub(super) fn activate(pixel: &mut [f32], bias: &[f32], activation: &Activation) {
    pixel.iter_mut().zip(bias).for_each(|(value, bias)| *value += bias);
    let values = pixel.iter_mut();
    match activation {
        Activation::Identity => {}
        Activation::Relu => values.for_each(|value| *value = value.max(0.0)),
        Activation::Slopes(slopes) => {
            values.zip(slopes).for_each(|(value, slope)| *value = value.max(0.0) + slope * value.min(0.0))
        }
        Activation::Sigmoid => values.for_each(|value| *value = sigmoid(*value)),
        Activation::Silu(sharpness) => values.for_each(|value| *value *= sigmoid(sharpness * *value)),
        Activation::Mish => values.for_each(|value| *value = mish(*value)),
        Activation::Gelu => values.for_each(|value| *value = gelu(*value)),
        Activation::Tanh => values.for_each(|value| *value = value.tanh()),
        Activation::Clip(low, high) => values.for_each(|value| *value = value.max(*low).min(*high)),
    }
}

#[inline(always)]
pub(super) fn merge(merge: Merge, row: &mut [f32], first: &[f32], second: &[f32]) {
    let pairs = row.iter_mut().zip(first);
    match merge {
        Merge::None => {}
        Merge::Add => pairs.for_each(|(x, a)| *x += a),
        Merge::Multiply => pairs.for_each(|(x, a)| *x *= a),
        Merge::Blend(gain) => pairs.zip(second).for_each(|((x, a), b)| *x = (*x + a) * gain + b),
        Merge::Attention(sharpness) => {
            pairs.for_each(|(x, a)| *x = (*x + a) * (sigmoid(sharpness * *x) - 0.5))
        }
    }
}

fn map(map: &Map, source: View, added: Option<View>, result: &mut Features) {
    result.fill(|x, y, pixel| {
        for ((value, from), gain) in pixel.iter_mut().zip(source.pixel(x, y)).zip(&map.gains) {
            *value = from * gain;
        }
        activate(pixel, &map.bias, &map.activation);
        added.into_iter().for_each(|added| merge(Merge::Add, pixel, added.pixel(x, y), &[]));
    });
}

fn binary(op: Binary, first: View, second: View, result: &mut Features) {
    result.fill(|x, y, pixel| {
        for ((value, a), b) in pixel.iter_mut().zip(first.pixel(x, y)).zip(second.pixel(x, y)) {
            *value = match op {
                Binary::Add => a + b,
                Binary::Subtract => a - b,
                Binary::Multiply => a * b,
            };
        }
    });
}

fn normalise(norm: &Norm, source: View, result: &mut Features) {
    let channels = result.channels;
    result.par_rows().for_each(|(y, row)| {
        vectorised(
            #[inline(always)]
            || {
                for (pixel, from) in
                    row.chunks_exact_mut(channels).zip(source.from(0, y).chunks_exact(channels))
                {
                    let mean = sum(from, |value| value) / channels as f32;
                    let variance = sum(from, |value| (value - mean).powi(2)) / channels as f32;
                    let factor = (variance + norm.epsilon).sqrt().recip();
                    for (((value, from), gain), bias) in
                        pixel.iter_mut().zip(from).zip(&norm.gains).zip(&norm.bias)
                    {
                        *value = (from - mean) * factor * gain + bias;
                    }
                }
            },
        )
    });
}
