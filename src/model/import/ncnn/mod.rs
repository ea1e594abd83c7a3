//! Reads ncnn models into the graph. The numbers below are ncnn's ids for each layer's parameters.

mod file;

use std::collections::HashMap;
use std::rc::Rc;

use super::convolution::{Convolution, same_padding};
use crate::model::builder::Builder;
use crate::model::graph::{Activation, Binary, Filter, Graph, Resize, Shuffle, ShuffleOrder, ValueId};
use file::{Layer, Weights};

#[derive(Clone)]
enum Blob {
    Features(ValueId),
    /// One value for each channel, or one for all.
    Constants(Rc<[f32]>),
}

pub fn load(param: &[u8], bin: &[u8]) -> Result<Graph, String> {
    let text = str::from_utf8(param).map_err(|_| "not an ncnn .param file")?;
    Builder::for_luma_or_rgb(|builder| {
        let (mut blobs, mut weights, mut last) = (HashMap::new(), Weights(bin), None);
        for layer in file::layers(text)? {
            let layer = layer?;
            let find =
                |name| blobs.get(name).cloned().ok_or_else(|| format!("its input '{name}' is never made"));
            let inputs = layer.inputs.iter().map(find).collect::<Result<Vec<Blob>, _>>();
            let blob = inputs
                .and_then(|inputs| lower(builder, &layer, &inputs, &mut weights, last.is_some()))
                .map_err(|cause| format!("layer '{}' ({}): {cause}", layer.name, layer.kind))?;
            if let Blob::Features(value) = blob {
                last = Some(value);
            }
            blobs.extend(layer.outputs.iter().map(|&name| (name, blob.clone())));
        }
        match last {
            Some(_) if !weights.0.is_empty() => {
                Err("the .bin file holds more weights than the layers use".into())
            }
            last => last.ok_or("it has no input".into()),
        }
    })
}

fn lower(
    builder: &mut Builder,
    layer: &Layer,
    inputs: &[Blob],
    weights: &mut Weights,
    has_input: bool,
) -> Result<Blob, String> {
    let features = |blob: &Blob| {
        if let Blob::Features(value) = blob {
            Ok(*value)
        } else {
            Err("it needs a picture, and gets a constant".to_string())
        }
    };
    let value = match (layer.kind, inputs) {
        ("Input", []) if has_input => Err("the model has more than one input".into()),
        ("Input", []) => Ok(Builder::INPUT),
        ("MemoryData", []) => {
            let count = match [0, 1, 2].map(|number| layer.int(number, 0)) {
                [1, 1, count] | [count, 0, 0] => count,
                _ => return Err("only one value for each channel is supported".into()),
            };
            return Ok(Blob::Constants(weights.floats(count)?.into()));
        }
        ("Split" | "Noop", [blob]) => return Ok(blob.clone()),
        ("BinaryOp", [first]) if layer.int(1, 0) == 1 => {
            binary(builder, layer, first, &Blob::Constants([layer.float(2, 0.0)].into()))
        }
        ("BinaryOp", [first, second]) => binary(builder, layer, first, second),
        ("Concat", _) if matches!(layer.int(0, 0), 0 | -3) => {
            builder.concat(&inputs.iter().map(features).collect::<Result<Vec<_>, _>>()?)
        }
        ("Eltwise", [_, _, ..]) if matches!(layer.int(0, 0), 0 | 1) => {
            let (op, gains) = if layer.int(0, 0) == 0 {
                (Binary::Multiply, Vec::new())
            } else {
                (Binary::Add, layer.list(1))
            };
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
        _ => Err("this layer is not supported".into()),
    };
    value.map(Blob::Features)
}

fn unary(
    builder: &mut Builder,
    layer: &Layer,
    source: ValueId,
    weights: &mut Weights,
) -> Result<ValueId, String> {
    let activation = match layer.kind {
        "Convolution" | "ConvolutionDepthWise" | "Deconvolution" => {
            return convolution(builder, layer, source, weights);
        }
        "PixelShuffle" => {
            let order =
                if layer.int(1, 0) == 0 { ShuffleOrder::ChannelFirst } else { ShuffleOrder::PixelFirst };
            return builder
                .shuffle(source, Shuffle { factor: layer.int(0, 1).try_into().unwrap_or(0), order });
        }
        "Interp" => {
            let resize = match layer.int(0, 0) {
                1 => Resize::new(Filter::Nearest(0.0), false),
                2 => Resize::new(Filter::Linear, true),
                3 => Resize::new(Filter::Cubic(-0.75), true),
                other => return Err(format!("the resize type {other} is not supported")),
            };
            if layer.float(1, 1.0) != layer.float(2, 1.0)
                || [3, 4, 6].iter().any(|&number| layer.int(number, 0) != 0)
            {
                return Err("unequal factors, fixed sizes and aligned corners are not supported".into());
            }
            return builder.resize(source, layer.float(1, 1.0), resize);
        }
        // The halo stands in for padding of any kind.
        "Padding"
            if [[0, 1], [2, 3]].iter().all(|sides| layer.int(sides[0], 0) == layer.int(sides[1], 0))
                && [6, 7, 8].iter().all(|&number| layer.int(number, 0) == 0) =>
        {
            Activation::Identity
        }
        "ReLU" if layer.float(0, 0.0) == 0.0 => Activation::Relu,
        "ReLU" => Activation::Slopes(layer.list(0)),
        "PReLU" => Activation::Slopes(weights.floats(layer.int(0, 0))?),
        "Sigmoid" => Activation::Sigmoid,
        "Swish" => Activation::Silu,
        "TanH" => Activation::Tanh,
        "Clip" => Activation::Clip(layer.float(0, f32::MIN), layer.float(1, f32::MAX)),
        _ => return Err("this layer is not supported".into()),
    };
    builder.activate(source, activation)
}

fn binary(builder: &mut Builder, layer: &Layer, first: &Blob, second: &Blob) -> Result<ValueId, String> {
    const DIVIDE: i64 = 3;
    const REVERSE_SUBTRACT: i64 = 7;
    let code = layer.int(0, 0);
    let (op, first, second) = match (code, second) {
        (0, _) => (Binary::Add, first, second.clone()),
        (1, _) => (Binary::Subtract, first, second.clone()),
        (2, _) => (Binary::Multiply, first, second.clone()),
        (DIVIDE, Blob::Constants(values)) if values.len() <= 1024 => {
            (Binary::Multiply, first, Blob::Constants(values.iter().map(|value| value.recip()).collect()))
        }
        (REVERSE_SUBTRACT, _) => (Binary::Subtract, second, first.clone()),
        _ => return Err(format!("the operation {code} is not supported")),
    };
    match (first, &second) {
        (Blob::Features(first), Blob::Features(second)) => builder.binary(op, *first, *second),
        (Blob::Features(source), Blob::Constants(constants)) => {
            builder.with_constants(op, *source, constants, false)
        }
        (Blob::Constants(constants), Blob::Features(source)) => {
            builder.with_constants(op, *source, constants, true)
        }
        _ => Err("it needs a picture, and gets two constants".into()),
    }
}

fn convolution(
    builder: &mut Builder,
    layer: &Layer,
    source: ValueId,
    weights: &mut Weights,
) -> Result<ValueId, String> {
    const SAME_UPPER: i64 = -233;
    const SAME_LOWER: i64 = -234;
    let is_transposed = layer.kind == "Deconvolution";
    // Each height has its own id, and defaults to the width.
    let pair = |width: i64, height: i64, default| {
        [layer.int(height, layer.int(width, default)), layer.int(width, default)]
    };
    let (size, dilation, stride, before) = (pair(1, 11, 0), pair(2, 12, 1), pair(3, 13, 1), pair(4, 14, 0));
    let after = [layer.int(16, before[0]), layer.int(15, before[1])];
    let extra = if is_transposed { pair(18, 19, 0) } else { [0; 2] };
    if layer.int(8, 0) != 0 || is_transposed && pair(20, 21, 0) != [0; 2] {
        return Err("int8 weights and fixed output sizes are not supported".into());
    }
    let padding =
        [0, 1].map(|axis| match (before[1], same_padding(size[axis], dilation[axis], stride[axis])) {
            (SAME_UPPER, [less, more]) => [less, more],
            (SAME_LOWER, [less, more]) => [more, less],
            _ => [before[axis], after[axis] - extra[axis]],
        });
    let outputs = layer.int(0, 0);
    let filters = weights.tagged(layer.int(6, 0))?;
    let bias = (layer.int(5, 0) != 0).then(|| weights.floats(outputs)).transpose()?;
    let kernel = Convolution {
        weights: &filters,
        inputs_first: false,
        bias: bias.as_deref(),
        outputs,
        groups: layer.int(7, 1),
        size,
        dilation,
        stride,
        padding,
    };
    let sums =
        if is_transposed { kernel.upsample(builder, source) } else { kernel.convolve(builder, source) }?;
    let activation = match (layer.int(9, 0), &layer.list(10)[..]) {
        (0, _) => Activation::Identity,
        (1, _) => Activation::Relu,
        (2, &[slope]) => Activation::Slopes(vec![slope]),
        (3, &[low, high]) => Activation::Clip(low, high),
        (4, _) => Activation::Sigmoid,
        (other, _) => return Err(format!("the fused activation {other} is not supported")),
    };
    builder.activate(sums, activation)
}
