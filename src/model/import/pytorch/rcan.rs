//! RCAN: groups of residual blocks, each of which weighs its channels by their means over the picture.

use super::network::{Built, Network, shuffle_factor};
use super::state::State;
use crate::image::tile::Border;
use crate::model::builder::{Builder, Padding};
use crate::model::error::Result;
use crate::model::graph::{Graph, ValueId};
use crate::model::op::Activation;

/// The value of white inside a model that takes a mean off its input: 255 or 1. Only that mean tells which.
fn white(state: &State) -> Result<f32> {
    let (gains, biases) = (state.values("sub_mean.weight")?, state.values("sub_mean.bias")?);
    let red_mean = (biases[0] / gains[0]).abs();
    Ok(if red_mean > 0.0 && red_mean <= 1.0 { 1.0 } else { 255.0 })
}

pub fn load(state: &State) -> Result<Graph> {
    let (colours, is_centred) = (state.filter_dims("tail.1")?[0], state.has_layer("sub_mean"));
    let mut network = Network::new(state, colours, Padding::Zeros(0))?;
    network.builder.set_border(Border::Reflect(1));
    let mut tip = Builder::INPUT;
    if is_centred {
        tip = network.builder.affine(tip, &[white(state)?], &[0.0])?;
        tip = network.conv("sub_mean", tip)?;
    }
    let head = if state.has_layer("head.1") { "head.1" } else { "head.0" };
    tip = network.unshuffle(tip, shuffle_factor(state.filter_dims(head)?[1], colours)?)?;
    let first = network.conv(head, tip)?;
    let groups = state.count(|index| format!("body.{index}.body.0.body.0"));
    tip =
        (0..groups).try_fold(first, |tip, index| group(&mut network, &format!("body.{index}.body"), tip))?;
    tip = network.conv(&format!("body.{groups}"), tip)?;
    tip = network.add(tip, first)?;
    for step in 0..state.count(|step| format!("tail.0.{}", 2 * step)) {
        let squares = network.conv(&format!("tail.0.{}", 2 * step), tip)?;
        tip = network.shuffle(squares, shuffle_factor(network.channels(squares), network.channels(tip))?)?;
    }
    tip = network.conv("tail.1", tip)?;
    if is_centred {
        tip = network.conv("add_mean", tip)?;
        tip = network.builder.affine(tip, &[white(state)?.recip()], &[0.0])?;
    }
    network.builder.finish(tip)
}

fn group(network: &mut Network, name: &str, source: ValueId) -> Built {
    let (blocks, mut tip) = (network.state.count(|index| format!("{name}.{index}.body.0")), source);
    for index in 0..blocks {
        let part = |part: &str| format!("{name}.{index}.body.{part}");
        let first = network.activated(&part("0"), tip, Activation::Relu)?;
        let second = network.conv(&part("2"), first)?;
        let weighed = network.excite(["3.conv_du.0", "3.conv_du.2"].map(part), second)?;
        tip = network.add(weighed, tip)?;
    }
    let last = network.conv(&format!("{name}.{blocks}"), tip)?;
    network.add(last, source)
}
