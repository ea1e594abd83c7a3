//! Biases and activations as the shaders take them. Mirrors `shaders/include/activation.glsl`.

use super::{Binding, Element};
use crate::model::graph::Activation;

pub(super) fn code(activation: &Activation) -> u32 {
    match activation {
        Activation::Identity => 0,
        Activation::Relu => 1,
    }
}

/// The shaders' `Channel` for each of `count` channels.
pub(super) fn channels(bias: &[f32], _: &Activation, count: u32) -> Binding {
    let channel = |index| [bias.get(index).copied().unwrap_or(0.0), 0.0, 0.0, 0.0];
    Binding::numbers(Element::F32, (0..count as usize).flat_map(channel))
}
