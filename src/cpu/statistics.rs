//! Sums over a whole picture, and the gains and biases that follow from them.

use rayon::prelude::*;

use super::features::Features;
use super::mix;
use super::ops::activate;
use crate::image::Area;
use crate::model::attention::{ChannelAttention, Groups};
use crate::model::op::{Activation, Conv, Map, Norm, Shrinking, Statistics};
use crate::model::tile::Canvas;

/// Rows are summed side by side in bands of so many, which bounds the memory that their sums take.
const BAND_ROWS: u32 = 64;

#[derive(Default)]
pub(super) struct Totals {
    pixels: usize,
    /// What they mean depends on the kind of statistics.
    pub sums: Vec<f64>,
}

impl Totals {
    /// Counts `area` of `source`.
    pub fn add(&mut self, statistics: &Statistics, canvas: Canvas, source: &Features, area: Area) {
        // Each row gives some runs of sums, each with its place among the totals.
        let row = |y: i64| match statistics {
            Statistics::Excitation(_) | Statistics::GroupNorm(_) => vec![(0, moments(source, area, y))],
            Statistics::Affinities(attention) => affinities(attention, source, area, y),
            Statistics::Thumbnail(shrinking) => shrunk(shrinking, canvas, source, area, y),
        };
        for band in area.y.parts(BAND_ROWS) {
            for (start, sums) in band.range().into_par_iter().flat_map_iter(row).collect::<Vec<_>>() {
                self.sums.resize(self.sums.len().max(start + sums.len()), 0.0);
                self.sums[start..].iter_mut().zip(sums).for_each(|(total, sum)| *total += sum);
            }
        }
        self.pixels += area.size().area();
    }

    /// Returns the mean of these channels' values, and that of their squares.
    fn means(&self, channels: std::ops::Range<usize>) -> [f64; 2] {
        let count = (channels.len() * self.pixels) as f64;
        [0, self.sums.len() / 2].map(|start| self.sums[start..][channels.clone()].iter().sum::<f64>() / count)
    }

    /// Returns the gains and the biases, if the statistics give such.
    pub fn modulation(&self, statistics: &Statistics) -> Option<Map> {
        let channels = self.sums.len() / 2;
        let normalising = |norm: &Norm, channel: usize| {
            let width = channels / norm.groups as usize;
            let [mean, square] = self.means(channel / width * width..(channel / width + 1) * width);
            let gain = f64::from(norm.gains[channel])
                / ((square - mean * mean).max(0.0) + f64::from(norm.epsilon)).sqrt();
            (gain as f32, norm.bias[channel] - (mean * gain) as f32)
        };
        let (gains, bias) = match statistics {
            Statistics::Excitation(layers) => {
                let means = (0..channels).map(|channel| self.means(channel..channel + 1)[0] as f32).collect();
                (layers.iter().fold(means, connect), vec![0.0; channels])
            }
            Statistics::GroupNorm(norm) => (0..channels).map(|channel| normalising(norm, channel)).unzip(),
            Statistics::Affinities(_) | Statistics::Thumbnail(_) => return None,
        };
        Some(Map { gains, bias, activation: Activation::Identity })
    }
}

/// Sums each channel's values along a row, and then each one's squares.
fn moments(source: &Features, area: Area, y: i64) -> Vec<f64> {
    let mut all = vec![0.0; 2 * source.channels];
    let (sums, squares) = all.split_at_mut(source.channels);
    for pixel in area.x.range().filter_map(|x| source.at([x, y])) {
        for ((sum, square), &value) in sums.iter_mut().zip(&mut *squares).zip(pixel) {
            *sum += f64::from(value);
            *square += f64::from(value).powi(2);
        }
    }
    all
}

fn affinities(attention: &ChannelAttention, source: &Features, area: Area, y: i64) -> Vec<(usize, Vec<f64>)> {
    let (Groups::Phases(side) | Groups::Windows(side)) = attention.groups;
    let products = |(phase, pixels): (usize, Vec<_>)| {
        let sums = mix::products(attention, source, &pixels);
        (phase * mix::product_count(attention), sums.into_iter().map(f64::from).collect())
    };
    mix::phases_of_row(area.x, y, side).map(products).collect()
}

/// A pixel's weight in the thumbnail is the product of those that it meets in each round.
fn shrunk(
    shrinking: &Shrinking,
    canvas: Canvas,
    source: &Features,
    area: Area,
    y: i64,
) -> Vec<(usize, Vec<f64>)> {
    let ((rounds, size), channels) = (canvas.thumbnail(), source.channels);
    let (mut sums, mut weighted) = (vec![0.0; size.width as usize * channels], vec![0.0; channels]);
    let taps = Vec::from_iter((0..16).flat_map(|tap| shrinking.weights[tap..].iter().step_by(16).copied()));
    let cell = |at: i64| (at >> (2 * rounds)) as usize;
    for x in area.x.range().take_while(|&x| cell(x) < size.width as usize) {
        weighted.copy_from_slice(source.at([x, y]).expect("the operand covers the area"));
        for round in 0..rounds {
            let [x, y] = [x, y].map(|at| (at >> (2 * round)) as usize % 4);
            weighted
                .iter_mut()
                .zip(&taps[(4 * y + x) * channels..])
                .for_each(|(value, weight)| *value *= weight);
        }
        sums[cell(x) * channels..]
            .iter_mut()
            .zip(&weighted)
            .for_each(|(sum, &value)| *sum += f64::from(value));
    }
    Vec::from_iter((cell(y) < size.height as usize).then_some((cell(y) * sums.len(), sums)))
}

fn connect(inputs: Vec<f32>, layer: &Conv) -> Vec<f32> {
    let sum = |weights: &[f32]| weights.iter().zip(&inputs).map(|(weight, input)| weight * input).sum();
    let mut outputs: Vec<f32> = layer.weights.chunks_exact(inputs.len()).map(sum).collect();
    activate(&mut outputs, &layer.bias, &layer.activation);
    outputs
}
