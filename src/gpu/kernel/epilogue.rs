//! Biases and activations as the shaders take them. Mirrors `shaders/include/activation.glsl`.

use super::{Element, Layer, Packed};
use crate::gpu::program::constants;
use crate::model::op::{Activation, Merge};

pub(super) fn code(activation: &Activation) -> u32 {
    match activation {
        Activation::Identity => 0,
        Activation::Relu => 1,
        Activation::Slopes(_) => 2,
        Activation::Sigmoid => 3,
        Activation::Silu(_) => 4,
        Activation::Tanh => 5,
        Activation::Clip(..) => 6,
        Activation::Mish => 7,
        Activation::Gelu => 8,
    }
}

/// The constants of `shaders/include/merge.glsl`, for a dispatch that ends in `layer`.
pub(super) fn merge(layer: &Layer) -> [(&'static str, u32); 2] {
    let (code, gain): (u32, f32) = match layer.conv.merge {
        Merge::None => (layer.residual.is_some().into(), 1.0), // A fused shuffle's may be there.
        Merge::Add => (1, 1.0),
        Merge::Multiply => (2, 1.0),
        Merge::Blend(gain) => (3, gain),
        Merge::Attention(sharpness) => (4, sharpness),
    };
    constants![MERGE: code, MERGE_GAIN: gain]
}

fn or_zero(values: &[f32], channel: u32) -> f32 {
    values.get(channel as usize).copied().unwrap_or(0.0)
}

pub(super) fn slope(activation: &Activation, channel: u32) -> f32 {
    match activation {
        Activation::Slopes(slopes) => or_zero(slopes, channel),
        Activation::Identity => 1.0,
        _ => 0.0,
    }
}

pub(super) fn bounds(activation: &Activation) -> [f32; 2] {
    match *activation {
        Activation::Clip(low, high) => [low, high],
        Activation::Silu(sharpness) => [sharpness, 0.0],
        _ => [0.0; 2],
    }
}

/// The shaders' `Channel` for each channel of a layer's result.
pub(super) fn channels(&Layer { conv, result, .. }: &Layer) -> Packed {
    let [low, high] = bounds(&conv.activation);
    let channel = |index| [conv.bias(index), slope(&conv.activation, index), low, high];
    Packed::numbers(Element::F32, (0..result.stored_channels()).flat_map(channel))
}

/// The `Coefficients` of `shaders/elementwise.comp`.
pub(super) fn coefficients(gains: &[f32], bias: &[f32], activation: &Activation) -> Packed {
    let entries =
        super::dispatch::indices([gains.len().div_ceil(4) as u32, 3, 4]).map(|[quad, field, index]| {
            let channel = 4 * quad + index;
            [or_zero(gains, channel), or_zero(bias, channel), slope(activation, channel)][field as usize]
        });
    Packed::numbers(Element::F32, entries)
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
