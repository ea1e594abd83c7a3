//! A convolution with the tensors that it reads and writes, and what all kernels do with a run of them.

use super::tensor::Tensor;
use super::{Binding, Element, FusedShuffle};
use crate::model::op::Conv;

#[derive(Clone, Copy)]
pub(crate) struct Layer<'a> {
    pub conv: &'a Conv,
    pub source: Tensor,
    /// The operands of its merge.
    pub residual: Option<Tensor>,
    pub outer: Option<Tensor>,
    pub result: Tensor,
    /// If the result is stored as the shuffled picture.
    pub fused_shuffle: Option<FusedShuffle>,
    pub sums: Element,
}

/// What a dispatch of `layers` reads, and the last of them, which alone may merge.
fn ends<'a>(layers: &'a [Layer<'a>]) -> (&'a Tensor, &'a Layer<'a>) {
    (&layers[0].source, &layers[layers.len() - 1])
}

pub(super) fn bindings(layers: &[Layer]) -> Vec<Binding> {
    let (source, Layer { residual, outer, result, .. }) = ends(layers);
    let [residual, outer] = [residual, outer].map(|tensor| tensor.unwrap_or(*source).buffer);
    vec![source.buffer, Binding::Packed(0), Binding::Packed(1), residual, result.buffer, outer]
}

/// The shaders' `LAYER_GEOMETRY`.
pub(super) fn geometry(layers: &[Layer]) -> Vec<u32> {
    let (source, Layer { residual, outer, result, fused_shuffle, .. }) = ends(layers);
    let padding: i32 = layers.iter().map(|layer| layer.conv.padding).sum();
    let [mut residual, outer] =
        [residual, outer].map(|tensor| tensor.map_or([0; 3], |tensor| tensor.view(result.area)));
    let mut result_view = result.view(result.area);
    if fused_shuffle.is_some() {
        // Every row of a square has the same block added to it.
        (residual[2], result_view) = (0, FusedShuffle::view(result));
    }
    result.geometry(&[&source.view(result.area.shifted((-padding).into())), &residual, &outer, &result_view])
}

pub(super) fn traffic_bytes(layers: &[Layer]) -> f64 {
    let (&source, &Layer { residual, outer, result, .. }) = ends(layers);
    [Some(source), residual, outer, Some(result)].iter().flatten().map(|tensor| tensor.bytes() as f64).sum()
}

/// Which tap of a row or a column takes which turn. Mirrors `shaders/include/units.glsl`.
pub(super) fn centre_last(turn: u32, size: u32) -> u32 {
    (turn + size / 2 + 1) % size
}
