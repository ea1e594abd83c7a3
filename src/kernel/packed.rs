//! Stage 2: four channels in every load.

use super::shader::indices;
use super::{Binding, Dispatch, Element, Kernel, Layer, Method, Packing, shader};
use crate::caps::Caps;

pub(super) const KERNEL: Kernel =
    Kernel { element: Element::F32, packing: Packing::Vec4, method: Method::Layers(layer), speed: 2 };

fn layer(layer: &Layer, caps: &Caps) -> Result<Dispatch, String> {
    Ok(layer.dispatch(shader!("2-packed", "fp32"), [8, 8, 1], weights(layer), caps))
}

/// `[output block][input block][ky][kx][4 outputs][4 inputs]`, the order in which they are used.
pub(super) fn weights(&Layer { conv, source, result, .. }: &Layer) -> Binding {
    let values = indices([result.blocks(), source.blocks(), conv.size, conv.size, 4, 4]).map(
        |[outputs, inputs, ky, kx, output, input]| {
            conv.weight(outputs * 4 + output, inputs * 4 + input, ky, kx)
        },
    );
    Binding::numbers(source.element, values)
}
