//! Stage 2: four channels in every load.

use super::shader::indices;
use super::{Ablation, Binding, Element, Kernel, Layer, Packing, Reach, per_pixel, shader};

pub(super) const KERNEL: Kernel = Kernel {
    elements: &[Element::F32],
    packing: Packing::Nc4hw4,
    reach: Reach::Layers(1),
    knobs: per_pixel::KNOBS,
    ablations: &[Ablation::STANDARD],
    candidates: |layers, caps| per_pixel::candidates(layers, per_pixel::FLAT_WORKGROUPS, false, 5.0, caps),
    dispatch: |layers, settings, caps| {
        per_pixel::dispatch(layers, shader!("2-packed", "fp32"), settings, weights(&layers[0]), caps)
    },
    speed: 2,
};

/// `[output block][input block][ky][kx][4 outputs][4 inputs]`, the order in which they are used.
pub(super) fn weights(&Layer { conv, source, result, .. }: &Layer) -> Binding {
    let values = indices([result.blocks(), source.blocks(), conv.size, conv.size, 4, 4]).map(
        |[outputs, inputs, ky, kx, output, input]| {
            conv.weight(outputs * 4 + output, inputs * 4 + input, ky, kx)
        },
    );
    Binding::numbers(source.element, values)
}
