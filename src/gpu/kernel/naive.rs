//! Stage 1: scalar fp32, with the weights as the model stores them.

use super::{Ablation, Binding, Element, Kernel, Packing, Reach, per_pixel, shader};

pub(super) const KERNEL: Kernel = Kernel {
    elements: &[Element::F32],
    packing: Packing::Nchw,
    reach: Reach::Layers(1),
    knobs: per_pixel::KNOBS,
    ablations: &[Ablation::STANDARD],
    candidates: |layers, caps| per_pixel::candidates(layers, per_pixel::FLAT_WORKGROUPS, false, 16.0, caps),
    dispatch: |layers, settings, caps| {
        let weights = Binding::numbers(Element::F32, layers[0].conv.weights.iter().copied());
        per_pixel::dispatch(layers, shader!("1-naive", "fp32"), settings, weights, caps)
    },
    speed: 1,
};
