//! Stage 2: four channels in every load.

use super::dispatch::indices;
use super::{Ablation, ConvKernel, Element, Layer, Packed, Packing, Reach, Settings, per_pixel};
use crate::gpu::caps::Caps;
use crate::gpu::program::shader;

pub(super) const KERNEL: ConvKernel = ConvKernel {
    elements: &[Element::F32],
    packing: Packing::Nc4hw4,
    reach: Reach::Layers(1),
    setting_names: per_pixel::Workgroup::NAMES,
    ablations: &[Ablation::STANDARD],
    candidates: |layers, caps| per_pixel::candidates(layers, per_pixel::FLAT_WORKGROUPS, false, 5.0, caps),
    pack,
    dispatch: |layers, settings, caps| {
        per_pixel::dispatch(layers, shader!("2-packed", "fp32"), settings, caps)
    },
    overruns: |_, _| false,
    speed: 2,
};

/// `[output block][input block][ky][kx][4 outputs][4 inputs]`, the order in which they are used.
pub(super) fn pack(layers: &[Layer], _: Settings, _: &Caps) -> [Packed; 2] {
    let Layer { conv, source, result, .. } = layers[0];
    let values = indices([result.blocks(), source.blocks(), conv.size, conv.size, 4, 4]).map(
        |[outputs, inputs, ky, kx, output, input]| {
            conv.weight(outputs * 4 + output, inputs * 4 + input, ky, kx)
        },
    );
    per_pixel::pack(&layers[0], Packed::numbers(source.element, values))
}
