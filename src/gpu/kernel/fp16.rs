//! Stage 3: the packed kernel in half precision.

use super::{Ablation, Element, Kernel, Packing, Reach, packed, per_pixel, shader};

pub(super) const KERNEL: Kernel = Kernel {
    elements: &[Element::F16],
    packing: Packing::Nc4hw4,
    reach: Reach::Layers(1),
    knobs: per_pixel::KNOBS,
    ablations: &[Ablation::STANDARD],
    candidates: |layers, caps| per_pixel::candidates(layers, per_pixel::FLAT_WORKGROUPS, false, 2.5, caps),
    dispatch: |layers, settings, caps| {
        per_pixel::dispatch(layers, shader!("3-fp16", "fp16"), settings, packed::weights(&layers[0]), caps)
    },
    speed: 3,
};
