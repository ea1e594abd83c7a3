//! Reads ONNX files into the graph.

mod constant;
mod proto;

use std::collections::HashMap;

use prost::Message;

use super::builder::Builder;
use super::graph::{Activation, Conv, Graph, Shuffle, ShuffleOrder, ValueId};
use constant::Constant;

#[derive(Clone)]
enum Value {
    Constant(Constant),
    Features(ValueId),
    /// Part-way through a shuffle written as Reshape, Transpose, Reshape.
    Split(ValueId, u32),
}

pub fn load(bytes: &[u8]) -> Result<Graph, String> {
    let model = proto::Model::decode(bytes).ok().and_then(|model| model.graph);
    let graph = model.ok_or("not an ONNX model, or a damaged one")?;
    let mut values = HashMap::new();
    for tensor in &graph.initializers {
        values.insert(tensor.name.as_str(), Value::Constant(Constant::decode(tensor)?));
    }
    let input =
        graph.inputs.iter().find(|input| !values.contains_key(&*input.name)).ok_or("it has no input")?;
    let mut builder = Builder::new(input.dims().get(1).map_or(0, |&channels| channels as u32))?;
    values.insert(&input.name, Value::Features(Builder::INPUT));
    for node in &graph.nodes {
        let operands: Vec<_> = node.inputs.iter().filter_map(|name| values.get(name.as_str())).collect();
        let value =
            lower(&mut builder, node, &operands).map_err(|cause| format!("{}: {cause}", node.operator))?;
        values.insert(node.outputs.first().ok_or("a node has no output")?, value);
    }
    match graph.outputs.first().and_then(|output| values.get(&*output.name)) {
        Some(&Value::Features(output)) => builder.finish(output),
        _ => Err("its output is not a picture".into()),
    }
}

fn lower(builder: &mut Builder, node: &proto::Node, operands: &[&Value]) -> Result<Value, String> {
    use Value::{Constant as Known, Features, Split};
    let features = match (node.operator.as_str(), operands) {
        ("Constant", []) => {
            let tensor = node.attribute("value").and_then(|value| value.tensor.as_ref()).ok_or("no value")?;
            return Constant::decode(tensor).map(Known);
        }
        ("Conv", [Features(source), Known(weights), Known(bias)]) if weights.dims.len() == 4 => {
            let [outputs, inputs, size] = [0, 1, 2].map(|axis| weights.dims[axis] as u32);
            let (weights, bias) = (weights.values.clone(), bias.values.clone());
            builder.conv(
                *source,
                Conv { inputs, outputs, size, weights, bias, activation: Activation::Identity },
            )?
        }
        ("Relu", [Features(source)]) => builder.activate(*source, Activation::Relu)?,
        ("DepthToSpace", [Features(source)]) => {
            let order = if node.text("mode") == Some("CRD") {
                ShuffleOrder::ChannelFirst
            } else {
                ShuffleOrder::PixelFirst
            };
            builder.shuffle(*source, Shuffle { factor: node.int("blocksize").unwrap_or(0) as u32, order })?
        }
        ("Reshape", [Features(source), Known(shape)]) if shape.values.len() == 6 => {
            return Ok(Split(*source, shape.values[2] as u32));
        }
        ("Transpose", [Split(source, factor)]) if node.ints("perm") == [0, 1, 4, 2, 5, 3] => {
            builder.shuffle(*source, Shuffle { factor: *factor, order: ShuffleOrder::ChannelFirst })?
        }
        ("Reshape", [Features(source), Known(shape)]) if shape.values.len() == 4 => *source,
        _ => return Err("this operator is not supported".into()),
    };
    Ok(Features(features))
}
