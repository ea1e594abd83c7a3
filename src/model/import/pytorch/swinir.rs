//! SwinIR: attention in square windows, which shift by half their side from one block to the next.

use super::layer::Channels;
use super::network::{Built, Network};
use super::state::State;
use super::transformer::{self, Frame, position_biases, side_and_heads};
use crate::model::attention::Windows;
use crate::model::error::Result;
use crate::model::graph::{Graph, ValueId};

pub const FIRST_TABLE: &str = "layers.0.residual_group.blocks.0.attn.relative_position_bias_table";

pub fn load(state: &State) -> Result<Graph> {
    let (period, _) = side_and_heads(state, FIRST_TABLE)?;
    // Only the models for JPEGs have windows of 7, and only they work on levels.
    let range = if period == 7 { 255.0 } else { 1.0 };
    transformer::load(state, Frame { period, range }, |network, name, _, source| {
        let channels = network.own_channels(source);
        let last = network.blocks(
            &format!("{name}.residual_group.blocks"),
            source,
            |network, name, index, tip| block(network, name, index % 2 == 1, tip, &channels),
        )?;
        network.rejoin(&format!("{name}.conv"), last, source)
    })
}

pub fn block(
    network: &mut Network,
    name: &str,
    is_shifted: bool,
    source: ValueId,
    channels: &Channels,
) -> Built {
    let trunk = attention(network, name, is_shifted, (source, channels), source)?;
    network.mlp(name, trunk, channels)
}

/// Adds the block's attention on `source` to `trunk`.
pub fn attention(
    network: &mut Network,
    name: &str,
    is_shifted: bool,
    (source, channels): (ValueId, &Channels),
    trunk: ValueId,
) -> Built {
    let table = format!("{name}.attn.relative_position_bias_table");
    let (side, heads) = side_and_heads(network.state, &table)?;
    let normal = network.normalised_as(&format!("{name}.norm1"), source, channels)?;
    let (operands, in_heads) = network.project(&format!("{name}.attn.qkv"), (normal, channels), heads)?;
    let bias = position_biases(network.state.values(&table)?, heads);
    let attended =
        network.builder.attend(operands, heads, Some(Windows::new([side; 2], is_shifted)), bias)?;
    network.onto(&format!("{name}.attn.proj"), (attended, &in_heads), (trunk, channels))
}
