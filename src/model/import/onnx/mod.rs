//! Reads ONNX files into the graph.
//!
//! Exporters compute shapes inside the model. So the picture is given a nominal size, those
//! computations are carried out while loading, and only ratios of sizes reach the graph.

mod constant;
mod external;
mod fold;
mod idioms;
mod operators;
mod parts;
pub(super) mod proto;

use std::collections::HashMap;
use std::rc::Rc;

use prost::Message;
use prost::encoding::{WireType, decode_key, decode_varint, skip_field};

use super::idiom::Idiom;
use crate::host::cache::hash;
use crate::model::builder::{Builder, MAX_NODES};
use crate::model::error::ModelError::{self, Malformed, TooLarge};
use crate::model::error::Result;
use crate::model::graph::{Graph, ValueId};
use constant::Constant;
pub use external::External;

const DAMAGED: &str = "not an ONNX model, or a damaged one";
/// Height and width, where the file leaves them open. Larger than any halo takes away.
const NOMINAL_SIZE: [i64; 2] = [720, 960];

#[derive(Clone, Copy)]
struct Features {
    value: ValueId,
    /// Height and width, as the file's own runtime would have them.
    size: [i64; 2],
    /// The rows that the graph has cropped and the file has yet to; or, if negative, the columns.
    lag: i64,
}

#[derive(Clone)]
enum Value {
    Constant(Rc<Constant>),
    Features(Features),
    /// These are the same values under other dimensions, part-way through a shuffle written with Transpose.
    Reshaped(Features, Vec<i64>),
    /// This is part of an idiom, with the size of its source.
    Partial(Rc<Idiom>, [i64; 2]),
    /// A constant that was not worked out, because of this. That matters only if it is needed.
    Unknown(Rc<ModelError>),
    /// An optional input that was left out.
    Absent,
}

/// Returns the graph, and a hash of the file and of any weights that it keeps elsewhere.
pub fn load_from(bytes: &[u8], external: External) -> Result<(Graph, u64)> {
    // An empty message takes two bytes in the file and hundreds in memory.
    if count_messages(bytes, 8) > 64 * MAX_NODES {
        return Err(TooLarge(format!("it has far more than the {MAX_NODES} operations that are supported")));
    }
    let mut graph = proto::Model::decode(bytes).ok().and_then(|model| model.graph).ok_or(DAMAGED)?;
    let external = external::read_in(&mut graph.initializers, external)?;
    let own = hash(bytes);
    Ok((lower(&graph)?, external.map_or(own, |external| hash((own, external)))))
}

#[cfg(test)]
pub fn load(bytes: &[u8]) -> Result<Graph> {
    load_from(bytes, External::Bytes(&[])).map(|loaded| loaded.0)
}

fn lower(graph: &proto::Graph) -> Result<Graph> {
    // An export spells attention out in reshapes for one size, from which the windows cannot be told.
    let has = |operator: &str| graph.nodes.iter().any(|node| node.operator == operator);
    if has("Attention") || has("Softmax") && (has("MatMul") || has("Einsum")) {
        return Err(ModelError::Unsupported(
            "it is a transformer, which runs only from its .pth or .safetensors file; use that".into(),
        ));
    }
    let mut constants = HashMap::from([("", Value::Absent)]);
    for tensor in &graph.initializers {
        constants.insert(tensor.name.as_str(), Value::Constant(Constant::decode(tensor)?.into()));
    }
    let inputs: Vec<_> = graph.inputs.iter().filter(|input| !constants.contains_key(&*input.name)).collect();
    let ([input], [output]) = (&inputs[..], &graph.outputs[..]) else {
        let (inputs, outputs) = (inputs.len(), graph.outputs.len());
        return Err(Malformed(format!(
            "it has {inputs} inputs and {outputs} outputs, not one picture of each"
        )));
    };
    let (channels, size) = match input.dims()[..] {
        [] => (0, NOMINAL_SIZE),
        [_, channels @ (..=1 | 3 | 4), height @ 1..65_536, width @ 1..65_536] => (channels, [height, width]),
        [_, channels @ (..=1 | 3 | 4), _, _] => (channels, NOMINAL_SIZE),
        ref dims => {
            return Err(Malformed(format!(
                "its input is shaped {dims:?}, not [batch, 1, 3 or 4 channels, height, width]"
            )));
        }
    };

    let build = |builder: &mut Builder| {
        let mut values = constants.clone();
        let (value, margins) = (builder.input(0), i64::from(builder.shape(builder.input(0)).excess));
        values.insert(
            &input.name,
            Value::Features(Features { value, size: size.map(|side| side + margins), lag: 0 }),
        );
        for (index, node) in graph.nodes.iter().enumerate() {
            let missing = |name: &String| format!("its input '{name}' is never made").into();
            let operand = |name: &String| values.get(name.as_str()).cloned().ok_or_else(|| missing(name));
            let operands = node.inputs.iter().map(operand).collect::<Result<Vec<_>>>();
            let located = |cause: ModelError| {
                let name = if node.name.is_empty() { index.to_string() } else { format!("'{}'", node.name) };
                cause.within(format!("node {name} ({})", node.operator))
            };
            let operands = operands.map_err(located)?;
            let unknown = operands
                .iter()
                .find_map(|value| if let Value::Unknown(why) = value { Some(why.clone()) } else { None });
            let is_constant =
                |value: &Value| matches!(value, Value::Constant(_) | Value::Unknown(_) | Value::Absent);
            let is_half_cropped =
                |value: &Value| matches!(value, Value::Features(features) if features.lag != 0);
            if operands.iter().any(is_half_cropped) && !matches!(&*node.operator, "Slice" | "Shape") {
                return Err(located("its input is cropped on one axis only".into()));
            }
            let results = match (parts::lower(builder, node, &operands), unknown) {
                (Ok(results), None) => results,
                (Ok(results), Some(_)) if matches!(&*node.operator, "ScatterND" | "Reshape") => results,
                (outcome, unknown) => {
                    let why =
                        unknown.unwrap_or_else(|| located(outcome.err().unwrap_or(DAMAGED.into())).into());
                    if !operands.iter().all(is_constant) {
                        return Err(ModelError::clone(&why));
                    }
                    vec![Value::Unknown(why)]
                }
            };
            if node.outputs.first().is_none_or(String::is_empty) {
                return Err(DAMAGED.into());
            }
            values.extend(node.outputs.iter().map(String::as_str).zip(results));
        }
        match values.get(&*output.name) {
            Some(Value::Features(features)) if features.lag == 0 => Ok(features.value),
            _ => Err("its output is not a picture".into()),
        }
    };
    super::build_any_way(&if channels < 1 { vec![3, 1, 4] } else { vec![channels as u32] }, build)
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
