//! What each ONNX operator becomes.

use super::constant::{self, Constant};
use super::proto::Node;
use super::{Features, Value, fold};
use crate::model::builder::Builder;
use crate::model::error::ModelError::{self, Malformed, Unsupported};
use crate::model::error::Result;
use crate::model::graph::ValueId;
use crate::model::import::convolution::{Convolution, same_padding};
use crate::model::op::{Activation, Binary, Filter, Resize, Shuffle, ShuffleOrder};

const UNSUPPORTED: &str = "this operator is not supported";

pub fn lower(builder: &mut Builder, node: &Node, operands: &[Value]) -> Result<Value> {
    let to_float = node.int("to").is_some_and(constant::is_float);
    let known = |constant: Constant| Value::Constant(constant.into());
    match (node.operator.as_str(), operands) {
        ("Constant", _) => fold::literal(node).map(known),
        ("Identity" | "Dropout", [value, ..]) => Ok(value.clone()),
        ("Cast", [Value::Constant(constant)])
            if to_float && constant.is_integer && constant.values.len() <= 8 =>
        {
            Ok(known(Constant { is_integer: false, ..(**constant).clone() }))
        }
        ("Cast", [value]) if to_float => Ok(value.clone()),
        ("Shape", [Value::Features(features)]) => {
            let axis = |index: i64| if index < 0 { index.max(-4) + 4 } else { index.min(4) };
            let bound = |name, default| node.int(name).map_or(default, axis) as usize;
            Ok(known(fold::integers(
                dims(builder, *features).into_iter().take(bound("end", 4)).skip(bound("start", 0)),
            )))
        }
        ("Reshape" | "Squeeze" | "Unsqueeze", [Value::Features(features), rest @ ..]) => {
            reshape(builder, node, *features, &dims(builder, *features), optional(rest, 0)?)
        }
        ("Reshape" | "Squeeze" | "Unsqueeze", [Value::Reshaped(features, dims), rest @ ..]) => {
            reshape(builder, node, *features, dims, optional(rest, 0)?)
        }
        ("Expand", [value @ Value::Features(features), Value::Constant(shape)])
            if shape.integers().eq(dims(builder, *features)) =>
        {
            Ok(value.clone())
        }
        // PyTorch's `repeat_interleave` of the channels, on an axis that was added after them.
        ("Expand" | "Tile", [Value::Reshaped(features, dims), Value::Constant(counts)]) => {
            let [batch, channels, height, width] = self::dims(builder, *features);
            let (own, mut counts) = ([batch, channels, 1, height, width], Vec::from_iter(counts.integers()));
            let times = counts.get_mut(2).map_or(0, |times| std::mem::replace(times, 1));
            if *dims != own || !(counts == [1; 5] || counts == own && node.operator == "Expand") {
                return Err(Unsupported("only channels can be repeated".into()));
            }
            let value = builder.repeat_channels(features.value, times)?;
            Ok(Value::Reshaped(Features { value, ..*features }, vec![batch, channels, times, height, width]))
        }
        ("Shape", [Value::Reshaped(_, dims)]) if node.attributes.is_empty() => {
            Ok(known(fold::integers(dims.iter().copied())))
        }
        ("Shape", [Value::Constant(constant)]) if node.attributes.is_empty() => {
            Ok(known(fold::integers(constant.dims.iter().map(|&size| size as i64))))
        }
        // With a batch of one, this moves nothing.
        ("Transpose", [Value::Features(features)]) if node.ints("perm") == [1, 0, 2, 3] => {
            let [batch, channels, height, width] = dims(builder, *features);
            Ok(Value::Reshaped(*features, vec![channels, batch, height, width]))
        }
        ("Transpose", [Value::Reshaped(features, turned)])
            if node.ints("perm") == [1, 0, 2, 3]
                && matches!(turned[..], [channels, 1, height, width] if [1, channels, height, width] == dims(builder, *features)) =>
        {
            Ok(Value::Features(*features))
        }
        ("Transpose", [Value::Reshaped(features, dims)]) if node.ints("perm") == [0, 1, 3, 5, 2, 4] => {
            match dims[..] {
                [1, channels, height, down, _, across]
                    if down == across
                        && channels == i64::from(builder.shape(features.value).channels)
                        && height.checked_mul(down) == Some(features.size[0]) =>
                {
                    let transposed = node.ints("perm").iter().map(|&axis| dims[axis as usize]).collect();
                    Ok(Value::Reshaped(
                        unshuffle(builder, *features, down, ShuffleOrder::ChannelFirst)?,
                        transposed,
                    ))
                }
                _ => Err(Unsupported("only the transposition of a pixel shuffle is supported".into())),
            }
        }
        ("Transpose", [Value::Reshaped(features, dims)]) => {
            let (factor, order) = match (node.ints("perm"), &dims[..]) {
                ([0, 1, 4, 2, 5, 3], &[1, _, down, across, height, width])
                    if down == across && [height, width] == features.size =>
                {
                    (down, ShuffleOrder::ChannelFirst)
                }
                ([0, 3, 4, 1, 5, 2], &[1, down, across, _, height, width])
                    if down == across && [height, width] == features.size =>
                {
                    (down, ShuffleOrder::PixelFirst)
                }
                _ => {
                    return Err(Unsupported("only the transposition of a pixel shuffle is supported".into()));
                }
            };
            let transposed = node.ints("perm").iter().map(|&axis| dims[axis as usize]).collect();
            Ok(Value::Reshaped(shuffle(builder, *features, factor, order)?, transposed))
        }
        ("Add" | "Sub" | "Mul", [Value::Constant(constant), Value::Features(source)]) => {
            let value = builder.with_constants(binary(node), source.value, constant.per_channel()?, true)?;
            Ok(Value::Features(Features { value, ..*source }))
        }
        (_, [Value::Features(source), rest @ ..]) => {
            on_features(builder, node, *source, rest).map(Value::Features)
        }
        _ => {
            let constants: Option<Vec<&Constant>> =
                operands.iter().filter(|value| !matches!(value, Value::Absent)).map(as_constant).collect();
            constants.and_then(|constants| fold::fold(node, &constants)).map(known).ok_or(UNSUPPORTED.into())
        }
    }
}

fn as_constant(value: &Value) -> Option<&Constant> {
    if let Value::Constant(constant) = value { Some(constant) } else { None }
}

/// An input that may be left out, but must be a constant if it is there.
pub fn optional(operands: &[Value], position: usize) -> Result<Option<&Constant>> {
    match operands.get(position) {
        None | Some(Value::Absent) => Ok(None),
        Some(Value::Constant(constant)) => {
            Ok(Some(&**constant).filter(|constant| !constant.values.is_empty()))
        }
        Some(_) => Err(Unsupported("an input that must be a constant is computed from the picture".into())),
    }
}

fn binary(node: &Node) -> Binary {
    match node.operator.as_str() {
        "Add" => Binary::Add,
        "Sub" => Binary::Subtract,
        _ => Binary::Multiply,
    }
}

pub fn dims(builder: &Builder, features: Features) -> [i64; 4] {
    [1, builder.shape(features.value).channels.into(), features.size[0], features.size[1]]
}

pub fn sized(value: ValueId, size: [i64; 2]) -> Result<Features> {
    if size.iter().all(|side| (1..1 << 22).contains(side)) {
        Ok(Features { value, size, lag: 0 })
    } else {
        Err(Malformed(format!("its result would be sized {size:?}")))
    }
}

fn on_features(builder: &mut Builder, node: &Node, source: Features, rest: &[Value]) -> Result<Features> {
    let input = source.value;
    let beside = |value: &Value| match value {
        Value::Features(other) if other.size == source.size => Ok(other.value),
        _ => Err(ModelError::from("its inputs are not pictures of one size")),
    };
    let value = match (node.operator.as_str(), rest) {
        ("Conv" | "ConvTranspose", [Value::Constant(weights), ..]) => {
            return convolution(builder, node, source, weights, optional(rest, 1)?);
        }
        ("Resize" | "Upsample", _) => return resize(builder, node, source, rest),
        ("DepthToSpace", []) => {
            let is_crd = node.text("mode") == Some("CRD");
            let order = if is_crd { ShuffleOrder::ChannelFirst } else { ShuffleOrder::PixelFirst };
            return shuffle(builder, source, node.int("blocksize").unwrap_or(0), order);
        }
        ("SpaceToDepth", []) => {
            return unshuffle(builder, source, node.int("blocksize").unwrap_or(0), ShuffleOrder::PixelFirst);
        }
        ("Add" | "Sub" | "Mul", [Value::Constant(constant)]) => {
            builder.with_constants(binary(node), input, constant.per_channel()?, false)
        }
        ("Div", [Value::Constant(constant)]) => {
            let inverses: Vec<f32> = constant.per_channel()?.iter().map(|value| value.recip()).collect();
            builder.with_constants(Binary::Multiply, input, &inverses, false)
        }
        ("Add" | "Sub" | "Mul", [other]) => builder.binary(binary(node), input, beside(other)?),
        ("Concat", _) if matches!(node.int("axis"), Some(1 | -3)) => builder
            .concat(&[Ok(input)].into_iter().chain(rest.iter().map(beside)).collect::<Result<Vec<_>>>()?),
        _ => builder.activate(input, activation(node, rest)?),
    }?;
    Ok(Features { value, ..source })
}

pub fn activation(node: &Node, rest: &[Value]) -> Result<Activation> {
    let bound = |position, name| {
        Ok::<_, ModelError>(optional(rest, position)?.map(|bound| bound.values[0]).or(node.float(name)))
    };
    Ok(match (node.operator.as_str(), rest) {
        ("Relu", []) => Activation::Relu,
        ("LeakyRelu", []) => Activation::Slopes(vec![node.float("alpha").unwrap_or(0.01)]),
        ("PRelu", [Value::Constant(slopes)]) => Activation::Slopes(slopes.per_channel()?.into()),
        ("Sigmoid", []) => Activation::Sigmoid,
        ("Tanh", []) => Activation::Tanh,
        ("Mish", []) => Activation::Mish,
        ("Gelu", []) if node.text("approximate") != Some("tanh") => Activation::Gelu,
        ("Clip", _) => {
            Activation::Clip(bound(0, "min")?.unwrap_or(f32::MIN), bound(1, "max")?.unwrap_or(f32::MAX))
        }
        _ => return Err(Unsupported(UNSUPPORTED.into())),
    })
}

fn unshuffle(builder: &mut Builder, source: Features, factor: i64, order: ShuffleOrder) -> Result<Features> {
    let value = builder.unshuffle(source.value, Shuffle { factor: factor.try_into().unwrap_or(0), order })?;
    sized(value, source.size.map(|side| side / factor))
}

fn convolution(
    builder: &mut Builder,
    node: &Node,
    source: Features,
    weights: &Constant,
    bias: Option<&Constant>,
) -> Result<Features> {
    let is_transposed = node.operator == "ConvTranspose";
    let small = |name: &str, index: usize, default: i64| match node.ints(name).get(index) {
        Some(value @ 0..=64) => Ok(*value),
        Some(value) => Err(Malformed(format!("its {name} of {value} is out of range"))),
        None => Ok(default),
    };
    let pair = |name, first, default| {
        Ok::<_, ModelError>([small(name, first, default)?, small(name, first + 1, default)?])
    };
    let [first, second, height @ 1..=64, width @ 1..=64] = weights.dims[..] else {
        return Err("its weights are not those of a 2D filter".into());
    };
    if node.attribute("output_shape").is_some() {
        return Err(Unsupported("a fixed output_shape is not supported".into()));
    }
    let (size, dilation, stride) =
        ([height as i64, width as i64], pair("dilations", 0, 1)?, pair("strides", 0, 1)?);
    let (before, after, extra) = (pair("pads", 0, 0)?, pair("pads", 2, 0)?, pair("output_padding", 0, 0)?);
    let same = [0, 1].map(|axis| same_padding(size[axis], dilation[axis], stride[axis]));
    let padding = [0, 1].map(|axis| match (node.text("auto_pad"), same[axis]) {
        (Some("SAME_UPPER"), [less, more]) => [less, more],
        (Some("SAME_LOWER"), [less, more]) => [more, less],
        _ => [before[axis], after[axis] - extra[axis]],
    });
    let (weights, bias) = (&weights.values, bias.map(|bias| &bias.values[..]));
    let (outputs, inputs_first) = (if is_transposed { second } else { first } as i64, is_transposed);
    let groups = node.int("group").unwrap_or(1);
    let kernel =
        Convolution { weights, inputs_first, bias, outputs, groups, size, dilation, stride, padding };
    let apply = if is_transposed { Convolution::upsample } else { Convolution::convolve };
    let value = apply(&kernel, builder, source.value)?;
    let side = |axis: usize| {
        let spare = same[axis][0] + same[axis][1] - padding[axis][0] - padding[axis][1];
        if is_transposed {
            source.size[axis] * stride[axis] + spare
        } else {
            (source.size[axis] - spare).div_euclid(stride[axis])
        }
    };
    sized(value, [0, 1].map(side))
}

fn shuffle(builder: &mut Builder, source: Features, factor: i64, order: ShuffleOrder) -> Result<Features> {
    let value = builder.shuffle(source.value, Shuffle { factor: factor.try_into().unwrap_or(0), order })?;
    sized(value, source.size.map(|side| side * factor))
}

/// Reshape, Squeeze or Unsqueeze. `argument` is the shape or the axes, where they are an input.
fn reshape(
    builder: &Builder,
    node: &Node,
    source: Features,
    before: &[i64],
    argument: Option<&Constant>,
) -> Result<Value> {
    const MOST_AXES: usize = 8;
    let numbers: Vec<i64> = argument
        .map_or(node.ints("axes").into(), |argument| argument.integers().take(MOST_AXES + 1).collect());
    let product = |dims: &[i64]| {
        dims.iter()
            .filter(|&&size| size != -1)
            .fold(1i64, |product, &size| product.saturating_mul(size.max(0)))
    };
    let is_named = |axis: usize, rank: usize| {
        numbers.iter().any(|&number| number == axis as i64 || number == axis as i64 - rank as i64)
    };
    let mut after: Vec<i64> = match node.operator.as_str() {
        "Reshape" => numbers
            .iter()
            .enumerate()
            .map(|(axis, &size)| if size == 0 { *before.get(axis).unwrap_or(&0) } else { size })
            .collect(),
        "Squeeze" => {
            (0..before.len()).filter(|&axis| !is_named(axis, before.len())).map(|axis| before[axis]).collect()
        }
        _ => {
            let (rank, mut kept) = (before.len() + numbers.len().min(MOST_AXES), before.iter());
            (0..rank).map(|axis| if is_named(axis, rank) { 1 } else { *kept.next().unwrap_or(&0) }).collect()
        }
    };
    let inferred = product(before) / product(&after).max(1);
    after.iter_mut().filter(|size| **size == -1).for_each(|size| *size = inferred);
    if after.len() > MOST_AXES || product(&after) != product(before) {
        return Err(Malformed(format!("{before:?} cannot be reshaped to {after:?}")));
    }
    Ok(if after == dims(builder, source) { Value::Features(source) } else { Value::Reshaped(source, after) })
}

fn resize(builder: &mut Builder, node: &Node, source: Features, rest: &[Value]) -> Result<Features> {
    // Up to opset 10 the scales are the only other input, and nothing is centred.
    let is_old = rest.len() <= 1;
    let (scales, sizes) = (optional(rest, usize::from(!is_old))?, optional(rest, 2)?);
    // And in opset 7 they are an attribute.
    let scales =
        scales.map(|scales| &scales.values).or(node.attribute("scales").map(|scales| &scales.floats));
    let all_axes = |values: &[f32], own_channels: f32| match (node.ints("axes"), values) {
        ([], &[_, channels, down, across]) if channels == own_channels => Ok([down, across]),
        ([2, 3] | [-2, -1], &[down, across]) => Ok([down, across]),
        _ => Err("it must resize the height and the width, and nothing else".to_string()),
    };
    let [down, across] = match (scales, sizes) {
        (Some(scales), _) => all_axes(scales, 1.0)?,
        (None, Some(sizes)) => {
            let size = all_axes(&sizes.values, builder.shape(source.value).channels as f32)?;
            [0, 1].map(|axis| size[axis] / source.size[axis] as f32)
        }
        (None, None) => return Err("it has neither scales nor sizes".into()),
    };
    let is_centred = match node.text("coordinate_transformation_mode").unwrap_or(if is_old {
        "asymmetric"
    } else {
        "half_pixel"
    }) {
        "half_pixel" | "pytorch_half_pixel" | "half_pixel_symmetric" => true,
        "asymmetric" => false,
        other => return Err(Unsupported(format!("the coordinate mode {other} is not supported"))),
    };
    let filter = match (
        node.text("mode").unwrap_or("nearest"),
        node.text("nearest_mode").unwrap_or(if is_old { "floor" } else { "round_prefer_floor" }),
    ) {
        ("nearest", "floor") => Filter::Nearest(0.0),
        ("nearest", "round_prefer_floor") => Filter::Nearest(0.499),
        ("nearest", "round_prefer_ceil") => Filter::Nearest(0.5),
        ("nearest", "ceil") => Filter::Nearest(0.999),
        ("linear" | "bilinear", _) => Filter::Linear,
        ("cubic", _) => Filter::Cubic(node.float("cubic_coeff_a").unwrap_or(-0.75)),
        (mode, _) => return Err(Unsupported(format!("the mode {mode} is not supported"))),
    };
    if down != across || down < 1.0 && node.int("antialias") == Some(1) {
        return Err(Unsupported(
            "unequal factors, and shrinking with antialiasing, are not supported".into(),
        ));
    }
    let value = builder.resize(source.value, down, Resize::new(filter, is_centred))?;
    sized(value, source.size.map(|side| (side as f32 * down).round() as i64))
}
