//! What each ncnn layer becomes.

use super::Blob;
use super::convolution::{convolution, fused_activation};
use super::file::{Layer, Weights};
use crate::image::tile::Border;
use crate::model::builder::{Builder, MAX_CHANNELS};
use crate::model::error::ModelError::{self, TooLarge, Unsupported};
use crate::model::error::Result;
use crate::model::graph::ValueId;
use crate::model::import::idiom::{Idiom, Step};
use crate::model::op::{Activation, Binary, Filter, Norm, Resize, Shuffle, ShuffleOrder};

const UNSUPPORTED: &str = "this layer is not supported";
/// Stands for a size that ncnn works out itself.
const AUTOMATIC: i64 = -233;

/// Returns one blob for each of the layer's outputs, or one for all.
pub fn lower(
    builder: &mut Builder,
    layer: &Layer,
    inputs: &[Blob],
    weights: &mut Weights,
    has_input: bool,
) -> Result<Vec<Blob>> {
    let partial = |idiom: Idiom| vec![Blob::Partial(idiom.into())];
    match (layer.kind, inputs, step(layer)) {
        (_, _, _) if !layer.expressions.is_empty() => trim(builder, layer, inputs).map(|blob| vec![blob]),
        ("Permute", &[Blob::Features(source)], _) if layer.int(0, 0) == 3 => {
            Ok(vec![Blob::ChannelsLast(source)])
        }
        ("Permute", &[Blob::ChannelsLast(source)], _) if layer.int(0, 0) == 4 => {
            Ok(vec![Blob::Features(source)])
        }
        ("LayerNorm", &[Blob::ChannelsLast(source)], _)
            if layer.int(0, 0) == i64::from(builder.shape(source).channels) =>
        {
            Ok(vec![Blob::ChannelsLast(builder.layer_norm(source, norm(layer, 0, 1, weights)?)?)])
        }
        ("Slice", &[Blob::Features(source)], _) if matches!(layer.int(1, 0), 0 | -3) => {
            split(builder, layer, source)
        }
        (_, &[Blob::Features(source)], Some(step)) if layer.kind != "BinaryOp" => {
            Idiom::begin(builder, source, step).map(partial)
        }
        (_, [Blob::Partial(idiom)], Some(step)) => idiom.then(step).map(partial),
        ("Split" | "Noop", [blob], _) => Ok(vec![blob.clone()]),
        ("Reshape" | "Flatten", [blob @ Blob::Partial(idiom)], _) if idiom.is_pooled() => {
            Ok(vec![blob.clone()])
        }
        ("InnerProduct" | "Convolution", [Blob::Partial(idiom)], _) => {
            let [has_bias, count] =
                if layer.kind == "InnerProduct" { [1, 2] } else { [5, 6] }.map(|id| layer.int(id, 0));
            let (filters, outputs) = (weights.tagged(count)?, layer.int(0, 0).clamp(0, MAX_CHANNELS.into()));
            let bias = if has_bias != 0 { weights.floats(outputs)? } else { vec![0.0; outputs as usize] };
            idiom.then_layer(&filters, bias)?.then_activation(fused_activation(layer)?).map(partial)
        }
        (_, [Blob::Partial(idiom)], _) => idiom.then_activation(activation(layer, weights)?).map(partial),
        ("BinaryOp", [Blob::Features(source), Blob::Partial(idiom)], _) if layer.int(0, 0) == 1 => {
            idiom.taken_from(*source).map(partial)
        }
        _ => to_features(builder, layer, inputs, weights, has_input).map(|blob| vec![blob]),
    }
}

/// The layer as a step of an idiom.
fn step(layer: &Layer) -> Option<Step> {
    const MEAN: i64 = 3;
    let (operation, scalar) = (layer.int(0, 0), (layer.int(1, 0) == 1).then(|| layer.float(2, 0.0)));
    match (layer.kind, operation, scalar) {
        ("Pooling", 1, _) if layer.int(4, 0) == 1 => Some(Step::MeanOverPixels),
        ("Reduction", MEAN, _) if layer.int(1, 1) == 0 && layer.float(2, 1.0) == 1.0 => {
            match layer.list(3)[..] {
                [0.0 | -3.0] => Some(Step::MeanOverChannels),
                [1.0, 2.0] | [-2.0, -1.0] => Some(Step::MeanOverPixels),
                _ => None,
            }
        }
        ("UnaryOp", 4, _) | ("BinaryOp", 6, Some(2.0)) => Some(Step::Square),
        ("UnaryOp", 5, _) => Some(Step::Root),
        ("BinaryOp", 0, Some(constant)) => Some(Step::Add(constant)),
        ("BinaryOp", 2, Some(constant)) => Some(Step::Multiply(constant)),
        ("Softplus", ..) => Some(Step::Softplus),
        ("Erf", ..) => Some(Step::Erf),
        _ => None,
    }
}

/// `first` is the id of its count of channels; those of its epsilon and of whether it has gains follow.
fn norm(layer: &Layer, first: i64, groups: i64, weights: &mut Weights) -> Result<Norm> {
    let mut numbers = |otherwise| {
        if layer.int(first + 2, 1) == 0 { Ok(vec![otherwise]) } else { weights.floats(layer.int(first, 0)) }
    };
    let (gains, bias) = (numbers(1.0)?, numbers(0.0)?);
    Ok(Norm { groups: groups.try_into().unwrap_or(0), epsilon: layer.float(first + 1, 0.001), gains, bias })
}

/// The one expression that is understood: a crop to a multiple of the input's size, which every result gets anyway.
fn trim(builder: &Builder, layer: &Layer, inputs: &[Blob]) -> Result<Blob> {
    let expected =
        |scale| [r#"19="0,0""#.into(), format!(r#"20="*(1h,{scale}),*(1w,{scale})""#), r#"21="1,2""#.into()];
    match inputs {
        &[Blob::Features(source), Blob::Features(Builder::INPUT)]
            if layer.kind == "Crop"
                && builder.shape(source).excess == 0
                && layer.expressions == expected(builder.shape(source).scale) =>
        {
            Ok(Blob::Features(source))
        }
        _ => Err(Unsupported("its expressions are not supported".into())),
    }
}

fn split(builder: &mut Builder, layer: &Layer, source: ValueId) -> Result<Vec<Blob>> {
    let (channels, counts, mut start) = (i64::from(builder.shape(source).channels), layer.list(0), 0);
    if counts.len() != layer.outputs.len() {
        return Err("it needs one count of channels for each output".into());
    }
    let part = |(index, &count): (usize, &f32)| {
        let (first, count) = (start, i64::from(count as i32));
        start += if count == AUTOMATIC { (channels - start) / (counts.len() - index) as i64 } else { count };
        builder.slice(source, first, start).map(Blob::Features)
    };
    counts.iter().enumerate().map(part).collect()
}

/// By lists of starts, ends and axes, or by offsets and the size of a second input.
fn crop(builder: &mut Builder, layer: &Layer, mut source: ValueId, like: Option<ValueId>) -> Result<ValueId> {
    let shape = builder.shape(source);
    let [starts, ends, axes] = [9, 10, 11]
        .map(|id| Vec::from_iter(layer.list(id).into_iter().map(|number| i64::from(number as i32))));
    let mut sides = [[layer.int(1, 0), layer.int(7, 0)], [layer.int(0, 0), layer.int(6, 0)]];
    if let Some(like) = like.map(|like| builder.shape(like)) {
        if (like.channels, like.scale, layer.int(2, 0)) != (shape.channels, shape.scale, 0) {
            return Err("its inputs differ in channels or in scale".into());
        }
        sides.iter_mut().for_each(|side| side[1] = i64::from(shape.excess - like.excess) - side[0]);
    } else if [2, 3, 4, 5, 8].iter().any(|&id| !matches!(layer.int(id, 0), 0 | AUTOMATIC))
        || starts.len() != ends.len()
    {
        return Err(Unsupported("crops to a fixed size are not supported".into()));
    }
    for (index, (&start, &end)) in starts.iter().zip(&ends).enumerate() {
        let is_open = end == AUTOMATIC || end == i64::from(i32::MAX);
        match axes.get(index).map_or(index as i64, |axis| axis.rem_euclid(3)) {
            0 => {
                let channels = i64::from(shape.channels);
                let from_end = |at: i64| if at < 0 { at + channels } else { at.min(channels) };
                source =
                    builder.slice(source, from_end(start), if is_open { channels } else { from_end(end) })?;
            }
            axis @ (1 | 2) if start >= 0 && (is_open || end < 0) => {
                sides[axis as usize - 1] = [start, if is_open { 0 } else { -end }]
            }
            _ => return Err(Unsupported("crops to a fixed size are not supported".into())),
        }
    }
    if sides[0] != sides[1] {
        return Err("it must crop the height and the width alike".into());
    }
    builder.crop(source, sides[0])
}

fn to_features(
    builder: &mut Builder,
    layer: &Layer,
    inputs: &[Blob],
    weights: &mut Weights,
    has_input: bool,
) -> Result<Blob> {
    let features = |blob: &Blob| match blob {
        Blob::Features(value) => Ok(*value),
        _ => Err(ModelError::from("it needs a picture, and gets a constant")),
    };
    let value = match (layer.kind, inputs) {
        ("Input", []) if has_input => Err(TooLarge("the model has more than one input".into())),
        ("Input", []) => Ok(builder.input(0)),
        ("MemoryData", []) => {
            let count = match [0, 1, 2].map(|number| layer.int(number, 0)) {
                [1, 1, count] | [count, 0, 0] => count,
                _ => return Err(Unsupported("only one value for each channel is supported".into())),
            };
            return Ok(Blob::Constants(weights.floats(count)?.into()));
        }
        ("Crop", &[Blob::Features(source)]) => crop(builder, layer, source, None),
        ("Crop", &[Blob::Features(source), Blob::Features(like)]) => crop(builder, layer, source, Some(like)),
        ("CopyTo", &[Blob::Features(whole), Blob::Features(part)])
            if [9, 11].map(|id| layer.list(id)) == [[0.0]; 2] =>
        {
            builder.replace_first(whole, part)
        }
        ("Scale", [Blob::Features(source), Blob::Partial(idiom)]) if layer.int(1, 0) == 0 => {
            idiom.times(*source, builder)
        }
        ("BinaryOp", [first]) if layer.int(1, 0) == 1 => {
            binary(builder, layer, first, &Blob::Constants([layer.float(2, 0.0)].into()))
        }
        ("BinaryOp", [first, second]) => binary(builder, layer, first, second),
        ("Concat", _) if matches!(layer.int(0, 0), 0 | -3) => {
            builder.concat(&inputs.iter().map(features).collect::<Result<Vec<_>>>()?)
        }
        ("Eltwise", [_, _, ..]) if matches!(layer.int(0, 0), 0 | 1) => {
            let is_product = layer.int(0, 0) == 0;
            let (op, gains) =
                if is_product { (Binary::Multiply, Vec::new()) } else { (Binary::Add, layer.list(1)) };
            let mut terms = Vec::new();
            for (index, blob) in inputs.iter().enumerate() {
                terms.push(match gains.get(index).filter(|&&gain| gain != 1.0) {
                    Some(&gain) => {
                        builder.with_constants(Binary::Multiply, features(blob)?, &[gain], false)?
                    }
                    None => features(blob)?,
                });
            }
            terms[1..].iter().try_fold(terms[0], |total, &term| builder.binary(op, total, term))
        }
        (_, [Blob::Features(source)]) => unary(builder, layer, *source, weights),
        _ => Err(Unsupported(UNSUPPORTED.into())),
    };
    value.map(Blob::Features)
}

fn unary(builder: &mut Builder, layer: &Layer, source: ValueId, weights: &mut Weights) -> Result<ValueId> {
    let shuffle = || {
        let order = if layer.int(1, 0) == 0 { ShuffleOrder::ChannelFirst } else { ShuffleOrder::PixelFirst };
        Shuffle { factor: layer.int(0, 1).try_into().unwrap_or(0), order }
    };
    match layer.kind {
        "Convolution" | "ConvolutionDepthWise" | "Deconvolution" => {
            convolution(builder, layer, source, weights)
        }
        "PixelShuffle" => builder.shuffle(source, shuffle()),
        "Reorg" => builder.unshuffle(source, shuffle()),
        "GroupNorm" => builder.group_norm(source, norm(layer, 1, layer.int(0, 1), weights)?),
        "Interp" => {
            let resize = match layer.int(0, 0) {
                1 => Resize::new(Filter::Nearest(0.0), false),
                2 => Resize::new(Filter::Linear, true),
                3 => Resize::new(Filter::Cubic(-0.75), true),
                other => return Err(Unsupported(format!("the resize type {other} is not supported"))),
            };
            if layer.float(1, 1.0) != layer.float(2, 1.0)
                || [3, 4, 6].iter().any(|&number| layer.int(number, 0) != 0)
            {
                return Err(Unsupported(
                    "unequal factors, fixed sizes and aligned corners are not supported".into(),
                ));
            }
            builder.resize(source, layer.float(1, 1.0), resize)
        }
        "Padding" if [6, 7, 8].iter().all(|&number| layer.int(number, 0) == 0) => {
            let [down, across] = [[0, 1], [2, 3]].map(|sides| sides.map(|side| layer.int(side, 0)));
            let border = match layer.int(4, 0) {
                0 => None,
                1 => Some(Border::CLAMP),
                _ => Some(Border::Reflect(1)),
            };
            if !builder.pads_with_zeros() && down[0] == down[1] && across[0] == across[1] {
                Ok(source)
            } else if down == across && layer.float(5, 0.0) == 0.0 {
                builder.pad(source, down, border)
            } else {
                Err("it must pad the height and the width alike, and with no constant but zero".into())
            }
        }
        _ => builder.activate(source, activation(layer, weights)?),
    }
}

fn activation(layer: &Layer, weights: &mut Weights) -> Result<Activation> {
    Ok(match layer.kind {
        "ReLU" if layer.float(0, 0.0) == 0.0 => Activation::Relu,
        "ReLU" => Activation::Slopes(layer.list(0)),
        "PReLU" => Activation::Slopes(weights.floats(layer.int(0, 0))?),
        "Sigmoid" => Activation::Sigmoid,
        "Swish" => Activation::Silu(1.0),
        "Mish" => Activation::Mish,
        "GELU" => Activation::Gelu,
        "TanH" => Activation::Tanh,
        "Clip" => Activation::Clip(layer.float(0, f32::MIN), layer.float(1, f32::MAX)),
        _ => return Err(Unsupported(UNSUPPORTED.into())),
    })
}

fn binary(builder: &mut Builder, layer: &Layer, first: &Blob, second: &Blob) -> Result<ValueId> {
    const DIVIDE: i64 = 3;
    const REVERSE_SUBTRACT: i64 = 7;
    let code = layer.int(0, 0);
    match (code, first, second) {
        (DIVIDE, Blob::Partial(centred), Blob::Partial(deviation)) => {
            return centred.over(deviation, builder);
        }
        (2, Blob::Features(source), Blob::Partial(gate))
        | (2, Blob::Partial(gate), Blob::Features(source)) => return gate.times(*source, builder),
        _ => {}
    }
    let (op, first, second) = match (code, second) {
        (0, _) => (Binary::Add, first, second.clone()),
        (1, _) => (Binary::Subtract, first, second.clone()),
        (2, _) => (Binary::Multiply, first, second.clone()),
        (DIVIDE, Blob::Constants(values)) if values.len() <= 1024 => {
            (Binary::Multiply, first, Blob::Constants(values.iter().map(|value| value.recip()).collect()))
        }
        (REVERSE_SUBTRACT, _) => (Binary::Subtract, second, first.clone()),
        _ => return Err(Unsupported(format!("the operation {code} is not supported"))),
    };
    match (first, &second) {
        (Blob::Features(first), Blob::Features(second)) => builder.binary(op, *first, *second),
        (Blob::Features(source), Blob::Constants(constants)) => {
            builder.with_constants(op, *source, constants, false)
        }
        (Blob::Constants(constants), Blob::Features(source)) => {
            builder.with_constants(op, *source, constants, true)
        }
        _ => Err("it needs a picture, and gets none".into()),
    }
}
