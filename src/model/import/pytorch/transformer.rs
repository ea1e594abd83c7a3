//! What the transformers share: the frame around their groups of blocks, and the parts of a block.

use super::layer::{Channels, Layer};
use super::network::{Built, Network, leaky, shuffle_factor};
use super::state::State;
use crate::image::tile::Border;
use crate::model::attention::Windows;
use crate::model::builder::{Builder, Padding};
use crate::model::error::ModelError::Unsupported;
use crate::model::error::Result;
use crate::model::graph::{Graph, ValueId};
use crate::model::op::{Activation, Norm};

/// The mean colour of the pictures that these families were first trained on.
const MEAN: [f32; 3] = [0.4488, 0.4371, 0.4040];
/// The families' own programs continue a smaller picture up to this side.
pub const LEAST_SIDE: u32 = 16;

/// How a family frames its groups of blocks.
pub struct Frame {
    /// The picture is mirrored up to a multiple of this.
    pub period: u32,
    /// The first layer gets white as this number.
    pub range: f32,
}

/// Builds a network that has a first layer, groups of blocks and an upsampler. `group` adds the group of a name and a number.
pub fn load(
    state: &State,
    Frame { period, range }: Frame,
    group: impl Fn(&mut Network, &str, usize, ValueId) -> Built,
) -> Result<Graph> {
    if state.has("absolute_pos_embed") {
        return Err(Unsupported("it has absolute positions, which fit pictures of one size only".into()));
    }
    let is_unshuffled = state.has_layer("conv_first.1");
    let head = if is_unshuffled { "conv_first.1" } else { "conv_first" };
    let inputs = state.filter_dims(head)?[1];
    let unshuffle = if is_unshuffled { shuffle_factor(inputs, 3)?.min(16) } else { 1 };
    let colours = if is_unshuffled { 3 } else { inputs };
    let mut network = Network::new(state, colours, Padding::Zeros(0))?;
    let builder = &mut network.builder;
    builder.set_border(Border::Reflect(1));
    builder.set_least_side(LEAST_SIDE);
    builder.round_up_to(num_integer::lcm(period, unshuffle) * unshuffle);
    let mean: &[f32] = if colours == 3 { &MEAN } else { &[0.0] };
    let centred =
        builder.affine(Builder::INPUT, &[range], &Vec::from_iter(mean.iter().map(|mean| -mean * range)))?;
    let squares = network.unshuffle(centred, unshuffle)?;
    let first = network.conv(head, squares)?;

    let mut tip = match ["patch_embed.norm", "before_RG.1"].into_iter().find(|name| state.has_layer(name)) {
        Some(name) => network.normalised(name, first)?,
        None => first,
    };
    for index in (0..).take_while(|index| state.has_module(&format!("layers.{index}"))) {
        tip = group(&mut network, &format!("layers.{index}"), index, tip)?;
    }
    tip = network.normalised("norm", tip)?;
    tip = network.rejoin("conv_after_body", tip, first)?;
    let large = upsample(&mut network, tip, squares)?;
    let output = network.builder.affine(large, &[range.recip()], mean)?;
    network.builder.finish(output)
}

fn upsample(network: &mut Network, features: ValueId, picture: ValueId) -> Built {
    let state = network.state;
    if !state.has_layer("conv_before_upsample.0") {
        if state.has_layer("upsample.0") {
            let squares = network.conv("upsample.0", features)?;
            return network.shuffle_to_picture(squares);
        }
        let change = network.conv("conv_last", features)?;
        return network.add(change, picture);
    }
    let mut tip = network.activated("conv_before_upsample.0", features, leaky(0.01))?;
    for step in 0..state.count(|step| format!("upsample.{}", 2 * step)) {
        let squares = network.conv(&format!("upsample.{}", 2 * step), tip)?;
        tip = network.shuffle(squares, shuffle_factor(network.channels(squares), network.channels(tip))?)?;
    }
    for step in 1..=state.count(|step| format!("conv_up{}", step + 1)) {
        let large = network.nearest(tip, 2)?;
        tip = network.activated(&format!("conv_up{step}"), large, leaky(0.2))?;
    }
    if state.has_layer("conv_hr") {
        tip = network.activated("conv_hr", tip, leaky(0.2))?;
    }
    network.conv("conv_last", tip)
}

/// Returns the side of the square windows whose table of position biases has this key, and how many heads share it.
pub fn side_and_heads(state: &State, key: &str) -> Result<(u32, u32)> {
    let [distances, heads] = state.dims(key)?;
    let side = distances.isqrt().div_ceil(2);
    Windows::new([side; 2], false).check().map(|()| (side, heads))
}

/// Reads a table of position biases. PyTorch's has a row for each distance from a key to a pixel, and ours runs the other way.
pub fn position_biases(table: &[f32], heads: u32) -> Vec<f32> {
    let head = |head| table.chunks_exact(heads as usize).rev().map(move |row| row[head]);
    (0..heads as usize).flat_map(head).collect()
}

impl Network<'_> {
    /// Returns the channels of `value`, in the file's own order.
    pub fn own_channels(&self, value: ValueId) -> Channels {
        Channels::all(self.channels(value) as u32)
    }

    pub fn layer(&mut self, source: ValueId, layer: Layer, activation: Activation) -> Built {
        let sums = self.builder.conv(source, layer.0)?;
        self.builder.activate(sums, activation)
    }

    /// Adds the linear layer or the filter `name` as it stands.
    pub fn plain(&mut self, name: &str, source: ValueId, activation: Activation) -> Built {
        self.layer(source, Layer::read(self.state, name, self.channels(source) as u32, None)?, activation)
    }

    /// Adds the layer `name`, from the channels `inputs` of `source` to those of `trunk`, and adds its result to that.
    pub fn onto(
        &mut self,
        name: &str,
        (source, inputs): (ValueId, &Channels),
        (trunk, outputs): (ValueId, &Channels),
    ) -> Built {
        let change = self.builder.conv(source, Layer::between(self.state, name, inputs, outputs)?.0)?;
        self.add(change, trunk)
    }

    pub fn normalised(&mut self, name: &str, source: ValueId) -> Built {
        self.builder.layer_norm(source, self.norm(name, 1, 1e-5)?)
    }

    /// Adds a layer norm for a source whose channels lie as given.
    pub fn normalised_as(&mut self, name: &str, source: ValueId, channels: &Channels) -> Built {
        let numbers = |kind| {
            self.state
                .counted(&format!("{name}.{kind}"), channels.real())
                .map(|values| channels.pick(values, 1))
        };
        self.builder.layer_norm(
            source,
            Norm { groups: 1, epsilon: 1e-5, gains: numbers("weight")?, bias: numbers("bias")? },
        )
    }

    /// Cuts `source` into so many equal parts.
    pub fn split<const PARTS: usize>(&mut self, source: ValueId) -> Result<[ValueId; PARTS]> {
        let (each, mut parts) = ((self.channels(source) / PARTS) as i64, [source; PARTS]);
        for (index, part) in (0..).zip(&mut parts) {
            *part = self.builder.slice(source, index * each, (index + 1) * each)?;
        }
        Ok(parts)
    }

    /// Adds the layer `name`, which makes queries, keys and values for `heads`. Also returns how each one's channels lie.
    pub fn project(
        &mut self,
        name: &str,
        (source, inputs): (ValueId, &Channels),
        heads: u32,
    ) -> Result<([ValueId; 3], Channels)> {
        let in_heads = Channels::in_heads(inputs.real(), heads)?;
        let layer = Layer::between(self.state, name, inputs, &in_heads.of_parts(0..3))?;
        let gain = ((inputs.real() / heads) as f32).sqrt().recip();
        let all = self.builder.conv(source, layer.scaled(in_heads.stored(), gain).0)?;
        Ok((self.split(all)?, in_heads))
    }

    /// Adds the second half of the block `name`: a norm and two layers, around which the trunk passes.
    pub fn mlp(&mut self, name: &str, trunk: ValueId, channels: &Channels) -> Built {
        let normal = self.normalised_as(&format!("{name}.norm2"), trunk, channels)?;
        let first = Layer::read(self.state, &format!("{name}.mlp.fc1"), channels.real(), None)?;
        let hidden = self.layer(normal, first.reading(channels), Activation::Gelu)?;
        self.onto(&format!("{name}.mlp.fc2"), (hidden, &self.own_channels(hidden)), (trunk, channels))
    }

    /// Adds `source` to `trunk`, after the one, three or no convolutions that are called `name`.
    pub fn rejoin(&mut self, name: &str, mut source: ValueId, trunk: ValueId) -> Built {
        if self.state.has_layer(name) {
            source = self.conv(name, source)?;
        } else if self.state.has_module(name) {
            for (step, activation) in [(0, leaky(0.2)), (2, leaky(0.2)), (4, Activation::Identity)] {
                source = self.activated(&format!("{name}.{step}"), source, activation)?;
            }
        }
        self.add(source, trunk)
    }

    /// Adds each of the blocks in the list `name` in turn. `block` gets its name and its number.
    pub fn blocks(
        &mut self,
        name: &str,
        source: ValueId,
        block: impl Fn(&mut Self, &str, usize, ValueId) -> Built,
    ) -> Built {
        let count = (0..).take_while(|index| self.state.has_module(&format!("{name}.{index}"))).count();
        (0..count).try_fold(source, |tip, index| block(self, &format!("{name}.{index}"), index, tip))
    }
}
