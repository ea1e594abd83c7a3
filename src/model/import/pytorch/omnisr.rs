//! OmniSR: attention between pixels and between channels, first in windows and then on a grid over the whole picture.

use super::layer::{Channels, Layer};
use super::network::{Built, Network};
use super::state::State;
use super::transformer::{LEAST_SIDE, position_biases, side_and_heads};
use crate::model::attention::{ChannelAttention, Groups, Windows};
use crate::model::builder::{Builder, Padding};
use crate::model::error::Result;
use crate::model::graph::{Graph, ValueId};
use crate::model::op::Activation::{Gelu, Identity, Sigmoid, Silu};
use crate::model::op::{Binary, Conv, Permutation, Pooling};

const HEADS: u32 = 4;
/// A filter of 3×3 with a stride of 2, and then the largest of 7×7 with a stride of 3.
const POOLING: Pooling = Pooling { taps: 7, spacing: 2, stride: 6, span: 15 };

pub fn load(state: &State) -> Result<Graph> {
    let table = "residual_layer.0.residual_layer.0.layer.2.fn.rel_pos_bias.weight";
    let side = if state.has(table) { side_and_heads(state, table)?.0 } else { 8 };
    let mut network = Network::new(state, state.filter_dims("input")?[1], Padding::Zeros(0))?;
    network.builder.set_least_side(LEAST_SIDE);
    network.builder.round_up_to(side);
    let picture = network.builder.blank(Builder::INPUT)?;
    let first = network.conv("input", picture)?;
    let last = network.blocks("residual_layer", first, |network, name, _, source| {
        let last = network.blocks(&format!("{name}.residual_layer"), source, |network, name, _, tip| {
            if state.has_layer(name) {
                network.conv(name, tip)
            } else {
                block(network, &format!("{name}.layer"), side, tip)
            }
        })?;
        let sum = network.add(last, source)?;
        spatial_gate(network, &format!("{name}.esa"), sum)
    })?;
    let sum = network.rejoin("output", last, first)?;
    let squares = network.conv("up.0", sum)?;
    let output = network.shuffle_to_picture(squares)?;
    network.builder.finish(output)
}

fn block(network: &mut Network, name: &str, side: u32, source: ValueId) -> Built {
    let step = |step: u32| format!("{name}.{step}");
    let mut tip = bottleneck(network, &step(0), source)?;
    tip = between_pixels(network, &step(2), side, tip)?;
    tip = gated_mlp(network, &step(4), tip)?;
    tip = between_channels(network, &step(5), Groups::Windows(side), tip)?;
    tip = gated_mlp(network, &step(6), tip)?;
    // Interleaving brings the pixels of each grid together in a window.
    tip = network.builder.permute(tip, Permutation::Interleave(side))?;
    tip = between_pixels(network, &step(8), side, tip)?;
    tip = network.builder.permute(tip, Permutation::Deinterleave(side))?;
    tip = gated_mlp(network, &step(10), tip)?;
    tip = between_channels(network, &step(11), Groups::Phases(side), tip)?;
    gated_mlp(network, &step(12), tip)
}

fn bottleneck(network: &mut Network, name: &str, source: ValueId) -> Built {
    let part = |part: &str| format!("{name}.fn.{part}");
    let hidden = network.plain(&part("0"), source, Gelu)?;
    let filtered = network.plain(&part("2"), hidden, Gelu)?;
    let squeeze = Layer::read(network.state, &part("4.gate.1"), network.channels(filtered) as u32, None)?;
    let excite = Layer::read(network.state, &part("4.gate.3"), squeeze.outputs(), None)?;
    let weighed =
        network.builder.excite(filtered, [squeeze.then(Silu(1.0)), excite.then(Sigmoid)], filtered)?;
    let change = network.plain(&part("5"), weighed, Identity)?;
    network.add(change, source)
}

fn between_pixels(network: &mut Network, name: &str, side: u32, source: ValueId) -> Built {
    let (table, own) = (format!("{name}.fn.rel_pos_bias.weight"), network.own_channels(source));
    let bias =
        position_biases(if network.state.has(&table) { network.state.values(&table)? } else { &[] }, HEADS);
    let normal = network.normalised(&format!("{name}.norm"), source)?;
    let (operands, channels) = network.project(&format!("{name}.fn.to_qkv"), (normal, &own), HEADS)?;
    let attended = network.builder.attend(operands, HEADS, Some(Windows::new([side; 2], false)), bias)?;
    network.onto(&format!("{name}.fn.to_out.0"), (attended, &channels), (source, &own))
}

fn between_channels(network: &mut Network, name: &str, groups: Groups, source: ValueId) -> Built {
    let (state, own) = (network.state, network.own_channels(source));
    let (part, width) = (|part: &str| format!("{name}.fn.{part}"), own.real());
    let channels = Channels::in_heads(width, HEADS)?;
    let temperatures = state.counted(&part("temperature"), HEADS)?.into();
    let attention =
        ChannelAttention { temperatures, width: channels.stored() / HEADS, used: width / HEADS, groups };
    let layer = Layer::read(state, &part("qkv"), width, Some(3 * width))?;
    let filter = Layer::read(state, &part("qkv_dwconv"), 3 * width, Some(3 * width))?;
    let project = |network: &mut Network, parts| {
        let (normal, outputs) =
            (network.layer_norm(&format!("{name}.norm"), source)?, channels.of_parts(parts));
        let projected = network.layer(normal, layer.making(&outputs), Identity)?;
        network.layer(projected, filter.making(&outputs), Identity)
    };
    let pairs = project(network, 0..2)?;
    let affinities = network.builder.affinities(pairs, &attention)?;
    let values = project(network, 2..3)?;
    let mixed = network.builder.mix(values, affinities, attention)?;
    network.onto(&part("project_out"), (mixed, &channels), (source, &own))
}

fn gated_mlp(network: &mut Network, name: &str, source: ValueId) -> Built {
    let (state, own) = (network.state, network.own_channels(source));
    let part = |part: &str| format!("{name}.fn.{part}");
    let first = Layer::read(state, &part("project_in"), own.real(), None)?;
    let filter = Layer::read(state, &part("dwconv"), first.outputs(), Some(first.outputs()))?;
    let half = Channels::in_heads(first.outputs() / 2, 1)?;
    let normal = network.layer_norm(&format!("{name}.norm"), source)?;
    let both = network.layer(normal, first.making(&half.of_parts(0..2)), Identity)?;
    let [gate, kept] = network.split(both)?;
    let gate = network.layer(gate, filter.making(&half), Gelu)?;
    let kept = network.layer(kept, filter.making(&half.of_parts(1..2)), Identity)?;
    let gated = network.builder.binary(Binary::Multiply, kept, gate)?;
    network.onto(&part("project_out"), (gated, &half), (source, &own))
}

/// Weighs each value by what a coarse view of the picture makes of it.
fn spatial_gate(network: &mut Network, name: &str, source: ValueId) -> Built {
    let part = |part: &str| format!("{name}.{part}");
    let narrow = network.plain(&part("conv1"), source, Identity)?;
    // The pooling skips what the filter's own stride would.
    let Layer(filter) = Layer::read(network.state, &part("conv2"), network.channels(narrow) as u32, None)?;
    let mut coarse = network.builder.conv(narrow, Conv { padding: 0, ..filter })?;
    coarse = network.builder.max_pool(coarse, POOLING)?;
    coarse = network.plain(&part("conv3"), coarse, Identity)?;
    coarse = network.builder.stretch(coarse, POOLING)?;
    let fine = network.plain(&part("conv_f"), narrow, Identity)?;
    let both = network.add(fine, coarse)?;
    let gate = network.plain(&part("conv4"), both, Sigmoid)?;
    network.builder.binary(Binary::Multiply, gate, source)
}
