//! RGT: attention in stripes and to a thumbnail of the whole picture in turn.

use super::layer::{Channels, Layer};
use super::network::Network;
use super::state::State;
use super::stripes::{self, Attended};
use super::transformer::{self, Frame};
use crate::model::error::Result;
use crate::model::graph::{Graph, ValueId};
use crate::model::op::Activation::{Gelu, Identity};
use crate::model::op::Shrinking;

pub fn load(state: &State) -> Result<Graph> {
    transformer::load(state, Frame { period: 1, range: 1.0 }, |network, name, group, source| {
        let [half, _] = state.dims(&format!("{name}.blocks.0.attn.attns.0.pos.pos3.2.weight"))?;
        // Only half of the heads, rounded down, show in the file.
        let heads = 2 * half + u32::from(!(network.channels(source) as u32).is_multiple_of(2 * half));
        let last = network.blocks(&format!("{name}.blocks"), source, |network, name, index, tip| {
            let (attended, channels) = match index % 2 {
                0 => in_stripes(network, name, [group, index], tip)?,
                _ => to_thumbnail(network, name, heads, tip)?,
            };
            let trunk = network.onto(
                &format!("{name}.attn.proj"),
                (attended, &channels),
                (tip, &network.own_channels(tip)),
            )?;
            let trunk = stripes::gated_mlp(network, name, "mlp", trunk)?;
            let bypass = network.builder.affine(tip, state.values(&format!("{name}.gamma"))?, &[0.0])?;
            network.add(trunk, bypass)
        })?;
        network.rejoin(&format!("{name}.conv"), last, source)
    })
}

fn in_stripes(
    network: &mut Network,
    name: &str,
    numbers: [usize; 2],
    source: ValueId,
) -> Result<(ValueId, Channels)> {
    let Attended { result, values, channels } = stripes::attention(network, name, numbers, source)?;
    Ok((network.onto(&format!("{name}.attn.get_v"), (values, &channels), (result, &channels))?, channels))
}

fn to_thumbnail(
    network: &mut Network,
    name: &str,
    heads: u32,
    source: ValueId,
) -> Result<(ValueId, Channels)> {
    let (state, own) = (network.state, network.own_channels(source));
    let part = |part: &str| format!("{name}.attn.{part}");
    let numbers = |kind: &str| state.values(&part(&format!("reduction1.{kind}"))).map(Vec::from);
    let normal = network.normalised(&format!("{name}.norm1"), source)?;
    let mut small = network
        .builder
        .thumbnail(normal, Shrinking { weights: numbers("weight")?, bias: numbers("bias")? })?;
    small = network.plain(&part("dwconv"), small, Identity)?;
    small = network.plain(&part("conv"), small, Identity)?;
    small = network.normalised(&part("norm_act.0"), small)?;
    small = network.builder.activate(small, Gelu)?;

    let narrow = network.own_channels(small);
    let (for_keys, for_values) =
        (Channels::in_heads(narrow.real(), heads)?, Channels::in_heads(own.real(), heads)?);
    let keys = network.layer(small, Layer::between(state, &part("k"), &narrow, &for_keys)?, Identity)?;
    let values = network.layer(small, Layer::between(state, &part("v"), &narrow, &for_values)?, Identity)?;
    let values = network.onto(&part("cpe"), (values, &for_values), (values, &for_values))?;
    // The norm is made again, so that it need not be kept while the thumbnail is gathered.
    let normal = network.normalised(&format!("{name}.norm1"), source)?;
    let gain = ((narrow.real() / heads) as f32).sqrt().recip();
    let layer = Layer::between(state, &part("q"), &own, &for_keys)?.scaled(for_keys.stored(), gain);
    let queries = network.layer(normal, layer, Identity)?;
    Ok((network.builder.attend([queries, keys, values], heads, None, Vec::new())?, for_values))
}
