//! MoSR: gated blocks with a depthwise filter, beside a shallow shortcut.

use super::network::{Built, Network, shuffle_factor};
use super::state::State;
use crate::model::builder::{Builder, Padding};
use crate::model::error::Result;
use crate::model::graph::{Graph, ValueId};
use crate::model::import::convolution::Convolution;
use crate::model::op::{Activation, Binary};

const DYSAMPLE_GROUPS: usize = 4;
/// How many results the geometric upsampler averages.
const ENSEMBLE: usize = 8;

pub fn load(state: &State) -> Result<Graph> {
    let mut network = Network::new(state, state.filter_dims("gblocks.0")?[1], Padding::Zeros(0))?;
    let blocks = state.count(|index| format!("gblocks.{}.fc1", index + 1));
    let first = network.conv("gblocks.0", Builder::INPUT)?;
    let mut tip =
        (1..=blocks).try_fold(first, |tip, index| block(&mut network, &format!("gblocks.{index}"), tip))?;
    for (step, activation) in [(1, Activation::Mish), (3, Activation::Mish), (5, Activation::Identity)] {
        tip = network.activated(&format!("gblocks.{}", blocks + step), tip, activation)?;
    }
    let shallow = network.activated("shortcut.block.0", Builder::INPUT, Activation::Mish)?;
    let shallow = network.activated("shortcut.block.2", shallow, Activation::Mish)?;
    let direct = network.conv("shortcut.conv11", Builder::INPUT)?;
    let direct = network.builder.affine(direct, &[1.0], &[-0.5])?;
    let shortcut = network.add(shallow, direct)?;
    tip = network.add(tip, shortcut)?;
    let output = if state.has("upsampler.init_pos") {
        let factor = shuffle_factor(state.filter_dims("upsampler.offset")?[0], 2 * DYSAMPLE_GROUPS)?;
        network.dysample("upsampler", tip, factor)?
    } else {
        let squares = if state.has_layer("upsampler.0") {
            network.conv("upsampler.0", tip)
        } else {
            ensemble(&mut network, "upsampler.in_to_k", tip)
        }?;
        network.shuffle_to_picture(squares)?
    };
    network.builder.finish(output)
}

fn block(network: &mut Network, name: &str, source: ValueId) -> Built {
    let part = |part: &str| format!("{name}.{part}");
    let normal = network.layer_norm(&part("norm"), source)?;
    let wide = network.conv(&part("fc1"), normal)?;
    let all = network.channels(wide) as i64;
    let (half, filtered_start) = (all / 2, all - network.state.filter_dims(&part("conv"))?[0] as i64);
    let kept =
        (filtered_start != half).then(|| network.builder.slice(wide, half, filtered_start)).transpose()?;
    let filtered = network.builder.slice(wide, filtered_start, all)?;
    let filtered = network.conv(&part("conv"), filtered)?;
    let joined = network.builder.concat(&Vec::from_iter(kept.into_iter().chain([filtered])))?;
    let gate = network.builder.slice(wide, 0, half)?;
    let gate = network.builder.activate(gate, Activation::Mish)?;
    let gated = network.builder.binary(Binary::Multiply, gate, joined)?;
    let lowered = network.builder.affine(source, &[1.0], &[-0.5])?;
    let narrow = network.activated(&part("fc2"), gated, Activation::Mish)?;
    network.add(narrow, lowered)
}

/// The mean of several filters' results is the result of their mean.
fn ensemble(network: &mut Network, name: &str, source: ValueId) -> Built {
    let mean = |values: &[f32]| {
        let length = values.len() / ENSEMBLE;
        Vec::from_iter(
            (0..length).map(|index| values[index..].iter().step_by(length).sum::<f32>() / ENSEMBLE as f32),
        )
    };
    let all = network.filter(name, source)?;
    let (weights, bias) = (mean(all.weights), all.bias.map(mean));
    let outputs = all.outputs / ENSEMBLE as i64;
    network.apply(name, &Convolution { weights: &weights, bias: bias.as_deref(), outputs, ..all }, source)
}
