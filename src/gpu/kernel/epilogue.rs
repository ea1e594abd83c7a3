//! Biases and activations as the shaders take them. Mirrors `shaders/include/activation.glsl`.

use super::{Element, Layer, Packed};
use crate::model::graph::Activation;

pub(super) fn code(activation: &Activation) -> u32 {
    match activation {
        Activation::Identity => 0,
        Activation::Relu => 1,
        Activation::Slopes(_) => 2,
        Activation::Sigmoid => 3,
        Activation::Silu => 4,
        Activation::Tanh => 5,
        Activation::Clip(..) => 6,
    }
}

fn or_zero(values: &[f32], channel: u32) -> f32 {
    values.get(channel as usize).copied().unwrap_or(0.0)
}

pub(super) fn slope(activation: &Activation, channel: u32) -> f32 {
    if let Activation::Slopes(slopes) = activation { or_zero(slopes, channel) } else { 0.0 }
}

pub(super) fn bounds(activation: &Activation) -> [f32; 2] {
    if let Activation::Clip(low, high) = *activation { [low, high] } else { [0.0; 2] }
}

/// The shaders' `Channel` for each of `count` channels. A convolution has no gains.
pub(super) fn channels(gains: &[f32], bias: &[f32], activation: &Activation, count: u32) -> Packed {
    let [low, high] = bounds(activation);
    let channel = |index| [or_zero(gains, index), or_zero(bias, index), slope(activation, index), low, high];
    Packed::numbers(Element::F32, (0..count).flat_map(channel))
}

/// The `Epilogue` of `shaders/include/units.glsl` for each block of a layer's result.
pub(super) fn table(&Layer { conv, result, .. }: &Layer) -> Vec<f32> {
    let [low, high] = bounds(&conv.activation);
    let entries =
        super::dispatch::indices([result.blocks(), 3, result.block_size]).map(|[block, field, index]| {
            let channel = block * result.block_size + index;
            [conv.bias(channel), slope(&conv.activation, channel) + low, high][field as usize]
        });
    entries.collect()
}
