//! Brings networks that work on levels from 0 to 255, such as SPAN and RCAN, into half precision's range.
//!
//! Every value between the first gain and the last convolution is divided by a power of two. That
//! changes no rounding in fp32, and leaves room for sums 64 times as large in fp16.

use super::graph::Graph;
use super::op::{Activation, Binary, Merge, Op, Statistics};

const DIVISOR: f32 = 64.0;
/// A first gain this large marks such a network.
const LEAST_GAIN: f32 = 128.0;

pub(super) fn rescale(mut graph: Graph) -> Graph {
    let Some(last) = last_scaled_node(&graph) else { return graph };
    let scale = |values: &mut [f32], factor: f32| values.iter_mut().for_each(|value| *value *= factor);
    for (index, node) in graph.nodes[..=last].iter_mut().enumerate() {
        match &mut node.op {
            Op::Conv(conv) if index == last => scale(&mut conv.weights, DIVISOR),
            Op::Conv(conv) => {
                scale(&mut conv.bias, DIVISOR.recip());
                sharpen(&mut conv.activation);
                if let Merge::Attention(sharpness) = &mut conv.merge {
                    *sharpness *= DIVISOR;
                }
            }
            Op::Map(map) => {
                scale(&mut map.gains, if index == 0 { DIVISOR.recip() } else { 1.0 });
                scale(&mut map.bias, DIVISOR.recip());
                sharpen(&mut map.activation);
            }
            Op::Statistics(Statistics::Excitation(layers)) => scale(&mut layers[0].weights, DIVISOR),
            _ => {}
        }
    }
    graph
}

fn sharpen(activation: &mut Activation) {
    if let Activation::Silu(sharpness) = activation {
        *sharpness *= DIVISOR;
    }
}

/// The last convolution, if all before it can be scaled and nothing else leads past it.
fn last_scaled_node(graph: &Graph) -> Option<usize> {
    let last = graph.nodes.iter().rposition(|node| matches!(node.op, Op::Conv(_)))?;
    use Activation::{Identity, Relu, Silu, Slopes};
    let follows = |activation: &Activation| matches!(activation, Identity | Relu | Slopes(_) | Silu(_));
    let can_scale = |index: usize| match &graph.nodes[index].op {
        Op::Conv(conv) => follows(&conv.activation) && conv.merge != Merge::Multiply,
        Op::Map(map) => follows(&map.activation),
        Op::Binary(Binary::Multiply)
        | Op::Statistics(Statistics::GroupNorm(_))
        | Op::Normalise(_)
        | Op::Sample { .. }
        | Op::Warp(_)
        | Op::Attention(_)
        | Op::Mix(_)
        | Op::Statistics(Statistics::Affinities(_) | Statistics::Thumbnail(_)) => false,
        _ => true,
    };
    let starts_large =
        matches!(&graph.nodes[0].op, Op::Map(map) if map.gains.iter().all(|gain| gain.abs() >= LEAST_GAIN));
    let is_enclosed = graph.nodes[last].operands.len() == 1
        && graph.nodes[1..=last].iter().all(|node| !node.operands.contains(&0))
        && (1..=last).all(|value| graph.last_use(value) <= last);
    (starts_large && is_enclosed && (0..last).all(can_scale)).then_some(last)
}
