//! Sums over a whole picture, and the gains and biases that follow from them.

use rayon::prelude::*;

use super::features::Features;
use super::ops::activate;
use crate::image::Area;
use crate::model::op::{Activation, Conv, Map, Statistics};

#[derive(Default)]
pub(super) struct Moments {
    pixels: usize,
    /// For each channel, of its values and of their squares.
    sums: Vec<[f64; 2]>,
}

impl Moments {
    pub fn add(&mut self, source: &Features, area: Area) {
        let (view, size) = (source.view(area), area.size());
        let row = |y: u32| {
            let mut sums = vec![[0.0; 2]; source.channels];
            for x in 0..size.width as usize {
                for ([sum, squares], &value) in sums.iter_mut().zip(view.pixel(x, y as usize)) {
                    *sum += f64::from(value);
                    *squares += f64::from(value).powi(2);
                }
            }
            sums
        };
        self.sums.resize(source.channels, [0.0; 2]);
        for sums in (0..size.height).into_par_iter().map(row).collect::<Vec<_>>() {
            for (total, sum) in self.sums.as_flattened_mut().iter_mut().zip(sums.as_flattened()) {
                *total += sum;
            }
        }
        self.pixels += size.area();
    }

    pub fn modulation(&self, statistics: &Statistics) -> Map {
        let mean = |channels: &[[f64; 2]], power: usize| {
            channels.iter().map(|sums| sums[power]).sum::<f64>() / (channels.len() * self.pixels) as f64
        };
        let (gains, bias) = match statistics {
            Statistics::Excitation(layers) => {
                let means = self.sums.chunks(1).map(|channel| mean(channel, 0) as f32).collect();
                (layers.iter().fold(means, connect), vec![0.0; self.sums.len()])
            }
            Statistics::GroupNorm(norm) => {
                let width = self.sums.len() / norm.groups as usize;
                let channel = |channel: usize| {
                    let [mean, square] =
                        [0, 1].map(|power| mean(&self.sums[channel / width * width..][..width], power));
                    let gain = f64::from(norm.gains[channel])
                        / ((square - mean * mean).max(0.0) + f64::from(norm.epsilon)).sqrt();
                    (gain as f32, norm.bias[channel] - (mean * gain) as f32)
                };
                (0..self.sums.len()).map(channel).unzip()
            }
        };
        Map { gains, bias, activation: Activation::Identity }
    }
}

fn connect(inputs: Vec<f32>, layer: &Conv) -> Vec<f32> {
    let sum = |weights: &[f32]| weights.iter().zip(&inputs).map(|(weight, input)| weight * input).sum();
    let mut outputs: Vec<f32> = layer.weights.chunks_exact(inputs.len()).map(sum).collect();
    activate(&mut outputs, &layer.bias, &layer.activation);
    outputs
}
