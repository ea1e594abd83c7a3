//! Stage 3: the packed kernel in half precision.

use super::{Ablation, ConvKernel, Element, Packing, Reach, packed, per_pixel};
use crate::gpu::program::shader;

pub(super) const KERNEL: ConvKernel = ConvKernel {
    elements: &[Element::F16],
    packing: Packing::Nc4hw4,
    reach: Reach::Layers(1),
    setting_names: per_pixel::Workgroup::NAMES,
    ablations: &[Ablation::STANDARD],
    candidates: |layers, caps| per_pixel::candidates(layers, per_pixel::FLAT_WORKGROUPS, false, 2.5, caps),
    pack: packed::pack,
    dispatch: |layers, settings, caps| per_pixel::dispatch(layers, shader!("3-fp16", "fp16"), settings, caps),
    overruns: |_, _| false,
    speed: 3,
};
