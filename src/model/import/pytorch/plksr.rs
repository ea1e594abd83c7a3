//! PLKSR and RealPLKSR: blocks in which a large filter sees a quarter of the channels.

use super::network::{Built, Network, shuffle_factor};
use super::state::State;
use crate::model::builder::{Builder, Padding};
use crate::model::error::Result;
use crate::model::graph::{Graph, ValueId};
use crate::model::import::convolution::Convolution;
use crate::model::op::{Activation, Binary};

/// Files do not record it, and no published model has another.
const NORM_GROUPS: u32 = 4;

pub fn load(state: &State) -> Result<Graph> {
    let colours = state.filter_dims("feats.0")?[1];
    let mut network = Network::new(state, colours, Padding::Zeros(0))?;
    let blocks = state.count(|index| format!("feats.{}.refine", index + 1));
    let first = network.conv("feats.0", Builder::INPUT)?;
    let tip =
        (1..=blocks).try_fold(first, |tip, index| block(&mut network, &format!("feats.{index}"), tip))?;
    // RealPLKSR has a dropout before its last layer.
    let last = blocks + if state.has_layer(&format!("feats.{}", blocks + 1)) { 1 } else { 2 };
    let squares = network.conv(&format!("feats.{last}"), tip)?;
    let factor = shuffle_factor(network.channels(squares), colours)?;
    let output = if state.has("to_img.init_pos") {
        let repeated = network.builder.repeat_channels(Builder::INPUT, factor.pow(2).into())?;
        let sum = network.add(squares, repeated)?;
        network.dysample("to_img", sum, factor)?
    } else {
        let large = network.shuffle(squares, factor)?;
        network.add_enlarged(large, Builder::INPUT)?
    };
    network.builder.finish(output)
}

fn block(network: &mut Network, name: &str, source: ValueId) -> Built {
    let (state, part) = (network.state, |part: &str| format!("{name}.{part}"));
    let mut tip = source;
    if state.has_layer(&part("layer_norm")) {
        tip = network.layer_norm(&part("layer_norm"), tip)?;
    }
    let (mixer, activation) = match state.has_layer(&part("channel_mixer.0")) {
        true => (part("channel_mixer"), Activation::Mish),
        false => (part("channe_mixer"), Activation::Gelu), // As PLKSR spells it.
    };
    tip = network.activated(&format!("{mixer}.0"), tip, activation)?;
    tip = network.conv(&format!("{mixer}.2"), tip)?;
    tip = partial_large_kernel(network, &part("lk"), tip)?;
    if state.has_layer(&part("attn.f.0")) {
        let gate = network.activated(&part("attn.f.0"), tip, Activation::Sigmoid)?;
        tip = network.builder.binary(Binary::Multiply, tip, gate)?;
    }
    tip = network.conv(&part("refine"), tip)?;
    if state.has_layer(&part("norm")) {
        tip = network.builder.group_norm(tip, network.norm(&part("norm"), NORM_GROUPS, 1e-5)?)?;
    }
    network.add(tip, source)
}

/// Adds one large filter, or the sum of several sparse ones.
fn partial_large_kernel(network: &mut Network, name: &str, source: ValueId) -> Built {
    let kinds = [
        ("conv", 1),
        ("mn_conv", 1),
        ("nm_conv", 1),
        ("nn_conv", 1),
        ("convs.0", 1),
        ("convs.1", 2),
        ("convs.2", 3),
        ("convs.3", 4),
    ];
    let mut filters = Vec::from(kinds.map(|(kind, dilation)| (format!("{name}.{kind}"), dilation)));
    filters.retain(|filter| network.state.has_layer(&filter.0));
    let count = network.state.filter_dims(&filters.first().ok_or_else(|| format!("it has no '{name}'"))?.0)?
        [0] as i64;
    let (part, mut sum) = (network.builder.slice(source, 0, count)?, None);
    for (name, dilation) in filters {
        let plain = network.filter(&name, part)?;
        let padding = plain.padding.map(|sides| sides.map(|side| side * dilation));
        let term = network.apply(&name, &Convolution { dilation: [dilation; 2], padding, ..plain }, part)?;
        sum = Some(sum.map_or(Ok(term), |sum| network.add(sum, term))?);
    }
    network.builder.replace_first(source, sum.unwrap_or(part))
}
