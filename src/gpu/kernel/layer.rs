//! A convolution with the tensors that it reads and writes, and what all kernels do with a run of them.

use super::tensor::Tensor;
use super::{Binding, FusedShuffle};
use crate::model::graph::Conv;

#[derive(Clone, Copy)]
pub(crate) struct Layer<'a> {
    pub conv: &'a Conv,
    pub source: Tensor,
    pub residual: Option<Tensor>,
    pub result: Tensor,
    /// If the result is stored as the shuffled picture.
    pub fused_shuffle: Option<FusedShuffle>,
}

/// What a dispatch of `layers` reads, adds and writes. Only the last may have a residual.
fn ends<'a>(layers: &'a [Layer]) -> (&'a Tensor, Option<&'a Tensor>, &'a Tensor) {
    let last = &layers[layers.len() - 1];
    (&layers[0].source, last.residual.as_ref(), &last.result)
}

pub(super) fn bindings(layers: &[Layer]) -> Vec<Binding> {
    let (source, residual, result) = ends(layers);
    vec![
        source.into(),
        Binding::Packed(0),
        Binding::Packed(1),
        residual.unwrap_or(source).into(),
        result.into(),
    ]
}

/// The push constants that every layer's shader starts with.
pub(super) fn geometry(layers: &[Layer]) -> Vec<u32> {
    let (source, residual, result) = ends(layers);
    let (margin, reach) = (result.shape.margin, layers.iter().map(|layer| layer.conv.size / 2).sum::<u32>());
    let [origin, pitch, plane] = residual.map_or([0; 3], |residual| residual.view(margin));
    // Every row of a square has the same block added to it.
    let plane = if layers[layers.len() - 1].fused_shuffle.is_some() { 0 } else { plane };
    result.geometry(&[source.view(margin + reach), [origin, pitch, plane]])
}

pub(super) fn traffic_bytes(layers: &[Layer]) -> f64 {
    let (source, residual, result) = ends(layers);
    [Some(source), residual, Some(result)].into_iter().flatten().map(|tensor| tensor.bytes() as f64).sum()
}

/// Which tap of a row or a column takes which turn. Mirrors `shaders/include/units.glsl`.
pub(super) fn centre_last(turn: u32, size: u32) -> u32 {
    (turn + size / 2 + 1) % size
}
