//! DRCT: Swin blocks that are joined densely, as ESRGAN's layers are.

use super::layer::{Channels, Layer};
use super::network::{Built, Network, leaky};
use super::state::State;
use super::swinir;
use super::transformer::{self, Frame, LEAST_SIDE, side_and_heads};
use crate::model::error::Result;
use crate::model::graph::{Graph, ValueId};

pub fn load(state: &State) -> Result<Graph> {
    let (side, _) = side_and_heads(state, "layers.0.swin1.attn.relative_position_bias_table")?;
    let frame = Frame { period: num_integer::lcm(side, LEAST_SIDE), range: 1.0 };
    transformer::load(state, frame, |network, name, _, source| group(network, name, source))
}

fn group(network: &mut Network, name: &str, source: ValueId) -> Built {
    // A network that was trained on pictures of one window has no masks, and never shifts.
    let shifts = network.state.has("layers.0.swin2.attn_mask");
    let (mut joined, mut channels) = (source, network.own_channels(source));
    let adjusted = |network: &mut Network, step: u32, joined, channels: &Channels| -> Result<_> {
        let made = swinir::block(
            network,
            &format!("{name}.swin{step}"),
            shifts && step.is_multiple_of(2),
            joined,
            channels,
        )?;
        Ok((
            made,
            Layer::read(network.state, &format!("{name}.adjust{step}"), channels.real(), None)?
                .reading(channels),
        ))
    };
    for step in 1..=4 {
        let (made, layer) = adjusted(network, step, joined, &channels)?;
        // The new channels go in front, where they fill whole blocks and so need no copying.
        let known = channels.real();
        channels.0.splice(..0, (known..known + layer.outputs()).map(Some));
        let grown = network.layer(made, layer, leaky(0.2))?;
        joined = network.builder.concat(&[grown, joined])?;
    }
    let (made, layer) = adjusted(network, 5, joined, &channels)?;
    let last = network.builder.conv(made, layer.0)?;
    let weakened = network.builder.affine(last, &[0.2], &[0.0])?;
    network.add(weakened, source)
}
