//! Stage 5: the shared kernel with output channels dealt out over the workgroup's Z axis.

use super::{Dispatch, Element, Kernel, Layer, Method, Packing, packed, shader, shared};
use crate::caps::Caps;

pub(super) const KERNEL: Kernel =
    Kernel { element: Element::F16, packing: Packing::Vec4, method: Method::Layers(layer), speed: 5 };

fn layer(layer: &Layer, caps: &Caps) -> Result<Dispatch, String> {
    let workgroup = shared::fit_workgroup([16, 8, 4], layer, caps)?;
    Ok(layer.dispatch(shader!("5-zsplit", "fp16"), workgroup, packed::weights(layer), caps))
}
