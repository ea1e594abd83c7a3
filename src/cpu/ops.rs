//! The operations between convolutions.

use super::features::{Features, View};
use crate::model::graph::{Activation, Shuffle};

#[inline(always)]
pub(super) fn activate(pixel: &mut [f32], bias: &[f32], activation: &Activation) {
    pixel.iter_mut().zip(bias).for_each(|(value, bias)| *value += bias);
    match activation {
        Activation::Identity => {}
        Activation::Relu => pixel.iter_mut().for_each(|value| *value = value.max(0.0)),
    }
}

pub(super) fn shuffle(shuffle: Shuffle, source: View, result: &mut Features) {
    let (channel_step, pixel_step) = shuffle.steps(result.shape.channels);
    let (factor, margin) = (shuffle.factor as usize, result.shape.margin as usize);
    let skipped = margin.next_multiple_of(factor) - margin;
    result.fill(|x, y, pixel| {
        let (x, y) = (x + skipped, y + skipped);
        let square =
            &source.pixel(x / factor, y / factor)[(y % factor * factor + x % factor) * pixel_step as usize..];
        pixel
            .iter_mut()
            .zip(square.iter().step_by(channel_step as usize))
            .for_each(|(value, from)| *value = *from);
    });
}
