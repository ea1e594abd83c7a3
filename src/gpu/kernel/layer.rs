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
    /// It reads this in place of the source, which is its unshuffle by two.
    pub unshuffled: Option<Tensor>,
    /// It writes this in place of the result, whose shuffle by two it is. A residual then has this size.
    pub shuffled: Option<Tensor>,
    /// If the result is stored as the shuffled picture.
    pub fused_shuffle: Option<FusedShuffle>,
    pub sums: Element,
}

impl Layer<'_> {
    /// Returns the tensor that it writes.
    pub(super) fn stored(&self) -> Tensor {
        self.shuffled.unwrap_or(self.result)
    }
}

/// What a dispatch of `layers` reads, and the last of them, which alone may merge.
fn ends<'a>(layers: &'a [Layer<'a>]) -> (Tensor, &'a Layer<'a>) {
    (layers[0].unshuffled.unwrap_or(layers[0].source), &layers[layers.len() - 1])
}

pub(super) fn bindings(layers: &[Layer]) -> Vec<Binding> {
    let (source, last) = ends(layers);
    let [residual, outer] = [last.residual, last.outer].map(|tensor| tensor.unwrap_or(source).buffer);
    vec![source.buffer, Binding::Packed(0), Binding::Packed(1), residual, last.stored().buffer, outer]
}

/// The shaders' `LAYER_GEOMETRY`.
pub(super) fn geometry(layers: &[Layer]) -> Vec<u32> {
    let (source, last @ Layer { residual, outer, result, fused_shuffle, .. }) = ends(layers);
    let (stored, padding) = (last.stored(), layers.iter().map(|layer| layer.conv.padding).sum::<i32>());
    let [mut residual, outer] =
        [residual, outer].map(|tensor| tensor.map_or([0; 3], |tensor| tensor.view(stored.area)));
    let mut result_view = stored.view(stored.area);
    if fused_shuffle.is_some() {
        // Every row of a square has the same block added to it.
        (residual[2], result_view) = (0, FusedShuffle::view(result));
    }
    let read = result.area.shifted((-padding).into()).scaled(if last.unshuffled.is_some() { 2 } else { 1 });
    result.geometry(&[&source.view(read), &residual, &outer, &result_view])
}

pub(super) fn traffic_bytes(layers: &[Layer]) -> f64 {
    let (source, last) = ends(layers);
    [Some(source), last.residual, last.outer, Some(last.stored())]
        .iter()
        .flatten()
        .map(|tensor| tensor.bytes() as f64)
        .sum()
}

/// Which tap of a row or a column takes which turn. Mirrors `shaders/include/units.glsl`.
pub(super) fn centre_last(turn: u32, size: u32) -> u32 {
    (turn + size / 2 + 1) % size
}
