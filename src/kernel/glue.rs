//! The operations between convolutions, which every layer-by-layer variant shares.

use super::tensor::{Tensor, cover};
use super::{Dispatch, shader};
use crate::model::graph::Shuffle;

const WORKGROUP: [u32; 2] = [32, 4];

pub(crate) fn shuffle(shuffle: Shuffle, source: &Tensor, result: &Tensor) -> Dispatch {
    let (factor, channels) = (shuffle.factor, result.shape.channels);
    let (channel_step, pixel_step) = shuffle.steps(channels);
    let source_margin = result.shape.margin.div_ceil(factor);
    let skipped = source_margin * factor - result.shape.margin;
    Dispatch {
        shader: shader!("shuffle", result.element),
        constants: vec![
            factor,
            channels,
            result.stored_channels(),
            source.block_size,
            result.block_size,
            channel_step,
            pixel_step,
        ],
        subgroup: None,
        bindings: vec![source.into(), result.into()],
        push: [result.geometry(&[source.view(source_margin)]), vec![skipped]].concat(),
        groups: cover(result.size, WORKGROUP),
    }
}
