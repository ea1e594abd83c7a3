//! ncnn's convolutions, and the activations that are fused into them.

use super::file::{Layer, Weights};
use crate::model::builder::Builder;
use crate::model::error::ModelError::Unsupported;
use crate::model::error::Result;
use crate::model::graph::ValueId;
use crate::model::import::convolution::{Convolution, same_padding};
use crate::model::op::Activation;

pub fn convolution(
    builder: &mut Builder,
    layer: &Layer,
    source: ValueId,
    weights: &mut Weights,
) -> Result<ValueId> {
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
        return Err(Unsupported("int8 weights and fixed output sizes are not supported".into()));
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
    let (weights, bias, groups, inputs_first) = (&filters, bias.as_deref(), layer.int(7, 1), false);
    let kernel =
        Convolution { weights, inputs_first, bias, outputs, groups, size, dilation, stride, padding };
    let sums =
        if is_transposed { kernel.upsample(builder, source) } else { kernel.convolve(builder, source) }?;
    builder.activate(sums, fused_activation(layer)?)
}

pub fn fused_activation(layer: &Layer) -> Result<Activation> {
    Ok(match (layer.int(9, 0), &layer.list(10)[..]) {
        (0, _) => Activation::Identity,
        (1, _) => Activation::Relu,
        (2, &[slope]) => Activation::Slopes(vec![slope]),
        (3, &[low, high]) => Activation::Clip(low, high),
        (4, _) => Activation::Sigmoid,
        (5, _) => Activation::Mish,
        (other, _) => return Err(Unsupported(format!("the fused activation {other} is not supported"))),
    })
}
