//! SPAN: six blocks with attention that has no weights. Each layer is trained as four, which fold into one.

use super::network::{Built, Network};
use super::state::State;
use crate::model::builder::{Builder, MAX_CHANNELS, Padding};
use crate::model::error::ModelError::Malformed;
use crate::model::error::Result;
use crate::model::graph::{Graph, ValueId};
use crate::model::op::{Activation, Binary, Conv};

const MEAN: [f32; 3] = [0.4488, 0.4371, 0.4040];

pub fn load(state: &State) -> Result<Graph> {
    let first_layer = if state.has_layer("conv_1.sk") { "conv_1.sk" } else { "conv_1.eval_conv" };
    let mut network = Network::new(state, state.filter_dims(first_layer)?[1], Padding::Once)?;
    let mut tip = Builder::INPUT;
    if !state.has("no_norm") {
        tip = network.builder.affine(tip, &[255.0], &MEAN.map(|mean| -255.0 * mean))?;
    }
    let first = layer(&mut network, "conv_1", tip)?;
    let mut blocks = vec![[first; 2]];
    for number in 1..=6 {
        blocks.push(block(&mut network, &format!("block_{number}"), blocks[number - 1][0])?);
    }
    let last = layer(&mut network, "conv_2", blocks[6][0])?;
    let joined = network.builder.concat(&[first, last, blocks[1][0], blocks[6][1]])?;
    let mixed = network.conv("conv_cat", joined)?;
    let squares = network.conv("upsampler.0", mixed)?;
    let output = network.shuffle_to_picture(squares)?;
    network.builder.finish(output)
}

/// Returns the block's result, and its first layer's. PyTorch activates that in place, so it is the activated
/// one.
fn block(network: &mut Network, name: &str, source: ValueId) -> Result<[ValueId; 2]> {
    let first = layer(network, &format!("{name}.c1_r"), source)?;
    let first = network.builder.activate(first, Activation::Silu(1.0))?;
    let second = layer(network, &format!("{name}.c2_r"), first)?;
    let second = network.builder.activate(second, Activation::Silu(1.0))?;
    let third = layer(network, &format!("{name}.c3_r"), second)?;
    let gate = network.builder.activate(third, Activation::Sigmoid)?;
    let (attention, sum) = (network.builder.affine(gate, &[1.0], &[-0.5])?, network.add(third, source)?);
    Ok([network.builder.binary(Binary::Multiply, sum, attention)?, first])
}

/// A stored `eval_conv` may be stale, so it counts only where the four are gone.
fn layer(network: &mut Network, name: &str, source: ValueId) -> Built {
    let (state, stored) = (network.state, format!("{name}.eval_conv"));
    if !state.has_layer(&format!("{name}.sk")) {
        return network.conv(&stored, source);
    }
    state.pass_over(&stored);
    let part = |part: &str, size: usize| {
        let name = format!("{name}.{part}");
        let [outputs, inputs, height, width] = state.filter_dims(&name)?;
        let filter = network.filter(&name, source)?;
        let bias = filter.bias.map_or(vec![0.0; outputs], Vec::from);
        let fits = [height, width, bias.len()] == [size, size, outputs]
            && inputs.max(outputs) <= MAX_CHANNELS as usize;
        fits.then(|| Conv::new(inputs as u32, size as u32, filter.weights.into(), bias))
            .ok_or_else(|| Malformed(format!("'{name}' has the wrong shape")))
    };
    let (widen, middle, narrow, skip) =
        (part("conv.0", 1)?, part("conv.1", 3)?, part("conv.2", 1)?, part("sk", 1)?);
    if [widen.outputs, middle.outputs, skip.inputs, skip.outputs]
        != [middle.inputs, narrow.inputs, widen.inputs, narrow.outputs]
    {
        return Err(Malformed(format!("the parts of '{name}' do not fit one another")));
    }
    let mut folded = composed(&composed(&widen, &middle), &narrow);
    folded.weights.chunks_exact_mut(9).zip(&skip.weights).for_each(|(taps, skip)| taps[4] += skip);
    folded.bias.iter_mut().zip(&skip.bias).for_each(|(bias, skip)| *bias += skip);
    network.builder.conv(source, folded)
}

/// `first` and then `second` as one, where one of them is 1×1 and the other 3×3.
fn composed(first: &Conv, second: &Conv) -> Conv {
    let tap_of = |conv: &Conv, output, input, tap: u32| {
        f64::from(conv.weight(output, input, tap / 3 % conv.size, tap % conv.size))
    };
    let (mut weights, mut bias) = (Vec::new(), Vec::new());
    for output in 0..second.outputs {
        for (input, tap) in (0..9 * first.inputs).map(|index| (index / 9, index % 9)) {
            let paths = (0..first.outputs)
                .map(|middle| tap_of(second, output, middle, tap) * tap_of(first, middle, input, tap));
            weights.push(paths.sum::<f64>() as f32);
        }
        let through = |middle| {
            (0..second.size.pow(2)).map(|tap| tap_of(second, output, middle, tap)).sum::<f64>()
                * f64::from(first.bias(middle))
        };
        bias.push(second.bias(output) + (0..first.outputs).map(through).sum::<f64>() as f32);
    }
    Conv::new(first.inputs, 3, weights, bias)
}
