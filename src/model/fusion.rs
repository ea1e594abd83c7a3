//! Folds cheap operations into their neighbours, so that they cost no trip through memory.

use super::builder::MAX_CHANNELS;
use super::graph::{Graph, Node, SQUARES_OF_BLOCKS, ValueId, WIDEST_BLOCK};
use super::op::{Activation, Binary, Conv, Map, Merge, Op, Shuffle, ShuffleOrder, Statistics};

/// A shuffle of so many channels moves them in vectors, if they lie together.
pub(crate) const WIDE_SHUFFLE: u32 = 8;

/// Looks at a node, and may give one that replaces it. What it takes from earlier ones is then unused.
type Pattern = fn(&Node, &mut Earlier) -> Option<Node>;

/// Fuses the graph, and drops all that `output` does not depend on, which leaves it the last value.
pub(super) fn fuse(graph: Graph, output: ValueId) -> Graph {
    let mut graph = prune(graph, output);
    // The first two read a value twice, so they must be recognised before anything is folded into that.
    let patterns: [Pattern; 10] = [
        silu,
        attention,
        map_into_producer,
        filter_before_doubling,
        channels_together,
        pixels_together,
        kept_channels_first,
        merge,
        blend,
        scaled_sum,
    ];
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
    let mut nodes =
        Vec::from_iter((1..).zip(std::mem::take(&mut graph.nodes)).filter(|(value, _)| is_needed[*value]));
    // A convolution waits for the shuffle that alone reads it, so that one dispatch can do both.
    let (mut turns, mut readers) = (Vec::from_iter(0..is_needed.len()), vec![0; is_needed.len()]);
    for (value, node) in &nodes {
        node.operands.iter().for_each(|&operand| readers[operand] += 1);
        if node.op == Op::Shuffle(SQUARES_OF_BLOCKS) {
            turns[node.operands[0]] = *value;
        }
    }
    nodes.sort_by_key(|(value, node)| {
        if readers[*value] == 1 && matches!(node.op, Op::Conv(_)) { turns[*value] } else { *value }
    });
    let were_bounded = Vec::from_iter(graph.shapes.iter().map(|shape| shape.is_bounded));
    graph.shapes.truncate(1);
    let mut new_ids = vec![0; is_needed.len()];
    graph.last_uses = vec![0];
    for (value, Node { op, operands }) in nodes {
        let operands: Vec<_> = operands.iter().map(|&operand| new_ids[operand]).collect();
        operands.iter().for_each(|&operand| graph.last_uses[operand] = graph.nodes.len());
        let shape = op.shape(graph.shapes[operands[0]], graph.shapes[operands[operands.len() - 1]]);
        // A sum is bounded if any term is, whichever of them it has been folded into.
        graph.shapes.push_mut(shape).is_bounded |= were_bounded[value];
        graph.nodes.push(Node { op, operands });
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

/// Returns `conv` with its outputs in another order. `source` says which of the old ones each new one is.
fn with_outputs(conv: &Conv, count: u32, source: impl Fn(usize) -> usize) -> Conv {
    let picked = |values: &[f32]| -> Vec<f32> {
        let length = values.len() / conv.bias.len();
        (0..count as usize).flat_map(|output| &values[source(output) * length..][..length]).copied().collect()
    };
    let activation = match &conv.activation {
        Activation::Slopes(slopes) => Activation::Slopes(picked(slopes)),
        other => other.clone(),
    };
    Conv { outputs: count, weights: picked(&conv.weights), bias: picked(&conv.bias), activation, ..*conv }
}

/// A 3×3 filter on repeated pixels meets only 2×2 different ones. So four filters run before a shuffle instead,
/// each with its taps added up. The enlargement is never stored, and a kernel may skip the zeros.
fn filter_before_doubling(node: &Node, earlier: &mut Earlier) -> Option<Node> {
    let (Op::Conv(conv @ Conv { size: 3, padding: 1, growth: 0, is_depthwise: false, .. }), &[doubled]) =
        (&node.op, &node.operands[..])
    else {
        return None;
    };
    let resize = earlier.private(doubled)?;
    let doubles = matches!(resize.op, Op::Resize(resize) if resize.repeats_pixels() && resize.up == 2);
    if !doubles || !conv.outputs.is_multiple_of(WIDEST_BLOCK) || 4 * conv.outputs > MAX_CHANNELS {
        return None;
    }
    let mut squares = with_outputs(conv, 4 * conv.outputs, |output| output % conv.bias.len());
    for (pixel, weights) in squares.weights.chunks_exact_mut(conv.weights.len()).enumerate() {
        for filter in weights.as_chunks_mut::<9>().0 {
            for (tap, weight) in std::mem::take(filter).into_iter().enumerate() {
                filter[(pixel / 2 + tap / 3).div_ceil(2) * 3 + (pixel % 2 + tap % 3).div_ceil(2)] += weight;
            }
        }
    }
    resize.op = Op::Conv(squares);
    Some(Node { op: Op::Shuffle(SQUARES_OF_BLOCKS), operands: vec![doubled] })
}

/// Sorts the filters before a wide shuffle so that each pixel's channels lie together.
fn channels_together(node: &Node, earlier: &mut Earlier) -> Option<Node> {
    let Op::Shuffle(Shuffle { factor, order: ShuffleOrder::ChannelFirst }) = node.op else { return None };
    let pixels = factor.pow(2) as usize;
    let conv = earlier
        .private_conv(node.operands[0])
        .filter(|conv| !conv.is_depthwise && conv.outputs >= WIDE_SHUFFLE * pixels as u32)?;
    let channels = conv.bias.len() / pixels;
    *conv = with_outputs(conv, conv.outputs, |output| output % channels * pixels + output / channels);
    Some(Node { op: Op::Shuffle(Shuffle { factor, order: ShuffleOrder::PixelFirst }), ..node.clone() })
}

/// Does the same for the weights after a wide unshuffle.
fn pixels_together(node: &Node, earlier: &mut Earlier) -> Option<Node> {
    let Op::Conv(conv @ Conv { is_depthwise: false, .. }) = &node.op else { return None };
    let Op::Unshuffle(Shuffle { factor, order: order @ ShuffleOrder::ChannelFirst }) =
        &mut earlier.private(node.operands[0])?.op
    else {
        return None;
    };
    let (pixels, taps) = (factor.pow(2) as usize, conv.size.pow(2) as usize);
    let channels =
        Some(conv.inputs as usize / pixels).filter(|&channels| channels >= WIDE_SHUFFLE as usize)?;
    *order = ShuffleOrder::PixelFirst;
    let sorted = conv.weights.chunks_exact(channels * pixels * taps).flat_map(|filter| {
        (0..channels * pixels)
            .flat_map(move |input| &filter[(input % channels * pixels + input / channels) * taps..][..taps])
    });
    Some(Node {
        op: Op::Conv(Conv { weights: sorted.copied().collect(), ..conv.clone() }),
        operands: node.operands.clone(),
    })
}

/// Where a layer's first channels are replaced and the rest kept, as in PLKSR, it makes the kept ones first.
/// They then lie just where the concatenation wants them.
fn kept_channels_first(node: &Node, earlier: &mut Earlier) -> Option<Node> {
    let (Op::Concat, &[_, kept]) = (&node.op, &node.operands[..]) else { return None };
    let &Node { op: Op::Slice(count, all), ref operands } = earlier.node(kept)? else { return None };
    let whole = operands[0];
    let first_channels = Node { op: Op::Slice(0, count), operands: vec![whole] };
    let replaced = earlier
        .nodes
        .iter()
        .rposition(|node| *node == first_channels)
        .filter(|_| earlier.readers[whole] == 2)?;
    let Node { op: Op::Conv(conv), operands } = earlier.nodes.get_mut(whole.checked_sub(1)?)? else {
        return None;
    };
    if conv.outputs == all && !conv.is_depthwise && operands.len() == 1 {
        *conv = with_outputs(conv, all, |output| (output + count as usize) % all as usize);
        (earlier.nodes[kept - 1].op, earlier.nodes[replaced].op) =
            (Op::Slice(0, all - count), Op::Slice(all - count, all));
    }
    None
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
