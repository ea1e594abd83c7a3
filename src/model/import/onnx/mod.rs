//! Reads ONNX files into the graph.
//!
//! Exporters compute shapes inside the model. So the picture is given a nominal size, those
//! computations are carried out while loading, and only ratios of sizes reach the graph.

mod constant;
mod fold;
mod operators;
pub(super) mod proto;

use std::collections::HashMap;
use std::rc::Rc;

use prost::Message;
use prost::encoding::{WireType, decode_key, decode_varint, skip_field};

use crate::model::builder::{Builder, MAX_NODES};
use crate::model::graph::{Graph, ValueId};
use constant::Constant;

const DAMAGED: &str = "not an ONNX model, or a damaged one";
/// Height and width, where the file leaves them open. Larger than any halo takes away.
const NOMINAL_SIZE: [i64; 2] = [720, 960];

#[derive(Clone, Copy)]
struct Features {
    value: ValueId,
    /// Height and width, as the file's own runtime would have them.
    size: [i64; 2],
}

#[derive(Clone)]
enum Value {
    Constant(Rc<Constant>),
    Features(Features),
    /// The same values under other dimensions, part-way through a shuffle written with Transpose.
    Reshaped(Features, Vec<i64>),
    /// An optional input that was left out.
    Absent,
}

pub fn load(bytes: &[u8]) -> Result<Graph, String> {
    // An empty message takes two bytes in the file and hundreds in memory.
    if count_messages(bytes, 8) > 64 * MAX_NODES {
        return Err(format!("it has far more than the {MAX_NODES} operations that are supported"));
    }
    let graph = proto::Model::decode(bytes).ok().and_then(|model| model.graph).ok_or(DAMAGED)?;
    let mut constants = HashMap::from([("", Value::Absent)]);
    for tensor in &graph.initializers {
        constants.insert(tensor.name.as_str(), Value::Constant(Constant::decode(tensor)?.into()));
    }
    let inputs: Vec<_> = graph.inputs.iter().filter(|input| !constants.contains_key(&*input.name)).collect();
    let ([input], [output]) = (&inputs[..], &graph.outputs[..]) else {
        return Err(format!(
            "it has {} inputs and {} outputs, not one picture of each",
            inputs.len(),
            graph.outputs.len()
        ));
    };
    let (channels, size) = match input.dims()[..] {
        [] => (0, NOMINAL_SIZE),
        [_, channels @ (..=1 | 3), height @ 1..65_536, width @ 1..65_536] => (channels, [height, width]),
        [_, channels @ (..=1 | 3), _, _] => (channels, NOMINAL_SIZE),
        ref dims => {
            return Err(format!("its input is shaped {dims:?}, not [batch, 1 or 3 channels, height, width]"));
        }
    };

    let build = |builder: &mut Builder| {
        let mut values = constants.clone();
        values.insert(&input.name, Value::Features(Features { value: Builder::INPUT, size }));
        for (index, node) in graph.nodes.iter().enumerate() {
            let operand = |name: &String| {
                values.get(name.as_str()).cloned().ok_or_else(|| format!("its input '{name}' is never made"))
            };
            let operands = node.inputs.iter().map(operand).collect::<Result<Vec<_>, _>>();
            let value = operands.and_then(|operands| operators::lower(builder, node, &operands)).map_err(
                |cause| {
                    let name =
                        if node.name.is_empty() { index.to_string() } else { format!("'{}'", node.name) };
                    format!("node {name} ({}): {cause}", node.operator)
                },
            )?;
            values.insert(node.outputs.first().filter(|name| !name.is_empty()).ok_or(DAMAGED)?, value);
        }
        match values.get(&*output.name) {
            Some(Value::Features(features)) => Ok(features.value),
            _ => Err("its output is not a picture".into()),
        }
    };
    if channels < 1 {
        return Builder::for_luma_or_rgb(build);
    }
    let mut builder = Builder::new(channels as u32)?;
    let output = build(&mut builder)?;
    builder.finish(output)
}

/// An upper bound, found without knowing which fields are messages: other data soon fails to parse.
fn count_messages(mut bytes: &[u8], depth: u32) -> usize {
    let mut count = 0;
    while let Ok((tag, wire_type)) = decode_key(&mut bytes) {
        if wire_type == WireType::LengthDelimited {
            let Some(inner) = decode_varint(&mut bytes)
                .ok()
                .and_then(|length| bytes.split_off(..usize::try_from(length).ok()?))
            else {
                break;
            };
            count += 1 + depth.checked_sub(1).map_or(0, |depth| count_messages(inner, depth));
        } else if skip_field(wire_type, tag, &mut bytes, Default::default()).is_err() {
            break;
        }
    }
    count
}
