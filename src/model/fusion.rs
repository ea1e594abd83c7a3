//! Folds cheap operations into their neighbours, so that they cost no trip through memory.

use super::graph::{Graph, Node, ValueId};
use super::op::{Activation, Binary, Conv, Map, Merge, Op, Shuffle, ShuffleOrder, Statistics};

/// A shuffle of so many channels moves them in vectors, if they lie together.
pub(crate) const WIDE_SHUFFLE: u32 = 8;

/// Looks at a node, and may give one that replaces it. What it takes from earlier ones is then unused.
type Pattern = fn(&Node, &mut Earlier) -> Option<Node>;

/// Fuses the graph, and drops all that `output` does not depend on, which leaves it the last value.
pub(super) fn fuse(graph: Graph, output: ValueId) -> Graph {
    let mut graph = prune(graph, output);
    // The first two read a value twice, so they must be recognised before anything is folded into that.
    let patterns: [Pattern; 7] =
        [silu, attention, map_into_producer, channels_together, merge, blend, scaled_sum];
    for pattern in patterns {
        let mut readers = vec![0; graph.shapes.len()];
        graph.nodes.iter().flat_map(|node| &node.operands).for_each(|&operand| readers[operand] += 1);
        for index in 0..graph.nodes.len() {
            let (nodes, rest) = graph.nodes.split_at_mut(index);
            if let Some(node) = pattern(&rest[0], &mut Earlier { nodes, readers: &readers }) {
                rest[0] = node;
            }
        }
        let output = graph.output();
        graph = prune(graph, output);
    }
    graph
}

pub(super) fn prune(mut graph: Graph, output: ValueId) -> Graph {
    let mut is_needed = vec![false; graph.shapes.len()];
    is_needed[output] = true;
    for (index, node) in graph.nodes.iter().enumerate().rev() {
        if is_needed[index + 1] {
            node.operands.iter().for_each(|&operand| is_needed[operand] = true);
        }
    }
    let (nodes, shapes) = (std::mem::take(&mut graph.nodes), graph.shapes.split_off(1));
    let mut new_ids = vec![0; is_needed.len()];
    graph.last_uses = vec![0];
    for (value, Node { op, operands }) in (1..).zip(nodes).filter(|(value, _)| is_needed[*value]) {
        let operands: Vec<_> = operands.iter().map(|&operand| new_ids[operand]).collect();
        operands.iter().for_each(|&operand| graph.last_uses[operand] = graph.nodes.len());
        graph.nodes.push(Node { op, operands });
        graph.shapes.push(shapes[value - 1]);
        graph.last_uses.push(graph.nodes.len());
        new_ids[value] = graph.output();
    }
    graph
}

struct Earlier<'a> {
    nodes: &'a mut [Node],
    /// How many nodes read each value.
    readers: &'a [usize],
}

impl Earlier<'_> {
    fn node(&self, value: ValueId) -> Option<&Node> {
        self.nodes.get(value.checked_sub(1)?)
    }

    /// What makes `value`, if only one node reads it.
    fn private(&mut self, value: ValueId) -> Option<&mut Node> {
        self.nodes.get_mut(value.checked_sub(1)?).filter(|_| self.readers[value] == 1)
    }

    /// Returns the convolution that makes `value`, if only one node reads it and nothing is merged into it.
    fn private_conv(&mut self, value: ValueId) -> Option<&mut Conv> {
        match &mut self.private(value)?.op {
            Op::Conv(conv) if conv.merge == Merge::None => Some(conv),
            _ => None,
        }
    }

    /// The operand and the map that make `value`, if that treats all channels alike.
    fn uniform_map(&self, value: ValueId) -> Option<(ValueId, f32, f32, &Activation)> {
        let Node { op: Op::Map(map), operands } = self.node(value)? else { return None };
        let only = |values: &[f32]| values.iter().all(|value| *value == values[0]).then_some(values[0]);
        Some((operands[0], only(&map.gains)?, only(&map.bias)?, &map.activation))
    }

    /// Takes the node that makes `value`, with one more operand if there is one.
    fn take(&mut self, value: ValueId, operand: Option<ValueId>) -> Node {
        let mut node =
            std::mem::replace(&mut self.nodes[value - 1], Node { op: Op::Concat, operands: Vec::new() });
        node.operands.extend(operand);
        node
    }

    fn take_merged(&mut self, value: ValueId, merge: Merge, operand: ValueId) -> Node {
        let mut node = self.take(value, Some(operand));
        if let Op::Conv(conv) = &mut node.op {
            conv.merge = merge;
        }
        node
    }
}

/// A commutative operation's operands, in both orders.
fn either_way(node: &Node, op: Binary) -> impl Iterator<Item = (ValueId, ValueId)> + use<> {
    let orders = match node.operands[..] {
        [a, b] if node.op == Op::Binary(op) => vec![(a, b), (b, a)],
        _ => Vec::new(),
    };
    orders.into_iter()
}

/// ONNX has no SiLU, and spells it `x * sigmoid(x)`.
fn silu(node: &Node, earlier: &mut Earlier) -> Option<Node> {
    either_way(node, Binary::Multiply).find_map(|(x, gate)| match earlier.node(gate)? {
        Node { op: Op::Map(map), operands } if *operands == [x] && map.activation == Activation::Sigmoid => {
            Some(Node {
                op: Op::Map(Map { activation: Activation::Silu(1.0), ..map.clone() }),
                operands: vec![x],
            })
        }
        _ => None,
    })
}

/// See [`Merge::Attention`].
fn attention(node: &Node, earlier: &mut Earlier) -> Option<Node> {
    either_way(node, Binary::Multiply).find_map(|(sum, centred)| {
        let (gate, 1.0, -0.5, Activation::Identity) = earlier.uniform_map(centred)? else { return None };
        let (x, 1.0, 0.0, Activation::Sigmoid) = earlier.uniform_map(gate)? else { return None };
        let (_, added) =
            either_way(earlier.node(sum)?, Binary::Add).find(|&(own, added)| own == x && added != x)?;
        let is_private = [sum, centred, gate, x].map(|value| earlier.readers[value]) == [1, 1, 1, 2];
        let is_plain = matches!(&earlier.node(x)?.op, Op::Conv(conv) if conv.merge == Merge::None);
        (is_private && is_plain).then(|| earlier.take_merged(x, Merge::Attention(1.0), added))
    })
}

/// `map` has one channel for each `bias.len() / map.bias.len()` of these, in the order of `source`.
fn fold(map: &Map, source: impl Fn(usize) -> usize, weights: &mut [f32], bias: &mut [f32]) -> Activation {
    for (channel, weights) in weights.chunks_exact_mut(weights.len() / bias.len()).enumerate() {
        weights.iter_mut().for_each(|weight| *weight *= map.gains[source(channel)]);
        bias[channel] = bias[channel] * map.gains[source(channel)] + map.bias[source(channel)];
    }
    match &map.activation {
        Activation::Slopes(slopes) => {
            Activation::Slopes((0..bias.len()).map(|channel| slopes[source(channel)]).collect())
        }
        other => other.clone(),
    }
}

/// A map's gains and biases become those of what comes before it, even across a shuffle.
fn map_into_producer(node: &Node, earlier: &mut Earlier) -> Option<Node> {
    let (Op::Map(map), &[source]) = (&node.op, &node.operands[..]) else { return None };
    let (is_linear, same) = (map.activation == Activation::Identity, |channel| channel);
    let Node { op, operands } = earlier.private(source)?;
    match (op, &operands[..]) {
        (Op::Conv(Conv { weights, bias, activation: own @ Activation::Identity, .. }), [_])
        | (Op::Map(Map { gains: weights, bias, activation: own @ Activation::Identity }), _) => {
            *own = fold(map, same, weights, bias)
        }
        (Op::Normalise(norm), _) if is_linear => drop(fold(map, same, &mut norm.gains, &mut norm.bias)),
        (Op::Modulate, &[_, summary]) if is_linear => {
            let Op::Statistics(Statistics::GroupNorm(norm)) = &mut earlier.private(summary)?.op else {
                return None;
            };
            fold(map, same, &mut norm.gains, &mut norm.bias);
        }
        (&mut Op::Shuffle(shuffle), &[sums]) => {
            let conv = earlier.private_conv(sums).filter(|conv| conv.activation == Activation::Identity)?;
            let (channels, step) = (map.bias.len(), shuffle.steps(map.bias.len() as u32).0 as usize);
            conv.activation =
                fold(map, |channel| channel / step % channels, &mut conv.weights, &mut conv.bias);
        }
        _ => return None,
    }
    Some(earlier.take(source, None))
}

/// Sorts the filters before a wide shuffle so that each pixel's channels lie together.
fn channels_together(node: &Node, earlier: &mut Earlier) -> Option<Node> {
    let Op::Shuffle(Shuffle { factor, order: ShuffleOrder::ChannelFirst }) = node.op else { return None };
    let pixels = factor.pow(2) as usize;
    let conv = earlier
        .private_conv(node.operands[0])
        .filter(|conv| !conv.is_depthwise && conv.outputs >= WIDE_SHUFFLE * pixels as u32)?;
    let channels = conv.bias.len() / pixels;
    let sorted = |values: &[f32]| -> Vec<f32> {
        let length = values.len() / channels / pixels;
        let filter =
            |index: usize| &values[(index % channels * pixels + index / channels) * length..][..length];
        (0..channels * pixels).flat_map(filter).copied().collect()
    };
    (conv.weights, conv.bias) = (sorted(&conv.weights), sorted(&conv.bias));
    if let Activation::Slopes(slopes) = &mut conv.activation {
        *slopes = sorted(slopes);
    }
    Some(Node { op: Op::Shuffle(Shuffle { factor, order: ShuffleOrder::PixelFirst }), ..node.clone() })
}

/// A sum or a product is made by whatever makes one of its operands.
fn merge(node: &Node, earlier: &mut Earlier) -> Option<Node> {
    let product = either_way(node, Binary::Multiply).find_map(|(own, other)| {
        earlier.private_conv(own)?;
        Some(earlier.take_merged(own, Merge::Multiply, other))
    });
    let mut sums: Vec<_> = either_way(node, Binary::Add).collect();
    // The later operand, so that nothing is kept for longer than it was.
    sums.sort_by_key(|&(own, _)| std::cmp::Reverse(own));
    product.or_else(|| {
        sums.into_iter().find_map(|(own, other)| {
            if earlier.private_conv(own).is_some() {
                return Some(earlier.take_merged(own, Merge::Add, other));
            }
            let added = match earlier.private(own)? {
                Node { op: Op::Modulate, operands } if operands.len() == 2 => other,
                &mut Node { op: Op::Shuffle(shuffle), ref operands } if operands.len() == 1 => {
                    match earlier.private(other) {
                        Some(Node { op: Op::Resize(resize), operands })
                            if resize.repeats_pixels() && resize.up == shuffle.factor =>
                        {
                            operands[0]
                        }
                        _ => other,
                    }
                }
                _ => return None,
            };
            Some(earlier.take(own, Some(added)))
        })
    })
}

/// See [`Merge::Blend`].
fn blend(node: &Node, earlier: &mut Earlier) -> Option<Node> {
    either_way(node, Binary::Add).find_map(|(scaled, other)| {
        let (sum, gain, 0.0, Activation::Identity) = earlier.uniform_map(scaled)? else { return None };
        earlier.private(scaled)?;
        let adds = matches!(&earlier.private(sum)?.op, Op::Conv(conv) if conv.merge == Merge::Add);
        adds.then(|| earlier.take_merged(sum, Merge::Blend(gain), other))
    })
}

/// A map makes the sum that it is part of.
fn scaled_sum(node: &Node, earlier: &mut Earlier) -> Option<Node> {
    either_way(node, Binary::Add).find_map(|(own, other)| {
        matches!(earlier.private(own)?, Node { op: Op::Map(_), operands } if operands.len() == 1)
            .then(|| earlier.take(own, Some(other)))
    })
}
