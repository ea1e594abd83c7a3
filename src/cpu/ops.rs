//! The operations between convolutions.

use rayon::prelude::*;

use super::features::{Features, View};
use crate::model::graph::{Activation, Binary, Map, Resize, Shuffle};

#[inline(always)]
pub(super) fn activate(pixel: &mut [f32], bias: &[f32], activation: &Activation) {
    pixel.iter_mut().zip(bias).for_each(|(value, bias)| *value += bias);
    match activation {
        Activation::Identity => {}
        Activation::Relu => pixel.iter_mut().for_each(|value| *value = value.max(0.0)),
        Activation::Slopes(slopes) => pixel
            .iter_mut()
            .zip(slopes)
            .for_each(|(value, slope)| *value = value.max(0.0) + slope * value.min(0.0)),
        Activation::Sigmoid => pixel.iter_mut().for_each(|value| *value = 1.0 / (1.0 + (-*value).exp())),
        Activation::Silu => pixel.iter_mut().for_each(|value| *value /= 1.0 + (-*value).exp()),
        Activation::Tanh => pixel.iter_mut().for_each(|value| *value = value.tanh()),
        Activation::Clip(low, high) => pixel.iter_mut().for_each(|value| *value = value.max(*low).min(*high)),
    }
}

pub(super) fn shuffle(shuffle: Shuffle, source: View, base: Option<View>, result: &mut Features) {
    let (channel_step, pixel_step) = shuffle.steps(result.shape.channels);
    let (factor, margin) = (shuffle.factor as usize, result.shape.margin as usize);
    let skipped = margin.next_multiple_of(factor) - margin;
    let (channels, channel_step, pixel_step) =
        (result.shape.channels as usize, channel_step as usize, pixel_step as usize);
    result.par_rows().for_each(|(y, row)| {
        let (y, dy) = ((y + skipped) / factor, (y + skipped) % factor);
        // A channel and a column of the squares at a time, which leaves the inner loop only a stride.
        for (dx, channel) in (0..factor).flat_map(|dx| (0..channels).map(move |channel| (dx, channel))) {
            let (first_square, first_pixel) = (usize::from(dx < skipped), (dx + factor - skipped) % factor);
            let values = row.iter_mut().skip(first_pixel * channels + channel).step_by(factor * channels);
            let from = channel * channel_step + (dy * factor + dx) * pixel_step;
            for (x, value) in (first_square..).zip(values) {
                *value = source.from(x, y)[from] + base.map_or(0.0, |base| base.from(x, y)[channel]);
            }
        }
    });
}

pub(super) fn map(map: &Map, source: View, result: &mut Features) {
    result.fill(|x, y, pixel| {
        pixel
            .iter_mut()
            .zip(source.pixel(x, y))
            .zip(&map.gains)
            .for_each(|((value, from), gain)| *value = from * gain);
        activate(pixel, &map.bias, &map.activation);
    });
}

pub(super) fn binary(op: Binary, first: View, second: View, result: &mut Features) {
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

pub(super) fn concat(first: View, second: View, result: &mut Features) {
    result.fill(|x, y, pixel| {
        let (left, right) = pixel.split_at_mut(first.pixel(x, y).len());
        left.copy_from_slice(first.pixel(x, y));
        right.copy_from_slice(second.pixel(x, y));
    });
}

pub(super) fn resize(resize: Resize, source: View, result: &mut Features) {
    let (up, down, margin) = (resize.up as usize, resize.down as usize, result.shape.margin as usize);
    let (phases, skipped) = (resize.phases().collect::<Vec<_>>(), margin.next_multiple_of(up) - margin);
    let taps = |position: usize| {
        let (first, weights) = phases[(position + skipped) % up];
        ((position + skipped) / up * down + first..).zip(weights).filter(|tap| tap.1 != 0.0)
    };
    result.fill(|x, y, pixel| {
        pixel.fill(0.0);
        for (y, down) in taps(y) {
            for (x, across) in taps(x) {
                pixel
                    .iter_mut()
                    .zip(source.pixel(x, y))
                    .for_each(|(value, from)| *value += across * down * from);
            }
        }
    });
}
