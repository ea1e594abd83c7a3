//! One convolution from device memory to device memory. Mirrors `shaders/include/layer.glsl`.

use super::tensor::{Tensor, cover};
use super::{Binding, Dispatch, Shader, activation};
use crate::caps::{Caps, DeviceKind};
use crate::model::graph::Conv;

pub(crate) struct Layer<'a> {
    pub conv: &'a Conv,
    pub source: Tensor,
    pub residual: Option<Tensor>,
    pub result: Tensor,
}

impl Layer<'_> {
    /// One invocation a pixel in X and Y.
    pub(super) fn dispatch(
        &self,
        shader: Shader,
        workgroup: [u32; 3],
        weights: Binding,
        caps: &Caps,
    ) -> Dispatch {
        let Self { conv, source, result, .. } = self;
        let [x, y, z] = workgroup;
        let (activation, has_residual) = (activation::code(&conv.activation), self.residual.is_some().into());
        // Unrolling would only make a large filter, or any filter on a CPU, slow to compile.
        let unrolls_taps = conv.size <= 5 && caps.kind != DeviceKind::Software;
        Dispatch {
            shader,
            constants: vec![
                x,
                y,
                z,
                conv.size,
                source.blocks(),
                result.blocks(),
                activation,
                has_residual,
                unrolls_taps.into(),
            ],
            subgroup: None,
            bindings: self.bindings(
                weights,
                activation::channels(&[], &conv.bias, &conv.activation, result.stored_channels()),
            ),
            push: self.geometry(),
            groups: cover(result.size, [x, y]),
        }
    }

    pub(super) fn bindings(&self, weights: Binding, channels: Binding) -> Vec<Binding> {
        let residual = self.residual.as_ref().unwrap_or(&self.source);
        vec![(&self.source).into(), weights, channels, residual.into(), (&self.result).into()]
    }

    pub(super) fn geometry(&self) -> Vec<u32> {
        let margin = self.result.shape.margin;
        let residual = self.residual.map_or([0; 3], |residual| residual.view(margin));
        self.result.geometry(&[self.source.view(margin + self.conv.size / 2), residual])
    }
}
