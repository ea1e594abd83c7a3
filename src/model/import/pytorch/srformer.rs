//! SRFormer: large windows, whose keys and values each stand for a square of four pixels.

use super::layer::{Channels, Layer};
use super::network::{Built, Network};
use super::state::State;
use super::swinir::FIRST_TABLE;
use super::transformer::{self, Frame, position_biases, side_and_heads};
use crate::model::attention::Windows;
use crate::model::error::Result;
use crate::model::graph::{Graph, ValueId};
use crate::model::op::Activation::{Gelu, Identity};
use crate::model::op::{Conv, Permutation, Shuffle, ShuffleOrder};

pub fn load(state: &State) -> Result<Graph> {
    let side = 2 * side_and_heads(state, FIRST_TABLE)?.0;
    // A network that was trained on pictures of one window has no masks, and never shifts.
    let shifts = state.has("layers.0.residual_group.blocks.1.attn_mask");
    transformer::load(state, Frame { period: side, range: 1.0 }, |network, name, _, source| {
        let last = network.blocks(
            &format!("{name}.residual_group.blocks"),
            source,
            |network, name, index, tip| {
                let windows = Windows { key_step: 2, ..Windows::new([side; 2], shifts && index % 2 == 1) };
                let trunk = attention(network, name, windows, tip)?;
                mlp(network, name, trunk)
            },
        )?;
        network.rejoin(&format!("{name}.conv"), last, source)
    })
}

fn attention(network: &mut Network, name: &str, windows: Windows, source: ValueId) -> Built {
    let (state, own) = (network.state, network.own_channels(source));
    let (part, norm) = (|part: &str| format!("{name}.attn.{part}"), format!("{name}.norm1"));
    let (_, heads) = side_and_heads(state, &part("relative_position_bias_table"))?;
    let (channels, quarter) = (Channels::in_heads(own.real(), heads)?, own.real() / 4);
    if 4 * quarter != own.real() {
        return Err("its channels cannot be shared among four pixels".into());
    }
    let (normal, packed) = (network.normalised(&norm, source)?, Channels::in_heads(2 * quarter, 1)?);
    let mut pairs = network.layer(normal, Layer::between(state, &part("kv"), &own, &packed)?, Identity)?;
    // After an odd shift the squares straddle the picture's edge, and hold pixels from its other side.
    if windows.shift[0] % 2 == 1 {
        pairs = network.builder.permute(pairs, Permutation::Roll)?;
    }
    let squares = network.builder.unshuffle(pairs, Shuffle { factor: 2, order: ShuffleOrder::PixelFirst })?;
    // Each pixel of a square gives a quarter of its key, and a quarter of its value.
    let place = |channel: u32| {
        channel % own.real() / quarter * packed.stored() + channel / own.real() * quarter + channel % quarter
    };
    let inputs = 4 * packed.stored();
    let sources = channels.of_parts(0..2).0.into_iter().map(|channel| channel.map(place));
    let picks = sources.flat_map(|source| (0..inputs).map(move |input| f32::from(source == Some(input))));
    let sorting = Conv::new(inputs, 1, picks.collect(), vec![0.0; 2 * channels.0.len()]);
    let sorted = network.builder.conv(squares, sorting)?;
    let [keys, values] = network.split(sorted)?;

    let (normal, gain) = (network.normalised(&norm, source)?, ((own.real() / heads) as f32).sqrt().recip());
    let layer = Layer::between(state, &part("q"), &own, &channels)?.scaled(channels.stored(), gain);
    let queries = network.layer(normal, layer, Identity)?;
    let bias = position_biases(state.values(&part("relative_position_bias_table"))?, heads);
    let attended = network.builder.attend([queries, keys, values], heads, Some(windows), bias)?;
    network.onto(&part("proj"), (attended, &channels), (source, &own))
}

fn mlp(network: &mut Network, name: &str, trunk: ValueId) -> Built {
    let normal = network.normalised(&format!("{name}.norm2"), trunk)?;
    let hidden = network.plain(&format!("{name}.mlp.fc1"), normal, Gelu)?;
    let filtered = network.plain(&format!("{name}.mlp.dwconv.depthwise_conv.0"), hidden, Gelu)?;
    let both = network.add(filtered, hidden)?;
    network.onto(
        &format!("{name}.mlp.fc2"),
        (both, &network.own_channels(both)),
        (trunk, &network.own_channels(trunk)),
    )
}
