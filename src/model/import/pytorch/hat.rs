//! HAT: Swin blocks with a branch of convolutions, and after each group attention to overlapping windows.

use super::layer::Layer;
use super::network::{Built, Network};
use super::state::State;
use super::swinir;
use super::transformer::{self, Frame, side_and_heads};
use crate::model::attention::Windows;
use crate::model::error::Result;
use crate::model::graph::{Graph, ValueId};
use crate::model::op::Activation::{Gelu, Identity, Relu, Sigmoid};

/// The branch of convolutions is weakened by this.
const BRANCH_GAIN: f32 = 0.01;

pub fn load(state: &State) -> Result<Graph> {
    let (side, _) = side_and_heads(state, swinir::FIRST_TABLE)?;
    transformer::load(state, Frame { period: side, range: 1.0 }, |network, name, _, source| {
        let last = network.blocks(&format!("{name}.residual_group.blocks"), source, block)?;
        let last = overlapping_block(network, &format!("{name}.residual_group.overlap_attn"), side, last)?;
        network.rejoin(&format!("{name}.conv"), last, source)
    })
}

fn block(network: &mut Network, name: &str, index: usize, source: ValueId) -> Built {
    let (state, channels) = (network.state, network.own_channels(source));
    let (part, width) = (|part: &str| format!("{name}.conv_block.cab.{part}"), channels.real());
    let normal = network.normalised(&format!("{name}.norm1"), source)?;
    let narrow = network.plain(&part("0"), normal, Gelu)?;
    let second = Layer::read(state, &part("2"), network.channels(narrow) as u32, Some(width))?;
    let branch = network.layer(narrow, second.scaled(width, BRANCH_GAIN), Identity)?;
    // The means are those of the weakened branch, so the layer that reads them makes up for that.
    let mut squeeze = Layer::read(state, &part("3.attention.1"), width, None)?;
    squeeze.0.weights.iter_mut().for_each(|weight| *weight /= BRANCH_GAIN);
    let excite = Layer::read(state, &part("3.attention.3"), squeeze.outputs(), Some(width))?;
    let weighed = network.builder.excite(branch, [squeeze.then(Relu), excite.then(Sigmoid)], branch)?;
    let trunk = network.add(weighed, source)?;
    let trunk = swinir::attention(network, name, index % 2 == 1, (source, &channels), trunk)?;
    network.mlp(name, trunk, &channels)
}

fn overlapping_block(network: &mut Network, name: &str, side: u32, source: ValueId) -> Built {
    let (key, channels) = (format!("{name}.relative_position_bias_table"), network.own_channels(source));
    let [count, heads] = network.state.dims(&key)?;
    let windows = Windows {
        overlap: (count.isqrt() + 1).saturating_sub(2 * side) / 2,
        ..Windows::new([side; 2], false)
    };
    let ([distances, _], [keys, _]) = (windows.distances(), windows.keys());
    if distances * distances != count {
        return Err("its windows do not overlap evenly".into());
    }
    let normal = network.normalised(&format!("{name}.norm1"), source)?;
    let (operands, in_heads) = network.project(&format!("{name}.qkv"), (normal, &channels), heads)?;
    // The family counts its distances from a point inside the table, and those before it from the table's end.
    let (table, start) = (network.state.values(&key)?, (2 - i64::from(keys)) * i64::from(distances + 1));
    let row = move |index: u32| (start + i64::from(index)).rem_euclid(count.into()) as usize;
    let head = |head| (0..count).map(move |index| table[row(index) * heads as usize + head]);
    let attended = network.builder.attend(
        operands,
        heads,
        Some(windows),
        (0..heads as usize).flat_map(head).collect(),
    )?;
    let trunk = network.onto(&format!("{name}.proj"), (attended, &in_heads), (source, &channels))?;
    network.mlp(name, trunk, &channels)
}
