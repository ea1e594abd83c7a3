//! The classical resamplers as one-layer networks, so that they can be shown beside real ones.

use super::Model;
use super::builder::Builder;
use super::op::{Conv, Shuffle, ShuffleOrder};
use crate::host::cache::hash;
use crate::image::resample::catmull_rom;

const CENTRED: [f64; 2] = [0.5, 0.5];

/// Leaves a picture as it is.
pub(crate) fn identity() -> Model {
    filter("nearest", 1, 1, [CENTRED; 2], |_| 1.0)
}

/// Repeats each pixel.
pub(crate) fn nearest(scale: u32) -> Model {
    let outputs = 3 * scale * scale;
    let weight = |index: u32| f32::from(index / 3 / (scale * scale) == index % 3);
    let conv = Conv::new(3, 1, (0..3 * outputs).map(weight).collect(), vec![0.0; outputs as usize]);
    shuffled("nearest", conv, scale, hash(("nearest", scale)))
}

/// Only luma goes through the layer, but chroma is bicubic anyway.
pub(crate) fn bicubic(scale: u32) -> Model {
    sited_bicubic(scale, CENTRED, CENTRED)
}

/// For planes whose samples have the anchors of a [`crate::image::resample::Grid`].
pub(crate) fn sited_bicubic(scale: u32, from: [f64; 2], to: [f64; 2]) -> Model {
    filter("bicubic", scale, 5, [from, to], catmull_rom)
}

/// `weight` takes the distance from an output pixel to an input pixel.
fn filter(name: &str, scale: u32, size: u32, [from, to]: [[f64; 2]; 2], weight: fn(f32) -> f32) -> Model {
    let along = |axis: usize, phase: u32, tap: u32| {
        weight(
            tap as f32 - (size / 2) as f32 + from[axis] as f32
                - (phase as f32 + to[axis] as f32) / scale as f32,
        )
    };
    let outputs = scale * scale;
    let weights = (0..outputs).flat_map(|output| {
        (0..size * size)
            .map(move |tap| along(1, output / scale, tap / size) * along(0, output % scale, tap % size))
    });
    let conv = Conv::new(1, size, weights.collect(), vec![0.0; outputs as usize]);
    shuffled(name, conv, scale, hash((name, scale, [from, to].map(|anchors| anchors.map(f64::to_bits)))))
}

fn shuffled(name: &str, conv: Conv, scale: u32, fingerprint: u64) -> Model {
    let graph = Builder::new(conv.inputs).and_then(|mut builder| {
        let filtered = builder.conv(Builder::INPUT, conv)?;
        let output =
            builder.shuffle(filtered, Shuffle { factor: scale, order: ShuffleOrder::ChannelFirst })?;
        builder.finish(output)
    });
    Model::from_graph(name, graph.expect("any model's scale is a valid shuffle"), fingerprint)
}
