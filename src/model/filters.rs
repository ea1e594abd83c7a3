//! The classical resamplers as one-layer networks, so that they can be shown beside real ones.

use super::Model;
use super::builder::Builder;
use super::op::{Conv, Shuffle, ShuffleOrder};
use crate::host::cache::hash;
use crate::image::resample::catmull_rom;

/// Repeats each pixel.
pub(crate) fn nearest(scale: u32) -> Model {
    let outputs = 3 * scale * scale;
    let weight = |index: u32| f32::from(index / 3 / (scale * scale) == index % 3);
    let conv = Conv::new(3, 1, (0..3 * outputs).map(weight).collect(), vec![0.0; outputs as usize]);
    shuffled("nearest", conv, scale)
}

/// Only luma goes through the layer, but chroma is bicubic anyway.
pub(crate) fn bicubic(scale: u32) -> Model {
    let along = |phase: u32, tap: u32| catmull_rom(tap as f32 - 1.5 - (phase as f32 + 0.5) / scale as f32);
    let filter =
        |output: u32| (0..25).map(move |tap| along(output / scale, tap / 5) * along(output % scale, tap % 5));
    let outputs = scale * scale;
    let weights = (0..outputs).flat_map(filter).collect();
    shuffled("bicubic", Conv::new(1, 5, weights, vec![0.0; outputs as usize]), scale)
}

fn shuffled(name: &str, conv: Conv, scale: u32) -> Model {
    let graph = Builder::new(conv.inputs).and_then(|mut builder| {
        let filtered = builder.conv(Builder::INPUT, conv)?;
        let output =
            builder.shuffle(filtered, Shuffle { factor: scale, order: ShuffleOrder::ChannelFirst })?;
        builder.finish(output)
    });
    Model::from_graph(name, graph.expect("any model's scale is a valid shuffle"), hash((name, scale)))
}
