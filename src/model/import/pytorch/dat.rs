//! DAT: attention in stripes and between channels in turn, each beside a depthwise filter that it gates and is gated by.

use super::layer::{Channels, Layer};
use super::network::{Built, Network};
use super::state::State;
use super::stripes::{self, Attended};
use super::transformer::{self, Frame};
use crate::model::attention::{ChannelAttention, Groups};
use crate::model::error::Result;
use crate::model::graph::{Graph, ValueId};
use crate::model::op::Activation::{Gelu, Identity, Sigmoid};
use crate::model::op::Binary;

pub fn load(state: &State) -> Result<Graph> {
    transformer::load(state, Frame { period: 1, range: 1.0 }, |network, name, group, source| {
        let last = network.blocks(&format!("{name}.blocks"), source, |network, name, index, tip| {
            block(network, name, [group, index], tip)
        })?;
        network.rejoin(&format!("{name}.conv"), last, source)
    })
}

fn block(network: &mut Network, name: &str, numbers: [usize; 2], source: ValueId) -> Built {
    let (state, is_spatial) = (network.state, numbers[1].is_multiple_of(2));
    let Attended { result: attended, values, channels } = match is_spatial {
        true => stripes::attention(network, name, numbers, source)?,
        false => between_channels(network, name, source)?,
    };
    let (part, width) = (|part: &str| format!("{name}.attn.{part}"), channels.real());
    let normed = |layer: &str, norm: &str, outputs| {
        Layer::read(state, &part(layer), width, outputs)?.with_batch_norm(state, &part(norm))
    };
    let filter = normed("dwconv.0", "dwconv.1", Some(width))?.reading(&channels).making(&channels);
    let filtered = network.layer(values, filter, Gelu)?;

    // One branch's means weigh the other's channels, and that one's pixels weigh the first's.
    let [by_pixel, by_channel] = if is_spatial { [filtered, attended] } else { [attended, filtered] };
    let squeeze = normed("channel_interaction.1", "channel_interaction.2", None)?.reading(&channels);
    let excite = Layer::read(state, &part("channel_interaction.4"), squeeze.outputs(), Some(width))?;
    let layers = [squeeze.then(Gelu), excite.making(&channels).then(Sigmoid)];
    let weighed = network.builder.excite(by_pixel, layers, by_channel)?;

    let narrow = normed("spatial_interaction.0", "spatial_interaction.1", None)?.reading(&channels);
    let to_one = Layer::read(state, &part("spatial_interaction.3"), narrow.outputs(), Some(1))?;
    let hidden = network.layer(by_channel, narrow, Gelu)?;
    let gate = network.layer(hidden, to_one.making(&Channels(vec![Some(0); channels.0.len()])), Sigmoid)?;
    let gated = network.builder.binary(Binary::Multiply, gate, by_pixel)?;

    let both = network.add(weighed, gated)?;
    let trunk = network.onto(&part("proj"), (both, &channels), (source, &network.own_channels(source)))?;
    stripes::gated_mlp(network, name, "ffn", trunk)
}

fn between_channels(network: &mut Network, name: &str, source: ValueId) -> Result<Attended> {
    let (state, width) = (network.state, network.channels(source) as u32);
    let temperatures = Vec::from(state.values(&format!("{name}.attn.temperature"))?);
    let heads = temperatures.len() as u32;
    let channels = Channels::in_heads(width, heads)?;
    let attention = ChannelAttention {
        temperatures,
        width: channels.stored() / heads,
        used: width / heads,
        groups: Groups::Phases(1),
    };
    let all = Layer::read(state, &format!("{name}.attn.qkv"), width, Some(3 * width))?;
    // The values are made only once the whole picture's affinities are known, so that they need not be kept until then.
    let project = |network: &mut Network, parts| {
        let normal = network.normalised(&format!("{name}.norm1"), source)?;
        network.layer(normal, all.making(&channels.of_parts(parts)), Identity)
    };
    let pairs = project(network, 0..2)?;
    let affinities = network.builder.affinities(pairs, &attention)?;
    let values = project(network, 2..3)?;
    Ok(Attended { result: network.builder.mix(values, affinities, attention)?, values, channels })
}
