//! Stage 4: each workgroup preloads its tile into shared memory.

use super::{Ablation, ConvKernel, Element, Packing, Reach, packed, per_pixel};
use crate::gpu::program::shader;

pub(super) const KERNEL: ConvKernel = ConvKernel {
    elements: &[Element::F16],
    packing: Packing::Nc4hw4,
    reach: Reach::Layers(1),
    setting_names: per_pixel::Workgroup::NAMES,
    ablations: &[Ablation::STANDARD],
    candidates: |layers, caps| per_pixel::candidates(layers, per_pixel::FLAT_WORKGROUPS, true, 2.5, caps),
    pack: packed::pack,
    dispatch: |layers, settings, caps| {
        per_pixel::preloading(layers, shader!("4-shared", "fp16"), settings, caps)
    },
    overruns: |_, _| false,
    speed: 4,
};
