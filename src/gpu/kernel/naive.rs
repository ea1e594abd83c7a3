//! Stage 1: scalar fp32, with the weights as the model stores them.

use super::{Ablation, ConvKernel, Element, Packed, Packing, Reach, per_pixel};
use crate::gpu::program::shader;

pub(super) const KERNEL: ConvKernel = ConvKernel {
    elements: &[Element::F32],
    packing: Packing::Nchw,
    reach: Reach::Layers(1),
    setting_names: per_pixel::Workgroup::NAMES,
    ablations: &[Ablation::STANDARD],
    candidates: |layers, caps| per_pixel::candidates(layers, per_pixel::FLAT_WORKGROUPS, false, 16.0, caps),
    pack: |layers, _, _| {
        let conv = layers[0].conv;
        let taps = super::dispatch::indices([conv.outputs, conv.inputs, conv.size, conv.size]);
        let weights = taps.map(|[output, input, ky, kx]| conv.weight(output, input, ky, kx));
        per_pixel::pack(&layers[0], Packed::numbers(Element::F32, weights))
    },
    dispatch: |layers, settings, caps| {
        per_pixel::dispatch(layers, shader!("1-naive", "fp32"), settings, caps)
    },
    overruns: |_, _| false,
    speed: 1,
};
