//! What the kernels share that know which lane holds which element. Mirrors `shaders/include/lanes.glsl`.

use super::matrix::MatrixUnit;
use super::{Element, Site};
use crate::DeviceKind;
use crate::gpu::caps::Caps;
use crate::gpu::program::{Program, Shader, constants};

const LANES: u32 = 32;

/// How a device runs such kernels.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Lanes {
    Real,
    /// The tests spell the layout out on software Vulkan.
    Emulated,
}

impl Lanes {
    pub fn of(site: &Site, caps: &Caps) -> Option<Self> {
        let is_known = |sums| MatrixUnit::of(caps, sums).is_ok_and(|unit| unit.has_known_lanes);
        match site.result.block_size {
            16 if caps.shuffles && is_known(Element::F16) && is_known(Element::F32) => Some(Self::Real),
            16 if cfg!(test) && caps.kind == DeviceKind::Software => Some(Self::Emulated),
            _ => None,
        }
    }

    /// Returns the real or the emulated build, for workgroups of so many `subgroups`.
    pub fn program(self, [real, emulated]: [Shader; 2], subgroups: u32) -> Program {
        let sizes = constants![WORKGROUP_X: subgroups * LANES, SUBGROUPS: subgroups];
        if self == Self::Real { real.with(sizes).on_subgroups_of(LANES) } else { emulated.with(sizes) }
    }

    /// Returns what a predicted time is multiplied by, so that only a test that asks for it gets the emulation.
    pub fn slowness(self) -> f64 {
        if self == Self::Real { 1.0 } else { 1e4 }
    }
}
