//! ESRGAN (RRDBNet): residual-in-residual dense blocks, then doublings by repeating pixels.

use super::network::{Built, Network, leaky, shuffle_factor};
use super::state::State;
use crate::image::tile::Border;
use crate::model::builder::{Builder, Padding};
use crate::model::error::Result;
use crate::model::graph::{Graph, ValueId};

const SLOPE: f32 = 0.2;
const RESIDUAL_GAIN: f32 = 0.2;

/// What one of the three spellings calls the layers.
struct Names {
    first: &'static str,
    /// These two come before the number of a block and of a dense block in it, and `suffix` after a layer's.
    block: &'static str,
    dense: &'static str,
    suffix: &'static str,
    blocks: usize,
    trunk: String,
    doublings: Vec<String>,
    /// The two at the full size.
    last: [String; 2],
}

impl Names {
    fn of(state: &State) -> Self {
        let [first, block, dense, suffix] = if state.has_layer("model.0") {
            ["model.0", "model.1.sub.", ".RDB", ".0"]
        } else if state.has_layer("conv_body") {
            ["conv_first", "body.", ".rdb", ""]
        } else {
            ["conv_first", "RRDB_trunk.", ".RDB", ""]
        };
        let blocks = state.count(|index| format!("{block}{index}{dense}1.conv1{suffix}"));
        let series = |name: fn(usize) -> String| Vec::from_iter((0..state.count(name)).map(name));
        let (trunk, doublings, last) = match block {
            "body." => (
                "conv_body".into(),
                series(|index| format!("conv_up{}", index + 1)),
                ["conv_hr", "conv_last"].map(String::from),
            ),
            "RRDB_trunk." => (
                "trunk_conv".into(),
                series(|index| format!("upconv{}", index + 1)),
                ["HRconv", "conv_last"].map(String::from),
            ),
            _ => {
                let doublings = series(|index| format!("model.{}", 3 * index + 3));
                let last = [2, 4].map(|step| format!("model.{}", 3 * doublings.len() + step));
                (format!("{block}{blocks}"), doublings, last)
            }
        };
        Self { first, block, dense, suffix, blocks, trunk, doublings, last }
    }
}

pub fn load(state: &State) -> Result<Graph> {
    let names = Names::of(state);
    let (inputs, outputs) = (state.filter_dims(names.first)?[1], state.filter_dims(&names.last[1])?[0]);
    let factor =
        if [4 * outputs, 16 * outputs].contains(&inputs) { shuffle_factor(inputs, outputs)? } else { 1 };
    let mut network = Network::new(state, inputs / factor.pow(2) as usize, Padding::Zeros(0))?;
    if factor > 1 {
        network.builder.set_border(Border::Reflect(1));
        network.builder.round_up_to(4);
    }
    let squares = network.unshuffle(Builder::INPUT, factor)?;
    let first = network.conv(names.first, squares)?;
    let mut tip = first;
    for block in 0..names.blocks {
        let inner = (1..=3).try_fold(tip, |source, dense| {
            let name = format!("{}{block}{}{dense}", names.block, names.dense);
            dense_block(&mut network, &name, names.suffix, source)
        })?;
        tip = scaled_residual(&mut network, inner, tip)?;
    }
    let trunk = network.conv(&names.trunk, tip)?;
    tip = network.add(first, trunk)?;
    for name in &names.doublings {
        let doubled = network.nearest(tip, 2)?;
        tip = network.activated(name, doubled, leaky(SLOPE))?;
    }
    tip = network.activated(&names.last[0], tip, leaky(SLOPE))?;
    let output = network.conv(&names.last[1], tip)?;
    network.builder.finish(output)
}

fn scaled_residual(network: &mut Network, residual: ValueId, source: ValueId) -> Built {
    let faint = network.builder.affine(residual, &[RESIDUAL_GAIN], &[0.0])?;
    network.add(faint, source)
}

fn dense_block(network: &mut Network, name: &str, suffix: &str, source: ValueId) -> Built {
    let (mut joined, shortcut) = (source, format!("{name}.conv1x1"));
    // ESRGAN+ adds a shortcut to the second layer, and the second to the fourth.
    let mut carried =
        network.state.has_layer(&shortcut).then(|| network.conv(&shortcut, source)).transpose()?;
    for layer in 1..=4 {
        let mut grown = network.activated(&format!("{name}.conv{layer}{suffix}"), joined, leaky(SLOPE))?;
        if let Some(carried) = carried.as_mut().filter(|_| layer % 2 == 0) {
            grown = network.add(grown, *carried)?;
            *carried = grown;
        }
        joined = network.builder.concat(&[joined, grown])?;
    }
    let last = network.conv(&format!("{name}.conv5{suffix}"), joined)?;
    scaled_residual(network, last, source)
}
