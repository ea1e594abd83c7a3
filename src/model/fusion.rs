//! Folds cheap operations into their neighbours, so that they cost no trip through memory.

use super::graph::{Activation, Binary, Graph, Map, Node, Op, ValueId};

/// Also drops all that `output` does not depend on, which leaves it the last value.
pub(super) fn fuse(graph: Graph, output: ValueId) -> Graph {
    let mut graph = prune(graph, output);
    // A SiLU reads its input twice, so it must be recognised before anything is folded into that.
    for rewrite in [recognise_silu, absorb_producer] {
        let mut readers = vec![0; graph.shapes.len()];
        graph.nodes.iter().flat_map(|node| &node.operands).for_each(|&operand| readers[operand] += 1);
        for index in 0..graph.nodes.len() {
            let (earlier, rest) = graph.nodes.split_at_mut(index);
            if let Some(node) = rewrite(&rest[0], earlier, &readers) {
                rest[0] = node;
            }
        }
        let output = graph.output();
        graph = prune(graph, output);
    }
    graph
}

pub(super) fn prune(Graph { nodes, shapes, .. }: Graph, output: ValueId) -> Graph {
    let mut is_needed = vec![false; shapes.len()];
    is_needed[output] = true;
    for (index, node) in nodes.iter().enumerate().rev() {
        if is_needed[index + 1] {
            node.operands.iter().for_each(|&operand| is_needed[operand] = true);
        }
    }
    let (mut kept, mut new_ids) = (Graph::new(Vec::new(), vec![shapes[0]]), vec![0; shapes.len()]);
    for (value, Node { op, operands }) in (1..).zip(nodes).filter(|(value, _)| is_needed[*value]) {
        kept.nodes.push(Node { op, operands: operands.iter().map(|&operand| new_ids[operand]).collect() });
        kept.shapes.push(shapes[value]);
        new_ids[value] = kept.output();
    }
    kept
}

/// ONNX has no SiLU, and spells it `x * sigmoid(x)`.
fn recognise_silu(node: &Node, earlier: &mut [Node], _: &[usize]) -> Option<Node> {
    let (Op::Binary(Binary::Multiply), &[a, b]) = (&node.op, &node.operands[..]) else { return None };
    let gate = &earlier[a.max(b).checked_sub(1)?];
    match &gate.op {
        Op::Map(map) if gate.operands == [a.min(b)] && map.activation == Activation::Sigmoid => Some(Node {
            op: Op::Map(Map { activation: Activation::Silu, ..map.clone() }),
            operands: gate.operands.clone(),
        }),
        _ => None,
    }
}

/// A node that does the work of both `node` and one that only it reads, which is left empty.
fn absorb_producer(node: &Node, earlier: &mut [Node], readers: &[usize]) -> Option<Node> {
    let index_of = |value: ValueId| value.checked_sub(1).filter(|_| readers[value] == 1);
    let take = |node: &mut Node| std::mem::replace(node, Node { op: Op::Concat, operands: Vec::new() });
    match (&node.op, &node.operands[..]) {
        (Op::Map(map), &[source]) => {
            let producer =
                Some(&mut earlier[index_of(source)?]).filter(|producer| producer.operands.len() == 1)?;
            let (weights, bias, activation) = match &mut producer.op {
                Op::Conv(conv) => (&mut conv.weights, &mut conv.bias, &mut conv.activation),
                Op::Map(inner) => (&mut inner.gains, &mut inner.bias, &mut inner.activation),
                _ => return None,
            };
            if *activation != Activation::Identity {
                return None;
            }
            let per_channel = weights.len() / bias.len();
            for (channel, weights) in weights.chunks_exact_mut(per_channel).enumerate() {
                weights.iter_mut().for_each(|weight| *weight *= map.gains[channel]);
                bias[channel] = bias[channel] * map.gains[channel] + map.bias[channel];
            }
            *activation = map.activation.clone();
            Some(take(producer))
        }
        (Op::Binary(Binary::Add), &[a, b]) => [(a, b), (b, a)].into_iter().find_map(|(own, other)| {
            let index = index_of(own).filter(|&index| earlier[index].operands.len() == 1)?;
            let added = match earlier[index].op {
                Op::Conv(_) => other,
                Op::Shuffle(shuffle) => match &earlier[index_of(other)?] {
                    Node { op: Op::Resize(resize), operands }
                        if resize.repeats_pixels() && resize.up == shuffle.factor =>
                    {
                        operands[0]
                    }
                    _ => return None,
                },
                _ => return None,
            };
            let mut fused = take(&mut earlier[index]);
            fused.operands.push(added);
            Some(fused)
        }),
        _ => None,
    }
}
