//! The ONNX operators that are steps of an [`Idiom`], or norms in one piece.

use super::operators::{activation, dims, optional};
use super::proto::Node;
use super::{Features, Value};
use crate::model::builder::Builder;
use crate::model::error::ModelError::Unsupported;
use crate::model::error::Result;
use crate::model::import::idiom::{Idiom, Step};
use crate::model::op::Norm;

/// `None` for any other node.
pub fn lower(builder: &mut Builder, node: &Node, operands: &[Value]) -> Result<Option<Value>> {
    let partial = |size: &[i64; 2]| {
        let size = *size;
        move |idiom: Idiom| Value::Partial(idiom.into(), size)
    };
    let features = |size: &[i64; 2]| {
        let size = *size;
        move |value| Value::Features(Features { value, size, lag: 0 })
    };
    let operator = node.operator.as_str();
    let value = match (operator, operands, step(node, operands)) {
        (
            _,
            [Value::Partial(idiom, size), ..] | [Value::Constant(_), Value::Partial(idiom, size)],
            Some(step),
        ) => idiom.then(step).map(partial(size)),
        (_, [Value::Features(source), ..], Some(step)) if !matches!(operator, "Add" | "Mul") => {
            Idiom::begin(builder, source.value, step).map(partial(&source.size))
        }
        ("Sub", [Value::Features(source), Value::Partial(idiom, size)], _) => {
            idiom.taken_from(source.value).map(partial(size))
        }
        ("Div", [Value::Partial(centred, size), Value::Partial(deviation, _)], _) => {
            centred.over(deviation, builder).map(features(size))
        }
        (
            "Mul",
            [Value::Features(source), Value::Partial(gate, _)]
            | [Value::Partial(gate, _), Value::Features(source)],
            _,
        ) => gate.times(source.value, builder).map(features(&source.size)),
        ("Conv", [Value::Partial(idiom, size), Value::Constant(weights), rest @ ..], _) => {
            let [outputs @ 1..=1024, _, 1, 1] = weights.dims[..] else {
                return Err(Unsupported("after pooling, a filter must be 1x1".into()));
            };
            let bias = optional(rest, 0)?.map_or(vec![0.0; outputs], |bias| bias.values.clone());
            idiom.then_layer(&weights.values, bias).map(partial(size))
        }
        ("Relu" | "Sigmoid" | "Tanh", [Value::Partial(idiom, size)], _) => {
            idiom.then_activation(activation(node, &[])?).map(partial(size))
        }
        // PyTorch writes a group norm as an instance norm, with each group reshaped to one channel.
        ("InstanceNormalization", [source, Value::Constant(gains), Value::Constant(bias)], _) => {
            let (source, dims) = match source {
                Value::Features(source) => (*source, dims(builder, *source).into()),
                Value::Reshaped(source, dims) => (*source, dims.clone()),
                _ => return Ok(None),
            };
            let (channels, [1, groups @ 1..=1024, ..]) = (builder.shape(source.value).channels, &dims[..])
            else {
                return Ok(None);
            };
            let each = (channels / *groups as u32) as usize;
            let spread =
                |values: &[f32]| values.iter().take(1025).flat_map(|&value| vec![value; each]).collect();
            let (groups, epsilon) = (*groups as u32, node.float("epsilon").unwrap_or(1e-5));
            let norm = Norm { groups, epsilon, gains: spread(&gains.values), bias: spread(&bias.values) };
            let source = Features { value: builder.group_norm(source.value, norm)?, ..source };
            let is_plain = matches!(operands[0], Value::Features(_));
            Ok(if is_plain { Value::Features(source) } else { Value::Reshaped(source, dims) })
        }
        (
            "GroupNormalization",
            [Value::Features(source), Value::Constant(gains), Value::Constant(bias)],
            _,
        ) => {
            let groups = node.int("num_groups").unwrap_or(0).try_into().unwrap_or(0);
            let epsilon = node.float("epsilon").unwrap_or(1e-5);
            let norm = Norm { groups, epsilon, gains: gains.values.clone(), bias: bias.values.clone() };
            builder.group_norm(source.value, norm).map(features(&source.size))
        }
        _ => return Ok(None),
    };
    value.map(Some)
}

fn step(node: &Node, operands: &[Value]) -> Option<Step> {
    let constant = operands
        .iter()
        .find_map(|value| if let Value::Constant(constant) = value { Some(constant) } else { None });
    match (node.operator.as_str(), constant.map(|constant| &constant.values[..])) {
        ("GlobalAveragePool", _) => Some(Step::MeanOverPixels),
        ("ReduceMean", _) if node.int("keepdims") != Some(0) => {
            let axes = constant.map_or(node.ints("axes").into(), |axes| Vec::from_iter(axes.integers()));
            match Vec::from_iter(axes.iter().map(|axis| axis.rem_euclid(4)))[..] {
                [1] => Some(Step::MeanOverChannels),
                [2, 3] | [3, 2] => Some(Step::MeanOverPixels),
                _ => None,
            }
        }
        ("Pow", Some([2.0])) if !matches!(operands[0], Value::Constant(_)) => Some(Step::Square),
        ("Sqrt", _) => Some(Step::Root),
        ("Softplus", _) => Some(Step::Softplus),
        ("Erf", _) => Some(Step::Erf),
        ("Add", Some(&[constant])) => Some(Step::Add(constant)),
        ("Mul", Some(&[constant])) => Some(Step::Multiply(constant)),
        _ => None,
    }
}
