//! What the matrix kernels share. Mirrors `shaders/include/matrix.glsl`.

use super::shader::indices;
use crate::gpu::caps::{Caps, MatrixShape};

/// Halves in the 16 bytes that matrix loads are aligned to.
pub(super) const UNIT: u32 = 8;

#[derive(Clone, Copy)]
pub(super) struct MatrixUnit {
    pub shape: MatrixShape,
    pub subgroup: u32,
}

impl MatrixUnit {
    pub fn of(caps: &Caps) -> Result<Self, String> {
        let unit = caps.matrix.zip(caps.subgroup).map(|(shape, subgroup)| Self { shape, subgroup });
        unit.ok_or_else(|| "the device has no fp16 matrix units (VK_KHR_cooperative_matrix)".into())
    }

    /// The specialization constants of a workgroup of `subgroups`, followed by the kernel's `own`.
    pub fn constants(self, subgroups: u32, own: &[u32]) -> Vec<u32> {
        let MatrixShape { m, n, k } = self.shape;
        [&[subgroups * self.subgroup, self.subgroup, m, n, k], own].concat()
    }

    /// One matrix of weights, from a function of its output column and its input row.
    pub fn filters(self, weight: impl Fn(u32, u32) -> f32) -> impl Iterator<Item = f32> {
        indices([self.shape.n, self.shape.k]).map(move |[column, row]| weight(column, row))
    }
}
