//! Stage 4: each workgroup preloads its tile into shared memory.

use super::{Ablation, Element, Kernel, Packing, Reach, packed, per_pixel, shader};

pub(super) const KERNEL: Kernel = Kernel {
    elements: &[Element::F16],
    packing: Packing::Nc4hw4,
    reach: Reach::Layers(1),
    knobs: per_pixel::KNOBS,
    ablations: &[Ablation::STANDARD],
    candidates: |layers, caps| per_pixel::candidates(layers, per_pixel::FLAT_WORKGROUPS, true, 2.5, caps),
    dispatch: |layers, settings, caps| {
        per_pixel::dispatch(layers, shader!("4-shared", "fp16"), settings, packed::weights(&layers[0]), caps)
    },
    speed: 4,
};
