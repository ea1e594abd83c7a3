//! What the matrix kernels share. Mirrors `shaders/include/matrix.glsl`.

use super::dispatch::indices;
use super::{Element, Unsupported};
use crate::gpu::caps::{Caps, MatrixShape, Vendor};
use crate::gpu::program::{Program, Shader, constants};

/// Halves in the 16 bytes that matrix loads are aligned to.
pub(super) const UNIT: u32 = 8;

#[derive(Clone, Copy)]
pub(super) struct MatrixUnit {
    pub shape: MatrixShape,
    pub subgroup: u32,
    pub sums: Element,
    /// How many times over an fp16 matrix takes its size in registers: twice on a Radeon.
    copies: u32,
    /// Whether [`Self::filters_by_lanes`] should hold for it. Vulkan promises nothing, so the self-test decides.
    pub has_known_lanes: bool,
}

impl MatrixUnit {
    pub fn of(caps: &Caps, sums: Element) -> Result<Self, Unsupported> {
        let shape = if sums == Element::F16 { caps.matrix } else { caps.mixed_matrix };
        match (shape.zip(caps.subgroup), sums) {
            (Some((shape, subgroup)), _) => Ok(Self {
                shape,
                subgroup,
                sums,
                copies: if caps.vendor == Vendor::Amd { 2 } else { 1 },
                has_known_lanes: (caps.vendor, shape, subgroup)
                    == (Vendor::Nvidia, MatrixShape { m: 16, n: 16, k: 16 }, 32),
            }),
            _ if !caps.has_matrices() => {
                Err(Unsupported::Feature("fp16 matrix units (VK_KHR_cooperative_matrix)"))
            }
            (None, Element::F16) => Err(Unsupported::Sums("fp32")),
            (None, Element::F32) => Err(Unsupported::Sums("fp16")),
        }
    }

    /// `shader` for a workgroup of `subgroups`.
    pub fn program(self, shader: Shader, subgroups: u32) -> Program {
        let (MatrixShape { m, n, k }, lanes) = (self.shape, self.subgroup);
        shader
            .with(constants![WORKGROUP_X: subgroups * lanes, SUBGROUP: lanes, M: m, N: n, K: k])
            .on_subgroups_of(lanes)
    }

    /// What a lane spends on so many halves of matrices.
    pub fn registers(self, halves: u32) -> u32 {
        self.copies * halves / (2 * self.subgroup)
    }

    /// Returns the registers that so many sums take in each lane.
    pub fn sum_registers(self, sums: u32) -> u32 {
        self.copies.max(self.sums.bytes() / 2) * sums / (2 * self.subgroup)
    }

    /// Lists a matrix of weights as each lane holds it, sorted so that a lane's four inputs are adjacent
    /// channels, and so are its four outputs.
    pub fn filters_by_lanes(weight: impl Fn(u32, u32) -> f32) -> impl Iterator<Item = f32> {
        indices([4, 2, 4, 2, 4]).map(move |[output_quad, odd, input_quad, pair, input]| {
            weight(4 * output_quad + 2 * pair + odd, 4 * input_quad + input)
        })
    }

    /// Lists one matrix of weights, from a function of its output column and its input row.
    pub fn filters(self, weight: impl Fn(u32, u32) -> f32) -> impl Iterator<Item = f32> {
        indices([self.shape.n, self.shape.k]).map(move |[column, row]| weight(column, row))
    }
}
