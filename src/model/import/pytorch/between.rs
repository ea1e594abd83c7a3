//! The bundled network for the frame between two others. `scripts/training/between.py` explains it.

use super::network::{Built, Network};
use super::state::State;
use crate::model::builder::{Builder, Padding};
use crate::model::error::Result;
use crate::model::graph::{Graph, ValueId};
use crate::model::import::convolution::Convolution;
use crate::model::op::{Activation, Warp};

const BLOCKS: u32 = 4;

/// Returns gains for the state's channels: one for the four of motion, and one for the rest.
fn gains(motion: f32, others: f32) -> Vec<f32> {
    [[motion; 4], [others; 4]].concat()
}

/// Each of the `levels` has half the size of the one before.
pub fn load(state: &State, levels: u32) -> Result<Graph> {
    let mut network = Network { builder: Builder::with_inputs(2, 3, Padding::Zeros(0))?, state };
    let mut pyramid = vec![network.builder.bounded(Builder::INPUT)?];
    for level in 1..levels as usize {
        pyramid.push(network.builder.resize_linearly(pyramid[level - 1], 1, 2)?);
    }
    let mut found = correction(&mut network, pyramid[levels as usize - 1], None, 1 << (levels - 1))?;
    for level in (0..levels - 1).rev() {
        let (builder, shrink) = (&mut network.builder, 1 << level);
        let motion = builder.resize_linearly(found, 4, 1)?;
        let pair = builder.warp(pyramid[level as usize], motion, Warp { shrink, blends: false })?;
        let kept = builder.affine(found, &gains(1.0, 0.5), &[0.0])?;
        let larger = builder.resize_linearly(kept, 2, 1)?;
        let change = correction(&mut network, pair, Some(found), shrink)?;
        found = network.add(change, larger)?;
    }
    let motion = network.builder.resize_linearly(found, 2, 1)?;
    let frame = network.builder.warp(pyramid[0], motion, Warp { shrink: 1, blends: true })?;
    network.builder.finish(frame)
}

/// Returns a change to the state at half the size of `pair`. What was `found` so far has a quarter of it.
fn correction(network: &mut Network, pair: ValueId, found: Option<ValueId>, shrink: u32) -> Built {
    let part = |part: &str| format!("{}.{part}", if shrink > 1 { "coarse" } else { "fine" });
    let halved = |network: &mut Network, name: String, source| {
        let filter = Convolution { stride: [2; 2], padding: [[1; 2]; 2], ..network.filter(&name, source)? };
        network.apply(&name, &filter, source)
    };
    let sums = halved(network, part("first"), pair)?;
    let active = network.builder.activate(sums, Activation::Silu(1.0))?;
    let mut tip = halved(network, part("second"), active)?;
    if let Some(found) = found {
        let own = network.builder.affine(found, &gains((shrink as f32).recip(), 1.0), &[0.0])?;
        let views = network.activated("views", own, Activation::Tanh)?;
        let hint = network.conv(&part("hint"), views)?;
        tip = network.add(tip, hint)?;
    }
    for block in 0..BLOCKS {
        let inner = network.activated(&part(&format!("body.{}", 2 * block)), tip, Activation::Silu(1.0))?;
        let outer = network.conv(&part(&format!("body.{}", 2 * block + 1)), inner)?;
        tip = network.add(tip, outer)?;
    }
    let squares = network.conv(&part("last"), tip)?;
    let change = network.shuffle(squares, 2)?;
    network.builder.affine(change, &gains(shrink as f32, 1.0), &[0.0])
}
