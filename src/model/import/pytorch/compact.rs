//! Compact (SRVGGNetCompact): a plain chain, shuffled and added to the enlarged picture.

use super::network::Network;
use super::state::State;
use crate::model::builder::{Builder, Padding};
use crate::model::error::Result;
use crate::model::graph::Graph;
use crate::model::op::Activation;

pub fn load(state: &State) -> Result<Graph> {
    let mut network = Network::new(state, state.filter_dims("body.0")?[1], Padding::Once)?;
    let mut tip = network.conv("body.0", Builder::INPUT)?;
    for layer in 1..state.count(|layer| format!("body.{}", 2 * layer)) {
        let slopes = state.values(&format!("body.{}.weight", 2 * layer - 1))?;
        let activated = network.builder.activate(tip, Activation::Slopes(slopes.into()))?;
        tip = network.conv(&format!("body.{}", 2 * layer), activated)?;
    }
    let large = network.shuffle_to_picture(tip)?;
    let output = network.add_enlarged(large, Builder::INPUT)?;
    network.builder.finish(output)
}
