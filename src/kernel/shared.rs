//! Stage 4: each workgroup preloads its tile into shared memory.

use super::{Dispatch, Element, Kernel, Layer, Method, Packing, packed, shader};
use crate::caps::Caps;

pub(super) const KERNEL: Kernel =
    Kernel { element: Element::F16, packing: Packing::Vec4, method: Method::Layers(layer), speed: 4 };

fn layer(layer: &Layer, caps: &Caps) -> Result<Dispatch, String> {
    let workgroup = fit_workgroup([8, 8, 1], layer, caps)?;
    Ok(layer.dispatch(shader!("4-shared", "fp16"), workgroup, packed::weights(layer), caps))
}

/// Halves the wanted workgroup until it and its preloaded tile are within the device's limits.
pub(super) fn fit_workgroup(
    [mut x, mut y, z]: [u32; 3],
    layer: &Layer,
    caps: &Caps,
) -> Result<[u32; 3], String> {
    let border = layer.conv.size - 1;
    let pixel_bytes = layer.source.stored_channels() * layer.source.element.bytes();
    while (x + border) * (y + border) * pixel_bytes > caps.shared_bytes
        || x * y * z > caps.max_invocations
        || x > caps.max_workgroup[0]
        || y > caps.max_workgroup[1]
    {
        match (x, y) {
            (1, 1) => {
                return Err(format!(
                    "a layer of {} channels does not fit in shared memory",
                    layer.conv.inputs
                ));
            }
            _ if x > y => x /= 2,
            _ => y /= 2,
        }
    }
    Ok([x, y, z])
}
