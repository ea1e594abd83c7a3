//! Stage 3: the packed kernel in half precision.

use super::{Dispatch, Element, Kernel, Layer, Method, Packing, packed, shader};
use crate::caps::Caps;

pub(super) const KERNEL: Kernel =
    Kernel { element: Element::F16, packing: Packing::Vec4, method: Method::Layers(layer), speed: 3 };

fn layer(layer: &Layer, caps: &Caps) -> Result<Dispatch, String> {
    Ok(layer.dispatch(shader!("3-fp16", "fp16"), [8, 8, 1], packed::weights(layer), caps))
}
