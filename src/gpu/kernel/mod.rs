//! The GPU variants. Each is one file here, its GLSL in `shaders/`, and one line in `variant.rs`.
//!
//! Nothing in this module touches a device: it only describes dispatches.

mod blocked;
pub(crate) mod colour;
mod coopmat;
mod cost;
pub(crate) mod elementwise;
mod epilogue;
mod fp16;
mod fused;
mod fused_shuffle;
mod layer;
mod matrix;
mod naive;
mod packed;
pub(crate) mod peak;
mod per_pixel;
mod shader;
mod shared;
mod tensor;
mod variant;
mod warp;
mod zsplit;

pub(crate) use fused_shuffle::FusedShuffle;
pub(crate) use layer::Layer;
pub(crate) use shader::{Binding, Dispatch, Shader, shader};
pub(crate) use tensor::{Element, Packing, Tensor};
pub(crate) use variant::Setup;
pub use variant::Variant;

use crate::gpu::caps::Caps;
use crate::model::graph::Graph;

/// A value for each of a kernel's knobs, and then zeros.
pub(crate) type Settings = [u32; 5];

pub(crate) struct Kernel {
    /// The fastest first.
    pub elements: &'static [Element],
    pub packing: Packing,
    pub reach: Reach,
    /// What each of its settings means.
    pub knobs: &'static [&'static str],
    /// The first is the kernel proper. The others show what one of its ideas is worth.
    pub ablations: &'static [Ablation],
    /// The ways to run these layers in one dispatch on this device, or why there is none.
    pub candidates: fn(&[Layer], &Caps) -> Result<Vec<Candidate>, String>,
    /// Takes a candidate's settings.
    pub dispatch: fn(&[Layer], Settings, &Caps) -> Dispatch,
    /// Roughly how many times faster than `naive`. It also sizes submissions, so it errs low.
    speed: u32,
}

/// How much of a graph one dispatch can run.
pub(crate) enum Reach {
    /// Up to this many convolutions in a chain.
    Layers(usize),
    /// All of it, unless the function says why not.
    Whole(fn(&Graph, &Caps) -> Result<(), String>),
}

/// A kernel held to some of its candidates.
pub(crate) struct Ablation {
    pub name: &'static str,
    /// What the planner multiplies a dispatch's time by, given its number of layers and its settings.
    pub handicap: fn(usize, Settings) -> f64,
}

impl Ablation {
    pub const STANDARD: Self = Self { name: "", handicap: |_, _| 1.0 };
    /// The handicap that makes a candidate a last resort.
    pub const OUTSIDE: f64 = 1e6;

    fn only_if(is_inside: bool) -> f64 {
        if is_inside { 1.0 } else { Self::OUTSIDE }
    }
}

pub(crate) struct Candidate {
    pub settings: Settings,
    pub predicted_ms: f64,
}

impl Candidate {
    fn those_that_fit(
        costs: Vec<(Settings, cost::Cost)>,
        first: &Layer,
        caps: &Caps,
    ) -> Result<Vec<Self>, String> {
        let fits = |cost: &cost::Cost| {
            cost.shared_bytes <= caps.shared_bytes
                && cost.invocations <= caps.max_invocations.min(caps.max_workgroup[0])
        };
        let fitting = costs.into_iter().filter(|(_, cost)| fits(cost));
        let candidates: Vec<_> =
            fitting.map(|(settings, cost)| Self { settings, predicted_ms: cost.ms(caps) }).collect();
        if candidates.is_empty() { Err(too_wide(first)) } else { Ok(candidates) }
    }
}

fn too_wide(layer: &Layer) -> String {
    format!("a layer of {} channels does not fit in shared memory", layer.conv.inputs)
}
