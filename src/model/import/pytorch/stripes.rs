//! What DAT and RGT share: attention in wide and in tall windows, and an MLP with a gate.

use super::layer::{Channels, Layer};
use super::network::{Built, Network};
use super::state::State;
use super::transformer::position_biases;
use crate::model::attention::Windows;
use crate::model::error::Result;
use crate::model::graph::ValueId;
use crate::model::op::{Activation, Binary, Conv};

/// The attention's result and its values, with how their channels lie.
pub struct Attended {
    pub result: ValueId,
    pub values: ValueId,
    pub channels: Channels,
}

/// Half of the heads look along rows, and half along columns. The block's and the group's numbers decide the shift.
pub fn attention(
    network: &mut Network,
    name: &str,
    [group, block]: [usize; 2],
    source: ValueId,
) -> Result<Attended> {
    let (state, own) = (network.state, network.own_channels(source));
    let [heads, _] = state.dims(&format!("{name}.attn.attns.0.pos.pos3.2.weight"))?;
    let normal = network.normalised(&format!("{name}.norm1"), source)?;
    let (all, channels) = network.project(&format!("{name}.attn.qkv"), (normal, &own), 2 * heads)?;
    let [queries, keys, values] = all.map(|value| network.split::<2>(value));
    let (halves, mut results) = ([queries?, keys?, values?], Vec::new());
    for half in 0..2 {
        let name = format!("{name}.attn.attns.{half}");
        let distances = state.values(&format!("{name}.rpe_biases"))?;
        let &[down, across] = distances.last_chunk().ok_or("its windows have no size")?;
        let size = [across, down].map(|furthest| (furthest + 1.0) as u32);
        let windows = Windows {
            padded_to: size[0].max(size[1]),
            ..Windows::new(size, block % 4 == 2 * (1 - group % 2))
        };
        windows.check()?;
        let bias = position_biases(&learnt_biases(state, &name, distances, heads)?, heads);
        results.push(network.builder.attend(halves.map(|pair| pair[half]), heads, Some(windows), bias)?);
    }
    Ok(Attended { result: network.builder.concat(&results)?, values: all[2], channels })
}

/// Runs the small network that turns each of the `distances` into a bias for each head.
fn learnt_biases(state: &State, name: &str, distances: &[f32], heads: u32) -> Result<Vec<f32>> {
    let apply = |Layer(Conv { weights, bias, inputs, .. }): &Layer, rows: &[f32]| {
        let filters = || weights.chunks_exact(weights.len() / bias.len()).zip(bias);
        let product = |row: &[f32], filter: &[f32]| row.iter().zip(filter).map(|(a, b)| a * b).sum::<f32>();
        let outputs = |row| filters().map(move |(filter, bias)| product(row, filter) + bias);
        rows.chunks_exact(*inputs as usize).flat_map(outputs).collect::<Vec<f32>>()
    };
    let first = Layer::read(state, &format!("{name}.pos.pos_proj"), 2, None)?;
    let (mut rows, width) = (apply(&first, distances), first.outputs());
    for (step, outputs) in [(1, width), (2, width), (3, heads)] {
        let numbers = |kind| state.counted(&format!("{name}.pos.pos{step}.0.{kind}"), width);
        let (gains, bias) = (numbers("weight")?, numbers("bias")?);
        for row in rows.chunks_exact_mut(width as usize) {
            let mean = row.iter().sum::<f32>() / width as f32;
            let variance = row.iter().map(|value| (value - mean).powi(2)).sum::<f32>() / width as f32;
            for ((value, gain), bias) in row.iter_mut().zip(gains).zip(bias) {
                *value = ((*value - mean) / (variance + 1e-5).sqrt() * gain + bias).max(0.0);
            }
        }
        rows = apply(&Layer::read(state, &format!("{name}.pos.pos{step}.2"), width, Some(outputs))?, &rows);
    }
    Ok(rows)
}

/// Adds the second half of the block `name`. One half of the MLP `own` is filtered, and gates the other.
pub fn gated_mlp(network: &mut Network, name: &str, own: &str, trunk: ValueId) -> Built {
    let (part, channels) = (|part: &str| format!("{name}.{own}.{part}"), network.own_channels(trunk));
    let normal = network.normalised(&format!("{name}.norm2"), trunk)?;
    let first = Layer::read(network.state, &part("fc1"), channels.real(), None)?;
    let halves = Channels::in_heads(first.outputs(), 2)?;
    let both = network.layer(normal, first.making(&halves), Activation::Gelu)?;
    let [half, middle] = [halves.real(), halves.stored()].map(|count| i64::from(count / 2));
    let gate = network.builder.slice(both, middle, middle + half)?;
    let gate = network.normalised(&part("sg.norm"), gate)?;
    let kept = network.builder.slice(both, 0, half)?;
    let gate = network.plain(&part("sg.conv"), gate, Activation::Identity)?;
    let gated = network.builder.binary(Binary::Multiply, gate, kept)?;
    network.onto(&part("fc2"), (gated, &network.own_channels(gated)), (trunk, &channels))
}
