//! Stage 5: the shared kernel with output channels dealt out over the workgroup's Z axis.

use super::{Ablation, ConvKernel, Element, Packing, Reach, packed, per_pixel};
use crate::gpu::program::shader;

pub(super) const KERNEL: ConvKernel = ConvKernel {
    elements: &[Element::F16],
    packing: Packing::Nc4hw4,
    reach: Reach::Layers(1),
    setting_names: per_pixel::Workgroup::NAMES,
    ablations: &[Ablation::STANDARD],
    candidates: |layers, caps| per_pixel::candidates(layers, WORKGROUPS, true, 2.0, caps),
    pack: packed::pack,
    dispatch: |layers, settings, caps| {
        per_pixel::preloading(layers, shader!("5-zsplit", "fp16"), settings, caps)
    },
    overruns: |_, _| false,
    speed: 5,
};

/// The first is the hand-picked one.
const WORKGROUPS: &[[u32; 3]] =
    &[[16, 8, 4], [16, 8, 2], [16, 8, 8], [8, 8, 4], [8, 8, 8], [32, 4, 4], [32, 8, 2], [16, 16, 4]];
