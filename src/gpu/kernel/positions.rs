//! Geometry for the shaders that work at positions in the whole picture. Mirrors `shaders/include/positions.glsl`.

use super::Tensor;
use crate::gpu::program::{Program, Shader, constants};
use crate::image::Area;

/// Returns the shaders' box for `area`.
pub(super) fn boxed(Area { x, y }: Area) -> [u32; 4] {
    [x.start, y.start, x.end, y.end].map(|bound| bound as u32)
}

/// Folds so many workgroups into rows. The last row may have a few too many.
pub(super) fn folded(workgroups: u64) -> [u32; 2] {
    let rows = workgroups.div_ceil(1 << 15).max(1);
    [workgroups.div_ceil(rows) as u32, rows as u32]
}

impl Tensor {
    /// Returns its view from the corner of the picture.
    pub(super) fn placed(&self) -> [u32; 3] {
        self.view(Area::default())
    }

    /// Returns `shader` for tensors that lie as this one does.
    pub(super) fn program(&self, shader: Shader) -> Program {
        shader.with(constants![BLOCK_SIZE: self.block_size])
    }

    /// Returns how many quads of channels a block has, or 1 if it has less than a quad.
    pub(super) fn block_quads(&self) -> u32 {
        self.block_size.div_ceil(4)
    }
}
