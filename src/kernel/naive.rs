//! Stage 1: scalar fp32, with the weights as the model stores them.

use super::{Binding, Dispatch, Element, Kernel, Layer, Method, Packing, shader};
use crate::caps::Caps;

pub(super) const KERNEL: Kernel =
    Kernel { element: Element::F32, packing: Packing::Planes, method: Method::Layers(layer), speed: 1 };

fn layer(layer: &Layer, caps: &Caps) -> Result<Dispatch, String> {
    let weights = Binding::numbers(Element::F32, layer.conv.weights.iter().copied());
    Ok(layer.dispatch(shader!("1-naive", "fp32"), [8, 8, 1], weights, caps))
}
